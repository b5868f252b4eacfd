import json
import re

import pytest
from openai import OpenAI

from tests.support.scripted import Scripted
from wellworn import AsyncClient, Client

LOG = "Build 77 failed because the cache volume is full.\n" + "compiling…\n" * 500


def says(name=None, text=None, **arguments):
    calls = [{"id": f"call-{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}]
    message = {"role": "assistant", "content": text, "tool_calls": calls if name else None}
    return 200, {"choices": [{"index": 0, "finish_reason": "tool_calls" if name else "stop", "message": message}]}


def use(tools, name, messages=(), **arguments):
    return tools.dispatch({"type": "tool_use", "id": name, "name": name, "input": arguments}, messages)


@pytest.fixture
def memory(server, kim):
    with Client(server.url, token=kim.key) as client:
        yield client


def test_a_model_pages_context_out_and_back_in_through_the_openai_client(memory):
    script = [
        says("read_log"),
        says("page_out", key="build-log"),
        says("page_in", key="build-log"),
        says("promote_item", key="build-log"),
        says("search_memory", query="why did build 77 fail"),
        says(text="The cache volume is full."),
    ]
    tools = memory.memory_tools(end_user="rosa", agent="support")
    messages = [{"role": "user", "content": "Why did the build fail?"}]

    with Scripted.in_turn(*script) as endpoint, OpenAI(base_url=endpoint.url, api_key="unused") as model:
        while True:
            reply = model.chat.completions.create(model="scripted", messages=messages, tools=tools.definitions)
            messages.append(message := reply.choices[0].message)
            if not message.tool_calls:
                break
            for call in message.tool_calls:
                own = {"role": "tool", "tool_call_id": call.id, "content": LOG}
                messages.append(tools.dispatch(call, messages) if tools.handles(call) else own)

    asked = [json.loads(request.body) for request in endpoint.requests]
    assert asked[0]["tools"][0]["function"]["parameters"]["type"] == "object"
    assert ["cache volume" in json.dumps(each["messages"]) for each in asked[:4]] == [False, True, False, True]
    assert asked[3]["messages"][-1]["content"] == LOG
    assert "cache volume is full" in asked[5]["messages"][-1]["content"]
    (episode,) = memory.episodes()["items"]
    assert (episode["end_user"], episode["agent"], episode["scope"]) == ("rosa", "support", "mine")


async def test_the_anthropic_form_works_with_the_async_client_and_a_conversation_resumes(server, kim):
    log = "x" * 16_000 + "the end"
    messages = [
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": log}]}],
        }
    ]
    async with AsyncClient(server.url, token=kim.key) as memory:
        tools = await memory.memory_tools("anthropic", conversation="ticket-9")
        assert tools.definitions[0].keys() == {"name", "description", "input_schema"}
        assert (await use(tools, "page_out", messages, key="no/slashes"))["is_error"]
        assert log in json.dumps(messages)
        assert not (await use(tools, "page_out", messages, key="log"))["is_error"]
        assert log not in json.dumps(messages)

        later = await memory.memory_tools("anthropic", conversation="ticket-9")
        assert (await use(later, "page_in", key="log"))["content"].endswith("from offset=16000]")
        assert (await use(later, "page_in", key="log", offset=16_000))["content"] == "the end"


def test_a_model_cannot_reach_another_end_user_s_memory(memory):
    rosa, omar = (memory.memory_tools("anthropic", conversation="1", end_user=name) for name in ("rosa", "omar"))
    use(rosa, "page_out", key="address", text="Rosa lives in Lisbon.")
    episode = use(rosa, "remember_memory", text="Rosa lives in Lisbon.")["content"].split()[-1].rstrip(".")

    assert "Lisbon" in use(rosa, "search_memory", query="Lisbon")["content"]
    assert use(omar, "search_memory", query="Lisbon")["content"] == "Nothing found."
    assert use(omar, "page_in")["content"] == "The working memory is empty."
    assert use(omar, "search_memory", query="Lisbon", end_user="rosa")["is_error"]
    assert use(omar, "get_episode", id=episode)["is_error"]
    assert use(omar, "forget_memory", id=episode)["is_error"]
    assert not use(rosa, "forget_memory", id=episode)["is_error"]


def test_a_model_s_mistakes_come_back_as_text(memory):
    tools = memory.memory_tools()
    written_by_a_person = memory.remember("Refunds need approval.")["id"]

    def answer(name, arguments):
        return tools.dispatch({"id": "1", "function": {"name": name, "arguments": arguments}})["content"]

    assert "Check the tool's input schema" in answer("page_out", '{"key": "cut off')
    assert "no tool result to move" in answer("page_out", '{"key": "a"}')
    assert "no such tool" in answer("page_sideways", "{}")
    assert "kept with these tools" in answer("forget_memory", json.dumps({"id": written_by_a_person}))


async def test_a_key_that_only_reads_is_offered_only_reading_tools(server, kim):
    key = (await kim.post("/v1/keys", {"name": "reader", "abilities": ["read"]}))["key"]

    tools = Client(server.url, token=key).memory_tools("anthropic")

    assert [tool["name"] for tool in tools.definitions] == ["search_memory", "get_episode"]


async def test_what_one_end_user_said_does_not_surface_in_another_s_search(memory, kim):
    rosa, omar = (memory.memory_tools("anthropic", end_user=name) for name in ("rosa", "omar"))
    use(rosa, "remember_memory", text="The home server listens on port 7410.")
    use(omar, "remember_memory", text="The home server listens on port 9925.")
    await kim.settled()

    for tools, own, other in [(rosa, "port 7410", "9925"), (omar, "port 9925", "7410")]:
        found = use(tools, "search_memory", query="which port does the home server listen on")["content"]
        assert own in found
        assert not re.search(rf"(?<![\w-]){other}(?![\w-])", found)
