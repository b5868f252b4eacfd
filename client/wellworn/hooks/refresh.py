"""Brings the local copies of lessons up to date: the worker around each turn, and commands after a change."""

from __future__ import annotations

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

from wellworn.advice.words import content_words
from wellworn.errors import WellwornError
from wellworn.hooks import acknowledged, cache, staleness
from wellworn.hooks.agent_memories import ledger_name, memories
from wellworn.hooks.agents import HARNESSES
from wellworn.hooks.instructions import MEMORY, claude_memory, loaded_by, starter_files
from wellworn.hooks.server import Server
from wellworn.hooks.spool import Lock, Spool
from wellworn.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from wellworn.advice.cards import Card
    from wellworn.hooks.records import About

_PROJECTS_KEPT = 30
_SHARED_WORDS = 0.8
_PAUSES = (0.1, 0.3, 1, 2, 4, 8)
_NEGATION = r"(?i)\b(?:not|no|never|avoid|without|instead)\b|n['’]t\b"


def refresh_copies(settings: Settings | None = None, forgotten: Iterable[str] = ()) -> None:
    """Refresh every local copy after a change to a lesson. A copy that cannot be refreshed is dropped.

    What the hooks still keep of the `forgotten` ids is deleted.
    """
    settings = settings or Settings()
    spool = Spool(settings)
    acknowledged.drop(spool, *(id.lower() for id in forgotten))
    server = Server(settings, spool)

    def refresh_or_drop(name: str) -> None:
        try:
            fetch(server, spool.lessons.read(name)["about"])
        except (WellwornError, LookupError):
            spool.lessons.remove(name)

    with ThreadPoolExecutor() as pool:
        list(pool.map(refresh_or_drop, spool.lessons.names()))


def refresh_once_learned(server: Server) -> None:
    """Fetch what the turns just sent have taught, for the next session's start. A busy server is asked a few times."""
    copies = server.spool.lessons
    names = [cache.file_name(project) for project in server.taught]
    for pause in _PAUSES:
        time.sleep(pause)
        # A copy that is gone, as after a sign-out, stays gone.
        for copy in filter(None, map(copies.read, names)):
            try:
                fetch(server, copy["about"])
            except (WellwornError, LookupError):
                return
        if not (names := [name for name in names if copies.read(name).get("learning")]):
            return


def fetch(server: Server, about: About, just_sent: str = "") -> None:
    folder, name, fetched = server.spool.lessons, cache.file_name(about["project"]), time.time()
    sent = server.spool.read(ledger_name(about["project"]))
    cards = server.request("GET", "/v1/advice/lessons", project=about["project"])
    lessons = [staleness.with_moved_trigger(card, about["root"]) for card in cards["lessons"]]
    # Until the server is told that a note was deleted, only the earlier copy knows which lesson came from it.
    earlier = {card["id"]: card["noted_in"] for card in folder.read(name).get("lessons", ()) if "noted_in" in card}
    for card in lessons:
        if card["id"] in earlier and f"{MEMORY}/{os.path.basename(earlier[card['id']])}" in sent:
            card["noted_in"] = earlier[card["id"]]
    _mark_agent_notes(lessons, about)
    copy = cards | {
        "lessons": lessons,
        "fetched": fetched,
        "held": _stated_in_instructions(lessons, about),
        "about": about,
    }
    lock = Lock(server.spool, "lessons.lock")
    lock.acquire(1)
    # A slow answer must not undo a change that was fetched after it was asked for.
    if not fetched < folder.read(name).get("fetched", 0) <= time.time():
        unsent = [card for card in cache.still_unsent(server.spool, about["project"]) if card["id"] != just_sent]
        cache.write(server.spool, about["project"], copy | {"lessons": unsent + lessons})
    lock.release()
    for rank, other in enumerate(sorted(folder.names(), key=folder.age)):
        if rank >= _PROJECTS_KEPT or folder.age(other) > cache.KEPT_SECONDS:
            folder.remove(other)


def _mark_agent_notes(cards: list[Card], about: About) -> None:
    found = memories(about["root"], about["project"]) if cards and about["project"] else {}
    agents = {each["text"]: agent for agent, files in found.items() for lessons in files.values() for each in lessons}
    for card in (card for card in cards if card["text"] in agents):
        card["noted_by"] = agents[card["text"]]
    for origin, lessons in found.get("claude-code", {}).items():
        path, texts = os.path.join(claude_memory(about["root"]), os.path.basename(origin)), [e["text"] for e in lessons]
        for card in (card for card in cards if card["text"] in texts and os.path.exists(path)):
            card["noted_in"] = path


def _stated_in_instructions(cards: list[Card], about: About) -> dict[str, list[str]]:
    """For each agent, the ids of the lessons that its instruction files already state."""
    rules = {card["id"]: _gist(card["text"]) for card in cards if card.get("start")}
    files = starter_files(about["root"], about.get("cwd", "")) if rules else {}
    held_in = {}
    for name, file in files.items():
        # A sentence, or an item of a list, however it is wrapped.
        stated = [_gist(each) for each in re.split(r"(?<=[.!?])\s|\n\s*(?:[-*#\n]|\d+\.)", file.text)]
        held_in[name] = [id for id, rule in rules.items() if any(_states(each, rule) for each in stated)]
    loaded = {harness: loaded_by(harness, files, about["root"], about.get("cwd", "")) for harness in HARNESSES}
    return {harness: [id for name in names for id in held_in[name]] for harness, names in loaded.items()}


def _gist(text: str) -> tuple[set[str], bool]:
    return content_words(text), bool(re.search(_NEGATION, text))


def _states(sentence: tuple[set[str], bool], rule: tuple[set[str], bool]) -> bool:
    return sentence[1] == rule[1] and len(sentence[0] & rule[0]) >= max(2, _SHARED_WORDS * len(rule[0]))
