async def test_a_caller_past_the_limit_is_told_when_to_retry_and_others_go_on(start_server):
    org = await (await start_server(rate_limit=5, embedding_provider="none")).org()
    kim = await org.member("kim")

    answers = [await kim.http.get("/v1/me") for _ in range(6)]

    assert [answer.status_code for answer in answers] == [200] * 5 + [429]
    assert 1 <= int(answers[-1].headers["retry-after"]) <= 12
    assert await org.owner.get("/v1/me")
