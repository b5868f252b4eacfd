import os
import time

import pytest

import wellworn_migrations
from tests.support.server import SECRET, Server, eventually, new_database
from wellworn_app.config import Config
from wellworn_app.llm.embed import NoEmbedder
from wellworn_cli import backups, startup

NEW_SECRET = "another secret key, for the tests alone"
STEPS = [{"seq": 0, "kind": "prompt", "text": "Mend the export"}]


@pytest.fixture(scope="module")
async def saved(start_lasting_server, tmp_path_factory):
    """A stopped local server with an episode and a trace, and a backup made while it ran."""
    server = await start_lasting_server("serve", "--local", embedding_provider="none")
    person = server.person()
    server.episode = await person.remember("Invoices round half to even.")
    server.session = f"/v1/sessions/{(await person.post('/v1/sessions', {}))['id']}"
    await person.post(f"{server.session}/steps", {"steps": STEPS})
    server.backup = tmp_path_factory.mktemp("backup") / "wellworn.dump"
    made = await server.run("operator", "backup", server.backup)
    assert "needs the secret key" in made.stdout, made.stderr
    await server.stop()
    return server


@pytest.mark.thorough
async def test_a_backup_restores_into_a_new_home_and_survives_a_new_key(saved, tmp_path):
    laptop = Server(tmp_path, "serve", "--local", embedding_provider="none")
    assert "secret key is missing" in (await laptop.run("operator", "restore", saved.backup)).stderr
    assert "not the key" in (await laptop.run("operator", "restore", saved.backup, secret_key=NEW_SECRET)).stderr
    assert not laptop.home.exists()

    assert (await laptop.run("operator", "restore", saved.backup, secret_key=SECRET)).stderr == ""
    assert (await laptop.run("operator", "rotate-key")).stderr == ""
    assert (laptop.home / "secret-key").read_text() != SECRET
    await laptop.start()
    try:
        assert await laptop.person().search("invoices") == [saved.episode]
        assert (await laptop.person().get(saved.session))["steps"] == STEPS
        assert "Stop them all" in (await laptop.run("operator", "rotate-key")).stderr
    finally:
        await laptop.stop()


@pytest.mark.thorough
async def test_a_restore_writes_over_no_store_and_a_cut_backup_leaves_nothing(saved, cluster, tmp_path):
    assert "store here already" in (await saved.run("operator", "restore", saved.backup)).stderr
    cut = tmp_path / "cut.dump"
    cut.write_bytes(saved.backup.read_bytes()[:-20])
    empty = await new_database(cluster)

    assert (await saved.run("operator", "restore", cut, database_url=empty)).returncode == 1
    assert (await saved.run("operator", "restore", saved.backup, database_url=empty)).returncode == 0


async def test_a_store_from_a_newer_release_is_refused_untouched(saved):
    await saved.sql("UPDATE alembic_version SET version_num = '9999'")
    refused = await saved.run("serve", "--local", "--port", "0")
    (found,) = await saved.sql("SELECT version_num FROM alembic_version")
    await saved.sql("UPDATE alembic_version SET version_num = $1", wellworn_migrations.REVISIONS[-1])

    assert "newer Wellworn" in refused.stderr and found["version_num"] == "9999"


async def test_a_backup_precedes_a_migration_of_the_embedded_database_and_expires(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(wellworn_migrations, "REVISIONS", (*wellworn_migrations.REVISIONS, "next"))
    (folder := tmp_path / "backups").mkdir()
    (old := folder / "before-migration-old.dump").touch()
    os.utime(old, (eight_days_ago := time.time() - 8 * 86_400, eight_days_ago))
    owner = startup.Owner(saved.env["WELLWORN_DATABASE_URL"], SECRET)

    async def expired():
        return not old.exists()

    async with startup.open_runtime(Config(home=str(tmp_path)), owner, "local", NoEmbedder()):
        await eventually(expired)

    (backup,) = folder.iterdir()
    assert backups.wrapped_keys(backup)
