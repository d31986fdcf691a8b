"""Making a new value of some sort, at random but with an eye on the rule that it is meant for."""

import math
from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from random import Random
from typing import TypeVar

from srdatalog.ir.core import Op
from srdatalog.ir.core._ops import FrozenMapping
from srdatalog.ir.core._ops import field_types as types

from .grammar import Form, Grammar
from .mentions import Mentions
from .scalars import NAMES, near_limits
from .sorts import Sort
from .spots import Spot, Unfit, container, size_of
from .stock import Odds, Stock, Yields

_T = TypeVar("_T")
BARE = -5  # A size at which each container is as short as may be.
_ATTEMPTS = 30  # At a value within its bounds.
_LENGTHS = (1.0, 3.0, 3.0, 1.0, 0.3)  # The weight of each length, above the shortest.


class Builder:
    """Builds for one program at a time. `start` says which, and for what rule."""

    def __init__(
        self, grammar: Grammar, background: Mentions, stock: Stock, random: Random
    ) -> None:
        self.grammar, self.random, self.odds = grammar, random, Odds()
        self.yields = Yields()
        self.boldness = 1.0  # It scales the share of large numbers.
        self._background, self._stock = background, stock
        self._numbers: dict[Sort, list[int]] = {}
        self.start(background, ())

    def start(self, focus: Mentions, nearby: Sequence[object]) -> None:
        """`nearby` has the values of the program being varied, which are worth repeating."""
        self.choices: list[Hashable] = []
        self.changes: list[Hashable] = []
        self._focus, self._nearby = focus, list(nearby)
        self._above: list[type] = []  # The classes of the ops around the value, outermost first.

    def stand_at(self, spot: Spot) -> None:
        """Say where the next value goes."""
        above = (x.value for x in spot.upwards() if x is not spot)
        self._above = [type(x) for x in above if isinstance(x, Op)][::-1]

    def is_worth(self, change: Hashable) -> bool:
        """Decide whether to make a change here, by what has come of it in such a place."""
        if is_worth := self.random.random() < self.yields.of(key := (change, *self._above[:2])):
            self.changes.append(key)
        return is_worth

    def likeliest(self, choices: Sequence[_T], weights: Sequence[float] = ()) -> _T:
        """Choose with a leaning to what has been accepted in such a place.

        What is valid may depend on the kind of function, say, or on the kind of statement.
        """
        of, outer, inner = self.odds.of, tuple(self._above[:2]), (None, *self._above[-2:])
        pairs = zip(choices, weights or [1] * len(choices), strict=True)
        odds = [weight * min(of((x, outer)), of((x, inner))) for x, weight in pairs]
        [choice] = self.random.choices(choices, odds) if choices else [self._any(choices)]
        self.choices += (choice, outer), (choice, inner)
        return choice

    def value(self, sort: Sort, size: float) -> object:
        """Return a value of about `size` ops, or raise `Unfit`."""
        if (given := self.grammar.given.get(sort)) is not None:
            return self._given(sort, given)
        if (value := self._reused(sort, size)) is not None:
            return value
        form = self.form(sort, size)
        leaves = self._stock.leaves.get(form.cls) if self.random.random() < 0.7 else None
        if leaves and self.fits(sort, leaf := self.random.choice(leaves)):
            return leaf
        return self.of_form(form, size)

    def forms(self, sort: Sort) -> list[Form]:
        return self.grammar.forms.get(sort, [])

    def form(self, sort: Sort, size: float, among: Sequence[Form] | None = None) -> Form:
        if among is None:
            room = max(size, self.grammar.sizes.get(sort, 0))
            among = [form for form in self.forms(sort) if form.size <= room]
        if len(among) < 2:
            return self._any(among)
        wanted = self._focus.classes if self.random.random() < 0.6 else ()
        weights = [
            (6 if form.cls in wanted and size > 1 else 1)
            * (0.3 if form.is_leaf and size > 2 else 1)
            * (0.3 if form.is_null else 1)
            for form in among
        ]
        return self.likeliest(among, weights)

    def of_form(self, form: Form, size: float, operands: Sequence[object] = ()) -> object:
        """Build a value of one form. An op takes each of `operands` that it has a place for."""
        for _ in range(_ATTEMPTS):
            try:
                value = self._op(form, size, operands) if form.cls else self._data(form, size)
            except Unfit:
                if not form.is_leaf:  # To try again at each level would take exponential time.
                    raise
                continue
            if form.option.bounds.admit(value):
                self._nearby.append(value)
                return value
        sort = form.option.sort
        raise Unfit(f"no value was found that {sort.owner.__name__}.{sort.field} takes")

    def _op(self, form: Form, size: float, operands: Sequence[object]) -> Op:
        placed: dict[Sort, object] = {}
        for operand in operands:
            free = [x for x in form.parts if x not in placed and x not in self.grammar.given]
            if fits := [(x, v) for x in free for v in (operand, (operand,)) if x.accepts(v)]:
                placed.update([fits[0] if len(operands) > 1 else self.random.choice(fits)])
        rest = [sort for sort in form.parts if sort not in placed]
        assert form.cls is not None
        self._above.append(form.cls)
        try:
            placed.update(zip(rest, self._values(rest, size - 1), strict=True))
        finally:
            self._above.pop()
        build: Callable[..., Op] = form.cls
        try:
            return build(**{sort.field: value for sort, value in placed.items()})
        except Exception as error:
            raise Unfit(error) from None

    def _values(self, sorts: Sequence[Sort], size: float) -> list[object]:
        """Share a size among some sorts. Below zero it goes on falling, so that recursion ends."""
        shares = [self.random.random() if sort.holds_ops else 0 for sort in sorts]
        total = sum(shares) or 1
        sizes = [size * share / total if size > 0 and share else size for share in shares]
        return list(map(self.value, sorts, sizes))

    def _data(self, form: Form, size: float) -> object:
        size = size if form.option.sort.holds_ops else min(size, 4) + self.random.choice((0, 0, 2))
        match form.option.type:
            case types.Record(cls, names):
                return container(cls, names, self._values(form.parts, size - 3))
            case types.Fixed():
                return tuple(self._values(form.parts, size - 3))
            case types.Many(cls):
                return cls(self._items(form.parts[0], self._length(form, size), size))
            case types.Keyed():
                keys = self._items(form.parts[0], self._length(form, size), size)
                return FrozenMapping(zip(keys, self._items(form.parts[1], len(keys), size)))  # noqa: B905
        return self._scalar(form)

    def _items(self, sort: Sort, count: int, size: float) -> list[object]:
        return self._values([sort] * count, size if sort.holds_ops and size > 2 else size - 3)

    def _length(self, form: Form, size: float) -> int:
        shortest = form.option.bounds.shortest()
        if size < BARE + 1 or any(self.grammar.sizes[part] == math.inf for part in form.parts):
            return shortest
        lengths = range(shortest, form.option.bounds.longest(shortest + len(_LENGTHS) - 1) + 1)
        return self.likeliest([(form, length) for length in lengths], _LENGTHS[: len(lengths)])[1]

    def _scalar(self, form: Form) -> object:
        random, declared, bounds = self.random, form.option.type, form.option.bounds
        cls = declared.cls if isinstance(declared, types.Instance) else object
        if cls is int:
            source = self._focus if random.random() < 0.85 else self._background
            known, nearby = _only(int, source.values(int)), _only(int, self._nearby)
            return form.integers.draw(random, known, nearby, self.boldness)
        if cls is str and form.option.sort.mark and not bounds.constraints:
            return self._name()
        if cls in (str, bytes) and (shortest := bounds.shortest()) > 1:
            return self._any([x * shortest for x in form.samples if isinstance(x, str | bytes)])
        if cls in (str, bytes):
            return self._word(form, cls)
        roll = random.random()
        if roll < 0.4 and (bounds.lower() or bounds.upper() or bounds.steps()):
            limit = near_limits(random, bounds)
            return limit if declared.accepts(limit) else self._any(form.samples)
        if roll < 0.6:
            kinds = dict.fromkeys(map(type, form.samples))
            mentioned = [x for kind in kinds for x in self._focus.values(kind)]
            if wanted := list(filter(declared.accepts, mentioned)):
                return random.choice(wanted)
        return self._any(form.samples)

    def _name(self) -> str:
        """Few names make for shadowing. A rule's own names are those that it may capture."""
        roll = self.random.random()
        source = self._focus.values(str) if roll < 0.1 else self._nearby if roll < 0.5 else ()
        if known := [x for x in _only(str, source) if x.isidentifier()]:
            return self.random.choice(known)
        return self.random.choice(NAMES)

    def _word(self, form: Form, cls: type) -> object:
        """The verifiers and the evaluator know which words mean something, such as opcodes."""
        sort = form.option.sort
        known = [x for x in self._background.values(cls) if _is_word(x)]
        sources = (self._nearby, self._focus.values(cls), known, known, form.samples)
        pools = (*sources, *[self._stock.values.get(sort, ())] * 3)
        texts = ([x for x in pool if type(x) is cls] for pool in pools)
        words = [self.random.choice(pool) for pool in texts if pool]
        return self.likeliest([(sort, word) for word in words])[1]

    def _reused(self, sort: Sort, size: float) -> object:
        """Perhaps return a value that the program has already, or that another had here."""
        roll = 1 if sort.is_text else self.random.random()
        if roll < 0.2:
            source: Sequence[object] = self._nearby
        elif roll < 0.3:
            source = self._stock.values.get(sort, ())
        elif roll < 0.35:
            source = self._focus.ops
        else:
            return None
        for value in self.random.choices(source, k=3) if source else ():
            is_small = not isinstance(value, Op) or size_of(value) <= max(size, 1) + 2
            if is_small and self.fits(sort, value):
                self._nearby.append(value)
                return value
        return None

    def part(self, sorts: Sequence[Sort]) -> Op | None:
        """Choose an op that a telling program has at one of some places."""
        parts = [x for sort in sorts for x in self.parts(sort)]
        if not parts:
            return None
        cls = self.likeliest(list(dict.fromkeys(map(type, self.random.choices(parts, k=4)))))
        parts = [x for x in parts if type(x) is cls]
        drawn = self.random.choices(parts, k=self.random.choice((1, 2, 6)))
        return max(drawn, key=lambda x: (self._focus.appeal(x), -size_of(x)))

    def parts(self, sort: Sort) -> list[Op]:
        return [] if sort in self.grammar.given else self._stock.parts.get(sort, [])

    def fits(self, sort: Sort, value: object) -> bool:
        """Tell whether a value from elsewhere may stand at a place."""
        if isinstance(value, Op):
            return self.grammar.allows(sort, value)
        if isinstance(value, tuple) and sort.holds_ops and sort not in self.grammar.given:
            ops = (x for x in value if isinstance(x, Op))
            return sort.accepts(value) and all(map(self.grammar.has, ops))
        if (given := self.grammar.given.get(sort)) is not None:
            return any(
                x is value or (type(x) is type(value) in (int, str) and x == value) for x in given
            )
        declared = option.type if (option := sort.option_for(value)) else None
        is_exact = not isinstance(declared, types.Instance) or type(value) is declared.cls
        return is_exact and sort.accepts(value)

    def constants(self, sort: Sort, focus: Mentions) -> list[object]:
        """List the constants in a rule that may stand at a place, and then any other opcodes."""
        found: list[object] = []
        others = self.opcodes(sort)
        for form in self.forms(sort):
            for cls in dict.fromkeys(map(type, form.samples)):
                values = focus.values(cls)
                found += [form.integers.wrapped(x) if type(x) is int else x for x in values]
        if sort.is_text and not sort.mark:
            others += self._stock.values.get(sort, ())
        names = set(map(str, focus.values(str)))
        others.sort(key=lambda x: not (isinstance(x, Enum) and {x.name, str(x.value)} & names))
        fitting = (x for x in (*found, *others[:100]) if self.fits(sort, x))
        return list({repr(x): x for x in fitting}.values())

    def opcodes(self, sort: Sort) -> list[object]:
        """List the values of a place that has only a few."""
        if sort in self.grammar.given:
            return [x for x in self.grammar.given[sort][:100] if isinstance(x, str | int | Enum)]
        return [x for form in self.forms(sort) if form.is_choice for x in form.samples[:100]]

    def numbers(self, sort: Sort) -> list[int]:
        """List many integers that may stand at a place."""
        if sort not in self._numbers:
            found = (x for form in self.forms(sort) for x in form.integers.many())
            self._numbers[sort] = [x for x in found if self.fits(sort, x)]
        return self._numbers[sort]

    def _given(self, sort: Sort, values: Sequence[object]) -> object:
        places = self.random.choices(range(len(values)), k=12) if values else []
        if self.random.random() < 0.3:
            known = [*self._nearby, *self._focus.values(int), *self._focus.values(str)]
            plain = {x for x in known if isinstance(x, int | str)}
            places = [
                n for n, x in enumerate(values) if isinstance(x, int | str) and x in plain
            ] or places
        self._nearby.append(value := values[self.likeliest([(sort, n) for n in places])[1]])
        return value

    def _any(self, values: Sequence[_T]) -> _T:
        if not values:
            raise Unfit
        return self.random.choice(values)


def _only(cls: type[_T], values: Sequence[object]) -> list[_T]:
    return [value for value in values if type(value) is cls and isinstance(value, cls)]


def _is_word(text: object) -> bool:
    return isinstance(text, str | bytes) and text.split() == [text]
