import pytest

from tests.support.facts import APRIL, JUNE, MARCH, results, state

QUESTION = "Who leads the team that owns Billing?"


def names(answer):
    return {node["name"]: node["hops"] for node in answer["nodes"]}


async def chains(person, source, target, **parameters):
    answer = await person.get("/v1/graph/paths", **{"from": source, "to": target}, **parameters)
    return [[f"{edge['subject']}>{edge['value']}" for edge in path] for path in answer["paths"]]


@pytest.mark.parametrize("stated", [True, False])
async def test_search_follows_a_link_to_the_rest_of_the_answer(kim, stated):
    rivals = [f"Who leads the team retro on billing day {n}? Nobody owns it." for n in range(3)]
    rivals += [f"Squad{n} is led by Lead{n}." for n in range(30)]
    await kim.post("/v1/episodes/batch", {"episodes": [{"text": text} for text in rivals]})
    for fact in [("Billing", "owned by", "Payments"), ("Payments", "led by", "Rosa"), ("Payments", "floor", "Third")]:
        await (state(kim, *fact) if stated else kim.remember("{} is {} {}".format(*fact)))

    texts = [each["text"] for each in await results(kim, QUESTION, k=5)]

    at = texts.index("Billing is owned by Payments")
    assert texts[at + 1] == "Payments is led by Rosa"
    assert len(set(texts)) == len(texts) == 5


async def test_neighbours_and_paths_go_three_hops_both_ways(kim):
    for fact in ["Billing owner Payments", "Payments lead Rosa", "Rosa office Lisbon", "Lisbon country Portugal"]:
        await state(kim, *fact.split())
    for service in ("Billing", "Search"):
        await state(kim, service, "timeout", "30 s")
    await state(kim, "Rosa", "maintains", "Billing")

    assert names(await kim.get("/v1/graph/neighbours", subject="payments")) == {"Billing": 1, "Rosa": 1}
    far = await kim.get("/v1/graph/neighbours", subject="Portugal", hops=3)
    assert names(far) == {"Lisbon": 1, "Rosa": 2, "Payments": 3, "Billing": 3}
    assert await chains(kim, "Billing", "Lisbon") == [
        ["Rosa>Billing", "Rosa>Lisbon"],
        ["Billing>Payments", "Payments>Rosa", "Rosa>Lisbon"],
    ]
    assert await chains(kim, "Portugal", "Rosa") == [["Lisbon>Portugal", "Rosa>Lisbon"]]
    assert await chains(kim, "Rosa", "Portugal") == [["Rosa>Lisbon", "Lisbon>Portugal"]]
    assert await chains(kim, "Billing", "Search") == await chains(kim, "Billing", "Lisbon", hops=1) == []
    assert (await kim.get("/v1/graph/neighbours", subject="Rosa", limit=2))["truncated"]
    assert (await kim.http.get("/v1/graph/neighbours?subject=Rosa&hops=4")).status_code == 400


async def test_the_graph_is_read_as_of_a_date_and_within_what_the_caller_may_read(kim, sam, globex):
    await state(kim, "Billing", "owner", "Payments", scope="team", valid_from=MARCH)
    await state(kim, "Payments", "lead", "Rosa", scope="team", valid_from=MARCH)
    await state(kim, "Payments", "lead", "Omar", scope="team", valid_from=JUNE)
    await state(kim, "Payments", "next lead", "Wei")

    async def reached(person, **parameters):
        return set(names(await person.get("/v1/graph/neighbours", subject="Billing", hops=2, **parameters)))

    assert await reached(kim) == {"Payments", "Omar", "Wei"}
    assert await reached(sam) == await reached(kim, scope="team") == {"Payments", "Omar"}
    assert await reached(sam, as_of=APRIL) == {"Payments", "Rosa"}
    assert await reached(globex.owner) == set()
    assert await chains(sam, "Billing", "Wei") == await chains(sam, "Billing", "Rosa") == []
    assert not any("Wei" in each["text"] or "Rosa" in each["text"] for each in await results(sam, QUESTION))


@pytest.mark.slow
async def test_paths_between_two_busy_subjects_are_all_found(kim):
    for side in ("east", "west"):
        texts = [f"{side}{n}x{m} calls {side}hub." for n in range(4) for m in range(250)]
        await kim.post("/v1/episodes/batch", {"episodes": [{"text": text} for text in texts]})
    await kim.remember("east0x0 calls west0x0. west1x1 calls east1x1. easthub calls bridge. bridge calls westhub.")
    await kim.settled()

    shortest, *longer = await chains(kim, "easthub", "westhub")
    assert shortest == ["easthub>bridge", "bridge>westhub"]
    assert sorted(longer) == [
        ["east0x0>easthub", "east0x0>west0x0", "west0x0>westhub"],
        ["east1x1>easthub", "west1x1>east1x1", "west1x1>westhub"],
    ]
