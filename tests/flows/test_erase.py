async def leave_marks(person, marker):
    for scope in ("mine", "team", "org"):
        await person.remember(f"The {marker} service runs `make {marker}` from src/{marker}/app.py.", scope=scope)
    await person.post("/v1/facts", {"subject": marker, "attribute": "port", "value": "7410", "scope": "team"})
    await person.post("/v1/lessons", {"when": f"Building {marker}", "text": f"Run make {marker}.", "scope": "team"})
    failed = {"tool": "Bash", "args": "pytest", "result": "bash: pytest: command not found", "ok": False}
    fixed = {"tool": "Bash", "args": f"bin/{marker} test", "result": "3 passed", "ok": True}
    committed = {"tool": "Bash", "args": f"git commit -m 'Mend {marker}'", "result": "[main 1a2b3c4]", "ok": True}
    steps = [{"seq": seq, "kind": "tool", **step} for seq, step in enumerate([failed, fixed, committed])]
    session = (await person.post("/v1/sessions", {"task": f"Mend {marker}", "scope": "team", "project": "shop"}))["id"]
    await person.post(f"/v1/sessions/{session}/steps", {"steps": steps})
    await person.post(f"/v1/sessions/{session}/end", {"outcome": f"Mended {marker}.", "reward": 1})
    await person.settled()
    await person.get(f"/v1/briefs/{marker}")
    assert await person.search(marker)


async def assert_gone(org, marker):
    await org.owner.settled()
    assert await org.server.tables_holding(marker) == []
    assert await org.owner.search(marker, relevant_only=True) == []
    assert marker not in org.server.log.read_text()


async def test_a_forgotten_person_is_in_no_table_and_their_teammate_keeps_all(acme, kim, sam):
    await leave_marks(kim, "quillonperson")
    kept = await sam.remember("Invoices round half to even.", scope="team")
    await acme.owner.delete(f"/v1/members/{kim.email}")

    removed = (await acme.owner.post(f"/v1/members/{kim.email}/forget"))["removed"]

    assert removed["sessions"] == 1 and removed["episodes"] >= 3
    await assert_gone(acme, "quillonperson")
    assert await acme.server.tables_holding(kim.email) == []
    assert await sam.search("invoices") == [kept]


async def test_what_a_forgotten_person_replaced_holds_again(acme, kim, sam):
    first = await sam.remember("The ledger listens on port 7410.", scope="team", document="ledger")
    await sam.settled()
    before = [fact["value"] for fact in (await sam.get("/v1/facts"))["items"]]
    await kim.remember("The ledger listens on port 9000.", scope="team", document="ledger")
    await kim.settled()

    await acme.owner.post(f"/v1/members/{kim.email}/forget")

    assert await sam.search("ledger port") == [first]
    assert before and [fact["value"] for fact in (await sam.get("/v1/facts"))["items"]] == before


async def test_a_lesson_no_longer_names_the_forgotten_person_who_paused_it(acme, kim, sam):
    lesson = await sam.post("/v1/lessons", {"when": "Changing the schema", "text": "Add a migration.", "scope": "team"})
    await acme.owner.patch(f"/v1/members/{kim.email}", {"role": "admin"})
    await kim.patch(f"/v1/lessons/{lesson['id']}", {"paused": True})

    await acme.owner.post(f"/v1/members/{kim.email}/forget")

    assert await acme.server.tables_holding(kim.email) == []
    assert (await sam.get(f"/v1/lessons/{lesson['id']}"))["state"] == "paused"


async def test_a_deleted_team_takes_the_memory_of_a_service_whose_key_was_revoked(acme):
    service = await acme.service()
    session = await service.post("/v1/sessions", {"task": "Deploy"})
    await service.post(f"/v1/sessions/{session['id']}/end", {"outcome": "Deployed quillonrevoked."})
    await service.settled()
    assert await acme.server.tables_holding("quillonrevoked")
    [key] = [key for key in (await acme.owner.get("/v1/keys"))["items"] if key["service"]]
    await acme.owner.delete(f"/v1/keys/{key['id']}")

    await acme.owner.delete("/v1/teams/general")

    await assert_gone(acme, "quillonrevoked")


async def test_a_deleted_org_is_in_no_table(server, acme, globex, kim):
    await leave_marks(kim, "quillonorg")
    kept = await globex.owner.remember("Invoices round half to even.")

    deleted = await server.run("operator", "delete-org", acme.name, "--yes")

    assert deleted.returncode == 0, deleted.stderr
    await assert_gone(globex, "quillonorg")
    assert await server.tables_holding(acme.name) == []
    assert await globex.owner.search("invoices") == [kept]


async def test_a_deleted_team_takes_its_memory_and_services_along(acme, kim):
    service, own = await acme.service(), await kim.remember("Kim's own.")
    await kim.remember("The quillonrunbook runbook.", scope="team")

    await acme.owner.delete("/v1/teams/general")

    await assert_gone(acme, "quillonrunbook")
    assert (await service.http.get("/v1/me")).status_code == 401
    assert [episode["id"] for episode in (await kim.get("/v1/episodes"))["items"]] == [own]


async def test_retention_forgets_what_is_older_than_the_org_keeps(server, acme, globex, kim):
    await leave_marks(kim, "quillonold")
    theirs = await globex.owner.remember("Old, in an org that keeps everything.", scope="org")
    orgs = [acme.id, globex.id]
    for table, column in [("episodes", "created_at"), ("sessions", "active_at"), ("lessons", "seen_at")]:
        await server.sql(f"UPDATE {table} SET {column} = now() - interval '31 days' WHERE org_id = ANY($1)", orgs)
    fresh = await kim.remember("Stored today, about long ago.", occurred_at="2020-01-01T00:00:00Z")
    await acme.owner.patch("/v1/settings", {"retention_days": 30})

    await server.sql(
        """INSERT INTO jobs (org_id, space_id, kind, target, periodic)
        SELECT org_id, id, 'apply_retention', id, false FROM spaces WHERE org_id = ANY($1)
        ON CONFLICT (space_id, kind, target, state) DO UPDATE SET run_at = now(), periodic = false""",
        orgs,
    )

    await globex.owner.settled()
    await assert_gone(acme, "quillonold")
    assert await kim.get(f"/v1/episodes/{fresh}") and await globex.owner.get(f"/v1/episodes/{theirs}")


async def test_a_preview_says_what_forgetting_many_then_removes(kim):
    ids = [await kim.remember(f"Note number {number}.") for number in range(3)]
    await kim.settled()

    preview = await kim.post("/v1/episodes/forget", {"ids": ids[:2], "preview": True})

    assert len((await kim.get("/v1/episodes"))["items"]) == 3
    assert await kim.post("/v1/episodes/forget", {"ids": ids[:2]}) == preview
    assert preview["removed"]["episodes"] == 2
    assert (await kim.http.post("/v1/episodes/forget", json={"ids": []})).status_code == 400
