"""Puts the docstring under each field of a schema into the OpenAPI description."""

import ast
import inspect
from functools import cache
from itertools import pairwise
from typing import Any

from litestar._openapi.schema_generation.plugins.struct import StructSchemaPlugin
from litestar.openapi.spec import Schema
from litestar.typing import FieldDefinition


class FieldDocs(StructSchemaPlugin):
    def to_openapi_schema(self, field_definition: FieldDefinition, schema_creator: Any) -> Schema:
        schema = super().to_openapi_schema(field_definition, schema_creator)
        fields = schema.properties or {}
        for base in reversed((field_definition.origin or field_definition.annotation).__mro__):
            if base.__module__.startswith("wellworn"):
                for name, text in _docstrings(inspect.getfile(base)).get(base.__name__, {}).items():
                    if name in fields:
                        fields[name].description = text
        return schema


@cache
def _docstrings(path: str) -> dict[str, dict[str, str]]:
    """The fields' docstrings in a module, by class. Python keeps none of them, so they are read from the source."""
    with open(path, "rb") as source:
        classes = [node for node in ast.parse(source.read()).body if isinstance(node, ast.ClassDef)]
    found: dict[str, dict[str, str]] = {each.name: {} for each in classes}
    for each in classes:
        for pair in pairwise(each.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[each.name][name] = " ".join(text.split())
    return found
