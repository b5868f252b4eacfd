"""CONTRIBUTING, the pull-request template and runbooks. The server's model or the person's agent reads what is new."""

import re
from collections.abc import Callable
from typing import Any, cast

from tqdm import tqdm

from wellworn.errors import WellwornError
from wellworn.own_agent import ModelRequest, OwnAgent
from wellworn.redaction import redact
from wellworn.repository.branch import Branch
from wellworn.repository.evidence import Lesson
from wellworn.repository.refresh import ImportRecord
from wellworn.sdk.client import Client

Agrees = Callable[[list[ModelRequest]], bool]

_MOST_GUIDES, _MOST_CALLS, _LONGEST = 30, 20, 100_000
_TOP = r"(?:\.github/|\.gitlab/|docs?/(?:en/)?)?"
_ENDING = r"\.(?:md|markdown|rst|txt|adoc)"
# The most important first. Those of vendored code and of translations lie deeper.
_GUIDES = (
    rf"{_TOP}contributing(?:{_ENDING})?",
    rf"{_TOP}(?:pull|merge)_request_templates?(?:/[^/]+)?{_ENDING}",
    rf"{_TOP}(?:hacking|develop(?:ment|ing)|releasing|release[-_]process|style[-_]?guide){_ENDING}",
    rf"(?!.*(?:vendor|node_modules|third.party)/)(?:.*[/_.-])?(?:run|play)books?(?:[/_.-].*)?{_ENDING}",
)


def guides_of(branch: Branch) -> list[str]:
    found = (path for form in _GUIDES for path in branch.files if len(path) <= 200 and re.fullmatch(form, path, re.I))
    return list(dict.fromkeys(found))[:_MOST_GUIDES]


class Guides:
    """Learns from a repository's guides. Its record holds, for each, the parts that a model has read."""

    def __init__(self, client: Client, project: str, branch: Branch, record: ImportRecord) -> None:
        self.client, self.project, self.branch, self.record = client, project, branch, record
        self.read: dict[str, list[str]] = record.read().get("guides", {})
        self.texts = dict.fromkeys(self.read, "") | {p: redact(branch.read(p))[:_LONGEST] for p in guides_of(branch)}
        self.lessons: dict[str, list[Lesson]] = {}

    def withdraw_what_changed(self) -> None:
        """Withdraw the lessons whose part of a guide has changed. This needs no model."""
        for path in self.read:
            self._update(path)
        self.read = {path: parts for path, parts in self.read.items() if self.texts[path]}
        self.record.update(guides=self.read)

    def learn(self, agent: OwnAgent | None, agrees: Agrees) -> int:
        """Have the agent or, with none, the server's model read new parts.

        Returns how many are left for another run.
        """
        unread = [
            (path, part)
            for path in self.texts
            for part in self._parts(path)
            if part["digest"] not in self.read.get(path, ())
        ]
        now = unread[: min(_MOST_CALLS, agent.calls_left()) if agent else _MOST_CALLS]
        if agent and now and not agrees([part["request"] for _, part in now]):
            return len(unread)
        for path, part in tqdm(now, unit=" parts", disable=None, leave=False):
            try:
                self._update(path, part=part["digest"], reply=agent and agent.answer(part["request"]))
            except WellwornError as error:
                raise WellwornError(f"{path} and the guides after it were not read. {error}") from error
            self.read[path] = [*self.read.get(path, [])[-99:], part["digest"]]
            self.record.update(guides=self.read)
        return len(unread) - len(now)

    def _parts(self, path: str) -> Any:
        guide = {"path": path, "text": self.texts[path]}
        return self.client.request("POST", "/v1/lessons/guide/requests", json=guide)["parts"] if guide["text"] else []

    def _update(self, path: str, **reading: object) -> None:
        guide = {"project": self.project, "path": path, "text": self.texts[path], "at": self.branch.at.isoformat()}
        lessons = self.client.request("PUT", "/v1/lessons/guide", json=guide | reading)["lessons"]
        self.lessons[path] = [cast(Lesson, {k: v for k, v in each.items() if v}) for each in lessons]
