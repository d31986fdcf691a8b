"""The parts of a manifest."""

import re
from collections.abc import Iterable
from typing import Any, Self

import pydantic
from pydantic import field_validator, model_validator
from pydantic.fields import FieldInfo

from .._base.documents import Model, since_version_2
from .._registry.callables import import_path
from .._registry.phases import Lower, Phase

ANY_OP = "Op"
_SINCE_3 = "Since version 3."


def _since_version_3(default: object) -> Any:  # As `Field`, it stands for a value of any type.
    return pydantic.Field(default, exclude_if=lambda value: value == default, description=_SINCE_3)


def version_of(field: FieldInfo) -> int:
    """Return the first version of the format that has a field of an entry."""
    return 3 if field.description == _SINCE_3 else 2 if field.exclude_if else 1


class MarkEntry(Model, frozen=True):
    """A field's `Refers`, or its `Binds` if it has an `over`: fields, `following` or an op."""

    namespace: str
    open: bool = False
    over: tuple[str, ...] | str | None = None
    value: str | None = None


class FieldEntry(Model, frozen=True):
    """A field of an op. `type` is its annotation, with ops under their public names.

    `encoded` has the import paths of `encode` and `decode`, for each `Encoded` in that type.
    """

    name: str
    type: str
    required: bool = True
    default: str | None = since_version_2(None)
    mark: MarkEntry | None = since_version_2(None)
    encoded: tuple[str, ...] = _since_version_3(())
    kw_only: bool = _since_version_3(False)
    compare: bool = _since_version_3(True)


class TypeEntry(Model, frozen=True):
    """An enum or record that some op's fields mention. An enum has a value for each member."""

    name: str
    members: tuple[str, ...] = ()
    values: tuple[str, ...] = _since_version_3(())
    fields: tuple[FieldEntry, ...] = ()

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if self.values and len(self.values) != len(self.members):
            raise ValueError("there is not one value for each member")
        return self


class PhaseEntry(Model, frozen=True):
    """A phase, with the phases and the lowerings of dialects that it is placed by."""

    name: str
    after: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after_lowering: tuple[str, ...] = ()
    before_lowering: tuple[str, ...] = ()
    top_down: bool = False
    once: bool = False
    required: bool = False


class OpEntry(Model, frozen=True):
    """An op class. `bases` lists its base classes below `Op`, nearest first."""

    name: str
    fields: tuple[FieldEntry, ...] = ()
    bases: tuple[str, ...] = ()
    commutative: tuple[str, ...] = _since_version_3(())


class RuleEntry(Model, frozen=True):
    """A lowering or rewrite as it was declared. `apply` is its function's import path.

    `pattern` is the formula of its pattern as text, and `holes` names the holes in that.
    """

    id: str
    name: str
    matches: str
    apply: str
    consumes: tuple[str, ...] = ()
    produces: tuple[str, ...] = ()
    phase: str | None = since_version_2(None)
    priority: int = since_version_2(0)
    required: bool = since_version_2(False)
    pattern: str | None = _since_version_3(None)
    holes: tuple[str, ...] = _since_version_3(())


class DialectEntry(Model, frozen=True):
    """A dialect. Rules of one op class keep the order of their definition, which decides ties."""

    name: str
    graph: bool = _since_version_3(False)
    ops: tuple[OpEntry, ...] = ()
    lowerings: tuple[RuleEntry, ...] = ()
    rewrites: tuple[RuleEntry, ...] = ()
    verifier: str | None = None
    verifier_config: str | None = since_version_2(None)

    @field_validator("ops")
    @classmethod
    def _sort_ops(cls, ops: tuple[OpEntry, ...]) -> tuple[OpEntry, ...]:
        return tuple(sorted(ops, key=lambda op: op.name))

    @field_validator("lowerings", "rewrites")
    @classmethod
    def _sort_rules(cls, rules: tuple[RuleEntry, ...]) -> tuple[RuleEntry, ...]:
        return tuple(sorted(rules, key=lambda rule: rule.matches))


def stable_path(value: object) -> str:
    """Return an import path without comprehensions, which only Python 3.11 counts as scopes."""
    path = import_path(value)
    return re.sub(r"<(?:list|set|dict)comp>\.", "", path) if "comp>" in path else path


def describe_phase(phase: Phase) -> PhaseEntry:
    def phases(points: Iterable[Phase | Lower]) -> tuple[str, ...]:
        return tuple(sorted({point.name for point in points if isinstance(point, Phase)}))

    def dialects(points: Iterable[Phase | Lower]) -> tuple[str, ...]:
        return tuple(sorted({d for x in points if isinstance(x, Lower) for d in x.dialects}))

    return PhaseEntry(
        name=phase.name,
        after=phases(phase.after),
        before=phases(phase.before),
        after_lowering=dialects(phase.after),
        before_lowering=dialects(phase.before),
        top_down=phase.top_down,
        once=phase.once,
        required=phase.required,
    )
