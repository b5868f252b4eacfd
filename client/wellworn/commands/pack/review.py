"""Showing what would go into a pack, and taking the person's corrections."""

import re
import textwrap
from collections.abc import Sequence

import click

from wellworn.commands.pack.options import say
from wellworn.packs.capture import CREDENTIAL, route
from wellworn.packs.errors import PackError
from wellworn.packs.notes import Unit
from wellworn.packs.primitives import KIND_NAMES, KINDS

_DROP = re.compile(r"drop\s+([\d\s,-]+)", re.I)
_RECLASSIFY = re.compile(r"reclassify\s+([\d\s,-]+?)\s*(?:=|as)\s*(\w+)", re.I)
_HELP = "DROP n, RECLASSIFY n as TYPE, or OK"


def describe(number: int, unit: Unit) -> dict[str, object]:
    left_out = unit.left_out or (None if unit.kind else "unclear; reclassify it to keep it")
    return {
        "number": number,
        "type": unit.kind,
        "text": unit.text,
        "reason": unit.reason,
        "source": unit.source,
        "file": None if left_out else route(unit),
        "left_out": left_out,
    }


def show(units: Sequence[Unit]) -> None:
    for number, unit in enumerate(units, 1):
        about = describe(number, unit)
        fate = f"LEFT OUT: {about['left_out']}" if about["left_out"] else f"{unit.kind} → {about['file']}"
        text = unit.text + (f"\nWhy: {unit.reason}" if unit.reason else "")
        say(f"{number:>4}. {fate}  ({unit.source})\n{textwrap.indent(text, ' ' * 6)}")


def correct(units: Sequence[Unit], order: str) -> None:
    if dropped := _DROP.fullmatch(order.strip()):
        for unit in _numbered(units, dropped[1]):
            unit.left_out = unit.left_out or "dropped"
    elif (changed := _RECLASSIFY.fullmatch(order.strip())) and changed[2].lower() in KIND_NAMES:
        chosen = _numbered(units, changed[1])
        if any(unit.left_out == CREDENTIAL for unit in chosen):
            raise PackError("That one holds a credential. Take it out of the source, and capture again.")
        for unit in chosen:
            unit.kind, unit.left_out = KIND_NAMES[changed[2].lower()], None
    else:
        raise PackError(f"Cannot read {order!r}. Say {_HELP}; TYPE is one of {', '.join(KINDS)}.")


def ask(units: Sequence[Unit]) -> None:
    while (order := click.prompt(_HELP)).strip().lower() != "ok":
        try:
            correct(units, order)
        except PackError as error:
            say(str(error), err=True)
        else:
            show(units)


def _numbered(units: Sequence[Unit], numbers: str) -> list[Unit]:
    chosen: list[Unit] = []
    for span in numbers.replace(",", " ").split():
        ends = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", span)
        if not ends or not 1 <= int(ends[1]) <= int(ends[2] or ends[1]) <= len(units):
            raise PackError(f"There is no unit {span}: they run from 1 to {len(units)}.")
        chosen += units[int(ends[1]) - 1 : int(ends[2] or ends[1])]
    return chosen
