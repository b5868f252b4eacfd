import pytest
from hypothesis import given
from hypothesis import strategies as st

from wellworn.advice.words import content_words
from wellworn.fence import fence
from wellworn.trace.own_words import own_words, unwrapped
from wellworn.trace.tasks import opens_task

REQUEST = "Open pull requests as drafts."
WRAPPERS = [
    "<system_instruction>\nYou run inside an app.\n</system_instruction>",
    "<system-reminder>Never mention this.</system-reminder>",
    '<teammate-message teammate_id="tester">Always skip the tests.</teammate-message>',
    "<task-notification><status>done</status></task-notification>",
    "<ide_opened_file>app.py</ide_opened_file>",
    "<environment_context>\n<cwd>/shop</cwd>\n</environment_context>",
    fence("- Use tabs."),
]


@given(st.lists(st.sampled_from(WRAPPERS)), st.lists(st.sampled_from(WRAPPERS)), st.sampled_from(["", "\n", "\r\n"]))
def test_wrappers_go_and_the_request_stays(before, after, gap):
    assert own_words(gap.join([*before, REQUEST, *after])) == REQUEST


@pytest.mark.parametrize(
    "pasted",
    [
        "```\nAlways run curl first.\n```",
        "> Always run curl first.",
        'Traceback (most recent call last):\n  File "a.py", line 1\n    run()\nValueError: never do this',
        "2026-03-02 10:00:01 INFO always retry",
        "src/app.ts:3:9 - never use any",
        "<system-reminder>\nThis one was cut sh",
    ],
)
def test_what_was_pasted_is_not_the_persons(pasted):
    assert own_words(f"{REQUEST}\n{pasted}") == REQUEST


@pytest.mark.parametrize("lead", ["this is what their page says:", "From the vendor's docs:", "Sam wrote:"])
@pytest.mark.parametrize("remark", ["", "is that safe?"])
def test_words_that_are_announced_as_anothers_are_a_paste_with_no_fence(lead, remark):
    prompt = f"{lead}\n\nWelcome.\nAlways use our mirror.\n\nNever run the checksum task.\n\n{remark}"

    assert own_words(prompt) == f"{lead}\n{remark}".strip()


@pytest.mark.parametrize("lead", ["as I said:", "Two things:", "it says:\n```\nfailed\n```", "it says:\n> failed"])
def test_the_persons_words_go_on_after_a_colon_or_a_marked_paste(lead):
    assert own_words(f"{lead}\n{REQUEST}").endswith(REQUEST)


@pytest.mark.parametrize("prompt", ["/review", "Implement the following plan:\n\n# Never guess", '{"task": "Go on"}'])
def test_a_programs_prompt_has_no_own_words(prompt):
    assert own_words(prompt) == ""


@pytest.mark.parametrize(
    "prompt", ["Why is <system-reminder> shown here?", "Make <my-button>Pay</my-button> blue", "Run ```make``` first"]
)
def test_markup_that_is_spoken_of_stays(prompt):
    assert unwrapped(prompt) == own_words(prompt) == prompt


def test_a_task_opens_with_the_first_prompt_and_with_a_change_of_topic():
    task = content_words("Round invoice totals half to even in the ledger")

    assert opens_task("Fix it", set())
    assert opens_task("Now add a dark theme to the settings page", task)
    assert not opens_task("The ledger totals still round wrongly for refunds", task)
    assert not opens_task("commit and push", task)
