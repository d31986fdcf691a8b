"""The JSON Schemas of IR files and reproducers, which are not read through models."""

from pydantic import BaseModel

from .._base.report import VerificationReport
from .._ops.scalars import READERS
from .._planning.pipeline import Pipeline

_Json = dict[str, object]
_VALUE, _TEXT, _INTEGER = {"$ref": "#/$defs/Value"}, {"type": "string"}, {"type": "integer"}


def _object(required: _Json, optional: _Json | None = None) -> _Json:
    return {
        "type": "object",
        "properties": required | (optional or {}),
        "required": list(required),
        "additionalProperties": False,
    }


def _list(items: object) -> _Json:
    return {"type": "array", "items": items}


def _pair(first: object, second: object) -> _Json:
    return {"type": "array", "prefixItems": [first, second], "minItems": 2, "maxItems": 2}


def ir_schema(title: str = "IR", more: _Json | None = None, optional: _Json | None = None) -> _Json:
    fields = {"type": "object", "additionalProperties": _VALUE}
    tagged: _Json = {
        "ref": {"type": "integer", "minimum": 0},
        **dict.fromkeys(("int", "bytes", "float", "complex", "decimal", "fraction"), _TEXT),
        **dict.fromkeys(READERS, _list({"type": ["string", "integer"]})),
        "enum": _pair(_TEXT, {"anyOf": [{"type": ["string", "integer"]}, _list(_VALUE)]}),
        "record": _pair(_TEXT, fields) | {"prefixItems": [_TEXT, fields, _INTEGER], "maxItems": 3},
        "encoded": _pair(_TEXT, _VALUE),
        "frozenset": _list(_VALUE),
        "mapping": _list(_pair(_VALUE, _VALUE)),
    }
    one_tag = _object({}, tagged) | {"minProperties": 1, "maxProperties": 1}
    value = {"anyOf": [{"type": ["null", "boolean", "number", "string"]}, _list(_VALUE), one_tag]}
    location = _object(
        {"file": _TEXT, "line": _INTEGER, "column": _INTEGER},
        {"end_line": _INTEGER, "end_column": _INTEGER},
    )
    row = _object(
        {"op": _TEXT, "fields": fields}, {"location": location | {"type": ["object", "null"]}}
    )
    top = {
        "format_version": {"enum": [1, 2, 3]},
        "ops": _list(row) | {"minItems": 1},
        **(more or {}),
    }
    draft = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": draft, "title": title, **_object(top, optional), "$defs": {"Value": value}}


def reproducer_schema() -> _Json:
    definitions: _Json = {}

    def embedded(model: type[BaseModel]) -> _Json:
        schema = model.model_json_schema()
        definitions.update(schema.pop("$defs", {}))
        return {key: part for key, part in schema.items() if key != "$schema"}

    optional: _Json = {
        "report": embedded(VerificationReport),
        "config": _list(_object({"class": _TEXT, "value": {"type": "object"}})),
        "verify": {"enum": ["each", "ends", "firing", "none"]},
    }
    schema = ir_schema("Reproducer", {"pipeline": embedded(Pipeline)}, optional)
    own = schema["$defs"]
    return schema | {"$defs": definitions | (own if isinstance(own, dict) else {})}
