"""Rules that are mined from people's words with no model, and how their wordings are compared."""

import json
import random

import pytest

from wellworn_app.lessons.kinds.base import Statement, Vote
from wellworn_app.lessons.kinds.rule import KIND, Instruction
from wellworn_app.lessons.triggers import Check, Trigger
from wellworn_app.sessions.analysis import analyse
from wellworn_app.sessions.schemas import Step

COMMIT, PUSH = Trigger(command="git commit"), Trigger(command="git push")
WORK = ("Add a retry to the uploader", "edit src/upload.py")


def analysis(*lines, via=None, first_seq=0):
    """A line is `$ command`, `edit path`, `tool {arguments}`, or a prompt."""

    def step(seq, line):
        if line.startswith("$ "):
            return Step(seq=seq, kind="tool", tool="Bash", args=line[2:], result="done", ok=True)
        if line.startswith("edit "):
            return Step(seq=seq, kind="tool", tool="Edit", args=line[5:], ok=True)
        if line.endswith("}"):
            tool, args = line.split(" ", 1)
            return Step(seq=seq, kind="tool", tool=tool, args=args, ok=True)
        return Step(seq=seq, kind="prompt", text=line, via=via)

    return analyse([step(*each) for each in enumerate(lines)], first_seq)


def mined(*lines, **how):
    return [found.payload for found in KIND.mine(analysis(*lines, **how))]


def rules(*sessions):
    """What one person's sessions add up to."""
    groups = []
    for rule in (rule for lines in sessions for rule in mined(*WORK, *lines)):
        if group := next((each for each in groups if any(KIND.same(rule, vote.payload) for vote in each)), None):
            group.insert(0, Vote(rule, "kim"))
        else:
            groups.append([Vote(rule, "kim")])
    return [lesson for group in groups if (lesson := KIND.agree(group, False))]


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("Looks fine. From now on, write dates as ISO 8601.", "Write dates as ISO 8601."),
        ("no, never commit generated files", "Never commit generated files."),
        ("Please always use pnpm!", "Always use pnpm."),
        ("We don’t use default exports.\r\nNow fix the header.", "We don't use default exports."),
        ("I told you before to keep fixtures in conftest", "Keep fixtures in conftest."),
        ("Every migration needs a downgrade.", "Every migration needs a downgrade."),
        ("Add to AGENTS.md that we use loguru for logging", "We use loguru for logging."),
        (
            "Whenever you touch the schema, regenerate the client",
            "Whenever you touch the schema, regenerate the client.",
        ),
        ("Never use print in this repo. Use the logger.", "Never use print in this repo. Use the logger."),
        ("Doesn't AGENTS.md say to squash fixups?", "Squash fixups."),
        ("your CLAUDE.md says never edit vendored code", "Never edit vendored code."),
        ("I told you not to use var", "Don't use var."),
        ("i keep telling you never to force-push", "Never force-push."),
        ("no use yarn from now on", "Use yarn."),
        ("New rule: no wildcard imports", "No wildcard imports."),
        ("for future reference, fixtures go in testdata", "Fixtures go in testdata."),
        ("our convention is one class per file", "Our convention is one class per file."),
        ("we use gradle, not maven", "We use gradle, not maven."),
        ("pls don't ever deploy by hand", "Don't ever deploy by hand."),
        ("make sure you always pin images by digest", "Always pin images by digest."),
        ("always write docstrings in NumPy style", "Always write docstrings in NumPy style."),
        ("stop adding emoji to commits", "Stop adding emoji to commits."),
        ("never use `git add .`", "Never use `git add .`."),
        ("never use eval, remove the ones in app.js", "Never use eval."),
        ("Never use mocks. Except for the clock.", "Never use mocks, except for the clock."),
        ("Always ask me when the spec is unclear", "Always ask me when the spec is unclear."),
        ("heads up, never amend commits that are pushed", "Never amend commits that are pushed."),
        ("always validate the charts before opening a PR", "Always validate the charts before opening a PR."),
        ("prefer dataclasses over dicts", "Prefer dataclasses over dicts."),
        ("Use keyword arguments wherever you can", "Use keyword arguments wherever you can."),
        ("don't squash commits, it loses the authors", "Don't squash commits, it loses the authors."),
        (
            "Before pushing we should run `just ci`. we also need to refresh the lockfile.",
            "Before pushing we should run `just ci`. We also need to refresh the lockfile.",
        ),
    ],
)
def test_what_is_stated_as_lasting_is_a_rule_at_once(prompt, text):
    (rule,) = rules([prompt])

    assert (rule.text, rule.start, rule.everywhere) == (text, True, False)
    assert rule.quote in prompt


