"""Finding each way in which an op fits a formula."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence

from .._base.op import Op, is_node
from .._ops.containers import parts_of
from .._ops.equality import exact, is_same
from .._ops.traversal import children, walk
from .terms import Blank, Compound, Constant, Term

Users = Callable[[Op], int]
_Value = tuple[object, object]  # A value, and the same in the form that equality looks at.


class _Unpaired:
    """Terms of commuting positions, and as many values that have yet to be paired with them."""

    def __init__(self, terms: Sequence[Term], values: Sequence[_Value]) -> None:
        self.terms, self.values = terms, values


class _Attempt:
    """A match in the making. Where there is a choice of order, a copy goes each way."""

    def __init__(self) -> None:
        self.goals: list[tuple[Term, _Value] | _Unpaired] = []  # The last is the next.
        self.bound: dict[int, _Value] = {}
        self.matched: list[tuple[Compound, Op]] = []  # The root comes first.

    def advance(self, alternatives: list["_Attempt"]) -> bool:
        """Meet the goals in their written order, and leave the other orders in `alternatives`."""
        while self.goals:
            goal = self.goals.pop()
            if isinstance(goal, _Unpaired):
                for choice in range(len(goal.values) - 1, 0, -1):
                    value = goal.values[choice][0]
                    if not any(value is earlier for earlier, _ in goal.values[:choice]):
                        alternatives.append(self._copy()._pair(goal, choice))
                self._pair(goal, 0)
            elif not self._meet(goal[0], goal[1]):
                return False
        return True

    def _copy(self) -> "_Attempt":
        other = _Attempt()
        other.goals, other.bound = self.goals.copy(), self.bound.copy()
        other.matched = self.matched.copy()
        return other

    def _pair(self, goal: _Unpaired, choice: int) -> "_Attempt":
        if len(goal.terms) > 1:
            rest = [*goal.values[:choice], *goal.values[choice + 1 :]]
            self.goals.append(_Unpaired(goal.terms[1:], rest))
        self.goals.append((goal.terms[0], goal.values[choice]))
        return self

    def _meet(self, term: Term, found: _Value) -> bool:
        value, compared = found
        if isinstance(term, Blank):
            if term.number in self.bound:
                return is_same(self.bound[term.number][1], compared)
            self.bound[term.number] = found
            return term.type.accepts(value)
        if isinstance(term, Constant):
            return is_same(term.compared, compared)
        if not isinstance(term, Compound):
            return True
        if compared.__class__ is not term.cls or not _has_keys(term, value):
            return False
        items = term.items(value)
        if isinstance(value, Op):
            self.matched.append((term, value))
            inner = term.compared_items(value, items) if term.indirect else items
        else:
            inner = items if compared is value else term.items(compared)
        values = list(zip(items, inner, strict=True))
        for position in range(len(values) - 1, -1, -1):
            if position not in term.commuting:
                self.goals.append((term.parts[position], values[position]))
            elif position == term.commuting[0]:
                terms = [term.parts[each] for each in term.commuting]
                self.goals.append(_Unpaired(terms, [values[each] for each in term.commuting]))
        return True


def _has_keys(term: Compound, value: object) -> bool:
    if term.kind == "tuple":
        return isinstance(value, tuple) and len(value) == len(term.keys)
    return term.kind != "mapping" or is_same(term.keys, keys_of(value))


def keys_of(mapping: object) -> tuple[object, ...]:
    return tuple((parts_of(mapping) or ((), ()))[0])


def matches(root: Compound, op: object, users: Users | None) -> Iterator[tuple[object, ...]]:
    """Yield the holes of each match once. With `users`, only of those that share no inner node."""
    attempts = [_Attempt()]
    attempts[0].goals.append((root, (op, op)))
    first: list[_Value] | None = None
    seen: set[Hashable] = set()
    while attempts:
        attempt = attempts.pop()
        if not attempt.advance(attempts) or (users and _is_shared(attempt.matched, users)):
            continue
        holes = [attempt.bound[number] for number in range(len(root.holes))]
        if first is None:  # Most rules need no second match, so no key is made for this one yet.
            first = holes
        else:
            seen = seen or {_key(tuple([compared for _, compared in first]))}
            if (key := _key(tuple([compared for _, compared in holes]))) in seen:
                continue
            seen.add(key)
        yield tuple([value for value, _ in holes])


def _key(value: object) -> Hashable:
    """Equal values are the same match, unless they are different nodes of a graph."""
    if isinstance(value, Op) and is_node(value):
        return id(value)
    return tuple(map(_key, value)) if type(value) is tuple else (exact(value),)


def _is_shared(matched: list[tuple[Compound, Op]], users: Users) -> bool:
    """Tell whether a node between the root and a hole has a user outside the match."""
    inner = {id(op): op for term, op in matched[1:] if term.holes and is_node(op)}
    if not inner:
        return False
    ops = {id(op): op for _, op in matched}
    inside = Counter(id(operand) for op in ops.values() for operand in children(op))
    return any(users(node) > inside[key] for key, node in inner.items())


def users_under(root: Op) -> Users:
    """Count users as if `root` were the whole program. It is walked only if one is asked for."""
    counts: Counter[int] = Counter()

    def users(node: Op) -> int:
        if not counts:
            counts.update(id(operand) for op in walk(root) for operand in children(op))
        return counts[id(node)]

    return users
