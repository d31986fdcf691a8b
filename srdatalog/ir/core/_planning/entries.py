"""The parts of a manifest, and how a live registry is described by them."""

import re
from collections.abc import Mapping

from pydantic import field_validator

from .._base.documents import Model
from .._base.op import Op
from .._ops.layout import layout_of
from .._registry.callables import import_path
from .._registry.dialect import Compiler, Dialect
from .._registry.rules import Lowering, Rewrite, Rule

ANY_OP = "Op"


class FieldEntry(Model, frozen=True):
    """A field of an op. `type` is its annotation, with ops under their public names."""

    name: str
    type: str
    required: bool = True


class OpEntry(Model, frozen=True):
    """An op class. `bases` lists its base classes below `Op`, nearest first."""

    name: str
    fields: tuple[FieldEntry, ...] = ()
    bases: tuple[str, ...] = ()


class RuleEntry(Model, frozen=True):
    """A lowering or rewrite as it was declared. `apply` is its function's import path."""

    id: str
    name: str
    matches: str
    apply: str
    consumes: tuple[str, ...] = ()
    produces: tuple[str, ...] = ()


class DialectEntry(Model, frozen=True):
    """A dialect. Rules of one op class keep the order of their definition, which decides ties."""

    name: str
    ops: tuple[OpEntry, ...] = ()
    lowerings: tuple[RuleEntry, ...] = ()
    rewrites: tuple[RuleEntry, ...] = ()
    verifier: str | None = None

    @field_validator("ops")
    @classmethod
    def _sort_ops(cls, ops: tuple[OpEntry, ...]) -> tuple[OpEntry, ...]:
        return tuple(sorted(ops, key=lambda op: op.name))

    @field_validator("lowerings", "rewrites")
    @classmethod
    def _sort_rules(cls, rules: tuple[RuleEntry, ...]) -> tuple[RuleEntry, ...]:
        return tuple(sorted(rules, key=lambda rule: rule.matches))


def _stable_path(value: object) -> str:
    """Return an import path without comprehensions, which only Python 3.11 counts as scopes."""
    path = import_path(value)
    return re.sub(r"<(?:list|set|dict)comp>\.", "", path) if "comp>" in path else path


def class_name(cls: type, owners: Mapping[type, str]) -> str:
    """Name a class as `dialect.Class` if a dialect owns it, and otherwise by its import path."""
    if cls in owners:
        return f"{owners[cls]}.{cls.__name__}"
    if cls is Op or cls.__module__ == "builtins":
        return cls.__name__
    return _stable_path(cls)


def describe_dialects(compiler: Compiler) -> tuple[DialectEntry, ...]:
    """Describe a registry. The entries sort themselves, so the order of registration is lost."""
    owners = compiler._op_owners()

    def name(cls: type) -> str:
        return class_name(cls, owners)

    def describe_op(cls: type[Op]) -> OpEntry:
        fields = tuple(
            FieldEntry(name=field.name, type=field.type.spell(name), required=field.required)
            for field in layout_of(cls).fields
        )
        bases = tuple(name(b) for b in cls.__mro__[1:] if issubclass(b, Op) and b is not Op)
        return OpEntry(name=name(cls), fields=fields, bases=bases)

    def describe_rules(dialect: Dialect, kind: type[Rule]) -> tuple[RuleEntry, ...]:
        return tuple(
            RuleEntry(
                id=rule_id,
                name=rule.name,
                matches=name(rule.matches),
                apply=_stable_path(rule.apply),
                consumes=rule.consumes,
                produces=rule.produces,
            )
            for rule_id, rule in dialect._rules.items()
            if isinstance(rule, kind)
        )

    return tuple(
        DialectEntry(
            name=dialect.name,
            ops=tuple(map(describe_op, dialect.ops)),
            lowerings=describe_rules(dialect, Lowering),
            rewrites=describe_rules(dialect, Rewrite),
            verifier=None if dialect.verifier is None else _stable_path(dialect.verifier),
        )
        for dialect in compiler.dialects
    )
