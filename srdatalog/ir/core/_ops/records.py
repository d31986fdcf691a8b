"""Records: named tuples, frozen dataclasses and frozen pydantic models, all read in one way."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from enum import Enum
from functools import lru_cache
from typing import cast

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from .._base.op import Op

_CLASSES_REMEMBERED = 1024


@lru_cache(_CLASSES_REMEMBERED)
def _is_record(cls: type) -> bool:
    if issubclass(cls, (Op, Enum)):
        return False
    if issubclass(cls, tuple):
        return hasattr(cls, "_fields")
    if issubclass(cls, BaseModel):
        return bool(cls.model_config.get("frozen"))
    options = getattr(cls, "__dataclass_params__", None)
    return options is not None and options.frozen


# Whether a class is a named tuple, or a frozen dataclass or model other than an op or an enum.
is_record: Callable[[type], bool] = _is_record


def is_unique(cls: type) -> bool:
    """Tell whether a record of this class equals only itself, as with `eq=False`."""
    options = getattr(cls, "__dataclass_params__", None)
    has_no_eq = options is not None and not options.eq and "__eq__" not in vars(cls)
    method: object = cls.__eq__
    return has_no_eq or method is object.__eq__


@lru_cache(_CLASSES_REMEMBERED)
def _record_fields(cls: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(cls):
        return tuple([field.name for field in dataclasses.fields(cls)])
    return tuple(cls.model_fields if issubclass(cls, BaseModel) else getattr(cls, "_fields", ()))


record_fields: Callable[[type], tuple[str, ...]] = _record_fields


def uncompared_fields(cls: type) -> list[str]:
    """Name the fields that are declared with `compare=False`."""
    specs: Mapping[str, dataclasses.Field[object]] = getattr(cls, "__dataclass_fields__", {})
    return [name for name, spec in specs.items() if not spec.compare]


def record_defaults(cls: type) -> dict[str, tuple[object, object]]:
    """Return the default and the default factory of each field that has either."""
    models: Mapping[str, FieldInfo] = getattr(cls, "__pydantic_fields__", {})
    if models:
        return {n: (f.default, f.default_factory) for n, f in models.items() if not f.is_required()}
    if not dataclasses.is_dataclass(cls):
        return {name: (x, None) for name, x in getattr(cls, "_field_defaults", {}).items()}
    found = {f.name: (f.default, f.default_factory) for f in dataclasses.fields(cls)}
    return {name: pair for name, pair in found.items() if pair[0] is not pair[1]}


def missing_values(cls: type, given: Mapping[str, object]) -> dict[str, object]:
    """Return the default of each field that is not `given`, or raise `ValueError`."""
    found: dict[str, object] = {}
    models: Mapping[str, FieldInfo] = getattr(cls, "__pydantic_fields__", {})
    specs: Mapping[str, dataclasses.Field[object]] = getattr(cls, "__dataclass_fields__", {})
    for name in (name for name in record_fields(cls) if name not in given):
        if (pair := record_defaults(cls).get(name)) is None:
            if name not in specs or specs[name].init or not has_post_init(cls):
                raise ValueError(f'{cls.__name__} lacks its field "{name}"')
        elif name in models:
            data = {**given, **found}
            found[name] = models[name].get_default(call_default_factory=True, validated_data=data)
        else:
            found[name] = pair[1]() if callable(pair[1]) else pair[0]
    return found


def record_values(record: object) -> dict[str, object]:
    values = {name: getattr(record, name) for name in record_fields(type(record))}
    extra: dict[str, object] | None = getattr(record, "__pydantic_extra__", None)
    return values | extra if extra else values


def bare_record(cls: type, values: Mapping[str, object]) -> object:
    """Make a record that holds just these values, without running any code of its class."""
    if issubclass(cls, tuple):
        return tuple.__new__(cls, [values[name] for name in record_fields(cls)])
    record: object = object.__new__(cls)
    if issubclass(cls, BaseModel):  # By name, as `model_construct` would take a name for an alias.
        fields = {name: values[name] for name in record_fields(cls)}
        extra = {name: value for name, value in values.items() if name not in fields}
        is_open = cls.model_config.get("extra") == "allow"
        state = {"__dict__": fields, "__pydantic_fields_set__": set(values)}
        cast("BaseModel", record).__setstate__(
            state | {"__pydantic_extra__": extra if is_open else None}
        )
        return record
    for name, value in values.items():
        object.__setattr__(record, name, value)
    return record


def build_record(cls: type, values: Mapping[str, object]) -> object:
    """Make a record as an op is rebuilt: set its fields, and let its `__post_init__` see them.

    Its constructor may take other arguments, and its validators may not be fit to run twice.
    """
    record = bare_record(cls, values)
    post_init(record)
    return record


def post_init(record: object) -> None:
    if isinstance(record, BaseModel):
        record.model_post_init(None)
    elif finish := getattr(record, "__post_init__", None):
        finish()


def has_post_init(cls: type) -> bool:
    return hasattr(cls, "__post_init__") or bool(getattr(cls, "__pydantic_post_init__", None))


@lru_cache(_CLASSES_REMEMBERED)
def _hidden_state(cls: type) -> str | None:
    for name in getattr(cls, "__private_attributes__", ()):
        return f"the private attribute {name}"
    return next((f"the InitVar {name}" for name in init_vars(cls)), None)


# What a record holds or needs beside its fields, which no copy and no file would keep.
hidden_state: Callable[[type], str | None] = _hidden_state


def init_vars(cls: type) -> list[str]:
    specs: Mapping[str, dataclasses.Field[object]] = getattr(cls, "__dataclass_fields__", {})
    others = [spec for name, spec in specs.items() if name not in record_fields(cls)]
    return [
        spec.name
        for spec in others
        if spec.type is dataclasses.InitVar or re.match(r"[\w.]*\bInitVar\b", str(spec.type))
    ]
