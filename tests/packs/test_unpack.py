import pytest
import yaml


@pytest.fixture
def wiki(shop):
    root = shop.project / "knowledge-base/wiki"
    (root / "pages").mkdir(parents=True)
    (root / "index.md").write_text("# Index")
    return root


def test_an_installed_pack_starts_a_wiki_once(shop, tiny):
    shop.run("install", tiny)
    assert "No wiki" in shop.refused("unpack", "--no-scaffold", "--yes")
    before = shop.files()
    shop.run("unpack", input="n\n", exits=1)
    assert shop.files() == before

    shop.run("unpack", input="y\n")
    wiki = shop.project / "knowledge-base/wiki"
    page = (wiki / "pages/product-context.md").read_text()
    assert yaml.safe_load(page.split("---")[1])["tags"] == ["amp-pack", "product-context"]
    assert "## From `tiny-pack` (creator: local, installed: " in page and "three decks" in page
    assert "- [[product-context]] — equipment facts" in (wiki / "index.md").read_text()
    assert "2 created, 0 merged" in (wiki / "log.md").read_text() and (wiki.parent / "SCHEMA.md").exists()

    before = shop.files()
    assert "Nothing to change" in shop.run("unpack", "tiny-pack", "--yes").stdout
    assert shop.files() == before


def test_an_update_replaces_only_the_packs_own_section(shop, wiki):
    page = wiki / "pages/operating-principles.md"
    page.write_text("Ours, above.\n")
    shop.run("unpack", shop.pack(text="[claim] The port is 1."), "--yes")
    page.write_text(page.read_text() + "\nOurs, below.\n")
    shop.run("unpack", shop.pack(text="[claim] The port is 2."), "--yes")

    text = page.read_text()
    assert "port is 2" in text and "port is 1" not in text
    assert text.count("## From") == text.count("amp-pack: notes") == 1
    assert (wiki / "index.md").read_text().count("[[operating-principles]]") == 1

    shop.run("unpack", shop.pack(capability_files=[]), "--yes")
    assert page.read_text().endswith("---\nOurs, above.\n\nOurs, below.\n")


def test_a_section_edited_in_the_wiki_is_never_overwritten(shop, wiki):
    shop.run("unpack", shop.pack(text="[claim] The port is 1."), "--yes")
    page = wiki / "pages/operating-principles.md"
    page.write_text(edited := page.read_text().replace("is 1.", "is 1, or 9 in staging."))

    assert "was edited" in shop.run("unpack", shop.pack(text="[claim] The port is 2."), "--yes").stdout
    assert page.read_text() == edited


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("sources", "kept"),
    [
        ("", []),
        ("sources:\n", []),
        ("sources: []\n", []),
        ("sources: [a, b]\n", ["a", "b"]),
        ("sources:\n  - a\n", ["a"]),
        ("sources:\n- a\n", ["a"]),
        ("sources: a, b\n", ["a, b"]),
    ],
)
def test_a_pages_front_matter_gains_the_source_and_keeps_the_rest(shop, wiki, sources, kept, newline):
    page = wiki / "pages/operating-principles.md"
    page.write_text(f"\ufeff---\ntitle:   Café # keep\n{sources}owner: kim\n---\nText\n", "utf-8", newline=newline)
    shop.run("unpack", shop.pack(), "--yes")

    text = page.read_bytes().decode()
    header = yaml.safe_load(text.split("---")[1])
    assert header["sources"][0].startswith("amp-pack: notes (creator: local") and header["sources"][1:] == kept
    assert text.startswith(f"\ufeff---{newline}title:   Café # keep") and header["owner"] == "kim"
    assert text.count("\n") == text.count(newline)


def test_pages_with_secrets_or_forged_markers_are_skipped(shop, wiki):
    for text, cause in [("[claim] It is ghp_" + "a1B2" * 9, "credential"), ("[claim] <!-- amp:end x -->", "marker")]:
        assert cause in shop.run("unpack", shop.pack(text=text), "--yes").stdout
    assert not list(wiki.glob("pages/*"))


def test_a_tampered_install_is_not_unpacked(shop, tiny):
    shop.run("install", tiny)
    (shop.project / ".amp/tiny-pack/memory/product-context.md").write_text("[claim] It is forged.")
    assert "Install it again" in shop.refused("unpack", "--yes")


def test_capturing_a_wiki_leaves_out_other_peoples_packs(shop, wiki, tiny):
    (wiki / "pages/product-context.md").write_text("The shop is closed on Mondays.\n")
    shop.run("unpack", tiny, "--yes")
    shown = shop.run("capture", "ours", "--sources", wiki, "--dry-run").stdout
    assert "Mondays" in shown and "three decks" not in shown
