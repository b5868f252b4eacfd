"""Templates, and the headers that every page carries."""

import asyncio
import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from wellworn.advice.wording import what_is_checked, what_is_suggested, when_due
from wellworn.version import VERSION
from wellworn_admin import charts, filters
from wellworn_app.lessons.advice.cards import opening

STATIC = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Pages hold private memory, and their addresses hold what was searched for.
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)


async def warm_up() -> None:
    """Compile the shared templates shortly after the start. That would otherwise double the first page's time."""
    await asyncio.sleep(2)
    for name in ["document.html", "frame.html", *_environment().list_templates(filter_func=_is_part)]:
        await asyncio.to_thread(_environment().get_template, name)


def _is_part(name: str) -> bool:
    return name.startswith("parts/")


def _as_json(words: Callable[[Any], str]) -> Callable[[object], str]:
    """Adapt one of the client's formatters, which take the API's JSON, to a struct."""
    return lambda answer: words(msgspec.to_builtins(answer))


@functools.cache
def _asset(name: str) -> str:
    """A static file's URL. It changes with the content, so that browsers can cache the file."""
    return f"/admin/static/{name}?v={zlib.crc32((STATIC / name).read_bytes()):x}"


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=["jinja2.ext.do"],
    )
    environment.filters.update(
        filters.FILTERS,
        situation=opening,
        due=_as_json(when_due),
        checked=_as_json(what_is_checked),
        suggested=_as_json(what_is_suggested),
    )
    environment.globals.update(asset=_asset, charts=charts, version=VERSION)
    return environment