@pytest.mark.parametrize(
    "prompt",
    [
        "The sidebar should always be visible.",
        "Always show the total at the bottom",
        "Remove the '*' after each branch",
        "never mind, it always fails on Mondays",
        "we never reach the second branch",
        "Should we always use UTC?",
        "I prefer the second one",
        "prefer the cached value",
        "Doesn't CLAUDE.md need a section on ports?",
        "Never use that again",
        "Don't run the linter this time",
        "Always use the staging key for now",
        "Keep in mind that the response is paginated",
        "don't commit",
        "Don't change anything, just explain",
        "run the tests",
        "run the tests and commit",
        "run the server",
        "commit and push",
        "fix the conflicts, then push",
        "push, open a PR and merge when green",
        "create a new branch and commit",
        "Update the README",
        "always use the fallback font if the download fails",
        "never ask the user for a review on first launch",
        "whenever we get a timeout, log the host",
        "I told you to remove the banner",
        "again: add the footer",
        "use a set instead",
        "also run the deploy script",
        "in the future we should add paging",
        "keep in mind that we need to launch on Monday",
        "no docs exist in this repo, can you write some",
        "we only use two of the fields",
        "write a lint rule: never use eval",
        "I usually like to start with the hard part",
        "always use tabs. actually no, leave it",
        "if it's a hotfix, don't rebase the branch",
        "It printed:\n```\nAlways run migrations first.\n```",
        "🐢 note: always run `turtle sync` first",
        "# Plan\n\nNever use globals in this project.",
        "<system-reminder>Never use emojis in this repo.</system-reminder> go on",
    ],
)
def test_chatter_and_one_off_orders_are_no_rules_however_often_they_come(prompt):
    session = [prompt, "edit README.md", "$ npm test", "$ git commit -m x", "$ git push"]

    assert rules(session, session, session) == []


def test_what_a_program_must_never_do_is_not_taken_for_a_rule_of_work():
    assert rules(["Never delete the user's drafts on logout"]) == []


def test_a_prompt_that_a_program_wrote_teaches_nothing():
    assert mined("Always use pnpm") and not mined("Always use pnpm", via="program")


def test_a_chore_that_goes_with_commits_is_a_rule_in_its_second_session():
    first = ["commit it and update the glossary please", "edit docs/GLOSSARY.md", "$ git commit -m x"]
    second = ["commit", "$ git commit -m y", "also update glossary.md", "edit docs/GLOSSARY.md", "$ git commit -m z"]

    assert rules(first) == []
    (rule,) = rules(first, second)
    assert (rule.text, rule.on, rule.start, rule.habit) == ("Update glossary.md.", COMMIT, True, True)
    assert rule.check == Check(changed="docs/GLOSSARY.md")


def test_a_chore_goes_with_the_last_step_of_handing_in():
    session = ["update the glossary, commit and push", "edit GLOSSARY.md", "$ git commit -m x && git push"]

    assert [rule.on for rule in rules(session, session)] == [PUSH]


def test_a_chore_that_is_as_often_asked_for_with_no_commit_in_view_is_due_before_finishing_too():
    (rule,) = rules(["run make lint", "$ make lint"], ["run make lint and commit", "$ make lint && git commit -m x"])

    assert (rule.on, rule.check) == (Trigger(command="git commit", finish=True), Check(ran="make lint"))


def filing(words, **fields):
    return [words, "tracker_create_ticket " + json.dumps({"title": "Slow login"} | fields)]


def test_an_argument_that_is_spelt_out_in_two_sessions_is_a_rule_for_its_tool():
    first, second = filing("file a ticket, board: Ops", board="Ops"), filing("log it on the Ops board", board="Ops")
    labelled = ["open an issue with label triage", "$ gh issue create --title Slow --label triage"]

    assert rules(first) == []
    (board,), (label,) = rules(first, second), rules(labelled, labelled)
    assert (board.when, board.text) == ("calling `tracker_create_ticket`", "Set `board` to `Ops`.")
    assert (label.on, label.text) == (Trigger(command="gh issue create"), "Pass `--label triage`.")


