"""`ctx.lookup` and `ctx.uses`: reading the `scopes`, and watching what was read."""

from .._base.wording import brief
from .._ops.counts import Key
from .._ops.marks import Namespace
from .._ops.names import bound_by, summary, uses_in_fields
from .frames import OUTSIDE, Frame
from .scopes import ITSELF, Entry, Scopes
from .walker import Walker


def _key(namespace: object, name: object) -> Key:
    if not (isinstance(namespace, Namespace) and isinstance(name, str)):
        raise TypeError(f"expected a Namespace and a name, not {brief((namespace, name))}")
    return namespace.name, name


def _seen(walker: Walker) -> tuple[Scopes, Frame]:
    position = walker.look(walker.rule_at_work())
    if walker.scopes is None:
        walker.scopes = Scopes(walker)
    walker.scopes.move(position)
    return walker.scopes, position


def _visible(scopes: Scopes, position: Frame, key: Key) -> Entry:
    has_scope = summary(position.op).has_scope
    own = scopes.scope_of(position).resolve(key, ITSELF) if has_scope else None
    return own or scopes.resolve(key)


def look_up(walker: Walker, namespace: object, name: object) -> Entry:
    key = _key(namespace, name)
    scopes, position = _seen(walker)
    entry = _visible(scopes, position, key)
    scopes.watch(entry, entry.readers)
    return entry


def count_uses(walker: Walker, namespace: object, name: object) -> int:
    key, op = _key(namespace, name), walker.frame.op
    if key in summary(op).following and len(walker.frame.plan.layout.binders) == 1:
        scopes, position = _seen(walker)
        return _watch_count(scopes, scopes.following_entry(position, key))
    own = next((bound for bound in bound_by(op) if bound.key == key), None)
    if own is not None and isinstance(own.mark.over, tuple):
        return uses_in_fields(own)  # That does not depend on where the op stands.
    scopes, position = _seen(walker)
    entry = _visible(scopes, position, key) if own is None else scopes.entry_of(position, own)
    return _watch_count(scopes, entry)


def _watch_count(scopes: Scopes, entry: Entry | None) -> int:
    if entry is None:
        scopes.walker.frame.reach = OUTSIDE
        return 0
    scopes.watch(entry, entry.counters)
    return entry.count if entry.bound else 0
