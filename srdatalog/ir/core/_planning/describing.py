"""Describing a live registry by the entries of a manifest."""

from dataclasses import MISSING
from enum import Enum

from .._base.op import Op
from .._ops.commuting import commutative_fields
from .._ops.containers import record_defaults
from .._ops.field_types import DATA, Coded, FieldType, Record
from .._ops.layout import Field, layout_of
from .._ops.marks import Binds
from .._ops.printer import spell_value
from .._registry.compiler import Compiler
from .._registry.dialect import Dialect
from .._registry.rulebook import phase_of
from .._registry.rules import Lowering, Rewrite, Rule
from .entries import DialectEntry, FieldEntry, MarkEntry, OpEntry, RuleEntry, TypeEntry, stable_path


class Describer:
    """Describes a registry. The entries sort themselves, so the order of registration is lost."""

    def __init__(self, compiler: Compiler) -> None:
        self._owners = compiler._op_owners()
        self.types: dict[type, TypeEntry] = {}  # Those that the ops described so far mention.

    def dialect(self, dialect: Dialect) -> DialectEntry:
        config = dialect._verifier_config
        return DialectEntry(
            name=dialect.name,
            graph=dialect.graph,
            ops=tuple(map(self._op, dialect.ops)),
            lowerings=self._rules(dialect, Lowering),
            rewrites=self._rules(dialect, Rewrite),
            verifier=None if dialect.verifier is None else stable_path(dialect.verifier),
            verifier_config=stable_path(config) if config else None,
        )

    def _name(self, cls: type) -> str:
        """Name a class as `dialect.Class` if a dialect owns it, or else by its import path."""
        if cls in self._owners:
            return f"{self._owners[cls]}.{cls.__name__}"
        return cls.__name__ if cls is Op or cls.__module__ == "builtins" else stable_path(cls)

    def _op(self, cls: type[Op]) -> OpEntry:
        bases = (base for base in cls.__mro__[1:] if issubclass(base, Op) and base is not Op)
        fields = tuple(map(self._field, layout_of(cls).fields))
        return OpEntry(
            name=self._name(cls),
            fields=fields,
            bases=tuple(map(self._name, bases)),
            commutative=commutative_fields(cls),
        )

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
            encoded=_encoders(field.type),
            kw_only=field.spec.kw_only is True,
            compare=field.spec.compare,
        )

    def _note_types(self, parsed: FieldType) -> None:
        for cls in parsed.mentioned():
            if issubclass(cls, Enum) and cls.__members__ and cls not in self.types:
                members = cls.__members__
                values = tuple(_value(member.value) for member in members.values())
                self.types[cls] = TypeEntry(
                    name=self._name(cls), members=tuple(members), values=values
                )
        for each in parsed.nested():
            if isinstance(each, Record) and each.cls not in self.types:
                defaults = record_defaults(each.cls)
                specs = getattr(each.cls, "__dataclass_fields__", {})
                fields = tuple(
                    FieldEntry(
                        name=name,
                        type=part.spell(self._name),
                        required=name not in defaults,
                        default=_default(*defaults[name]) if name in defaults else None,
                        encoded=_encoders(part),
                        kw_only=name in specs and specs[name].kw_only,
                        compare=name not in specs or specs[name].compare,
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
                pattern=None if rule.pattern is None else str(rule.pattern),
                holes=() if rule.pattern is None else rule.pattern.holes,
            )
            for rule_id, rule in dialect._rules.items()
            if isinstance(rule, kind)
        )


def _encoders(parsed: FieldType) -> tuple[str, ...]:
    marks = [each.mark for each in parsed.nested() if isinstance(each, Coded)]
    return tuple(stable_path(f) for mark in marks for f in (mark.encode, mark.decode))


def _value(value: object) -> str:
    """Spell the value of an enum's member. What is no data may have an address in its `repr`."""
    if DATA.accepts(value):
        return spell_value(value)
    if isinstance(value, tuple | list | dict):
        return f"[{', '.join(map(_value, value.items() if isinstance(value, dict) else value))}]"
    return stable_path(value) if callable(value) else f"<{type(value).__name__}>"


def _default(value: object, factory: object) -> str | None:
    """A factory is named and not called, since it may give another value each time."""
    if callable(factory):
        return f"{stable_path(factory).rpartition(':')[2]}()"
    return None if value is MISSING else spell_value(value)
