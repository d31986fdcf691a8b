"""Small random changes to a program. Each keeps its types, and leaves its names to `naming`."""

from collections.abc import Callable, Mapping, Sequence

from srdatalog.ir.core import Binds, Op, Refers, children
from srdatalog.ir.core._ops import FrozenMapping

from .building import Builder
from .naming import around, visible_at
from .spots import Spot, Unfit, below, put_all, size_of, spots


class Mutation:
    """One change to a program, at one of its `spots`, of which the first is the root."""

    def __init__(self, builder: Builder, spots: Sequence[Spot]) -> None:
        self._builder, self._random, self._spots = builder, builder.random, spots
        self._ops = [spot for spot in spots if isinstance(spot.value, Op)]

    def apply(self, *, is_slight: bool = False) -> Op:
        """Return the changed program, or raise `Unfit`. A slight change keeps to the leaves."""
        if is_slight:
            slight = self._other_data, self._other_leaf, self._two_numbers
            return self._random.choices(slight, (6, 4, 1))[0]()
        changes: dict[Callable[[], Op], float] = {
            self._other_data: 5,
            self._other_op: 4,
            self._other_class: 2,
            self._wrap: 2,
            self._repeat: 2,
            self._unwrap: 0.7,
            self._resize: 3,
            self._use_a_name: 4,
            self._shadow: 3,
        }
        while changes:
            [change] = self._random.choices(list(changes), list(changes.values()))
            try:
                return change()
            except _NoPlace:
                del changes[change]
        raise Unfit

    def _other_data(self) -> Op:
        spot = self._pick([x for x in self._spots if not isinstance(x.value, Op | tuple)])
        new = self._builder.value(spot.sort, 2)
        twins = [x for x in self._spots if x.sort is spot.sort and x.value == spot.value]
        return self._put(spot, new, twins)

    def _two_numbers(self) -> Op:
        """Keep the sum or the difference of two numbers, which a guard may have asked for."""
        numbers = [(x, x.value) for x in self._spots if type(x.value) is int]
        if len(numbers) < 2:
            return self._other_data()
        (one, a), (other, b) = self._random.sample(numbers, 2)
        step = self._random.choice((1, -1)) * self._random.randint(1, self._random.choice((4, 64)))
        edits = [(one, a + step), (other, b + self._random.choice((step, -step)))]
        if not all(self._builder.fits(spot.sort, new) for spot, new in edits):
            raise Unfit
        return put_all(edits)

    def _other_op(self) -> Op:
        spot = self._pick(self._ops)
        new = self._builder.value(spot.sort, self._random.choice((1, 1, 3, 3, 3, 5)))
        return self._put(spot, new, [x for x in self._ops if x.value == spot.value])

    def _other_leaf(self) -> Op:
        spot = self._pick(self._leaves())
        new = self._builder.value(spot.sort, 1)
        return self._put(spot, new, [x for x in self._ops if x.value == spot.value])

    def _other_class(self) -> Op:
        """Keep the operands, and as much of the data as fits."""
        spot = self._pick([x for x in self._ops if len(self._builder.forms(x.sort)) > 1])
        forms = [x for x in self._builder.forms(spot.sort) if x.cls not in (None, type(spot.value))]
        operands = [x.value for x in spot.inside() if x.sort.holds_ops]
        form = self._builder.form(spot.sort, 3, forms)
        return spot.put(self._builder.of_form(form, 2, operands))

    def _wrap(self) -> Op:
        spot = self._pick(self._ops)
        forms = [form for form in self._builder.forms(spot.sort) if form.cls and not form.is_leaf]
        if not forms:
            raise _NoPlace
        form = self._builder.form(spot.sort, 3, forms)
        return spot.put(self._builder.of_form(form, self._random.choice((2, 2, 4)), [spot.value]))

    def _repeat(self) -> Op:
        """Many rules need one subterm twice."""
        spot = self._pick(self._ops[1:])
        path = set(spot.upwards())
        others = [x for x in self._ops if x not in path and x.value != spot.value]
        return spot.put(self._pick(self._fitting(spot, others)).value)

    def _unwrap(self) -> Op:
        spot = self._pick(
            [x for x in self._ops if isinstance(x.value, Op) and size_of(x.value) > 1]
        )
        inner = [x for x in below(spot) if isinstance(x.value, Op) and x is not spot]
        return spot.put(self._pick(self._fitting(spot, inner)).value)

    def _resize(self) -> Op:
        """Add, repeat, move or drop an item of a tuple, a set or a mapping."""
        given = self._builder.grammar.given
        spot = self._pick([x for x in self._spots if x.may_resize() and x.sort not in given])
        option, old, random = spot.sort.option_for(spot.value), spot.value, self._random
        assert option is not None
        if not isinstance(old, tuple | Mapping):
            return spot.put(self._builder.value(spot.sort, 2))
        items = list(old.items() if isinstance(old, Mapping) else old)
        roll = random.random() if items else 0
        if roll < 0.6:
            new = [self._builder.value(part, random.choice((2, 4, 6))) for part in option.parts]
            items.insert(random.randint(0, len(items)), tuple(new) if len(new) > 1 else new[0])
        elif roll < 0.85:
            at = random.randrange(len(items))
            item = items[at] if roll < 0.72 else items.pop(at)
            items.insert(random.randint(0, len(items)), item)
        else:
            del items[random.randrange(len(items))]
        return spot.put(FrozenMapping(items) if isinstance(old, Mapping) else tuple(items))

    def _use_a_name(self) -> Op:
        """Put a reference in the place of a leaf. In an open namespace, any word may be a name."""
        places = [
            (spot, form, field)
            for spot in self._leaves()
            for form in self._builder.forms(spot.sort)
            if form.is_leaf
            for field in form.parts
            if isinstance(field.mark, Refers) and field.is_text
        ]
        if not places:
            raise _NoPlace
        spot, form, field = self._random.choice(places)
        assert field.mark is not None
        names = visible_at(spot, field.mark.namespace.name)
        binders = (x.value for x in self._spots if isinstance(x.sort.mark, Binds))
        if (bound := [x for x in binders if isinstance(x, str)]) and self._random.random() < 0.4:
            names = bound  # Out of its scope, it gets a second binder. That invites capture.
        elif not names and field.mark.namespace.open:
            words = (x for x in spots(spot.root()) if not x.sort.mark and x.sort.is_text)
            names = [x.value for x in words if isinstance(x.value, str)]
        new = Spot(self._builder.of_form(form, 1), spot.sort)
        own = next(x for x in new.inside() if x.sort is field)
        return spot.put(own.put(self._random.choice(names)) if names else new.value)

    def _shadow(self) -> Op:
        """Put a binder around an op, for a name that is used nearby. That invites capture too."""
        uses = [
            x for x in self._spots if isinstance(x.sort.mark, Refers) and isinstance(x.value, str)
        ]
        places = [
            (spot, form, field)
            for spot in (self._ops if uses else ())
            for form in self._builder.forms(spot.sort)
            for field in form.parts
            if isinstance(field.mark, Binds)
            and isinstance(field.mark.over, tuple)
            and field.is_text
        ]
        if not places:
            raise _NoPlace
        spot, form, field = self._random.choice(places)
        assert isinstance(field.mark, Binds)
        binder = Spot(self._builder.of_form(form, 2), spot.sort)
        own = next(x for x in binder.inside() if x.sort is field)
        return spot.put(around(own.put(self._random.choice(uses).value), field.mark, spot.value))

    def _leaves(self) -> list[Spot]:
        return [x for x in self._ops if isinstance(x.value, Op) and not children(x.value)]

    def _put(self, spot: Spot, new: object, twins: Sequence[Spot]) -> Op:
        """What is equal may have to stay so for a rule to fire, so at times all of it changes."""
        roll = self._random.random()
        share = 0 if roll < 0.45 else 0.5 if roll < 0.65 else 1
        others = [x for x in twins if x is not spot and self._random.random() < share]
        return put_all([(x, new) for x in (spot, *others) if x is spot or x.sort.accepts(new)])

    def _fitting(self, spot: Spot, others: Sequence[Spot]) -> list[Spot]:
        return [other for other in others if self._builder.fits(spot.sort, other.value)]

    def _pick(self, spots: Sequence[Spot]) -> Spot:
        if not spots:
            raise _NoPlace
        self._builder.stand_at(spot := self._random.choice(spots))
        return spot


class _NoPlace(Unfit):
    """The program has no spot for that kind of change."""
