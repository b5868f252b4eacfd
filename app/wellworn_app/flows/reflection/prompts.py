"""What a model is asked about a session. Every word here is paid for in every session."""

from typing import Annotated, Literal

from msgspec import Struct

from wellworn_app.llm.prompts import Prompt, at_most
from wellworn_app.notes.summaries import LineKind

MOST_LESSONS, MOST_LINES, MOST_FACTS = 5, 4, 3


class Edit(Struct):
    action: Literal["add", "confirm", "replace", "retire"] = "add"
    n: int = 0
    kind: Literal["rule", "finding"] = "finding"
    quote: str = ""
    text: str = ""
    on: str = ""
    check: str = ""
    paths: Annotated[list[str], at_most(3)] = []
    everywhere: bool = False


class Line(Struct):
    kind: LineKind
    text: str


class Fact(Struct):
    subject: str
    attribute: str
    value: str


class Reflection(Struct):
    lessons: Annotated[list[Edit], at_most(MOST_LESSONS)]
    note: Annotated[list[Line], at_most(MOST_LINES)]
    facts: Annotated[list[Fact], at_most(MOST_FACTS)]
    evidence: str
    verdict: Literal["unclear", "success", "failure"]


PROMPT = Prompt(
    """
You read a coding agent's session, so that nobody has to tell a later agent the same thing again.

lessons: only what would change how a later, different task here is done. Often none. Not this task's requirements, \
what was built, general good practice, or a bug now fixed.
- A rule is how the person wants work done: a correction, a preference, or a step of this project's routine that they \
had to ask for, even in passing or as a question (what goes with a change, a commit or a PR; how to verify it; what to \
use). Would they be glad to find it done unasked in another task? If unsure, it is none. So one request to deploy, \
delete, merge, push or post is none, nor is a wish about one plan, file or PR. Keep their conditions; widen nothing.
- A finding is a trap, cause, dead end or decision, with its reason, that neither the code nor the error shows.
- action: add; or for `known` lesson n, confirm (said again; you may word it better), replace (overturned) or retire \
(a finding proved wrong).
- quote: exact words from one string, from `person` for a rule.
- text: under 30 words, standing alone, with exact names; commands in backticks. Claim no more than was shown.
- on: when it is needed: "command git commit", "path src/db/**", "error <exact words>", "topic <2-4 words>", \
"finish" or "start".
- check: "", or a literal test of a rule: "has <text>" or "lacks <text>" of that command or edit, "ran <command>", \
"changed <glob>". Only if it must hold every time that `on` fires.
- paths: the files that a finding rests on. everywhere: the person said it of all their projects.

note: up to three short lines in the person's language, for whoever resumes this work: reasons, causes, what is open.
facts: lasting values stated here, such as a service's port. Usually none.
verdict: whether the person got what they asked for. evidence: exact words of their reaction or of a command's output; \
the agent's claims prove nothing. With none, unclear.
""",
    Reflection,
    max_tokens=1200,
)
