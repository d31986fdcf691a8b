"""Small random changes to a program. Each keeps its types, and leaves its names to `naming`."""

from collections.abc import Callable, Mapping, Sequence

from srdatalog.ir.core import Binds, Op, Refers, children
from srdatalog.ir.core._ops import FrozenMapping, layout_of

from .building import Builder
from .grammar import Form
from .naming import around, declared, fresh_name, usable_at
from .sorts import Sort, fields_of
from .spots import Spot, Unfit, below, put_all, size_of, spots


class Mutation:
    """One change to a program, at one of its `spots`, of which the first is the root."""

    def __init__(self, builder: Builder, spots: Sequence[Spot]) -> None:
        self._builder, self._random, self._spots = builder, builder.random, spots
        self._change: str | None = None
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
            self._shadow: 2,
            self._reuse_a_name: 2,
            self._name_a_value: 3,
            self._graft: 4,
            self._add_a_part: 3,
        }
        while changes:
            [change] = self._random.choices(list(changes), list(changes.values()))
            self._change = change.__name__
            try:
                return change()
            except _Unpromising:
                continue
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
        spot, form, field = self._place_for_a_name(self._leaves())
        assert field.mark is not None
        names = usable_at(spot, field.mark.namespace.name)
        binders = (x.value for x in self._spots if isinstance(x.sort.mark, Binds))
        if (bound := [x for x in binders if isinstance(x, str)]) and self._random.random() < 0.4:
            names = bound  # Out of its scope, it gets a second binder. That invites capture.
        elif not names and field.mark.namespace.open:
            names = self._words_for(field, spot.root())
        new = Spot(self._builder.of_form(form, 1), spot.sort)
        return spot.put(new.at(field).put(self._random.choice(names)) if names else new.value)

    def _words_for(self, reference: Sort, program: Op) -> list[str]:
        """List a program's words of one kind, such as its columns rather than its tables."""
        words = [x for x in spots(program) if not x.sort.mark and x.sort.is_text]
        if not words:
            return []
        _, kind = self._builder.likeliest([(reference, x.sort) for x in words])
        return [x.value for x in words if x.sort is kind and isinstance(x.value, str)]

    def _name_a_value(self) -> Op:
        """Put a new name in the place of an op, and bind it to that op or to another."""
        if not self._builder.grammar.has_binders:
            raise _NoPlace
        spot, form, field = self._place_for_a_name(self._ops[1:])
        new = Spot(self._builder.of_form(form, 1), spot.sort)
        program = spot.put(new.at(field).put(fresh_name(spots(spot.root()))))
        assert isinstance(spot.value, Op)
        value = self._builder.part(self._value_sorts()) if self._random.random() < 0.7 else None
        bound = declared(self._builder, spot.within(program).at(field), value or spot.value)
        if bound is None:
            raise _NoPlace
        return bound

    def _value_sorts(self) -> list[Sort]:
        return [
            fields_of(cls)[mark.value]
            for cls in self._builder.grammar.classes
            for _, mark in layout_of(cls).binders
            if mark.value in fields_of(cls)
        ]

    def _place_for_a_name(self, among: Sequence[Spot]) -> tuple[Spot, Form, Sort]:
        places = [
            (spot, form, field)
            for spot in among
            for form in self._builder.forms(spot.sort)
            if form.is_leaf
            for field in form.parts
            if isinstance(field.mark, Refers) and field.is_text
        ]
        if not places:
            raise _NoPlace
        spot, form, field = self._random.choice(places)
        return self._go_to(spot), form, field

    def _reuse_a_name(self) -> Op:
        """Give a binder and its uses the name of another binder, which it may then shadow."""
        named = [x for x in self._spots if x.sort.mark and isinstance(x.value, str)]
        marks = ((x, x.sort.mark) for x in named)
        binders = [x for x, m in marks if isinstance(m, Binds) and not isinstance(m.over, type)]
        old = self._pick(binders).value
        new = self._pick([x for x in binders if x.value != old]).value
        return put_all([(x, new) for x in named if x.value == old])

    def _graft(self) -> Op:
        """Put a part of a telling program in the place of an op, perhaps with that op inside it.

        Such a part, say a function and its call, is seldom valid by chance.
        """
        spot = self._pick(self._ops)
        if (part := self._builder.part([spot.sort])) is None:
            raise _NoPlace
        inner = below(Spot(part, spot.sort), closed=self._builder.grammar.given)
        holes = [x for x in inner if x.above and isinstance(x.value, Op) and not children(x.value)]
        holes = [x for x in holes if self._builder.fits(x.sort, spot.value)]
        if holes and self._random.random() < 0.6:
            part = self._random.choice(holes).put(spot.value)
        return spot.put(part)

    def _add_a_part(self) -> Op:
        """Add an item, such as a statement, that was part of a telling program."""
        given = self._builder.grammar.given
        tuples = [x for x in self._spots if x.sort.holds_ops and isinstance(x.value, tuple)]
        spot = self._pick([x for x in tuples if x.may_resize() and x.sort not in given])
        option, items = spot.sort.option_for(spot.value), spot.value
        assert option is not None and isinstance(items, tuple)
        if (part := self._builder.part(option.parts)) is None:
            raise _NoPlace
        at = self._random.randint(0, len(items))
        return spot.put((*items[:at], part, *items[at:]))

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
        self._go_to(spot)
        assert isinstance(field.mark, Binds)
        binder = Spot(self._builder.of_form(form, 2), spot.sort)
        named = binder.at(field).put(self._random.choice(uses).value)
        return spot.put(around(named, field.mark, spot.value))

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
        return self._go_to(self._random.choice(spots))

    def _go_to(self, spot: Spot) -> Spot:
        """Change a spot, unless such changes have seldom been of use. The first choice counts."""
        change, self._change = self._change, None
        self._builder.stand_at(spot)
        if change and not self._builder.is_worth((change, spot.sort)):
            raise _Unpromising
        return spot


class _NoPlace(Unfit):
    """The program has no spot for that kind of change."""


class _Unpromising(Exception):
    """Another change, or another spot, is to be drawn."""
