"""When a lesson is due, and how a rule is checked. `wellworn.advice` matches both."""

from typing import Annotated

from msgspec import Meta, Struct

_SOME_TEXT = Meta(min_length=1, max_length=500, pattern=r"\S")


class Trigger(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Any one of these makes the lesson due."""

    prompt: Annotated[str, _SOME_TEXT, Meta(description="A topic, in a few words.")] | None = None
    command: Annotated[str, _SOME_TEXT, Meta(description="Leading words, such as `git commit`.")] | None = None
    path: Annotated[str, _SOME_TEXT, Meta(description="A glob of files read or edited.")] | None = None
    error: Annotated[str, _SOME_TEXT, Meta(description="Text in a failed step's output.")] | None = None
    finish: Annotated[bool, Meta(description="The end of a turn that changed files.")] = False
    signature: Annotated[str, _SOME_TEXT, Meta(description="Set by the server, for a fix.")] | None = None


class Check(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """All of these must hold whenever the trigger fires. For a rule about some changes only, trigger on their path."""

    has: Annotated[str, _SOME_TEXT, Meta(description="Text that the command or edit must contain.")] | None = None
    lacks: Annotated[str, _SOME_TEXT, Meta(description="Text that it must not contain.")] | None = None
    ran: Annotated[str, _SOME_TEXT, Meta(description="A command that passed since the last edit.")] | None = None
    changed: Annotated[str, _SOME_TEXT, Meta(description="A glob that some change must match.")] | None = None
