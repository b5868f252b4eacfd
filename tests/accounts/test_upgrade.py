"""What the upgrade from the first format does to keys and settings."""

import hashlib
from pathlib import Path
from uuid import uuid4

import pytest

from tests.support.people import Person
from tests.support.server import SECRET, Server, new_database

DUMP = Path(__file__).parents[1] / "lessons" / "first_format" / "store.dump"


@pytest.mark.thorough
async def test_service_keys_end_whose_makers_had_already_gone(start_server, cluster, tmp_path):
    settings = {"database_url": await new_database(cluster), "secret_key": SECRET}
    old = Server(tmp_path, "operator", **settings)
    assert (await old.run("operator", "restore", DUMP)).stderr == ""
    [(org, team)] = await old.sql("SELECT org_id, id FROM teams LIMIT 1")

    async def member(name, role="member"):
        await old.sql("INSERT INTO members VALUES ($1, $2, NULL, $3, $4)", member_id := uuid4(), org, name, role)
        await old.sql("INSERT INTO spaces VALUES ($1, $2, 'mine')", member_id, org)
        return member_id

    async def log(event, by, target):
        row = "INSERT INTO audit_log (org_id, event, member_id, target, details) VALUES ($1, $2, $3, $4, '{}')"
        await old.sql(row, org, event, by, str(target))

    makers = {name: await member(name, "admin") for name in ("stayed", "removed", "returned", "rejoined-earlier")}
    makers |= {"forgotten": uuid4(), "left-the-team": await member("left"), "operator": None}
    await log("member.removed", None, makers["rejoined-earlier"])
    for name, maker in makers.items():
        key_id, service, digest = uuid4(), await member(f"ci-{name}"), hashlib.sha256(f"ww_{name}".encode()).digest()
        await old.sql("INSERT INTO team_members VALUES ($1, $2, $3)", org, service, team)
        await old.sql(
            "INSERT INTO credentials VALUES ($1, $2, 'key', $3, $4, '{read}', $5)", key_id, digest, service, name, team
        )
        await log("key.created", maker, key_id)
    await old.sql("UPDATE members SET removed_at = now() WHERE id = $1", makers["removed"])
    await log("member.removed", None, makers["returned"])

    server = await start_server("serve", embedding_provider="none", **settings)

    working = {name for name in makers if (await Person(server, f"ww_{name}").http.get("/v1/episodes")).is_success}
    ended = await server.sql("SELECT details ->> 'key' FROM audit_log WHERE event = 'key.revoked'")
    assert working == {"stayed", "rejoined-earlier", "operator"}
    assert {name for (name,) in ended} == makers.keys() - working


@pytest.mark.thorough
@pytest.mark.parametrize("had_transcripts", [True, False])
async def test_the_upgrade_turns_transcripts_on_only_where_there_were_none(
    start_server, cluster, tmp_path, had_transcripts
):
    settings = {"database_url": await new_database(cluster), "secret_key": SECRET}
    old = Server(tmp_path, "operator", **settings)
    assert (await old.run("operator", "restore", DUMP)).stderr == ""
    if had_transcripts:
        await old.sql("INSERT INTO transcript_parts SELECT id, org_id, space_id, id, 0, NULL, 0 FROM sessions LIMIT 1")

    server = await start_server("serve", embedding_provider="none", transcripts=1, **settings)

    assert await server.sql("SELECT DISTINCT transcripts_off_at IS NULL FROM spaces WHERE scope <> 'mine'") == [
        (had_transcripts,)
    ]