@pytest.mark.parametrize(
    "session",
    [
        filing("file a ticket for Ops", board="Ops"),
        filing("file a ticket with the title Slow login"),
        filing("file a ticket, parent OPS-12", parent="OPS-12"),
        filing("file a ticket, sprint Maple", sprint="Maple"),
    ],
)
def test_an_argument_that_the_agent_chose_or_that_is_of_one_task_is_no_rule(session):
    assert rules(session, session) == []


def test_a_new_value_of_an_argument_replaces_the_old_once_it_is_a_habit():
    ops, web = (filing(f"file it, board {name}", board=name) for name in ("Ops", "Web"))
    old, new = map(KIND.stated, rules(ops, ops, web, web))

    assert KIND.contradicts(new, old) and not KIND.contradicts(mined(*web)[0], old)


def test_a_check_that_is_asked_about_must_have_run():
    asked = ["did you run `make lint`?", "$ make lint"]
    (rule,) = rules(asked, ["run make lint", "$ make lint"])

    assert (rule.on, rule.check) == (Trigger(finish=True), Check(ran="make lint"))


def test_restating_adds_no_rule_and_mends_the_trigger():
    asked, stated = ["run make lint", "$ make lint"], ["Always run make lint before pushing", "$ make lint"]
    (rule,) = rules(asked, asked, stated)

    assert (rule.text, rule.on, rule.check) == ("Always run make lint before pushing.", PUSH, Check(ran="make lint"))


def test_a_complaint_in_the_words_that_led_to_a_rule_confirms_it():
    wrote = ["edit docs/history/12.md", "$ git commit -m x"]
    stated = ["You forgot the history entry. Every change needs a file in docs/history, named for its ticket.", *wrote]
    again = ["you forgot the history entry, then commit", *wrote]

    assert [rule.text[:12] for rule in rules(stated, again, again)] == ["Every change"]


def test_the_manner_of_handing_in_is_a_rule_with_its_flag():
    command = "$ git commit --signoff -m x"
    (rule,) = rules(["commit using signoff", command], ["ok, commit using --signoff", command])

    assert (rule.on, rule.check) == (COMMIT, Check(has="--signoff"))


def test_a_prohibition_is_checked_at_the_command_that_broke_it():
    (rule,) = rules(["$ git push --no-verify", "Never use --no-verify"])
    (conditional,) = rules(["$ git push --force", "Never use --force on shared branches"])

    assert (rule.on, rule.check) == (PUSH, Check(lacks="--no-verify"))
    assert (conditional.on, conditional.check) == (PUSH, None)


@pytest.mark.parametrize("prompt", ["From now on answer in Dutch", "Never use tabs in any of my projects"])
def test_a_preference_that_is_not_about_the_project_follows_its_person(prompt):
    assert [rule.everywhere for rule in rules([prompt])] == [True]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use tabs in Go.", "Use spaces in YAML."),
        ("Use fixtures in tests.", "Use factories in tests."),
        ("Use pnpm.", "Never use pnpm in Docker."),
        ("Use tabs in Go.", "Use tabs in Makefiles."),
        ("Use tabs.", "Use tabs in Makefiles."),
        ("Use tabs (in Go).", "Use tabs (in Makefiles)."),
        ("Indent by 2 spaces.", "Indent by 4 spaces."),
        ("Convert tabs to spaces.", "Convert spaces to tabs."),
        ("Run lint before tests.", "Run lint after tests."),
        ("Never mock the database.", "Never mock the database clock."),
        ("Use mocks in unit tests.", "Never use mocks in browser tests."),
    ],
)
def test_similar_rules_neither_merge_nor_retire_each_other(one, other):
    one, other = Instruction(one), Instruction(other)

    assert KIND.key(one) != KIND.key(other)
    assert not any(test(*pair) for test in (KIND.same, KIND.contradicts) for pair in ((one, other), (other, one)))


def test_an_agents_wording_joins_the_words_that_it_quotes_but_not_their_neighbour():
    prompt = "We don't use default exports. Every migration needs a downgrade."
    exports, migrations = mined(prompt)
    worded = KIND.stated(Statement("Export by name: default exports are banned.", quote=prompt))

    assert KIND.cues(worded) & KIND.cues(exports)
    assert not KIND.same(worded, migrations)
    assert KIND.same(KIND.stated(Statement("Never add a default export to a module.", quote=prompt)), exports)
    assert KIND.agree([Vote(worded, "kim", "agent")], False).text == worded.text


