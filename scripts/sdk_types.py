"""Writes the Python SDK's types from the API's OpenAPI description: `make docs`."""

import re
import subprocess
import sys
from pathlib import Path

from wellworn_app.api.app import openapi_description

PATH = Path(__file__).parents[1] / "client" / "wellworn" / "sdk" / "types.py"

# The schemas that the SDK's methods take or answer whole, under the SDK's names. Those that they hold come with them.
WHOLE = {
    "Advice": "Advice",
    "AskedStep": "ToolUse",
    "Brief": "Brief",
    "Ended": "EndedSession",
    "Episode": "Episode",
    "EpisodeIds": "SavedEpisodes",
    "EpisodeRef": "SavedEpisode",
    "FactHistory": "FactHistory",
    "FactRef": "SavedFact",
    "Item": "Item",
    "ItemRef": "ItemRef",
    "Lesson": "Lesson",
    "LessonDetail": "LessonDetail",
    "LessonRef": "LessonRef",
    "ListedItem": "ListedItem",
    "Me": "Me",
    "Neighbours": "Neighbours",
    "NewEpisode": "NewEpisode",
    "Notes": "Notes",
    "Paths": "Paths",
    "RemovedEpisodes": "RemovedEpisodes",
    "SearchResults": "Results",
    "Session": "ListedSession",
    "SessionRef": "Saved",
    "Started": "StartedSession",
    "Status": "Status",
    "Subject": "Subject",
    "TracedSession": "Session",
    "WholePart": "TranscriptPart",
}
# A method's keyword options: its route's body or query, less the fields that it takes by position.
OPTIONS = {
    "AdviceOptions": "post /v1/advice question",
    "BriefOptions": "get /v1/briefs/{subject}",
    "Ending": "post /v1/sessions/{session_id}/end outcome",
    "EpisodeChange": "patch /v1/episodes/{episode_id}",
    "EpisodeDetails": "post /v1/episodes text",
    "EpisodeListing": "get /v1/episodes",
    "FactDetails": "post /v1/facts subject attribute value",
    "FactListing": "get /v1/facts",
    "GraphOptions": "get /v1/graph/neighbours subject",
    "LessonChange": "patch /v1/lessons/{lesson_id}",
    "LessonDetails": "post /v1/lessons when text",
    "LessonListing": "get /v1/lessons",
    "Promotion": "post /v1/sessions/{session_id}/working/{key}/promote",
    "RecordingDetails": "post /v1/sessions/{session_id}/lessons kind text quote",
    "SearchOptions": "post /v1/search query",
    "SessionDetails": "post /v1/sessions task",
    "SessionListing": "get /v1/sessions",
    "SubjectListing": "get /v1/subjects",
}
# The description marks any field with a default as optional, but only these answers leave such fields out.
SPARSE = {"EpisodeIds", "EpisodeRef"}
# A cursor is whatever a page's `next` was, and `as_of` is read more freely than its schema can say.
OPTION_TYPES = {"cursor": "str | None", "as_of": "Time | None"}
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
HEAD = '''\
"""The shapes that go to the server and come back. They are plain dictionaries, and answers may carry more."""

# Written by `make docs` from the API's OpenAPI description. Edit the server's schemas.

from datetime import datetime
from typing import Any, Generic, Literal, NotRequired, Required, TypedDict, TypeVar

T = TypeVar("T")

Json = dict[str, Any]
Scope = Literal["mine", "org", "team"]
Time = datetime | str
ToolFormat = Literal["openai", "anthropic"]


class Page(TypedDict, Generic[T]):
    items: list[T]
    next: str | None
'''


class Writer:
    def __init__(self, description):
        self.routes, self.schemas = description["paths"], description["components"]["schemas"]
        self.classes = {}

    def options(self, name, method, path, *positional):
        route = self.routes[path][method]
        if "requestBody" in route:
            body = re.search(r"schemas/([^']+)", str(route["requestBody"]))[1]
            fields = self.schemas[body]["properties"]
        else:
            fields = {each["name"]: each["schema"] for each in route["parameters"] if each["in"] == "query"}
        # The SDK leaves out an option that is None.
        lines = [
            f"{field}: {OPTION_TYPES.get(field) or self.annotation({'oneOf': [schema, {'type': 'null'}]}, sent=True)}"
            for field, schema in fields.items()
            if field not in positional
        ]
        self.add(name, "TypedDict, total=False", lines)

    def whole(self, title, *, sent):
        """The name of a schema's class, which is written after those that it holds."""
        name, schema = WHOLE.get(title, title), self.schemas[title]
        if name not in self.classes:
            lines = []
            for field, each in schema["properties"].items():
                annotation, is_required = self.annotation(each, sent=sent), field in schema["required"]
                if sent and is_required:
                    annotation = f"Required[{annotation}]"
                elif title in SPARSE and not is_required:
                    annotation = f"NotRequired[{annotation}]"
                lines.append(f"{field}: {annotation}")
            self.add(name, "TypedDict, total=False" if sent else "TypedDict", lines)
        return name

    def annotation(self, schema, *, sent):
        return (
            " | ".join(sorted(dict.fromkeys(self.alternatives(schema, sent)), key=lambda each: each == "None")) or "Any"
        )

    def alternatives(self, schema, sent):
        if "$ref" in schema:
            title = schema["$ref"].rpartition("/")[2]
            if "enum" in self.schemas[title]:
                yield from self.alternatives(self.schemas[title], sent)
            else:
                yield self.whole(title, sent=sent)
        elif "oneOf" in schema:
            for each in schema["oneOf"]:
                yield from self.alternatives(each, sent)
        elif values := schema.get("enum") or ([schema["const"]] if "const" in schema else []):
            named = sorted(value for value in values if value is not None)
            yield "Scope" if named == ["mine", "org", "team"] else f"Literal{named}"
            yield from ["None"] * (None in values)
        elif schema.get("type") == "array":
            yield f"list[{self.annotation(schema.get('items', {}), sent=sent)}]"
        elif schema.get("type") == "object":
            yield f"dict[str, {self.annotation(schema.get('additionalProperties') or {}, sent=sent)}]"
        elif "type" in schema:
            yield "Time" if sent and schema.get("format") == "date-time" else SCALARS[schema["type"]]

    def add(self, name, bases, lines):
        self.classes[name] = "\n    ".join([f"class {name}({bases}):", *lines])


def source():
    writer = Writer(openapi_description())
    # What is sent comes first, so that a shape which also comes back keeps its optional fields.
    for name, route in OPTIONS.items():
        writer.options(name, *route.split())
    for title in ("NewEpisode", "Step"):
        writer.whole(title, sent=True)
    for title in WHOLE:
        writer.whole(title, sent=False)
    written = "\n\n".join([HEAD, *writer.classes.values()])
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(PATH)]
    return subprocess.run(formatter, input=written, capture_output=True, text=True, check=True).stdout
