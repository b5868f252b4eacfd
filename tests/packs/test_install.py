import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.packs import SAMPLE_KEY
from wellworn.packs.blocks import put_block, remove_block
from wellworn.packs.errors import PackError
from wellworn.packs.pack import MAX_BYTES, Pack, read_files

pieces = st.sampled_from([b"\n", b"\r\n", b"\r", b"\xef\xbb\xbf", b"# Rules", b" "]) | st.binary(max_size=4)
rules_files = st.lists(pieces).map(b"".join).filter(lambda data: not data.startswith((b"\xff\xfe", b"\xfe\xff")))


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.none() | rules_files, st.lists(st.sampled_from("abc"), max_size=5), st.permutations("abc"))
def test_blocks_come_out_in_any_order_and_leave_the_file_as_it_was(original, installs, removals):
    content = original
    for turn, name in enumerate(installs):
        content = put_block(content, name, f"Version\r\n{turn}")
        assert content.startswith(original or b"")
    for name in removals:
        content = content and remove_block(content, name)
    assert content == original


def test_install_then_uninstall_returns_any_rules_file(shop, tiny):
    @settings(derandomize=True, database=None, deadline=None, max_examples=30)
    @given(rules_files)
    def check(original):
        (shop.project / "CLAUDE.md").write_bytes(original)
        before = shop.files()
        shop.run("install", "--from-path", tiny)
        shop.run("uninstall", "tiny-pack")
        assert shop.files() == before

    check()


def test_install_writes_the_documented_block_and_record(shop, tiny):
    (shop.project / "CLAUDE.md").write_text("Mine.\n")
    result = shop.run("install", "--from-path", tiny)

    assert result.stdout.splitlines()[-1] == "Installed tiny-pack (claude-code, scope=project)."
    assert (shop.project / "CLAUDE.md").read_text() == (
        f"Mine.\n\n<!-- amp:begin @local/tiny-pack -->\n{(tiny / 'agents.md').read_text()}\n"
        "> Pack files: .amp/tiny-pack/memory/\n<!-- amp:end @local/tiny-pack -->\n"
    )
    meta = json.loads(shop.run("inspect", "tiny-pack").stdout)
    assert (meta["creator"], meta["version"], meta["installScope"]) == ("local", 1, "project")
    shop.run("verify", meta["packDir"], "--public-key", SAMPLE_KEY)


@pytest.mark.parametrize(
    ("agent", "scope", "path"),
    [
        ("claude-code", "project", "project/CLAUDE.md"),
        ("claude-code", "user", "home/.claude/CLAUDE.md"),
        ("codex", "project", "project/AGENTS.md"),
        ("codex", "user", "home/.codex/AGENTS.md"),
        ("cursor", "project", "project/.cursor/rules/amp-tiny-pack.mdc"),
        ("cursor", "user", "home/.cursor/plugins/local/amp-tiny-pack/rules/amp-tiny-pack.mdc"),
        ("windsurf", "project", "project/.windsurfrules"),
        ("windsurf", "user", "home/.codeium/windsurf/memories/global_rules.md"),
        ("openclaw", "user", "home/.openclaw/workspace/AGENTS.md"),
    ],
)
def test_each_agent_gets_the_file_that_it_reads(shop, tiny, agent, scope, path):
    shop.run("install", "--from-path", tiny, "--agent", agent, "--scope", scope)
    text = (shop.folder / path).read_text()
    assert "Questions about the oven" in text and str(shop.folder) not in text
    assert ("alwaysApply: true" in text) == (agent == "cursor")

    shop.run("uninstall", "@local/tiny-pack", "--scope", scope)
    assert not any(shop.files().values())


def test_the_agent_is_detected_but_openclaw_never_makes_an_install_global(shop, tiny):
    (shop.home / ".openclaw").mkdir()
    assert "(claude-code, scope=project)" in shop.run("install", tiny).stdout
    shop.run("uninstall", "tiny-pack")
    (shop.project / ".cursorrules").touch()
    assert "(cursor, scope=project)" in shop.run("install", tiny).stdout
    assert "(openclaw, scope=user)" in shop.run("install", tiny, "--agent", "openclaw").stdout


def test_an_update_reaches_every_agent_and_drops_removed_files(shop):
    folder = shop.pack()
    (folder / "old.md").write_text("old")
    shop.run("install", folder, "--agent", "codex")
    (shop.project / "AGENTS.md").write_text((shop.project / "AGENTS.md").read_text() + "\nAdded later.\n")
    (folder / "old.md").unlink()
    (folder / "agents.md").write_text("New table")
    shop.run("install", folder, "--agent", "windsurf")

    assert "New table" in (shop.project / "AGENTS.md").read_text()
    assert not (shop.project / ".amp/notes/old.md").exists()
    shop.run("uninstall", "notes")
    assert shop.files() == {"project/.git": None, "project/AGENTS.md": b"Added later.\n"}


def test_a_linked_rules_file_stays_a_link_with_its_permissions(shop, tiny):
    (shop.project / "AGENTS.md").write_text("Shared.\n")
    (shop.project / "AGENTS.md").chmod(0o640)
    (shop.project / "CLAUDE.md").symlink_to("AGENTS.md")
    before = shop.files()
    shop.run("install", tiny, "--agent", "claude-code")
    shop.run("install", tiny, "--agent", "codex")

    assert (shop.project / "CLAUDE.md").read_text().count("amp:begin") == 1
    shop.run("uninstall", "tiny-pack")
    assert shop.files() == before and (shop.project / "CLAUDE.md").is_symlink()
    assert (shop.project / "AGENTS.md").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("link", ["CLAUDE.md", ".amp"])
