"""A check stops a breach once, only when accepted, and passes what it cannot see."""

import pytest

from tests.hooks.conftest import git, rule
from wellworn.advice.checks import breach_by_command
from wellworn.advice.triggers import Situation
from wellworn.hooks.calls import Call, tool_entry

ON_COMMIT = {"command": "git commit"}
SHELLS = {
    "claude-code": ("PreToolUse", {"session_id": "s", "tool_name": "Bash"}, "tool_input"),
    "codex": ("PreToolUse", {"session_id": "s", "tool_name": "Bash"}, "tool_input"),
    "gemini": ("BeforeTool", {"session_id": "s", "tool_name": "run_shell_command"}, "tool_input"),
    "copilot": ("preToolUse", {"sessionId": "s", "toolName": "bash"}, "toolArgs"),
    "cursor": ("preToolUse", {"conversation_id": "s", "tool_name": "Shell"}, "tool_input"),
}


async def stops(claude, *arguments, **given):
    await claude.before(*arguments, **given)
    return claude.refusal


async def test_each_agent_has_a_breach_stopped_once_with_the_rule(laptop, line, kim):
    lesson = await rule(kim, "Sign off commits.", on=ON_COMMIT, check={"has": "--signoff"})
    await laptop.opened()
    here = {"cwd": str(laptop.repository), "workspace_roots": [str(laptop.repository)]}

    for harness, (event, fields, arguments) in SHELLS.items():
        payload = here | fields | {arguments: {"command": "git add . && git -C . commit -m 'Round'"}}
        first, again = [str(await laptop.hook(harness, event, payload)) for _ in range(2)]

        assert "'deny'" in first and "Sign off commits." in first and "lacks `--signoff`" in first
        assert "deny" not in again and "allow" not in first + again
    await laptop.claude().end()
    logged = [(each["id"], each.get("status")) for body in line.sent("/delivered") for each in body["lessons"]]
    assert logged.count((lesson, "stopped")) == len(SHELLS) and not list(laptop.home.glob("hooks/*/rejected/*"))


async def test_copilot_is_granted_only_the_recording_of_a_lesson(laptop):
    tools = ("wellworn/record_lesson", "wellworn/forget_memory", "bash")

    shown = [await laptop.hook("copilot", "permissionRequest", {"sessionId": "s", "toolName": tool}) for tool in tools]

    assert shown == [{"behavior": "allow"}, {}, {}]


async def test_what_keeps_the_rule_or_cannot_be_seen_passes(laptop, kim):
    await rule(kim, "Name the ticket.", on=ON_COMMIT, check={"has": "SHOP-", "lacks": "--force"})
    claude = await laptop.opened()

    for command in (
        "git commit -m 'SHOP-1 Round' && git push --force",
        "git commit -m \"$(cat <<'EOF'\nSHOP-1 Round\nEOF\n)\"",
        "git commit -F - <<EOF\nSHOP-1 Round\nEOF",
        "git commit --amend --no-edit",
        'git commit -m "$MESSAGE"',
        "echo 'git commit'",
        "cd ../diary && git commit -m Monday",
        "git -C ~/diary commit -m Monday",
    ):
        assert not await stops(claude, command), command
    assert await stops(claude, "git commit -m \"$(cat <<'EOF'\nRound\nEOF\n)\"")


@pytest.mark.parametrize(
    ("words", "flag", "with_it", "without"),
    [
        ("git commit", "--signoff", ["-s -m x", "-sm x", "-asm'x y'"], ["-ms", "-m -s", "-m 'no --signoff'", "-- -s"]),
        ("git commit", "-s", ["--signoff", "-as"], ["-m 'a-side'", "-S", "-Ssam"]),
        ("git commit", "--no-verify", ["-n", "-m x -n"], ["-mnew", "-uno", "-m --help"]),
        ("git push", "--force", ["-f", "-uf origin x", "--force"], ["--force-with-lease", "-n"]),
        ("gh pr create", "--draft", ["-d --fill", "-fd"], ["--fill", "-t -d"]),
        ("pytest", "--cov", ["--cov=app", "--cov"], ["--cov-report=xml", "-h db"]),
    ],
)
def test_a_flag_counts_in_either_form_and_asking_for_help_is_no_breach(words, flag, with_it, without):
    def broken(rest):
        situation = Situation("before", command=f"{words} {rest}")
        return [name for name in ("has", "lacks") if breach_by_command({name: flag}, words, situation, bool)]

    assert [broken(rest) for rest in with_it] == [["lacks"]] * len(with_it)
    assert [broken(rest) for rest in without] == [["has"]] * len(without)
    assert broken("--help") == [] and broken(f"--help && {words}") == ["has"]