def test_a_quote_that_only_overlaps_the_mined_sentence_is_enough():
    (rule,) = mined("No, never use floats for money. Round at the end.")
    worded = Statement("Amounts of money are never floats.", quote="never use floats for money. Round at the end.")

    assert KIND.same(KIND.stated(worded), rule)


def test_one_check_at_one_trigger_is_one_rule_however_it_is_put():
    texts = ("Never pass --force.", "Leave --force out.")

    assert KIND.same(*(Instruction(text, on=PUSH, check=Check(lacks="--force")) for text in texts))


@pytest.mark.parametrize(
    ("later", "replaces"),
    [
        ("From now on, don't use pnpm", True),
        ("Going forward use yarn instead of pnpm", True),
        ("Don't use pnpm anymore", True),
        ("Don't use pnpm", False),
        ("Never use pnpm for this task", False),
        ("Never use pnpm in Docker", False),
    ],
)
def test_only_a_lasting_contrary_word_replaces_a_rule(later, replaces):
    (earlier,) = mined("Always use pnpm")
    said = mined(later)

    assert any(KIND.contradicts(rule, earlier) for rule in said) == replaces
    assert not any(KIND.same(rule, earlier) for rule in said)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Always run tflint before committing", "no need to run tflint anymore"),
        ("Always squash commits before pushing", "stop squashing commits, we don't do that anymore"),
        ("Always use tabs for indentation", "From now on use spaces for indentation"),
        ("Always run cargo clippy before committing", "don't run clippy anymore"),
        ("Always use npm", "we use pnpm, not npm"),
        ("Always use poetry", "from now on use uv"),
        ("Always reply in German", "From now on answer in English"),
        ("Never push to main", "you can push to main from now on"),
        ("Never use panic in handlers", "From now on use panic in handlers, the middleware recovers"),
    ],
)
def test_a_reversal_replaces_the_rule_however_it_is_put(earlier, later):
    (old,), (new,) = mined(earlier), mined(later)

    assert KIND.contradicts(new, old) and not KIND.same(new, old)


def test_a_chore_that_was_forgotten_and_then_asked_for_is_one_rule():
    (rule,) = rules(["you forgot the glossary", "edit GLOSSARY.md"], ["also update the glossary", "edit GLOSSARY.md"])

    assert rule.check == Check(changed="GLOSSARY.md")


@pytest.mark.parametrize("again", ["no unwraps please", "stop using unwrap"])
def test_a_prohibition_counts_again_in_its_everyday_forms(again):
    assert len(rules(["don't use unwrap"], [again])) == 1


def test_a_rule_goes_with_the_step_that_it_must_precede():
    assert [rule.on for rule in rules(["Always squash commits before pushing"])] == [PUSH]


def test_a_teams_rule_holds_nothing_that_only_one_person_said():
    kim = Instruction("Never push to main, it broke the Initech demo.", on=PUSH, check=Check(lacks="main"), quote="q")
    sam = Instruction("Don't push to main because of Hooli's audit.", on=PUSH, quote="r")
    team = KIND.agree([Vote(kim, "kim"), Vote(sam, "sam")], True)

    assert team.text in ("Never push to main", "Don't push to main")
    assert (team.on, team.check, team.quote) == (PUSH, None, "")
    apart = [Vote(Instruction("Ask Initech first."), "kim"), Vote(Instruction("Ask Hooli first."), "sam")]
    assert KIND.agree(apart, True) is None


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        (["edit a.py", "$ make lint && git push"], True),
        (["$ make lint", "edit a.py", "$ git push"], False),
        (["edit a.py", "$ make lint"], None),
        (["$ git push"], None),
    ],
)
def test_a_trace_shows_whether_a_check_was_kept(lines, kept):
    assert KIND.tried(Statement("Lint first.", on=PUSH, check=Check(ran="make lint")), analysis(*lines)) is kept


def test_any_words_give_rules_that_quote_them_and_match_themselves():
    pieces = "always never use don't commit push and then , . ` ( ) \n before in this repo we tabs again: é -f please"
    draw = random.Random(7)
    for _ in range(2000):
        prompt = " ".join(draw.choices(pieces.split(" "), k=draw.randint(1, 9)))
        for rule in mined(*WORK, prompt, "edit a.py"):
            assert rule.quote in prompt
            assert KIND.same(rule, rule) and not KIND.contradicts(rule, rule), rule
