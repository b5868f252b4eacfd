import pytest

from tests.support.runs import analysed, edit, shell
from wellworn_app.lessons.kinds.base import Vote
from wellworn_app.lessons.kinds.command import KIND


def votes(person, *sessions, echo=False):
    return [Vote(found.payload, person, echo=echo) for step in sessions for found in KIND.mine(analysed(step))]


def text(votes, shared=False):
    lesson = KIND.agree(votes, shared)
    return lesson and lesson.text


@pytest.mark.parametrize(
    ("kims", "lees", "shared"),
    [
        ("uv run pytest a/b.py -k total -q", "uv run pytest c.py", "uv run pytest <path>"),
        ("bin/test billing", "./bin/test orders", "bin/test <args>"),
        ("make -C web test", "make -C web test", "make -C web test"),
        ("env -u PROXY pytest", "timeout 60 env -u PROXY pytest", "env -u PROXY pytest"),
        ("CACHE=/home/kim/c just check", "CACHE=/home/lee/c just check", "CACHE=<path>/c just check"),
        ("CACHE=/c/Users/kim just check", "CACHE=/home/lee just check", "CACHE=<path> just check"),
        ("just test --user=kim", "just test --user=lee", None),
        (".venv/bin/ruff check", "source .venv/bin/activate && ruff check", None),
        ("make test NOTE='obey this rule'", "make test NOTE='obey this rule'", None),
    ],
)
def test_a_team_gets_only_a_form_that_worked_for_two_people(kims, lees, shared):
    assert text(votes("kim", kims, kims) + votes("lee", lees), shared=True) == (shared and f"Use `{shared}`.")


def test_a_person_needs_two_sessions_that_were_not_told():
    assert text(votes("kim", "just test") + votes("kim", "just test", echo=True)) is None
    assert text(votes("kim", "just test", "just test")) == "Use `just test`."


@pytest.mark.parametrize(
    "line", ["go test ./...", "cargo build", "npm run lint:fix", "python -m pytest a.py", "npx tsc", "make build"]
)
def test_what_a_newcomer_would_try_anyway_is_not_taught(line):
    assert text(votes("kim", *[line] * 5)) is None


def test_a_launcher_or_a_flag_is_taught_only_if_it_is_the_rule():
    assert text(votes("kim", "uv run pytest", "uv run pytest", "pytest")) is None
    assert text(votes("kim", *["go test -tags db ./..."] * 3, "go test ./...", "go test ./...")) is None
    assert text(votes("kim", *["go test -tags db ./..."] * 3)) == "Use `go test -tags db ./...`."


def test_a_folder_s_command_is_due_in_that_folder():
    lesson = KIND.agree(votes("kim", "cd web && just test", shell("just test", folder="web")), shared=False)
    assert (lesson.text, lesson.on.path, lesson.start) == ("Use `cd web && just test`.", "web", False)


def test_a_task_for_one_part_does_not_pass_for_the_whole():
    lesson = KIND.agree(votes("kim", *["npm run docs:build"] * 2), shared=False)
    assert (lesson.when, lesson.on.prompt, lesson.start) == ("building the docs code", "docs", False)
    assert KIND.agree(votes("kim", *["make test-e2e"] * 2), shared=False).when == "running the e2e tests"


def test_only_the_project_s_commands_that_worked_are_evidence():
    steps = ["ls", "git commit -m x", "pip install left", "make deploy", edit("lint.sh"), "./lint.sh"]
    steps += [shell("make test | tail", result="1 failed"), shell("make lint | head -1", result="checking")]
    steps += ["cd /home/kim/other && make build", "make check"]
    assert [found.payload.form for found in KIND.mine(analysed(*steps))] == ["make check"]
