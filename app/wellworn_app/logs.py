"""Structured logs. They hold ids, routes and error types, never memory text."""

import logging
import sys
import traceback
from collections.abc import MutableMapping
from typing import Any

import structlog


def configure(level: str, *, readable: bool) -> None:
    """Set up logging: `readable` lines for a terminal, or else JSON."""

    def describe_error(_: object, __: str, line: MutableMapping[str, Any]) -> MutableMapping[str, Any]:
        error = line.pop("exc_info", None)
        error = sys.exception() if error is True else error[1] if isinstance(error, tuple) else error
        if isinstance(error, BaseException):
            # An error's message can quote the row or the request, so only a debug log shows it.
            frames = traceback.format_exception(error) if level == "debug" else traceback.format_tb(error.__traceback__)
            line["exception"] = "".join([*frames, type(error).__name__])
        return line

    processors: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("%H:%M:%S" if readable else "iso", utc=not readable),
        describe_error,
        structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
        if readable
        else structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *processors]
        )
    )
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
