"""Putting ops and names in the place of free references, so that nothing is captured."""

from .._base.op import Op, display_name
from .._base.wording import with_hint
from .counts import NONE, Counts, Key, common, count, from_dict, items
from .fresh import SUPPLY, NameSupply
from .layout import layout_of
from .names import Bound, references, summary
from .rebinding import Rebinding, Wide
from .scoping import Scopes
from .traversal import children


class Substitution(Rebinding):
    """`values` holds only names that are free in `root`."""

    def __init__(self, root: Op, values: dict[Key, Op | str]) -> None:
        super().__init__()
        self._root, self._values = root, values
        self._table = from_dict({key: self.number(value) for key, value in values.items()})
        self._carriers: dict[Key, list[Key]] | None = None
        self._renamed: dict[Key, str] = {}  # One new name for each old one keeps shared ops shared.
        self._supply: NameSupply | None = None

    def result(self) -> Op:
        result = self.run(self._root, self._table)
        for key, value in self._values.items():
            for declared in _declared_by(value):
                self._require_uncaptured(declared, key, result)
        return result

    def may_change(self, op: Op, table: Counts, wide: Wide) -> bool:
        known = summary(op)
        return bool((wide and known.exported) or common(known.free, table, just_one=True))

    def choose(self, op: Op, scopes: Scopes, table: Counts) -> dict[Bound, str]:
        """Rename the bindings in whose scope a value with a name of theirs is put."""
        carriers, free = self._find_carriers(), summary(op).free
        at_risk: dict[Key, list[Key]] = {}  # For each name to be replaced, what its value meets.
        for bound_key in dict.fromkeys([bound.key for bound in scopes.all]):
            for key in carriers.get(bound_key, ()):
                if count(free, key) and count(table, key) == count(self._table, key):
                    at_risk.setdefault(key, []).append(bound_key)
        if not at_risk:
            return {}
        watched = from_dict(dict.fromkeys(at_risk, 1))
        own_table, tables = scopes.tables(NONE, dict.fromkeys(scopes.all, 1))
        used = [references(op), *[common(summary(x).free, watched) for x in children(op)]]
        captors = {
            bound_key
            for keys, local in zip(used, [own_table, *tables], strict=True)
            for key in keys
            if not count(local, key)
            for bound_key in at_risk.get(key, ())
            if count(local, bound_key)
        }
        return {bound: self._new_name(bound.key) for bound in scopes.all if bound.key in captors}

    def _find_carriers(self) -> dict[Key, list[Key]]:
        """For each name that is put in, list the names whose values bring it."""
        if self._carriers is None:
            self._carriers = {}
            for key, value in self._values.items():
                for other in [other for other, _ in _used_by(key, value)] + _declared_by(value):
                    self._carriers.setdefault(other, []).append(key)
        return self._carriers

    def _new_name(self, key: Key) -> str:
        if self._supply is None:
            self._supply = SUPPLY.get() or NameSupply(None)
            self._supply.avoid([self._root, *self._values.values()])
        if key not in self._renamed:
            self._renamed[key] = self._supply.fresh(key[1], 1)
        return self._renamed[key]

    def name_for(self, op: Op, key: Key, value: Op) -> str | None:
        if (extra := _beside_name(op, value)) is None:
            return None
        if _beside_name(value, op) is None and references(value)[0][0] == key[0]:
            return references(value)[0][1]
        problem = (
            f'{display_name(type(op))} holds "{key[1]}" as a name, beside {extra}, '
            f"so {display_name(type(value))} cannot take its place"
        )
        hint = (
            "substitute another name for it; or, if such a field says something of every op here, "
            "as a type does, move it to a base class that the two share"
        )
        raise ValueError(with_hint(problem, hint))

    def _require_uncaptured(self, declared: Key, source: Key, result: Op) -> None:
        """The value for `source` binds a name outside itself. That must answer no other's use."""
        uses = {
            key: dict(_used_by(key, value)).get(declared, 0) * count(summary(self._root).free, key)
            for key, value in self._values.items()
        }
        own = uses.pop(source)
        kept = 0 if declared in self._values else count(summary(self._root).free, declared)
        others, after = kept + sum(uses.values()), summary(result)
        if others and (own or after.has_nodes or count(after.free, declared) < others):
            problem = (
                f'the value for "{source[1]}" binds "{declared[1]}" outside itself, '
                "where it could capture a reference"
            )
            raise ValueError(with_hint(problem, "give that binder another name"))


def _used_by(key: Key, value: Op | str) -> list[tuple[Key, int]]:
    return items(summary(value).free) if isinstance(value, Op) else [((key[0], value), 1)]


def _declared_by(value: Op | str) -> list[Key]:
    """List what a value binds for its siblings or for an ancestor."""
    if isinstance(value, str):
        return []
    known = summary(value)
    return known.following + [key for names in known.exported.values() for key, _ in items(names)]


def _beside_name(op: Op, other: Op) -> str | None:
    """Say what `op` holds besides one reference, which is lost if `other` and it trade places.

    Data that does not count in `==` is no loss, nor is what a base class gives them both.
    """
    layout = layout_of(type(op))
    if len(layout.references) != 1:
        return "other names"
    reference = layout.references[0][0].name
    if not isinstance(getattr(op, reference), str):
        return "other names"
    for field in layout.fields:
        if field.name != reference and (
            field.kind != "data"
            or field.mark is not None
            or (field.spec.compare and not _is_inherited(field.name, reference, op, other))
        ):
            return f'its field "{field.name}"'
    return None


def _is_inherited(field: str, reference: str, op: Op, other: Op) -> bool:
    for base in type(op).__mro__:
        fields = getattr(base, "__dataclass_fields__", ())
        if field in fields and reference not in fields and isinstance(other, base):
            return True
    return False
