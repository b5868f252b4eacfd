"""The worker's answers to the hooks' questions. Each is left for whichever hook of the session comes next."""

from __future__ import annotations

import time

from wellworn.advice.recall import recalled
from wellworn.errors import Refused
from wellworn.hooks.context import SESSION
from wellworn.hooks.refresh import fetch
from wellworn.hooks.server import Unavailable
from wellworn.hooks.spool import session_key
from wellworn.hooks.starter import documents_loaded_by
from wellworn.repository.refresh import refresh_daily

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wellworn.hooks.records import Answer, Item, Json, Question
    from wellworn.hooks.server import Server

_MEMORIES = 8
# Advice has room for the longest finding and a rule beside it.
_FACT_BYTES, _ADVICE_BYTES = 800, 1200
# A question that no worker took within this time is about a moment that has passed.
_STALE_SECONDS = 120


def answer(server: Server, name: str, question: Question) -> None:
    if not question or time.time() - int(name.partition("-")[0]) / 1e9 > _STALE_SECONDS:
        return
    asked = Answerer(server, question)
    found: Answer = {}
    try:
        found = getattr(asked, question["kind"])()
    except Unavailable:
        found = {"unanswered": question["kind"]}
    except (Refused, LookupError, TypeError, AttributeError) as error:
        refusal = {"at": asked.about["at"], "what": question["kind"].replace("_", " "), "reason": repr(error)[:400]}
        server.spool.write("unanswered.json", refusal)
    (asked.folder / "answers").write(name, found)


class Answerer:
    """Answers one question from a hook. Each kind of question is a method."""

    def __init__(self, server: Server, question: Question) -> None:
        self.server, self.question = server, question
        self.about = question["about"]
        self.folder = server.spool.sessions / session_key(self.about["harness"], self.about["external_id"])

    def lessons(self) -> Answer:
        fetch(self.server, self.about)
        if self.question["captures"]:
            refresh_daily(self.server.spool, self.about["root"])
        return {}

    def session(self) -> Answer:
        session_id = self._session_id()
        return {"remarks": [SESSION.format(session_id)]} if session_id else {}

    def key_facts(self) -> Answer:
        body = {"project": self.about["project"], "exclude_documents": self._loaded()}
        return {"facts": _within(_FACT_BYTES, self.server.request("POST", "/v1/facts/key", body)["facts"])}

    def advice(self) -> Answer:
        """The lessons that match a prompt by meaning, which only the server can tell."""
        body = {
            "moment": "prompt",
            "question": self.question["text"],
            "session_id": self._session_id(),
            "project": self.about["project"],
            "exclude": self.question["exclude"],
            "confirm": True,
        }
        lessons = self.server.request("POST", "/v1/advice", body)["lessons"]
        return {"moment": "prompt", "lessons": _within(_ADVICE_BYTES, lessons)}

    def memories(self) -> Answer:
        body = {
            "query": self.question["text"],
            "k": _MEMORIES,
            "project": self.about["project"],
            "relevant_only": True,
            "exclude_documents": self._loaded(),
            "exclude_session": self.folder.read("opened.json").get("id"),
        }
        results = self.server.request("POST", "/v1/search", body)["results"]
        new = [result for result in results if result["episode_id"] not in self.question["told"]]
        lines = recalled(new, self.question["text"], share=self.question.get("share", 0))
        return {"episodes": [{"id": id, "line": line} for id, line in lines]}

    def _session_id(self) -> str | None:
        """The server's id of the session. None if it is not captured or was forgotten: advice goes on without one."""
        try:
            return str(self.server.session(self.about)["id"]) if self.question["captures"] else None
        except Refused:
            return None

    def _loaded(self) -> list[str]:
        about = self.about
        return documents_loaded_by(about["harness"], about["root"], self.server.spool, about["project"], about["cwd"])


def _within(room: int, items: list[Json]) -> list[Item]:
    kept: list[Item] = []
    for item in items:
        if (size := len(item["line"].encode(errors="replace"))) <= room:
            room -= size
            kept.append({"id": item["id"], "line": item["line"]})
    return kept
