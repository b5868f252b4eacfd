"""Writes the page of HTTP routes from the OpenAPI description: `make docs`."""

import re
from itertools import groupby

from wellworn_app.amp import routes as amp
from wellworn_app.api.app import openapi_description
from wellworn_app.mcp import function_calling
from wellworn_app.oauth import management

ABOUT = """\
A field with `?` is optional. [The API's guide](api.md) has an example, the conventions and the limits. A running server
also gives each field's type and bounds at `/docs`. OAuth's endpoints are under
[signing in](sign-in.md#the-oauth-server)."""


def named(part, schemas):
    """The schema that a body, an answer or a field holds, if it holds one."""
    found = re.search(r"#/components/schemas/([^']+)", str(part))
    return schemas[found[1]] if found else {}


def shape(schema, schemas, *, sent):
    """A schema's field names. Those of the objects inside a request are given too."""
    names = []
    for name, field in schema["properties"].items():
        inner = named(field, schemas)
        optional = "?" * (sent and name not in schema["required"])
        if "properties" in inner and (sent or name in ("items", "results")):
            held = shape(inner, schemas, sent=sent)
            names.append(f"{name}{optional}: " + (f"[{held}]" if "'type': 'array'" in str(field) else held))
        else:
            names.append(name + optional)
    return "{" + ", ".join(names) + "}"


def meanings(schema, schemas, prefix=""):
    for name, field in schema.get("properties", {}).items():
        if text := next(
            (each["description"] for each in [field, *field.get("oneOf", [])] if "description" in each), ""
        ):
            yield f"  - `{prefix}{name}`: {text}"
        yield from meanings(named(field, schemas), schemas, f"{prefix}{name}.")


def section(method, path, route, schemas):
    lines = [f"### {method.upper()} {path}", ""]
    if description := route.get("description"):
        lines += [description, ""]
    if query := [each for each in route.get("parameters", []) if each["in"] == "query"]:
        lines.append("- Query: " + ", ".join(f"`{each['name']}{'?' * (not each['required'])}`" for each in query))
        lines += [f"  - `{each['name']}`: {each['description']}" for each in query if each.get("description")]
    if body := named(route.get("requestBody"), schemas):
        lines += [f"- Body: `{shape(body, schemas, sent=True)}`", *meanings(body, schemas)]
    status, response = next(iter(route["responses"].items()))
    answer = named(response, schemas)
    lines.append(f"- Answer: {status}" + (f" `{shape(answer, schemas, sent=False)}`" if "properties" in answer else ""))
    return "\n".join(lines) + "\n"


def page():
    description = openapi_description(management.router(), function_calling.router(), amp.router())
    schemas = description["components"]["schemas"]
    routes = [(method, path, route) for path, each in description["paths"].items() for method, route in each.items()]
    parts = [ABOUT + "\n"]
    for group, grouped in groupby(routes, key=lambda each: each[2]["tags"][0]):
        parts.append(f"## {group.replace('_', ' and ')}\n")
        parts += [section(*each, schemas) for each in grouped]
    return "\n".join(parts)
