import json
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tests.support.laptop import HOOK, Laptop
from wellworn.errors import WellwornError
from wellworn.hooks.agents import HARNESSES, Agent, agent_named
from wellworn.installers import agents, definitions, jsonc
from wellworn.main import root

WITH_SETTINGS = [harness for harness in HARNESSES if harness != "opencode"]
THEIRS = (
    '\ufeff{\r\n\t// Mine, "with" // care\r\n\t"url": "http://x/*y*/",\r\n\t"hooks": {\r\n'
    '\t\t"SessionStart": [{"hooks": [{"type": "command", "command": "other-tool"}]} /* theirs */ // too\r\n\t\t]\r\n'
    '\t},\r\n\t"mcpServers": {"other": {"command": "other"}} // last\r\n}'
)
TOML = (
    '# Mine\nmodel = "gpt"\n\n[mcp_servers.other]\ncommand = "other" # too\n\n# About the next\n[tui]\nfancy = true\n'
)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path), "WELLWORN_HOME": str(tmp_path / ".wellworn"), "PATH": ""})
    return tmp_path


def hooks(action, harness, *options, status=0):
    done = CliRunner().invoke(root(), ["hooks", action, "--harness", harness, *options], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and ".wellworn" not in path.parts}


def furnish(harness):
    paths = [ours.path for ours in definitions.additions(agent_named(harness))]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((TOML if path.suffix == ".toml" else THEIRS).encode())
    return paths


@pytest.mark.parametrize("harness", WITH_SETTINGS)
@pytest.mark.parametrize("furnished", [True, False])
def test_installing_twice_changes_nothing_and_uninstalling_restores_the_bytes(harness, furnished, home):
    paths = furnish(harness) if furnished else []
    before = files(home)

    diff = hooks("install", harness, "--dry-run")
    assert files(home) == before and "wellworn-hook" in diff
    hooks("install", harness)
    installed = files(home)
    assert "already installed" in hooks("install", harness) and files(home) == installed
    hooks("uninstall", harness)

    assert files(home) == before
    assert b"".join(installed.values()).count(b"wellworn-hook") == len(agent_named(harness).events)
    for path in paths:
        kept = iter(installed[path])
        assert all(byte in kept for byte in before[path])
        assert installed[path.with_name(f"{path.name}.wellworn-backup")] == before[path]


@pytest.mark.parametrize("harness", ["gemini", "codex"])
def test_uninstalling_keeps_what_changed_since(harness, home):
    paths = furnish(harness)
    before = files(home)
    hooks("install", harness)
    for path in paths:
        path.write_bytes(path.read_bytes().replace(b"Mine", b"Edited"))

    hooks("uninstall", harness)

    for path in paths:
        assert b"".join(path.read_bytes().split()) == b"".join(before[path].replace(b"Mine", b"Edited").split())


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.docs.command = "docs-mcp"\nmodel = "lark-1"\n',
        'mcp_servers = { docs = { command = "docs-mcp" } }\nmodel = "lark-1"',
        'model = "lark-1"\r\n[mcp_servers]\r\ndocs.command = "docs-mcp"\r\nwiki = { url = "w" }',
        '[mcp_servers.a]\ncommand = "a"\n[tui]\nfancy = true\n[mcp_servers.b]\ncommand = "b"\n[[skills]]\nname = "s"\n',
    ],
)
def test_codexs_other_settings_mean_the_same_however_they_are_laid_out(text, home):
    _, path = furnish("codex")
    path.write_bytes(text.encode())

    hooks("install", "codex")
    installed = tomllib.loads(path.read_text())
    path.write_bytes(b"# Edited\n" + path.read_bytes())
    hooks("uninstall", "codex")

    assert installed["mcp_servers"].pop("wellworn")["args"] == ["mcp"]
    assert installed == tomllib.loads(text) == tomllib.loads(path.read_text())


