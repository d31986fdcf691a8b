"""Comparing two manifests."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeVar

from pydantic import Field

from .._base.documents import Document, Model
from .._base.wording import quoted
from .entries import DialectEntry, FieldEntry, OpEntry, PhaseEntry, RuleEntry, TypeEntry, version_of
from .spelled_types import is_within, with_numbered_holes, without_class_arguments, without_modules

_T = TypeVar("_T")
_ModelT = TypeVar("_ModelT", bound=Model)
_Subject = Literal[
    "dialect", "op", "field", "lowering", "rewrite", "verifier", "dependency", "phase", "member"
]
_Bases = Mapping[str, tuple[str, ...]]
_PATHS = ("type", "matches", "encoded")  # The aspects that hold import paths.
# These came with their version of the format. So where an older manifest lacks one, there was none.
_NEW_DECLARATIONS = ("graph", "commutative", "encoded", "pattern", "holes")


class Change(Model, frozen=True):
    """One difference. It is `breaking` if code written against the old registry may fail."""

    kind: Literal["added", "removed", "changed"]
    subject: _Subject
    name: str
    breaking: bool
    detail: str = ""

    def _is_of_version_2(self) -> bool:
        return self.subject in ("phase", "member")

    def __str__(self) -> str:
        label = "breaking" if self.breaking else "compatible"
        detail = f": {self.detail}" if self.detail else ""
        return f"{label}: {self.kind} {self.subject} {self.name}{detail}"


class ManifestDiff(Document, frozen=True):
    """The differences between two manifests, the breaking ones first."""

    changes: tuple[Change, ...] = ()
    breaking: bool = Field(
        default_factory=lambda data: any(change.breaking for change in data.get("changes", ()))
    )

    def __str__(self) -> str:
        return "\n".join(map(str, self.changes)) or "no changes"


class Contents(NamedTuple):
    dialects: tuple[DialectEntry, ...]
    phases: tuple[PhaseEntry, ...]
    types: tuple[TypeEntry, ...]


def compare(old: Contents, new: Contents, version: int) -> ManifestDiff:
    """Compare what both manifests record, given the older of their versions."""
    old, new = recorded(old, version), recorded(new, version)
    bases = {op.name: op.bases for dialect in new.dialects for op in dialect.ops}
    before, after = ({d.name: d for d in side.dialects} for side in (old, new))
    changes = list(_membership("dialect", before, after))
    for pair in _common(before, after):
        changes += _dialect_changes(*pair, bases)
    changes += _phase_changes(*({phase.name: phase for phase in x.phases} for x in (old, new)))
    for was, now in _type_pairs(old.types, new.types):
        members = ({f"{now.name}.{name}": name for name in x.members} for x in (was, now))
        changes += _membership("member", *members)
        for (name, one), (_, other) in _common(_values(was), _values(now)):
            changes += _changed("member", f"{now.name}.{name}", "value", one, other)
        changes += _field_changes(was, now, bases)
    return ManifestDiff(changes=tuple(sorted(changes, key=lambda change: not change.breaking)))


def recorded(contents: Contents, version: int) -> Contents:
    """Leave out what a manifest of that version would not have said."""
    if version >= 3:
        return contents
    dialects = tuple(_as_version(version, entry) for entry in contents.dialects)
    if version == 1:
        return Contents(dialects, (), ())
    types = tuple(_as_version(version, entry) for entry in contents.types)
    return Contents(dialects, contents.phases, types)


def _as_version(version: int, entry: _ModelT) -> _ModelT:
    update: dict[str, object] = {}
    for name, field in type(entry).model_fields.items():
        if version_of(field) > version and name not in _NEW_DECLARATIONS:
            update[name] = field.default
        elif isinstance(value := getattr(entry, name), tuple):
            items = (_as_version(version, x) if isinstance(x, Model) else x for x in value)
            update[name] = tuple(items)
    if isinstance(entry, FieldEntry):
        update["type"] = without_class_arguments(entry.type)
    return entry.model_copy(update=update)


def _values(entry: TypeEntry) -> dict[str, tuple[str, str]]:
    return {pair[0]: pair for pair in zip(entry.members, entry.values, strict=False)}


def _type_pairs(
    old: Iterable[TypeEntry], new: Iterable[TypeEntry]
) -> list[tuple[TypeEntry, TypeEntry]]:
    """Pair the types by path, and then by name those that may have moved."""
    before, after = ({entry.name: entry for entry in side} for side in (old, new))
    gone = {without_modules(name): x for name, x in before.items() if name not in after}
    come = {without_modules(name): x for name, x in after.items() if name not in before}
    return [*_common(before, after), *_common(gone, come)]


def _phase_changes(
    old: Mapping[str, PhaseEntry], new: Mapping[str, PhaseEntry]
) -> Iterator[Change]:
    yield from _membership("phase", old, new)
    for was, now in _common(old, new):
        for aspect in PhaseEntry.model_fields:
            one, other = (_shown(getattr(phase, aspect)) for phase in (was, now))
            breaking = aspect != "required" or now.required
            yield from _changed("phase", now.name, aspect, one, other, breaking=breaking)


def _shown(value: object) -> str:
    return quoted(value) if isinstance(value, tuple) else "none" if value is None else str(value)


def _membership(
    subject: _Subject, old: Mapping[str, object], new: Mapping[str, object]
) -> Iterator[Change]:
    for name in sorted(old.keys() - new.keys()):
        yield Change(kind="removed", subject=subject, name=name, breaking=True)
    for name in sorted(new.keys() - old.keys()):
        added = new[name]
        required = isinstance(added, FieldEntry) and added.required
        detail = "it has no default" if required else ""
        yield Change(kind="added", subject=subject, name=name, breaking=required, detail=detail)


def _common(old: Mapping[str, _T], new: Mapping[str, _T]) -> list[tuple[_T, _T]]:
    return [(old[name], new[name]) for name in sorted(old.keys() & new.keys())]


def _changed(
    subject: _Subject, name: str, aspect: str, old: str, new: str, *, breaking: bool = True
) -> Iterator[Change]:
    """Report a difference. A class that only moved to another module breaks nothing here."""
    if old != new:
        moved = aspect in _PATHS and without_modules(old) == without_modules(new)
        yield Change(
            kind="changed",
            subject=subject,
            name=name,
            breaking=breaking and not moved,
            detail=f"{aspect} was {old}, is {new}",
        )


def _dialect_changes(old: DialectEntry, new: DialectEntry, bases: _Bases) -> Iterator[Change]:
    yield from _changed("dialect", new.name, "graph", str(old.graph), str(new.graph))
    before, after = {op.name: op for op in old.ops}, {op.name: op for op in new.ops}
    yield from _membership("op", before, after)
    for pair in _common(before, after):
        yield from _op_changes(*pair, bases)
    yield from _rule_changes("lowering", old.lowerings, new.lowerings)
    yield from _rule_changes("rewrite", old.rewrites, new.rewrites)
    if old.verifier and new.verifier:
        yield from _changed(
            "verifier", new.name, "function", old.verifier, new.verifier, breaking=False
        )
        configs = _shown(old.verifier_config), _shown(new.verifier_config)
        yield from _changed("verifier", new.name, "type", *configs)
    else:
        verifiers = [{d.name: d.verifier} if d.verifier else {} for d in (old, new)]
        yield from _membership("verifier", *verifiers)
    for name in sorted(_dependencies(new) - _dependencies(old)):
        detail = f'"{new.name}" now needs it to be registered'
        yield Change(kind="added", subject="dependency", name=name, breaking=True, detail=detail)


def _dependencies(dialect: DialectEntry) -> set[str]:
    rules = (*dialect.lowerings, *dialect.rewrites)
    named = {name for rule in rules for name in (*rule.consumes, *rule.produces)}
    matched = {rule.matches.rpartition(".")[0] for rule in rules if ":" not in rule.matches}
    return (named | matched) - {dialect.name, ""}


def _field_changes(
    old: OpEntry | TypeEntry, new: OpEntry | TypeEntry, bases: _Bases
) -> Iterator[Change]:
    before, after = ({f"{new.name}.{field.name}": field for field in x.fields} for x in (old, new))
    yield from _membership("field", before, after)
    for was, now in _common(before, after):
        name, is_wider = f"{new.name}.{now.name}", is_within(was.type, now.type, bases)
        yield from _changed("field", name, "type", was.type, now.type, breaking=not is_wider)
        need = ["required" if field.required else "optional" for field in (was, now)]
        yield from _changed("field", name, "it", *need, breaking=now.required)
        if was.default is not None and now.default is not None:
            yield from _changed("field", name, "default", was.default, now.default)
        yield from _changed("field", name, "mark", _shown(was.mark), _shown(now.mark))
        encoders = (", ".join(field.encoded) or "none" for field in (was, now))
        yield from _changed("field", name, "encoded", *encoders)
        yield from _changed("field", name, "compare", str(was.compare), str(now.compare))
        yield from _changed(
            "field", name, "kw_only", str(was.kw_only), str(now.kw_only), breaking=now.kw_only
        )
    kept = [name for name in before if name in after]
    if list(after)[: len(kept)] != kept:
        order = [quoted(field.name for field in x.fields) for x in (old, new)]
        yield from _changed(
            "op" if isinstance(new, OpEntry) else "field", new.name, "order", *order
        )


def _op_changes(old: OpEntry, new: OpEntry, bases: _Bases) -> Iterator[Change]:
    yield from _field_changes(old, new, bases)
    lost = set(map(without_modules, old.bases)) - set(map(without_modules, new.bases))
    yield from _changed(
        "op", new.name, "bases", quoted(old.bases), quoted(new.bases), breaking=bool(lost)
    )
    is_narrower = not set(old.commutative) <= set(new.commutative)
    commuting = quoted(old.commutative), quoted(new.commutative)
    yield from _changed("op", new.name, "commutative", *commuting, breaking=is_narrower)


def _rule_changes(
    subject: _Subject, old: tuple[RuleEntry, ...], new: tuple[RuleEntry, ...]
) -> Iterator[Change]:
    before, after = {rule.id: rule for rule in old}, {rule.id: rule for rule in new}
    yield from _membership(subject, before, after)
    for was, now in _common(before, after):
        yield from _changed(subject, now.id, "matches", was.matches, now.matches)
        formulas = {with_numbered_holes(rule.pattern or "", rule.holes) for rule in (was, now)}
        patterns = _shown(was.pattern), _shown(now.pattern)
        yield from _changed(subject, now.id, "pattern", *patterns, breaking=len(formulas) > 1)
        yield from _changed(subject, now.id, "function", was.apply, now.apply, breaking=False)
        yield from _changed(subject, now.id, "name", was.name, now.name)
        yield from _changed(subject, now.id, "phase", _shown(was.phase), _shown(now.phase))
        yield from _changed(subject, now.id, "priority", str(was.priority), str(now.priority))
        need = ["required" if rule.required else "optional" for rule in (was, now)]
        yield from _changed(subject, now.id, "it", *need, breaking=now.required)
        for aspect in ("consumes", "produces"):
            one, other = getattr(was, aspect), getattr(now, aspect)
            differ = set(one) != set(other)
            yield from _changed(
                subject, now.id, aspect, quoted(one), quoted(other), breaking=differ
            )
    orders: dict[str, tuple[list[str], list[str]]] = {}
    for side, rules in enumerate((old, new)):
        for rule in rules:
            if rule.id in before and rule.id in after:
                orders.setdefault(after[rule.id].matches, ([], []))[side].append(rule.id)
    for op, (first, second) in sorted(orders.items()):
        yield from _changed(subject, f"of {op}", "order", quoted(first), quoted(second))
