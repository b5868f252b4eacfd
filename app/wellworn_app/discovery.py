"""Routes, tools, views and jobs are found by their folder, so that adding one touches no list."""

import importlib
import pkgutil
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")


def by_module(package: ModuleType, kind: type[T]) -> dict[str, list[T]]:
    """What each module of the package holds of this kind."""
    names = [each.name for each in pkgutil.iter_modules(package.__path__)]
    modules = {name: importlib.import_module(f"{package.__name__}.{name}") for name in names}
    return {name: [each for each in vars(modules[name]).values() if isinstance(each, kind)] for name in names}


def all_in(package: ModuleType, kind: type[T]) -> list[T]:
    return [each for found in by_module(package, kind).values() for each in found]
