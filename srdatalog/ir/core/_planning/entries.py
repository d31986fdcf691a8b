"""The parts of a manifest, and how a live registry is described by them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import MISSING
from enum import Enum

from pydantic import field_validator

from .._base.documents import Model, since_version_2
from .._base.op import Op
from .._ops.containers import record_defaults
from .._ops.field_types import FieldType, Record
from .._ops.layout import Field, layout_of
from .._ops.marks import Binds
from .._ops.printer import spell_value
from .._registry.callables import import_path
from .._registry.compiler import Compiler
from .._registry.dialect import Dialect
from .._registry.phases import Lower, Phase
from .._registry.rulebook import phase_of
from .._registry.rules import Lowering, Rewrite, Rule

ANY_OP = "Op"


class MarkEntry(Model, frozen=True):
    """A field's `Refers`, or its `Binds` if it has an `over`: fields, `following` or an op."""

    namespace: str
    open: bool = False
    over: tuple[str, ...] | str | None = None
    value: str | None = None


class FieldEntry(Model, frozen=True):
    """A field of an op. `type` is its annotation, with ops under their public names."""

    name: str
    type: str
    required: bool = True
    default: str | None = since_version_2(None)
    mark: MarkEntry | None = since_version_2(None)


class TypeEntry(Model, frozen=True):
    """An enum or record that some op's fields mention."""

    name: str
    members: tuple[str, ...] = ()
    fields: tuple[FieldEntry, ...] = ()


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


class RuleEntry(Model, frozen=True):
    """A lowering or rewrite as it was declared. `apply` is its function's import path."""

    id: str
    name: str
    matches: str
    apply: str
    consumes: tuple[str, ...] = ()
    produces: tuple[str, ...] = ()
    phase: str | None = since_version_2(None)
    priority: int = since_version_2(0)
    required: bool = since_version_2(False)


class DialectEntry(Model, frozen=True):
    """A dialect. Rules of one op class keep the order of their definition, which decides ties."""

    name: str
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


def class_name(cls: type, owners: Mapping[type, str]) -> str:
    """Name a class as `dialect.Class` if a dialect owns it, and otherwise by its import path."""
    if cls in owners:
        return f"{owners[cls]}.{cls.__name__}"
    if cls is Op or cls.__module__ == "builtins":
        return cls.__name__
    return stable_path(cls)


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


class Describer:
    """Describes a registry. The entries sort themselves, so the order of registration is lost."""

    def __init__(self, compiler: Compiler) -> None:
        self._owners = compiler._op_owners()
        self.types: dict[type, TypeEntry] = {}  # Those that the ops described so far mention.

    def dialect(self, dialect: Dialect) -> DialectEntry:
        config = dialect._verifier_config
        return DialectEntry(
            name=dialect.name,
            ops=tuple(map(self._op, dialect.ops)),
            lowerings=self._rules(dialect, Lowering),
            rewrites=self._rules(dialect, Rewrite),
            verifier=None if dialect.verifier is None else stable_path(dialect.verifier),
            verifier_config=stable_path(config) if config else None,
        )

    def _name(self, cls: type) -> str:
        return class_name(cls, self._owners)

    def _op(self, cls: type[Op]) -> OpEntry:
        bases = (base for base in cls.__mro__[1:] if issubclass(base, Op) and base is not Op)
        fields = tuple(map(self._field, layout_of(cls).fields))
        return OpEntry(name=self._name(cls), fields=fields, bases=tuple(map(self._name, bases)))

    def _field(self, field: Field) -> FieldEntry:
        mark, entry = field.mark, None
        if mark is not None:
            over = mark.over if isinstance(mark, Binds) else None
            entry = MarkEntry(
                namespace=mark.namespace.name,
                open=mark.namespace.open,
                over=self._name(over) if isinstance(over, type) else over,
                value=mark.value if isinstance(mark, Binds) else None,
            )
        self._note_types(field.type)
        return FieldEntry(
            name=field.name,
            type=field.type.spell(self._name),
            required=field.required,
            default=None
            if field.opaque
            else _default(field.spec.default, field.spec.default_factory),
            mark=entry,
        )

    def _note_types(self, parsed: FieldType) -> None:
        for cls in parsed.mentioned():
            if issubclass(cls, Enum) and cls.__members__ and cls not in self.types:
                self.types[cls] = TypeEntry(name=self._name(cls), members=tuple(cls.__members__))
        for each in parsed.nested():
            if isinstance(each, Record) and each.cls not in self.types:
                defaults = record_defaults(each.cls)
                fields = tuple(
                    FieldEntry(
                        name=name,
                        type=part.spell(self._name),
                        required=name not in defaults,
                        default=_default(*defaults[name]) if name in defaults else None,
                    )
                    for name, part in zip(each.names, each.parts, strict=False)
                )
                self.types[each.cls] = TypeEntry(name=self._name(each.cls), fields=fields)

    def _rules(self, dialect: Dialect, kind: type[Rule]) -> tuple[RuleEntry, ...]:
        return tuple(
            RuleEntry(
                id=rule_id,
                name=rule.name,
                matches=self._name(rule.matches),
                apply=stable_path(rule.apply),
                consumes=rule.consumes,
                produces=rule.produces,
                phase=phase.name if (phase := phase_of(rule)) else None,
                priority=rule.priority,
                required=rule.required,
            )
            for rule_id, rule in dialect._rules.items()
            if isinstance(rule, kind)
        )


def _default(value: object, factory: object) -> str | None:
    """A factory is named and not called, since it may give another value each time."""
    if callable(factory):
        return f"{stable_path(factory).rpartition(':')[2]}()"
    return None if value is MISSING else spell_value(value)
