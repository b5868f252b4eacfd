"""What the agent's steps around a person's words show: when an instruction is due, and how it can be checked."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from wellworn_app.lessons.instructions import Said
from wellworn_app.lessons.kinds.base import Statement
from wellworn_app.lessons.triggers import Check, Trigger
from wellworn_app.lessons.wording import gist, terms_of, without_reason
from wellworn_app.sessions.analysis import Analysis, Run
from wellworn_app.sessions.schemas import Step

_HANDING_IN = ("git commit", "git push")
_PLEAS = terms_of("test check verify fix update build unit work pass everything change code new branch message")
_FLAG = re.compile(r"""(?<!\S)--([\w-]{2,30})[ =]["']?(\w[\w./@-]{1,39})["']?(?!\S)""")
# Long arguments are cut, so they may be JSON no longer.
_FIELD = re.compile(r'(?<!\\)"(\w{2,30})": ?\[?"([\w ./@-]{2,40})"')
# Arguments whose values are of one task, or of a period that ends.
_FLEETING = re.compile(
    r"(?i)title|name|subject|summary|description|body|content|text|path|file|head|branch|id$"
    r"|milestone|sprint|cycle|version|due"
)


def in_context(said: Said, prompt: Step, analysis: Analysis) -> Statement | None:
    """Give an instruction the trigger and the check that the agent's steps around it show."""
    turn, asked = _turn_of(prompt, analysis), gist(said.text)
    rule = Statement(said.text, quote=said.quote, everywhere=said.everywhere)
    if not asked.wanted or re.match(r"(?i)never|no |don'?t (?!forget)|do not", said.text):
        return _with_offence(rule, said, [run for run in analysis.runs if run.step.seq < prompt.seq])
    if not said.milestone and (not said.passing or said.manner):
        return rule
    runs = [run for run in analysis.runs if run.step.seq in turn]
    edited = [path for step in analysis.steps if step.seq in turn and step.action == "edit" for path in step.paths]
    checks = [run.command.head for run in runs if run.command.purpose not in (None, "install")]
    named = [head for head in checks if terms_of(head) and terms_of(head) <= asked.wanted]
    # A chore that the agent did not do was chatter, and one that names nothing of this project is a plea.
    is_done = edited or any(run.command.role != "look" or run.command.head in _HANDING_IN for run in runs)
    if said.passing and not named and (said.bare or asked.wanted <= _PLEAS or not is_done):
        return None
    command = said.milestone or next((run.command.head for run in runs if run.command.head in _HANDING_IN), None)
    rule = replace(rule, on=Trigger(command=command, finish=not command))
    # A check follows only where the rule has no condition, and names one command, file or flag and nothing else.
    subject = asked.wanted - terms_of(f"update {command}")
    if asked.unwanted or asked.situation - terms_of(command or ""):
        return rule
    flags = (word for run in runs if command and run.command.begins_with(command) for word in run.command.rest)
    check = Check(
        ran=next((head for head in named if terms_of(head) == subject), None),
        changed=next((path for path in edited if subject and terms_of(PurePosixPath(path).stem) == subject), None),
        has=next((word for word in flags if subject and word.startswith("--") and terms_of(word) == subject), None),
    )
    return replace(rule, check=check if check != Check() else None)


def settings_asked(words: str, prompt: Step, analysis: Analysis) -> Iterator[Statement]:
    """Each argument that the person spelt out, name and value, and that the agent then created something with."""
    turn = _turn_of(prompt, analysis)
    for tool, on, name, value, advice in _arguments(turn, analysis):
        label, given = re.escape(name.lower().removesuffix("s")), re.escape(value)
        spelt = re.search(rf"(?i)\b(?:{label}s?\W{{1,3}}{given}|{given}\W{{1,2}}{label})\b", words)
        # A number, with or without an issue's prefix, is of one task however often it is named.
        if spelt and not _FLEETING.search(name) and not re.search(r"(?:^|[#-])\d+$", value):
            group = "" if name.endswith(("s", "label", "reviewer")) else f"{tool} {name}"
            yield Statement(advice, when="" if on.command else f"calling `{tool}`", on=on, group=group, quote=spelt[0])


def _arguments(turn: range, analysis: Analysis) -> Iterator[tuple[str, Trigger, str, str, str]]:
    """Yield each argument of the calls that created something: its tool, trigger, name, value and wording as advice."""
    for step in (step for step in analysis.steps if step.seq in turn and step.action == "other" and step.ok):
        if re.search(r"(?i)create|(?<![a-z])(?:add|new|save)", tool := step.tool or ""):
            topic = Trigger(prompt=" ".join(re.findall(r"(?<![a-z])(?!mcp|server)[a-z]+", tool.lower())))
            for name, value in _FIELD.findall(step.args or ""):
                yield tool, topic, name, value, f"Set `{name}` to `{value}`."
    for run in (run for run in analysis.runs if run.step.seq in turn and run.state != "failed"):
        if (head := run.command.head).endswith(" create"):
            for name, value in _FLAG.findall(run.command.text):
                yield head, Trigger(command=head), name, value, f"Pass `--{name} {value}`."


def _turn_of(prompt: Step, analysis: Analysis) -> range:
    later = (step.seq for step in analysis.steps if step.seq > prompt.seq and step.kind == "prompt" and not step.via)
    return range(prompt.seq, next(later, analysis.steps[-1].seq + 1))


def _with_offence(rule: Statement, said: Said, earlier: Sequence[Run]) -> Statement:
    """Trigger a prohibition on the command that it names, or that held what it forbids."""
    asked, words = gist(said.text), without_reason(said.text)
    # A flag or a trailer can be looked for as it is written. An ordinary word could stand anywhere.
    literals = [] if asked.wanted else re.findall(r"--[a-z][\w-]+|\b[A-Z]\w*(?:-[A-Z]\w*)+", words)
    for run in reversed(earlier):
        head = run.command.head
        # A commit's message may be in a here-document, which is no part of the command.
        typed = (run.step.args or "") if head == "git commit" else run.command.text * (run.command.role == "work")
        if literal := next((word for word in literals if word in typed), None):
            check = Check(lacks=literal) if asked.situation <= terms_of(head) else None
            return replace(rule, on=Trigger(command=head), check=check)
        if " " in head and head in words:
            return replace(rule, on=Trigger(command=head))
    return replace(rule, on=Trigger(command=said.milestone) if said.milestone else None)