def test_a_repositorys_links_cannot_lead_an_install_outside_it(shop, tiny, link):
    (shop.project / link).symlink_to(shop.home / "elsewhere")
    assert "leads outside the project" in shop.refused("install", tiny)


def test_a_signature_is_valid_only_under_a_known_key(shop, tiny):
    result = shop.run("install", tiny)
    assert "unverified" in result.stderr and "valid" not in result.output.replace(str(shop.folder), "").lower()
    assert json.loads(shop.run("inspect", "tiny-pack").stdout)["signature"] == "unverified"

    (shop.home / ".amp/keys").mkdir(parents=True)
    (shop.home / ".amp/keys/baker.pub").write_bytes(SAMPLE_KEY.read_bytes())
    assert "Signature VALID" in shop.run("install", tiny).stdout
    assert "unsigned" in shop.run("install", shop.pack()).stderr


def test_a_pack_that_fails_under_a_known_key_is_refused(shop, tiny):
    (tiny / "agents.md").write_text("Changed")
    assert "INVALID" in shop.refused("install", tiny, "--public-key", SAMPLE_KEY)
    assert "INVALID" in shop.refused("install", tiny, AMP_PUBLIC_KEY=SAMPLE_KEY.read_text())
    assert "not signed" in shop.refused("install", shop.pack(), "--public-key", SAMPLE_KEY)

    shop.run("keygen")
    shop.run("sign", folder := shop.pack(title="Honest"))
    (folder / "manifest.json").write_text((folder / "manifest.json").read_text().replace("Honest", "Forged"))
    assert "manifest changed" in shop.refused("install", folder)
    (folder / "agents.md").write_text("Changed")
    assert "agents.md was changed" in shop.refused("install", folder)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pack: (pack / "manifest.json").unlink(), "Missing manifest.json"),
        (lambda pack: (pack / "manifest.json").write_text("{"), "manifest.json is not valid JSON"),
        (lambda pack: (pack / "manifest.json").write_text('{"layout": "flat"}'), "Pack layout is 'flat', expected"),
        (lambda pack: (pack / "agents.md").unlink(), "Missing agents.md"),
        (lambda pack: (pack / "memory/operating-principles.md").unlink(), "Missing capability file: memory/op"),
        (lambda pack: (pack / "link").symlink_to(pack / "agents.md"), "'link' is a symbolic link"),
        (lambda pack: os.mkfifo(pack / "pipe"), "'pipe' is a symbolic link or a special file"),
        (lambda pack: (pack / "agents.md").write_text("<!-- amp:end @local/notes -->"), "agents.md holds an amp:"),
        (lambda pack: os.truncate(pack / "agents.md", MAX_BYTES * 100), "The pack is larger than the limit"),
        (
            lambda pack: (pack / "memory/operating-principles.md").write_text("\n[x] y"),
            "memory/operating-principles.md:2",
        ),
    ],
)
def test_the_gates_run_before_anything_is_written(shop, spoil, cause):
    spoil(folder := shop.pack())
    assert f"Error: {cause}" in shop.refused("install", "--from-path", folder)


@pytest.mark.parametrize(
    "path", ["../x", "/x", "a//b", "a\\b", "c:x", ".git/config", "AGENTS.md", "agents.md/x", ".. /x"]
)
def test_paths_that_could_leave_the_pack_or_replace_a_file_are_refused(tiny, path):
    with pytest.raises(PackError, match=r"safe path|same file|name of a file"):
        Pack(read_files(tiny) | {path: b""})


def test_names_cannot_reach_other_folders(shop):
    shop.run("keygen")
    for name in ("keys", "..", "../x", "Upper"):
        assert "Invalid pack name" in shop.refused("uninstall", name, "--scope", "user")
    assert "Invalid pack name" in shop.refused("install", shop.pack("keys"), "--scope", "user")
    assert "bare file name" in shop.refused("install", shop.pack(capability_files=["../agents.md"]))

    (shop.project / ".amp/notes").mkdir(parents=True)
    (shop.project / ".amp/notes/mine.md").write_text("Mine")
    assert shop.run("uninstall", "notes").stdout == "Not installed.\n"
    assert "is not an installed pack" in shop.refused("install", shop.pack())


def test_an_empty_routing_table_is_reported(shop, tiny):
    (tiny / "agents.md").write_text("\n")
    assert "agents.md is empty" in shop.run("install", tiny).stderr
    assert "> Pack files: .amp/tiny-pack/memory/" in (shop.project / "CLAUDE.md").read_text()


def test_project_scope_needs_a_project(shop, tiny):
    (shop.project / ".git").rmdir()
    assert "--scope user" in shop.refused("install", tiny)


def test_an_unclosed_marker_never_costs_the_persons_text(shop, tiny):
    shop.run("install", tiny)
    damaged = "<!-- amp:begin @local/tiny-pack -->\nMy own rule.\n"
    (shop.project / "CLAUDE.md").write_text(damaged)

    assert "line 1" in shop.refused("install", tiny)
    assert "left alone" in shop.run("uninstall", "tiny-pack").stderr
    assert (shop.project / "CLAUDE.md").read_text() == damaged


def test_inspect_notices_any_change(shop, tiny):
    assert "Not installed" in shop.refused("inspect", "tiny-pack")
    shop.run("install", tiny)
    (shop.project / ".amp/tiny-pack/memory/product-context.md").write_text("Edited")
    assert "product-context.md was changed" in shop.run("inspect", "tiny-pack", exits=2).stderr
    (shop.project / ".amp/tiny-pack").rename(shop.project / "moved")
    shop.run("inspect", "tiny-pack", exits=2)


def test_a_rules_file_that_cannot_be_written_leaves_the_old_state(shop, tiny):
    (shop.project / ".cursor").write_text("A file where the folder should be")
    assert "Not a directory" in shop.refused("install", tiny, "--agent", "cursor")
