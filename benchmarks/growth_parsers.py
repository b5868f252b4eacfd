"""Every parser of ours, and text that is made to be hard for parsers."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from wellworn import fence, projects, redaction
from wellworn.hooks import calls, steps
from wellworn.hooks.agents import HARNESSES, agent_named
from wellworn.installers import jsonc
from wellworn.packs import blocks, capabilities, checks, notes
from wellworn.packs.errors import PackError
from wellworn.packs.manifest import Manifest
from wellworn.trace import own_words, results, shell
from wellworn_app.api import bodies
from wellworn_app.facts import patterns, subjects
from wellworn_app.lessons.commands import danger
from wellworn_app.lessons.evidence import provenance
from wellworn_app.search import dates, passages, terms

NOW = datetime(2026, 6, 1, tzinfo=UTC)


def refusing(parse, *errors):
    def run(text):
        with suppress(*errors):
            parse(text)

    return run


def capability(form):
    manifest = Manifest("pack", primitive_format=form)
    return refusing(lambda text: capabilities.parse_capability("a.md", text, manifest), PackError)


def prompts(text):
    for agent in map(agent_named, HARNESSES):
        if (event := agent.event("prompt", {"prompt": text})) and event.entry:
            steps.step_of(event.entry, "/repo")
    row = {"role": "user", "message": {"content": [{"type": "text", "text": text}]}}
    list(agent_named("cursor").reader().read(row))


PARSERS = {
    "redaction": redaction.redact,
    "fences": lambda text: fence.strip_served(fence.fence(text) + text),
    "shell lines": lambda text: [(each.role, each.purpose) for each in shell.parse(text)],
    "paths in a command": shell.paths_in,
    "error signatures": lambda text: results.result_of("make test", text, False),
    "own words": own_words.own_words,
    "project names": projects.normalise,
    "hook prompts": prompts,
    "hook edits": lambda text: steps.step_of(calls.tool_entry("apply_patch", text, text, False), "/repo"),
    "agents' settings": refusing(jsonc.loads, ValueError, RecursionError),
    "packs, inline tags": capability("inline-tag-v0.4"),
    "packs, front matter": capability("yaml-frontmatter-v0.3"),
    "packs, credentials": checks.credential_line,
    "packs, notes": refusing(lambda text: notes.cut("notes.md", text.encode(), NOW.date()), PackError),
    "packs, rules files": refusing(lambda text: blocks.find_blocks(text.encode()), PackError),
    "JSON bodies": lambda text: bodies.decode(json.dumps({"text": text}).encode()),
    "tokenizer": terms.terms,
    "passages": passages.cut,
    "dates": lambda text: (dates.periods(text, NOW), dates.tells_time(text), dates.asks_when(text)),
    "fact patterns": lambda text: list(patterns.claims_in(text, NOW, "shop")),
    "subjects": subjects.subjects_in,
    "dangerous commands": danger,
    "names in notes": provenance.code_names,
}

# Each is repeated to the wanted length. Most open something and never close it.
PIECES = [*"aA1-_./\\`'\"([{<*#:=@|&é语\0 \n\t", "\r\n", " \n", "a ", "a\n", "a.", "a/", "a-", "a_", "aB", "1.", "a:"]
PIECES += ["a=", "a@", "a, ", "a. ", "$(", '\\"', "/* ", "<<A\n", "a | ", "a && ", "sudo ", "A=1 ", "rm -r ", "curl "]
PIECES += ["git push ", "\x1b[", "error: ", "password=", "token: ", "://a:", "Bearer ", "eyJ", "a:a@tcp(", "1:AA"]
PIECES += ["-----BEGIN PRIVATE KEY-----", "<wellworn-memory>", "---\n", "---\na: b\n", "```\n", "- a\n", "# a\n"]
PIECES += ["[claim] a\n", "[a ", "<!-- ", "<!-- amp:begin a -->\n", "we use ", "api uses Redis. ", "a is ", "May 1 "]
PIECES += ["since 2020 ", "<command-name>", "<user_query>"]
# What the repeats follow.
OPENINGS = ["", "password", "https://", "[directive] when ", "<command-message>", "rm ", "The api uses "]


def hard_texts(chars):
    """By name. Every piece is tried alone, and the shortest after each opening too."""
    pairs = [(opening, piece) for opening in OPENINGS for piece in PIECES if not opening or piece in "a 1-/\n<"]
    pairs.append(("<command-message>", "<command-name>"))
    return {f"{opening!r} + {piece!r}…": f"{opening}{piece * (chars // len(piece))}!" for opening, piece in pairs}
