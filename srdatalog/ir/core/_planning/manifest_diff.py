"""Comparing two manifests."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, TypeVar

from pydantic import Field

from .._base.documents import Document, Model
from .._base.wording import quoted
from .entries import DialectEntry, FieldEntry, OpEntry, RuleEntry

_T = TypeVar("_T")
_Subject = Literal["dialect", "op", "field", "lowering", "rewrite", "verifier", "dependency"]
_PATH_OR_STRING = re.compile(
    r"""(?P<string>'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|(?<![\w.-])[\w.-]++:(?:[\w<>]++\.)*+"""
)


class Change(Model, frozen=True):
    """One difference. It is `breaking` if code written against the old registry may fail."""

    kind: Literal["added", "removed", "changed"]
    subject: _Subject
    name: str
    breaking: bool
    detail: str = ""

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


def compare(old: Iterable[DialectEntry], new: Iterable[DialectEntry]) -> ManifestDiff:
    before, after = {d.name: d for d in old}, {d.name: d for d in new}
    changes = list(_membership("dialect", before, after))
    for pair in _common(before, after):
        changes += _dialect_changes(*pair)
    return ManifestDiff(changes=tuple(sorted(changes, key=lambda change: not change.breaking)))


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
        moved = aspect in ("type", "matches") and _without_modules(old) == _without_modules(new)
        yield Change(
            kind="changed",
            subject=subject,
            name=name,
            breaking=breaking and not moved,
            detail=f"{aspect} was {old}, is {new}",
        )


def _without_modules(text: str) -> str:
    """Cut each import path down to its last name. The strings of a `Literal` stay as they are."""
    return _PATH_OR_STRING.sub(lambda found: found["string"] or "", text)


def _dialect_changes(old: DialectEntry, new: DialectEntry) -> Iterator[Change]:
    before, after = {op.name: op for op in old.ops}, {op.name: op for op in new.ops}
    yield from _membership("op", before, after)
    for pair in _common(before, after):
        yield from _op_changes(*pair)
    yield from _rule_changes("lowering", old.lowerings, new.lowerings)
    yield from _rule_changes("rewrite", old.rewrites, new.rewrites)
    if old.verifier and new.verifier:
        yield from _changed(
            "verifier", new.name, "function", old.verifier, new.verifier, breaking=False
        )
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


def _op_changes(old: OpEntry, new: OpEntry) -> Iterator[Change]:
    before, after = ({f"{op.name}.{field.name}": field for field in op.fields} for op in (old, new))
    yield from _membership("field", before, after)
    for was, now in _common(before, after):
        name = f"{new.name}.{now.name}"
        yield from _changed("field", name, "type", was.type, now.type)
        need = ["required" if field.required else "optional" for field in (was, now)]
        yield from _changed("field", name, "it", *need, breaking=now.required)
    kept = [name for name in before if name in after]
    if list(after)[: len(kept)] != kept:
        order = [quoted(field.name for field in op.fields) for op in (old, new)]
        yield from _changed("op", new.name, "order", *order)
    lost = set(map(_without_modules, old.bases)) - set(map(_without_modules, new.bases))
    yield from _changed(
        "op", new.name, "bases", quoted(old.bases), quoted(new.bases), breaking=bool(lost)
    )


def _rule_changes(
    subject: _Subject, old: tuple[RuleEntry, ...], new: tuple[RuleEntry, ...]
) -> Iterator[Change]:
    before, after = {rule.id: rule for rule in old}, {rule.id: rule for rule in new}
    yield from _membership(subject, before, after)
    for was, now in _common(before, after):
        yield from _changed(subject, now.id, "matches", was.matches, now.matches)
        yield from _changed(subject, now.id, "function", was.apply, now.apply, breaking=False)
        yield from _changed(subject, now.id, "name", was.name, now.name)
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