def test_an_edit_that_would_change_another_setting_is_not_written(home, monkeypatch):
    furnish("codex")
    before = files(home)
    monkeypatch.setattr(agents, "_with_toml_server", lambda text, server: f"[mcp_servers.wellworn]\n{text}")

    assert "Nothing was changed" in hooks("install", "codex", status=1) and files(home) == before


@pytest.mark.parametrize(
    "command",
    ["pgrep -f wellworn-hook >> ~/log", "wellworn-hook codex Stop && say done", "/bin/not-wellworn-hook codex Stop"],
)
def test_a_persons_hook_that_mentions_ours_stays_theirs(command, home):
    path, _ = furnish("codex")
    theirs = {"hooks": [{"type": "command", "command": command}]}
    path.write_text(json.dumps({"hooks": {"Stop": [theirs]}}))

    hooks("install", "codex")
    first, _ = json.loads(path.read_text())["hooks"]["Stop"]
    path.with_name(f"{path.name}.wellworn-backup").unlink()
    hooks("uninstall", "codex")

    assert first == theirs and json.loads(path.read_text()) == {"hooks": {"Stop": [theirs]}}


@pytest.mark.parametrize("theirs", [None, "export const Mine = async () => ({});\n"])
def test_opencodes_plugin_is_one_file_that_comes_and_goes(theirs, home):
    path = home / ".config/opencode/plugins/wellworn.js"
    if theirs:
        path.parent.mkdir(parents=True)
        path.write_text(theirs)
    before = files(home)

    hooks("install", "opencode")
    assert agents.installed_programs(agent_named("opencode")) == {HOOK}
    assert "already installed" in hooks("install", "opencode")
    hooks("uninstall", "opencode")

    assert files(home) == before


def test_an_unknown_agent_gets_nobody_elses_settings(home):
    stranger = Agent()
    stranger.name = stranger.title = stranger.home_name = stranger.home_variable = "lark"
    stranger.events = ()

    with pytest.raises(WellwornError, match="lark"):
        agents.plan_install(stranger)
    assert "'lark' is not one of" in hooks("install", "lark", status=2) and not files(home)


def test_a_file_that_was_empty_is_empty_again_after_uninstalling(home):
    paths = furnish("codex")
    for path in paths:
        path.write_bytes(b"")
    before = files(home)

    hooks("install", "codex")
    hooks("uninstall", "codex")

    assert files(home) == before


def test_a_linked_file_stays_linked_and_keeps_its_mode(home):
    (link,) = furnish("gemini")
    target = link.rename(home / "dotfile.json")
    target.chmod(0o640)
    link.symlink_to(target)

    hooks("install", "gemini")

    assert link.is_symlink() and "wellworn-hook" in target.read_text() and target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("index", "text"), [(0, '{"hooks": {},}'), (0, "[]"), (0, '{"hooks": {"Stop": 1}}'), (1, "[broken"), (1, "\udcff")]
)
def test_a_malformed_file_is_named_and_nothing_is_touched(index, text, home):
    path = furnish("codex")[index]
    path.write_text(text, errors="surrogateescape")
    before = files(home)

    printed = hooks("install", "codex", status=1)

    assert str(path) in printed and "Nothing was changed" in printed and files(home) == before


def test_a_moved_client_is_updated_in_place_and_still_uninstalls_to_the_same_bytes(home, monkeypatch):
    path, _ = furnish("codex")
    before = files(home)
    hooks("install", "codex")
    monkeypatch.setattr(definitions, "program", lambda name: f"/moved/{name}")

    hooks("install", "codex")

    assert path.read_text().count("wellworn-hook") == path.read_text().count("/moved/wellworn-hook") == 8
    hooks("uninstall", "codex")
    assert files(home) == before


def test_codexs_definitions_never_change_since_that_would_revoke_its_trust():
    command = "/bin/wellworn-hook codex Stop 2>/dev/null || true"

    assert definitions.definition("codex", "Stop", "/bin/wellworn-hook", windows=False) == {
        "hooks": [{"type": "command", "command": command, "timeout": 5}]
    }


