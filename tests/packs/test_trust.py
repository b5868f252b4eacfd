"""A folder's pack, when no key is given. The sample was signed by another tool, so it names no key."""

import json

import pytest

from tests.support.packs import SAMPLE_KEY


def keep(shop, key=SAMPLE_KEY):
    (shop.home / ".amp/keys").mkdir(parents=True, exist_ok=True)
    (shop.home / ".amp/keys/baker.pub").write_bytes(key.read_bytes())


def amend(folder, **changes):
    fields = json.loads((folder / "manifest.json").read_text()) | changes
    (folder / "manifest.json").write_text(json.dumps({k: v for k, v in fields.items() if v is not None}))


@pytest.fixture
def kims(shop):
    shop.run("keygen", "--out", shop.folder / "kim.key")
    shop.run("sign", folder := shop.pack(), "--key", shop.folder / "kim.key")
    return folder


def test_a_pack_that_names_no_key_must_verify_under_a_colleagues(shop, tiny):
    keep(shop)
    (tiny / "agents.md").write_text("Changed")

    for command in ("install", "import", "unpack"):
        assert "fails under those that you keep (baker.pub)" in shop.refused(command, tiny)
    assert "unverified" in shop.run("install", tiny, "--allow-unverified").stderr


def test_a_strangers_pack_is_only_unverified(shop, tiny, kims):
    shop.run("keygen")
    assert "unverified" in shop.run("install", tiny).stderr
    keep(shop)
    assert "unverified" in shop.run("install", kims).stderr


@pytest.mark.parametrize("scope", ["project", "user"])
def test_an_update_must_verify_under_the_installed_versions_key(shop, tiny, scope):
    shop.run("install", tiny, "--public-key", SAMPLE_KEY, "--scope", scope)
    # A record can arrive with a repository, so its key makes nothing valid.
    assert "VALID" not in shop.run("install", tiny, "--scope", scope).stdout

    (tiny / "agents.md").write_text("Changed")
    assert "fails under the key that signed the installed version" in shop.refused("install", tiny)
    amend(tiny, signer="sha256:another")
    assert "fails under the key that signed the installed version" in shop.refused("install", tiny)


@pytest.mark.parametrize("verified", [True, False])
@pytest.mark.parametrize("stripped", [["signer"], ["signature"], ["signed"], ["signer", "signature", "signed"]])
def test_an_update_cannot_drop_its_signature_or_its_keys_name(shop, kims, verified, stripped):
    shop.run("install", kims, *(["--public-key", shop.folder / "kim.pub"] * verified))
    (kims / "agents.md").write_text("Changed")
    amend(kims, **dict.fromkeys([*stripped, "file_hashes"]))

    assert "the installed version" in shop.refused("install", kims)


def test_a_known_keys_name_needs_its_signature(shop, kims):
    keep(shop, shop.folder / "kim.pub")
    amend(kims, title="Forged")
    assert "INVALID" in shop.refused("install", kims, "--allow-unverified")
    amend(kims, signature="")
    assert "its signature was removed" in shop.refused("install", kims)


def test_an_author_can_change_keys(shop, kims):
    shop.run("install", kims, "--public-key", shop.folder / "kim.pub")
    shop.run("keygen", "--out", shop.folder / "kim.key", "--force")
    shop.run("sign", kims, "--key", shop.folder / "kim.key")

    assert "--public-key" in shop.refused("install", kims)
    assert "VALID" in shop.run("install", kims, "--public-key", shop.folder / "kim.pub").stdout
    shop.run("install", kims)
