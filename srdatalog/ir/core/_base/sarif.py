"""A report as SARIF 2.1.0, which code hosts show as annotations."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

from .op import Location
from .wording import clip

_Json = dict[str, object]
_DESCRIPTION = 900  # GitHub takes 1,024 characters.


class Result(NamedTuple):
    """A finding. GitHub refuses a whole upload if one has no location."""

    code: str
    level: str
    message: str
    hint: str | None
    location: Location
    related: list[tuple[Location | None, str]]
    properties: _Json


def to_sarif(results: Sequence[Result]) -> str:
    examples = {result.code: result for result in reversed(results)}
    codes = {code: n for n, code in enumerate(dict.fromkeys(x.code for x in results))}
    run = {
        "tool": {"driver": {"name": "srdatalog", "rules": [_rule(examples[x]) for x in codes]}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(result, codes[result.code]) for result in results],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(example: Result) -> _Json:
    """Describe a code by its first finding, since any verifier may make up codes of its own."""
    title = example.code.replace("-", " ").replace("_", " ").strip().capitalize() or "Finding"
    advice = f"For example: {example.hint}" if example.hint else "Follow the finding's message."
    return {
        "id": example.code,
        "shortDescription": _message(clip(title, _DESCRIPTION)),
        "fullDescription": _message(clip(f"{title}. For example: {example.message}", _DESCRIPTION)),
        "help": _message(clip(advice, _DESCRIPTION)),
    }


def _result(result: Result, index: int) -> _Json:
    hint = f"\nhint: {result.hint}" if result.hint else ""
    related = [
        {"id": number, **_place(at or result.location), "message": _message(text)}
        for number, (at, text) in enumerate(result.related)
    ]
    return {
        "ruleId": result.code,
        "ruleIndex": index,
        "level": result.level,
        "message": _message((result.message or result.code) + hint),
        "locations": [_place(result.location)],
        **({"relatedLocations": related} if related else {}),
        "properties": result.properties,
    }


def _message(text: str) -> _Json:
    """Keep a reader from taking part of the text for a link, or for a placeholder."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": re.sub(r"\{(\d+)\}", r"{{\1}}", text)}


def _place(place: Location) -> _Json:
    physical: _Json = {"artifactLocation": {"uri": _uri(place.file)}}
    region = {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
    if place.line > 0:
        physical["region"] = {key: int(x) for key, x in region.items() if x is not None and x > 0}
    return {"physicalLocation": physical}


def _uri(file: str) -> str:
    """Spell a path of any system, since a report may be read on another than it was made on."""
    file = file.replace("\\", "/")
    path = quote(str(PurePosixPath(file)), errors="backslashreplace")
    if re.match(r"[A-Za-z]:/", file):
        return f"file:///{path.replace('%3A', ':', 1)}"
    if path.startswith("//"):  # A share, whose first part is its host.
        return f"file:{path}"
    return f"file://{path}" if path.startswith("/") else path
