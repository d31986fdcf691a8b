"""`ctx.lookup` and `ctx.uses`: reading the `scopes`, and watching what was read."""

from .._base.op import Op
from .._ops.counts import Key
from .._ops.names import Bound, bound_by, summary, uses_in_fields
from .binding import BoundRule
from .frames import OUTSIDE, Frame
from .lookout import Lookout
from .scopes import ITSELF, Entry, Scopes, value_slots


class Binding:
    """What `ctx.lookup` finds: the binding of `name`, as it is when the rule reads it."""

    def __init__(self, walker: Lookout, entry: Entry, bound: Bound) -> None:
        self._walker, self._entry, self._bound = walker, entry, bound

    @property
    def name(self) -> str:
        """The name that was looked up."""
        return self._bound.key[1]

    @property
    def op(self) -> Op:
        """The binder. If it is an ancestor, this costs what reading that ancestor does."""
        entry = self._entry
        entry.is_read_whole = True
        if entry.frame is None:
            return self._bound.op
        self._walker.current(entry.frame)
        return entry.frame.op

    @property
    def value(self) -> Op | None:
        """The op in the binder's `value` field, if it declares one."""
        frame, name = self._entry.frame, self._bound.mark.value
        if name is None:
            return None
        if frame is not None and frame.plan.layout.field(name).kind == "op":
            slot = value_slots(self._entry)[0]
            if frame.changed and (below := frame.changed.get(slot)) is not None:
                frame.put(slot, self._walker.current(below), below.author)
            value = frame.operands[slot]
        elif isinstance(value := getattr(self.op, name), tuple):
            value = value[self._bound.number] if self._bound.number < len(value) else None
        return value if isinstance(value, Op) else None

    def __repr__(self) -> str:
        return f"<binding of {self.name!r} by {type(self._bound.op).__name__}>"


def _seen(walker: Lookout, rule: BoundRule | None) -> tuple[Scopes, Frame]:
    position = walker.look(rule)
    if walker.scopes is None:
        walker.scopes = Scopes(walker)
    walker.scopes.move(position)
    return walker.scopes, position


def _visible(scopes: Scopes, position: Frame, key: Key) -> Entry:
    has_scope = summary(position.op).has_scope
    own = scopes.scope_of(position).resolve(key, ITSELF) if has_scope else None
    return own or scopes.resolve(key)


def look_up(walker: Lookout, key: Key, rule: BoundRule | None) -> Binding | None:
    scopes, position = _seen(walker, rule)
    entry = _visible(scopes, position, key)
    scopes.watch(entry, entry.readers)
    return entry.bound and Binding(walker, entry, entry.bound)


def count_uses(walker: Lookout, key: Key, rule: BoundRule | None) -> int:
    op = walker.frame.op
    own = next((bound for bound in bound_by(op) if bound.key == key), None)
    if own is not None and isinstance(own.mark.over, tuple):
        return uses_in_fields(own)  # That does not depend on where the op stands.
    scopes, position = _seen(walker, rule)
    entry = _visible(scopes, position, key) if own is None else scopes.entry_of(position, own)
    if entry is None:
        walker.frame.reach = OUTSIDE
        return 0
    scopes.watch(entry, entry.counters)
    return entry.count if entry.bound else 0
