"""`ctx.lookup` and `ctx.uses`: reading the `scopes`, and watching what was read."""

from .._ops.counts import Key
from .._ops.layout import layout_of
from .._ops.names import bound_by, summary, uses_in_fields
from .binding import BoundRule
from .frames import OUTSIDE, Frame
from .lookout import Lookout
from .scopes import ITSELF, Entry, Scopes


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


def look_up(walker: Lookout, key: Key, rule: BoundRule | None) -> Entry:
    scopes, position = _seen(walker, rule)
    entry = _visible(scopes, position, key)
    scopes.watch(entry, entry.readers)
    return entry


def count_uses(walker: Lookout, key: Key, rule: BoundRule | None) -> int:
    op = walker.frame.op
    if key in summary(op).following and len(layout_of(type(op)).binders) == 1:
        scopes, position = _seen(walker, rule)
        return _watch_count(scopes, scopes.following_entry(position, key))
    own = next((bound for bound in bound_by(op) if bound.key == key), None)
    if own is not None and isinstance(own.mark.over, tuple):
        return uses_in_fields(own)  # That does not depend on where the op stands.
    scopes, position = _seen(walker, rule)
    entry = _visible(scopes, position, key) if own is None else scopes.entry_of(position, own)
    return _watch_count(scopes, entry)


def _watch_count(scopes: Scopes, entry: Entry | None) -> int:
    if entry is None:
        scopes.walker.frame.reach = OUTSIDE
        return 0
    scopes.watch(entry, entry.counters)
    return entry.count if entry.bound else 0
