"""The plugin's folder, copied alone. The real Claude Code runs it in tests/agents."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.laptop import HOOK, Laptop
from tests.support.server import eventually
from tests.support.sign_in import Visitor
from wellworn.hooks.agents import agent_named
from wellworn.version import VERSION

PLUGIN = Path(__file__).parents[2] / "plugin"
HOOKS = json.loads((PLUGIN / "hooks" / "hooks.json").read_text())["hooks"]


@pytest.fixture
def laptop(tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    copy = shutil.copytree(PLUGIN, tmp_path / "plugin cache")
    laptop.env |= {"PATH": "/usr/bin:/bin", "CLAUDE_PLUGIN_ROOT": str(copy), "CLAUDE_PLUGIN_DATA": str(tmp_path / "d")}
    return laptop


async def fire(laptop, event, **fields):
    payload = json.dumps({"session_id": "s", "cwd": str(laptop.repository)} | fields)
    done = await laptop.execute("sh", "-c", HOOKS[event][0]["hooks"][0]["command"], input=payload.encode())
    assert done.returncode == 0
    return json.loads(done.stdout or "{}")


async def command(laptop, name, words=""):
    shown = await fire(laptop, "UserPromptExpansion", command_name=f"wellworn:{name}", command_args=words)
    return shown["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    "manifest",
    ["plugin/.claude-plugin/plugin.json", "web/package.json", "web/package-lock.json", "web/extension/manifest.json"],
)
def test_every_part_is_released_under_the_one_version(manifest):
    assert json.loads((PLUGIN.parent / manifest).read_text())["version"] == VERSION


def test_the_plugin_follows_the_client_and_no_command_holds_the_users_words():
    assert list(HOOKS) == [*dict(agent_named("claude-code").events), "UserPromptExpansion"]
    for path in (PLUGIN / "commands").iterdir():
        assert "$ARGUMENTS" not in path.read_text() and path.stem in HOOKS["UserPromptExpansion"][0]["matcher"]


async def test_a_missing_client_is_told_once(laptop):
    first, second = await fire(laptop, "SessionStart"), await fire(laptop, "SessionStart")

    assert "uv tool install" in first["systemMessage"] and second == await fire(laptop, "Stop") == {}
    assert "uv tool install" in (await fire(laptop, "UserPromptExpansion"))["reason"]


async def test_commands_take_the_words_as_typed_and_forget_shows_matches_first(laptop, kim):
    laptop.env["PATH"] += f":{Path(HOOK).parent}"
    words = '--scope org it\'s "$HOME" $(touch made)!\nEOF'

    await command(laptop, "remember", words)
    (episode,) = (await kim.get("/v1/episodes"))["items"]
    found, matches = await command(laptop, "search", "touch"), await command(laptop, "forget", "touch made")
    await fire(laptop, "UserPromptSubmit", prompt="Fix it.")
    await command(laptop, "outcome", f"bad, {words}")
    (session,) = (await kim.get("/v1/sessions"))["items"]

    assert (episode["text"], episode["scope"], episode["project"]) == (words, "mine", "github.com/acme/shop")
    assert episode["id"] in found and episode["id"] in matches and "/wellworn:forget ID" in matches
    assert (session["reward"], session["reason"]) == (-1, words)
    assert "Forgot" in await command(laptop, "forget", episode["id"])
    assert "Usage" in await command(laptop, "brief") and "round trip" in await command(laptop, "status")
    await laptop.idle()


async def test_a_lesson_written_or_paused_by_command_changes_the_next_hook_at_once(laptop, kim):
    laptop.env |= {"PATH": f"{laptop.env['PATH']}:{Path(HOOK).parent}", "CLAUDECODE": "1"}
    rule = "Don't pass --force to git push."
    await fire(laptop, "SessionStart")
    await laptop.idle()

    await command(laptop, "lesson", f"add {rule}")
    (lesson,) = (await kim.get("/v1/lessons"))["items"]
    assert lesson["text"] == rule and rule in laptop.stored()

    assert "Paused" in await command(laptop, "lesson", f"pause {lesson['id'][-8:]}")
    assert rule not in laptop.stored() and rule in await command(laptop, "lesson")


@pytest.mark.slow
async def test_login_answers_at_once_and_what_was_captured_before_it_is_sent_after(laptop, kim):
    laptop.env["PATH"] += f":{Path(HOOK).parent}"
    del laptop.env["WELLWORN_TOKEN"]
    await fire(laptop, "UserPromptSubmit", prompt="Before signing in.")

    link = re.search(r"Open (\S+)", await command(laptop, "login"))[1]
    await (await Visitor.signed_in(kim)).submit(link, decision="allow")

    async def is_signed_in():
        return kim.email in await command(laptop, "status")

    await eventually(is_signed_in)
    assert [session["task"] for session in (await kim.get("/v1/sessions"))["items"]] == ["Before signing in."]

    saved = json.loads((laptop.home / "settings.json").read_text())
    expired = saved["servers"][kim.server.url]
    expired["expires_at"] = 0
    (laptop.home / "settings.json").write_text(json.dumps(saved))
    claude = laptop.claude()
    await claude.play()
    assert len((await claude.stored(kim))["steps"]) == 3 and expired["token"] not in laptop.stored()