async def test_hooks_that_never_ran_are_reported_with_the_trust_step(tmp_path, kim):
    laptop = Laptop(tmp_path, token=kim.key)

    installed = await laptop.run("hooks", "install", "--harness", "codex", "--url", kim.server.url)
    laptop.set(url=kim.server.url)
    checks = json.loads(await laptop.run("doctor", "--json"))["checks"]

    (codex,) = [check["detail"] for check in checks if check["name"] == "codex"]
    assert "Hooks need review" in installed and "never ran" in codex and "trust" in codex
    assert json.loads((laptop.home / "settings.json").read_text())["server"] == kim.server.url


@pytest.mark.thorough
@pytest.mark.parametrize("script", [None, "#!/gone/python\n", "#!/bin/sh\necho ModuleNotFoundError >&2\n"])
async def test_doctor_fails_when_the_installed_hook_no_longer_runs(script, tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    old = tmp_path / "Kim's old" / "wellworn-hook"
    if script:
        old.parent.mkdir()
        old.write_text(script)
        old.chmod(0o755)
    (tmp_path / ".codex").mkdir()
    stop = definitions.definition("codex", "Stop", str(old), windows=False)
    (tmp_path / ".codex/hooks.json").write_text(json.dumps({"hooks": {"Stop": [stop]}}))

    printed = await laptop.run("doctor", status=1)

    assert f"its hooks run {old}" in printed and "hooks install --harness codex" in printed


async def test_doctor_fails_when_the_installed_mcp_server_is_gone(tmp_path, kim):
    laptop = Laptop(tmp_path, kim)
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text('[mcp_servers.wellworn]\ncommand = "/gone/wellworn"\nargs = ["mcp"]')

    assert "its MCP server is /gone/wellworn" in await laptop.run("doctor", status=1)
    await laptop.run("hooks", "install", "--harness", "codex")
    await laptop.run("doctor")


async def test_the_command_runs_from_an_awkward_path_and_passes_when_the_client_is_gone(tmp_path):
    laptop = Laptop(tmp_path / "Test Üser's (QA) $HOME")
    moved = laptop.folder / "wellworn-hook"
    moved.symlink_to(HOOK)
    command = definitions.definition("gemini", "SessionEnd", str(moved), windows=False)["hooks"][0]["command"]

    await laptop.execute("sh", "-c", command, input=b'{"session_id": "s"}')
    await laptop.idle()
    moved.unlink()
    gone = await laptop.execute("sh", "-c", command)

    assert (laptop.home / "hooks" / "last" / "gemini.json").exists()
    assert (gone.returncode, gone.stdout, gone.stderr) == (0, b"", b"")


def test_a_windows_path_with_spaces_is_quoted_for_each_agents_shell():
    hook = r"C:\Users\Test Üser (QA)\wellworn-hook.exe"
    written = {harness: definitions.definition(harness, "Stop", hook, windows=True) for harness in WITH_SETTINGS}

    assert written["claude-code"]["hooks"][0].items() >= {"command": hook}.items()
    assert written["codex"]["hooks"][0]["command"] == f"& '{hook}' codex Stop 2>$null; exit 0"
    assert written["copilot"]["powershell"] == f"& '{hook}' copilot Stop 2>$null; exit 0"
    assert {definitions.hook_program(entry.get("hooks", [entry])[0]) for entry in written.values()} == {hook}


values = st.recursive(
    st.text('/*"\\,}a\n', max_size=4) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(st.text("ab/", max_size=2), values, min_size=1), values, st.sampled_from([None, 2]), st.data())
def test_editing_json_changes_one_value_and_keeps_every_comment(settings, value, indent, data):
    text = json.dumps(settings, indent=indent, separators=(" /* a, */ , // b }\n", ": "))
    key = data.draw(st.sampled_from(sorted(settings)))

    added = jsonc.put(text, ["new", 0], value)
    removed = jsonc.remove(added, [key])

    assert jsonc.loads(added) == settings | {"new": [value]} and added.count("// b }") == text.count("// b }")
    assert jsonc.loads(removed) == {name: kept for name, kept in jsonc.loads(added).items() if name != key}
