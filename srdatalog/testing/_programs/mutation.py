"""Small changes to a program: each in turn, or one at random. They leave its names to `naming`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise

from srdatalog.ir.core import Binds, Op, Refers, walk
from srdatalog.ir.core._ops import FrozenMapping, layout_of

from .. import _tuning as tuning
from .building import Builder
from .cursors import Cursor, Edit, Unfit, equals, leaves, put_all, size_of
from .naming import around, declared, fresh_name, usable_at
from .scalars import weighted
from .sorts import Sort, fields_of, literals


class Mutator:
    """Changes a program at some of its `cursors`, of which the first is the outermost."""

    def __init__(self, builder: Builder, cursors: Sequence[Cursor]) -> None:
        self._builder, self._focus, self._pick = builder, builder.focus, builder.one_of
        self._cursors, self._ops = cursors, [x for x in cursors if isinstance(x.value, Op)]

    # Every single edit, the likeliest first.

    def sweep(self) -> Iterator[Edit]:
        """Each kind of edit has a turn at each place, before any has another."""
        kinds: dict[Callable[[Cursor], Iterable[Edit]], Iterable[Cursor]] = {
            self._literals: self._ops[1:],
            self._constants: (x for x in self._cursors if not (x.sort.holds_ops or x.may_resize())),
            self._mentioned_ops: self._ops,
            self._own_ops: self._ops,
            self._other_lengths: self._resizable(),
        }
        lines = [iter(kind(cursor)) for kind, cursors in kinds.items() for cursor in cursors]
        # An opcode has many values, and each is as likely as any other to be the wrong one.
        opcodes = (
            x for x in self._cursors if len(self._builder.grammar.opcodes(x.sort)) > tuning.FEW
        )
        lines += [line for x in islice(opcodes, 1) for line in [self._constants(x)] * tuning.FEW]
        while lines:
            lines, waiting = [], lines
            for line in waiting:
                self._builder.start(self._focus, self._cursors)
                with suppress(Unfit, StopIteration):
                    yield next(line)
                    lines.append(line)

    def sweep_numbers(self) -> Iterator[Edit]:
        """Try each of many numbers, for a constant that the rule computes."""
        for cursor in (x for x in reversed(self._cursors) if type(x.value) is int):
            many = (x for form in self._builder.forms(cursor.sort) for x in form.integers.many())
            yield from self._each(cursor, (x for x in many if self._builder.fits(cursor.sort, x)))

    def other_classes(self) -> Iterator[Edit]:
        for cursor in (x for x in self._ops if x.operands()):
            for form in self._builder.forms(cursor.sort):
                with suppress(Unfit):
                    yield [(cursor, self._builder.of_form(form, 1, cursor.operands()))]

    def _each(self, cursor: Cursor, values: Iterable[object]) -> Iterator[Edit]:
        """What is equal may have to stay so for the rule to fire, so it also changes together."""
        others = [] if cursor.sort.mark else equals(cursor, self._cursors)
        for new in (x for x in values if x is not cursor.value):
            yield [(cursor, new)]
            if others and all(self._builder.fits(x.sort, new) for x in others):
                yield [(x, new) for x in (cursor, *others)]

    def _constants(self, cursor: Cursor) -> Iterator[Edit]:
        mark = cursor.sort.mark
        names = usable_at(cursor, mark.namespace.name) if isinstance(mark, Refers) else []
        values = names if mark else self._builder.constants(cursor.sort)
        yield from self._each(
            cursor, sorted(values, key=lambda x: type(x) is not type(cursor.value))
        )

    def _literals(self, cursor: Cursor) -> Iterator[Edit]:
        """`op.rhs == Const(1)` takes no other path until both the class and the value fit."""
        for form in self._builder.forms(cursor.sort):
            if form.cls and form.is_literal and form.cls is not type(cursor.value):
                values = self._builder.constants(form.parts[0])[: tuning.FEW]
                yield from self._each(cursor, literals(form.cls, values))

    def _mentioned_ops(self, cursor: Cursor) -> Iterator[Edit]:
        """Put an op that the rule mentions in the place of this one, or around it."""
        builder, focus = self._builder, self._focus
        forms = [form for form in builder.forms(cursor.sort) if form.cls in focus.classes]
        for form in forms:
            if form.cls is not type(cursor.value):
                yield [(cursor, builder.of_form(form, 1, cursor.operands()))]
        # An opcode that the rule mentions may need other operands, which the corpus has.
        parts = (x for form in forms for x in builder.corpus.parts[form.cls] if focus.appeal(x) > 1)
        known = (x for x in (*focus.ops[: tuning.FEW], *parts) if size_of(x) <= tuning.FEW)
        yield from self._with_any(cursor, known, tuning.SEVERAL)
        wrappers = (form for form in forms if not form.is_leaf)
        yield from ([(cursor, builder.of_form(form, 1, [cursor.value]))] for form in wrappers)

    def _own_ops(self, cursor: Cursor) -> Iterator[Edit]:
        """Swap two operands, or take another op of the program. A node then has another user."""
        inner = (x for x in islice(cursor.walk(), 1, tuning.SEVERAL) if x.holder() is cursor)
        for one, other in pairwise(x for x in inner if isinstance(x.value, Op)):
            if one.sort.accepts(other.value) and other.sort.accepts(one.value):
                yield [(one, other.value), (other, one.value)]
        yield from self._with_any(cursor, self._outside(cursor), 2 * tuning.FEW)

    def _other_lengths(self, cursor: Cursor) -> Iterator[Edit]:
        """Add an item, new or from the program, or drop one."""
        builder, option = self._builder, cursor.sort.option_for(items := cursor.value)
        if option and isinstance(items, tuple):
            yield [(cursor, (*items, builder.value(option.parts[0], 1)))]
            yield from ([(cursor, (*items[:n], *items[n + 1 :]))] for n in range(len(items)))
            yield from self._with_any(
                cursor, ((*items, x) for x in self._outside(cursor)), tuning.SEVERAL
            )

    def _with_any(self, cursor: Cursor, values: Iterable[object], most: int) -> Iterator[Edit]:
        fitting = (
            x for x in values if x is not cursor.value and self._builder.fits(cursor.sort, x)
        )
        return ([(cursor, new)] for new in islice(fitting, most))

    def _outside(self, cursor: Cursor) -> list[Op]:
        """List the ops of the program that do not hold a place, the nearest first."""
        path = {id(x.value) for x in cursor.upwards()}
        ops = chain((x.op for x in self._ops), islice(walk(cursor.root()), tuning.MANY))
        return list({id(op): op for op in ops if id(op) not in path}.values())

    def _resizable(self) -> list[Cursor]:
        given = self._builder.grammar.given
        return [x for x in self._cursors if x.may_resize() and x.sort not in given]

    # One change at random. Each raises `Unfit` if the program has no place for it.

    def mutated(self) -> Op:
        kinds = dict(tuning.MUTATIONS)
        while kinds:
            kind = weighted(self._builder.random, kinds)
            change: Callable[[], Op] = getattr(self, kind)
            with suppress(Unfit):
                return change()
            del kinds[kind]
        raise Unfit

    def other_data(self, *, or_a_leaf: bool = False) -> Op:
        data = [x for x in self._cursors if not isinstance(x.value, Op | tuple)]
        cursor = self._pick([*data, *leaves(self._ops)] if or_a_leaf else data)
        return self._put(cursor, self._builder.value(cursor.sort, 1))

    def other_op(self) -> Op:
        return self._put(cursor := self._pick(self._ops), self._new(cursor.sort))

    def other_class(self) -> Op:
        """Keep the operands."""
        builder, cursor = self._builder, self._pick(self._ops)
        forms = [x for x in builder.forms(cursor.sort) if x.cls not in (None, type(cursor.value))]
        return cursor.put(builder.of_form(builder.form(forms, 3), 2, cursor.operands()))

    def wrap(self) -> Op:
        """Put an op in the place of a leaf of a known one, or inside a new one."""
        builder, cursor = self._builder, self._pick(self._ops)
        inner = list(Cursor(builder.part(cursor.sort), cursor.sort).walk(builder.grammar.given))
        if holes := [x for x in leaves(inner[1:]) if builder.fits(x.sort, cursor.value)]:
            return cursor.put(self._pick(holes).put(cursor.value))
        form = builder.form([x for x in builder.forms(cursor.sort) if x.cls and not x.is_leaf], 3)
        return cursor.put(builder.of_form(form, self._pick(tuning.PART_SIZES), [cursor.value]))

    def repeat(self) -> Op:
        return put_all(self._pick(list(self._own_ops(self._pick(self._ops)))))

    def resize(self) -> Op:
        """Add, repeat, move or drop an item of a tuple, a set or a mapping."""
        cursor, random = self._pick(self._resizable()), self._builder.random
        option, old = cursor.sort.option_for(cursor.value), cursor.value
        if option is None or not isinstance(old, tuple | Mapping):
            return cursor.put(self._builder.value(cursor.sort, 2))
        items = list(old.items() if isinstance(old, Mapping) else old)
        how = random.choice((*["add"] * 6, "repeat", "move", "drop")) if items else "add"
        if how == "add":
            new = tuple(map(self._new, option.parts))
            item = new if len(new) > 1 else new[0]
        else:
            item = (
                random.choice(items) if how == "repeat" else items.pop(random.randrange(len(items)))
            )
        if how != "drop":
            items.insert(random.randint(0, len(items)), item)
        return cursor.put(FrozenMapping(items) if isinstance(old, Mapping) else tuple(items))

    def use_a_name(self) -> Op:
        """Put a reference in the place of a leaf. In an open namespace, any word may be a name."""
        cursor, field = self._named_op(Refers, leaves(self._ops))
        if field.sort.mark and field.sort.mark.namespace.open:
            words = (x for x in Cursor(cursor.root()).walk() if x.sort.is_text)
            return cursor.put(
                field.put(self._pick([x.value for x in words if type(x.value) is str]))
            )
        return cursor.put(field.root())  # Out of its scope, it may get a second binder.

    def name_a_value(self) -> Op:
        """Put a new name in the place of an op, and bind it to that op or to a known one."""
        builder = self._builder
        marks = ((cls, x) for cls in builder.grammar.classes for _, x in layout_of(cls).binders)
        value = builder.part(self._pick([fields_of(cls)[x.value] for cls, x in marks if x.value]))
        cursor, field = self._named_op(Refers, self._ops[1:])
        program = cursor.put(field.put(fresh_name(cursor.root())))
        [use] = (x for x in cursor.within(program).inside() if x.sort is field.sort)
        return declared(builder, use, value or cursor.op)

    def reuse_a_name(self) -> Op:
        """Give a binder and its uses the name of another binder, which it may then shadow."""
        named = [(x, x.sort.mark) for x in self._cursors if x.sort.mark and type(x.value) is str]
        bound = [x.value for x, m in named if isinstance(m, Binds) and not isinstance(m.over, type)]
        old = self._pick(bound)
        new = self._pick([name for name in bound if name != old])
        return put_all([(x, new) for x, _ in named if x.value == old])

    def shadow(self) -> Op:
        """Put a binder around an op, for a name that is used nearby. That invites capture."""
        uses = [x for x in self._cursors if type(x.sort.mark) is Refers and type(x.value) is str]
        name, (cursor, field) = self._pick(uses).value, self._named_op(Binds, self._ops)
        assert isinstance(field.sort.mark, Binds)
        return cursor.put(around(field.put(name), field.sort.mark, cursor.value))

    def _named_op(self, kind: type, among: Sequence[Cursor]) -> tuple[Cursor, Cursor]:
        """Choose a place, and make a reference or a binder for it. Point at that op's name."""
        builder = self._builder
        forms = ((x, form) for x in among for form in builder.forms(x.sort) if kind in form.names)
        cursor, form = self._pick(list(forms))
        fields = Cursor(builder.of_form(form, 2), cursor.sort).inside()
        return cursor, next(x for x in fields if x.sort is form.names[kind])

    def _new(self, sort: Sort) -> object:
        return self._builder.part(sort) or self._builder.value(sort, self._pick(tuning.PART_SIZES))

    def _put(self, cursor: Cursor, new: object) -> Op:
        share, builder = self._pick((0, 0, 0.5, 1, 1)), self._builder
        others = (x for x in equals(cursor, self._cursors) if builder.fits(x.sort, new))
        return put_all([(cursor, new), *((x, new) for x in others if builder.chance(share))])
