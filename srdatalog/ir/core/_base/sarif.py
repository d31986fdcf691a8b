"""A report as SARIF 2.1.0, which code hosts show as annotations."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import TYPE_CHECKING
from urllib.parse import quote

from .op import Location

if TYPE_CHECKING:
    from .report import VerificationError

_Json = dict[str, object]


def to_sarif(diagnostics: Sequence["VerificationError"]) -> str:
    codes = {code: n for n, code in enumerate(dict.fromkeys(d.code for d in diagnostics))}
    run = {
        "tool": {"driver": {"name": "srdatalog", "rules": [{"id": code} for code in codes]}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(diagnostic, codes[diagnostic.code]) for diagnostic in diagnostics],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(diagnostic: "VerificationError", index: int) -> _Json:
    hint = f"\nhint: {diagnostic.hint}" if diagnostic.hint else ""
    result: _Json = {
        "ruleId": diagnostic.code,
        "ruleIndex": index,
        "level": diagnostic.severity,
        "message": _message(diagnostic.message + hint),
    }
    related = [(each.location, each.message) for each in diagnostic.related]
    if place := diagnostic.location or diagnostic.rule_location:
        result["locations"] = [_place(place)]
    if diagnostic.rule_location not in (None, place):
        related.append((diagnostic.rule_location, f"rule {diagnostic.rule}"))
    if related:
        result["relatedLocations"] = [
            {"id": number, **(_place(at) if at else {}), "message": _message(text)}
            for number, (at, text) in enumerate(related)
        ]
    facts = diagnostic.model_dump(include={"dialect", "op_name", "path", "stage", "rule"})
    return result | {"properties": {key: x for key, x in facts.items() if x is not None}}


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
    if re.match(r"[A-Za-z]:[\\/]", file):
        return f"file:///{file[:2]}{quote(PureWindowsPath(file).as_posix()[2:], errors='replace')}"
    path = quote(str(PurePosixPath(file)), errors="backslashreplace")
    return f"file://{path}" if file.startswith("/") else path
