"""`--set Class.field=value` and `--schedule`: options that stand for Python values."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer
from pydantic import BaseModel

from srdatalog.ir.core import Lower, Repeat
from srdatalog.ir.core._base import suggest, with_hint
from srdatalog.ir.core._formats import configuration, configuration_class

from .conventions import UsageError

SetOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="CLASS.FIELD=VALUE",
        help="Give a field of a configuration, as JSON or plain text. Repeatable.",
    ),
]
ScheduleOption = Annotated[
    str | None,
    typer.Option(
        "--schedule",
        metavar="STEPS",
        help="Give the order outright, as in 'simplify, repeat(push, at_most=5), lower(rel)'.",
    ),
]


def configured(settings: Sequence[str] | None, stored: Sequence[BaseModel] = ()) -> list[BaseModel]:
    """Return the `stored` configurations, and others, with the fields that `--set` gives."""
    values = {type(x): json.loads(x.model_dump_json(round_trip=True)) for x in stored}
    for setting in settings or ():
        target, equals, text = setting.partition("=")
        name, _, field = target.strip().rpartition(".")
        if not (equals and name):
            raise UsageError(with_hint(f"--set {setting}", "write --set Class.field=value"))
        try:
            cls = configuration_class(name)
            if field not in cls.model_fields:
                problem = f'{cls.__name__} has no field "{field}"'
                raise ValueError(with_hint(problem, suggest(field, cls.model_fields)))
        except ValueError as error:
            raise UsageError(f"--set: {error}") from None
        values.setdefault(cls, {})[field] = _value(text, cls.model_fields[field].annotation)
    try:
        return [configuration(cls, fields) for cls, fields in values.items()]
    except ValueError as error:
        raise UsageError(f"--set: {error}") from None


def _value(text: str, annotation: object) -> object:
    if annotation is str or (annotation == str | None and text != "null"):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def schedule_of(text: str | None) -> list[str | Lower | Repeat] | None:
    if text is None:
        return None
    if text.count("(") != text.count(")") or text.count("(") > 50:
        raise UsageError("--schedule: its brackets do not match, or there are too many")
    return _steps(iter(filter(None, map(str.strip, re.findall(r"[^(),]*\(|\)|[^(),]+", text)))))


def _steps(words: Iterator[str]) -> list[str | Lower | Repeat]:
    steps: list[str | Lower | Repeat] = []
    for word in words:
        if word == ")":
            break
        if not word.endswith("("):
            steps.append(word.strip("'\""))
            continue
        kind, inner = word[:-1].strip().lower(), _steps(words)
        rounds = re.fullmatch(r"at_most *= *(\d{1,9})", str(inner[-1])) if inner else None
        if kind == "lower":
            steps.append(Lower(*map(str, inner)))
        elif kind == "repeat" and rounds and not any(isinstance(x, Lower) for x in inner):
            repeated = [step for step in inner[:-1] if not isinstance(step, Lower)]
            steps.append(Repeat(*repeated, at_most=int(rounds[1])))
        else:
            hint = "write lower(DIALECT, ...) or repeat(PHASE_OR_REWRITE, ..., at_most=N)"
            raise UsageError(with_hint(f"--schedule: cannot read {word}...)", hint))
    return steps