async def test_a_rule_on_making_a_branch_holds_for_both_commands(laptop, kim):
    await rule(kim, "Start branches with kim/.", on={"command": "git checkout -b"}, check={"has": "kim/"})
    claude = await laptop.opened()

    assert not await stops(claude, "git switch -c kim/x") and await stops(claude, "git switch -c x")


async def test_a_command_must_have_passed_since_the_last_edit(laptop, kim):
    await rule(kim, "Lint before committing.", on=ON_COMMIT, check={"ran": "make lint"})
    claude = await laptop.opened()

    assert not await stops(claude, "make lint && git commit -m One")
    await claude.shell("make lint")
    assert not await stops(claude, "git commit -m Two")
    await claude.edit("app.py")
    await claude.shell("make lint", "make: *** [lint] Error 1", ok=False)
    assert "`make lint` has not passed" in await stops(claude, "git commit -m Three")


async def test_an_edits_text_is_checked_here_and_never_sent(laptop, line, kim):
    await rule(kim, "Log, never print.", on={"path": "src/**/*.py"}, check={"lacks": "print("})
    claude = await laptop.opened()
    edit = {"tool": "Edit", "file_path": str(laptop.repository / "src/app.py"), "old_string": "print(1)"}

    assert not await stops(claude, **edit, new_string="print(1)\nlog(2)")
    assert await stops(claude, **edit, new_string="print(quillon)")
    await claude.end()
    assert "quillon" not in str(line.requests) + laptop.stored()


def test_a_patch_adds_lines_to_each_of_its_files():
    patch = "*** Update File: a.py\n@@\n-print(1)\n+  print(1)\n+one\n*** Add File: b.py\n+two\n*** End Patch"
    call = Call(tool_entry("apply_patch", {"command": patch}, "", None), "/shop")

    assert {path: call.added(path) for path in call.paths} == {"a.py": "one", "b.py": "two"}


async def test_what_is_owed_holds_a_turn_once(laptop, kim):
    await rule(kim, "Add a change note.", on={"finish": True}, check={"changed": "changes/*.md"})
    git(laptop.repository, "commit", "--allow-empty", "-m", "Begin")
    claude, other = await laptop.opened(), laptop.claude()
    await claude.answer("Only talk.")
    assert not claude.refusal

    (laptop.repository / "app.py").write_text("")
    for expected in ("no change matches changes/*.md", "None"):
        await claude.edit("app.py")
        await claude.answer(f"Done, {expected}.")
        assert expected in str(claude.refusal)

    (laptop.repository / "changes").mkdir()
    (laptop.repository / "changes/1.md").write_text("")
    await other.edit("app.py")
    await other.answer("Done.")
    assert not other.refusal


async def test_files_that_are_read_and_edited_by_shell_bring_their_rules(laptop, kim):
    await rule(kim, "Log, never print.", on={"path": "*.py"})
    await rule(kim, "Lint before finishing.", on={"finish": True}, check={"ran": "make lint"})
    file = laptop.repository / "app.py"
    file.write_text("")
    claude = await laptop.opened()

    assert "Log, never print." not in await claude.shell("cat gone.py")
    read = await claude.shell("sed -n 1,9p app.py")
    assert "Log, never print." in read and "Lint before" not in read
    (laptop.repository / "out.txt").write_text("1 passed")
    assert "Lint before" not in await claude.shell("pytest > out.txt")
    file.write_text("log(1)")
    assert "Lint before finishing." in await claude.shell("python3 - <<E\nopen('app.py', 'w').write('log(1)')\nE")
    await claude.answer("Done.")
    assert "`make lint` has not passed" in claude.refusal


@pytest.mark.parametrize("which", ["one", "all"])
async def test_a_check_that_is_off_stops_nothing_and_its_rule_is_still_told(which, laptop, kim):
    lesson = await rule(kim, "Sign off commits.", on=ON_COMMIT, check={"has": "--signoff"})
    claude = await laptop.opened()

    await laptop.run("hooks", "checks", "off", *[lesson][: which == "one"])

    assert "Sign off commits." in await claude.before("git commit -m Round") and not claude.refusal
