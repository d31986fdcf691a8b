"""Small changes to a program: each in turn, or one at random. They leave its names to `naming`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice, pairwise

from srdatalog.ir.core import Binds, Op, Refers, walk
from srdatalog.ir.core._ops import field_types as types
from srdatalog.ir.core._ops import is_same, parts_of

from .. import _tuning as tuning
from .building import Builder, cost_of, in_turn
from .cursors import Cursor, Edit, Unfit, equals, leaves, put_all, size_of
from .dictionary import Dictionary
from .naming import around, declared, fresh_name, usable_at
from .scalars import weighted
from .sorts import Sort, literals


class Mutator:
    """Changes a program at some of its `cursors`, of which the first is the outermost."""

    def __init__(self, builder: Builder, cursors: Sequence[Cursor], focus: Dictionary) -> None:
        self._builder, self._focus, self._pick = builder, focus, builder.one_of
        self._cursors, self._ops = cursors, [x for x in cursors if isinstance(x.value, Op)]
        self._named = [x for x in cursors if x.sort.mark and type(x.value) is str]

    # Every single edit, the likeliest first.

    def sweep(self) -> Iterator[Edit]:
        """The kinds of edit take turns, and within each kind the places do."""
        data = [x for x in self._cursors if not (x.sort.holds_ops or x.sort.mark or x.may_resize())]
        opcodes = [x for x in data if self._builder.grammar.opcodes(x.sort)]
        values = [x for x in data if x not in opcodes]
        kinds = [in_turn(map(self._constants, opcodes))] * tuning.TURNS_OF_OPCODES
        kinds += [in_turn(map(self._literals, self._ops[1:]))] * tuning.TURNS_OF_LITERALS
        kinds += [in_turn(map(self._constants, values))] * tuning.TURNS_OF_VALUES
        for edits in (self._mentioned_ops, self._own_ops, self._other_places):
            kinds.append(in_turn(map(edits, self._ops)))
        kinds.append(in_turn(map(self._other_names, self._named)))
        kinds.append(in_turn(self._shadows(leaf, self._named) for leaf in leaves(self._ops)))
        kinds.append(in_turn(map(self._other_lengths, self._resizable())))
        return self._resumed(kinds)

    def literals(self) -> Iterator[Edit]:
        return self._resumed(map(self._literals, self._ops[1:]))

    def _resumed(self, lines: Iterable[Iterator[Edit]]) -> Iterator[Edit]:
        self._builder.start(self._focus, self._cursors)
        for edit in in_turn(lines):
            yield edit
            self._builder.start(self._focus, self._cursors)  # Others have used it meanwhile.

    def _other_classes(self, cursor: Cursor, among: Sequence[type | None]) -> Iterator[Edit]:
        for form in self._builder.forms(cursor.sort):
            if form.cls not in (None, type(cursor.value)) and form.cls in among:
                with suppress(Unfit):
                    yield [(cursor, self._builder.of_form(form, 1, cursor.operands()))]

    def _each(self, cursor: Cursor, values: Iterable[object]) -> Iterator[Edit]:
        """What is equal may have to stay so for the rule to fire, so it also changes together."""
        others = [] if cursor.sort.mark else equals(cursor, self._cursors)
        for new in (x for x in values if not is_same(x, cursor.value)):
            yield [(cursor, new)]
            if others and all(self._builder.fits(x.sort, new) for x in others):
                yield [(x, new) for x in (cursor, *others)]

    def _constants(self, cursor: Cursor) -> Iterator[Edit]:
        if type(cursor.value) is int:  # A list of axes may be valid only as a permutation.
            yield from islice(self._other_places(cursor), 2, None)
        values = sorted(self._builder.constants(cursor.sort), key=partial(_unlikeness, cursor))
        yield from self._each(cursor, values)

    def _other_names(self, cursor: Cursor) -> Iterator[Edit]:
        """A binder and its uses take another name of the program, which it may then capture."""
        if isinstance(mark := cursor.sort.mark, Refers):
            yield from self._each(cursor, usable_at(cursor, mark.namespace))
        elif mark and not isinstance(mark.over, type):
            named = [x for x in self._named if x.value == cursor.value]
            others = dict.fromkeys(x.value for x in self._named if x not in named)
            yield from ([(x, other) for x in named] for other in others)

    def _shadows(self, cursor: Cursor, named: Iterable[Cursor]) -> Iterator[Edit]:
        """Invite capture: a name that is used nearby gets a second binder, far off or close by."""
        for name in list(dict.fromkeys(str(x.value) for x in named))[: tuning.FEW]:
            for own in self._named_ops(Refers, cursor):
                with suppress(Unfit):
                    new = declared(self._builder, _use(cursor, own, name), "far")
                    yield [([*cursor.upwards()][-1], new)]
            for own in self._named_ops(Binds, cursor):
                if isinstance(mark := own.sort.mark, Binds):
                    yield [(cursor, around(own.put(name), mark, cursor.value))]

    def _named_ops(self, kind: type, cursor: Cursor) -> Iterator[Cursor]:
        """Make each reference or binder that fits a place, and point at its name."""
        for form in (x for x in self._builder.forms(cursor.sort) if kind in x.names):
            fields = Cursor(self._builder.of_form(form, 1), cursor.sort).inside()
            yield next(x for x in fields if x.sort is form.names[kind])

    def _literals(self, cursor: Cursor) -> Iterator[Edit]:
        """`op.rhs == Const(1)` takes no other path until both the class and the value fit."""
        for form in self._builder.forms(cursor.sort):
            if form.cls and form.is_literal and form.cls is not type(cursor.value):
                values = self._builder.constants(form.parts[0])[: tuning.FEW]
                yield from self._each(cursor, literals(form.cls, values))
            elif form.is_leaf and form.has_words:
                known = sorted(self._builder.corpus.parts[form.cls], key=cost_of)
                yield from self._with_any(cursor, known[: tuning.FEW])

    def _mentioned_ops(self, cursor: Cursor) -> Iterator[Edit]:
        """Put an op that the rule mentions in the place of this one, or around it."""
        builder, focus = self._builder, self._focus
        yield from self._other_classes(cursor, focus.classes)
        # An opcode that the rule mentions may need other operands, which the corpus has.
        parts = (x for cls in focus.classes for x in builder.corpus.parts[cls] if focus.appeal(x))
        known = (x for x in (*focus.ops[: tuning.FEW], *parts) if size_of(x) <= tuning.FEW)
        yield from self._with_any(cursor, known)
        wrappers = (x for x in builder.forms(cursor.sort) if x.cls in focus.classes)
        yield from ([(cursor, builder.of_form(form, 1, [cursor.value]))] for form in wrappers)

    def _own_ops(self, cursor: Cursor) -> Iterator[Edit]:
        """Swap two operands, or take another op of the program. A node then has another user."""
        for one, other in pairwise(islice(cursor.children(), tuning.FEW)):
            if one.sort.accepts(other.value) and other.sort.accepts(one.value):
                yield [(one, other.value), (other, one.value)]
        yield from self._with_any(cursor, self._outside(cursor))

    def _other_places(self, cursor: Cursor) -> Iterator[Edit]:
        """Repeat an item of a tuple, drop it, or swap it with the one before."""
        row, at = cursor.parent, cursor.key
        if row and row.may_resize() and isinstance(row.value, tuple) and isinstance(at, int):
            before, op, after = row.value[:at], cursor.value, row.value[at + 1 :]
            ways = [(*before, op, op), before, (*before[:-1], op, *before[-1:])]
            yield from ([(row, (*way, *after))] for way in ways)

    def _other_lengths(self, cursor: Cursor) -> Iterator[Edit]:
        """Add an item, new or from the program."""
        builder, option = self._builder, cursor.sort.option_for(items := cursor.value)
        if option and isinstance(items, tuple):
            yield [(cursor, (*items, builder.value(option.parts[0], 1)))]
            others = [*self._outside(cursor), *builder.constants(option.parts[0])]
            yield from self._with_any(cursor, ((*items, x) for x in others))

    def _with_any(self, cursor: Cursor, values: Iterable[object]) -> Iterator[Edit]:
        fitting = filter(partial(self._builder.fits, cursor.sort), values)
        return ([(cursor, new)] for new in islice(fitting, tuning.SEVERAL))

    def _outside(self, cursor: Cursor) -> list[Op]:
        """List the ops of the program that do not hold a place, the nearest first."""
        path = {id(x.value) for x in cursor.upwards()}
        ops = chain((x.op for x in self._ops), islice(walk(cursor.root()), tuning.MANY))
        return list({id(op): op for op in ops if id(op) not in path}.values())

    def _resizable(self) -> list[Cursor]:
        given = self._builder.grammar.given
        return [x for x in self._cursors if x.may_resize() and x.sort not in given]

    def mutated(self) -> Op:
        """Make one change at random. Each kind raises `Unfit` if there is no place for it."""
        for _ in range(tuning.FEW):
            kind: Callable[[], Op] = getattr(self, weighted(self._builder.random, tuning.MUTATIONS))
            with suppress(Unfit):
                return kind()
        raise Unfit

    def other_data(self, *, or_a_leaf: bool = False) -> Op:
        data = [x for x in self._cursors if not isinstance(x.value, Op | tuple)]
        cursor = self._pick([*data, *leaves(self._ops)] if or_a_leaf else data)
        return put_all(self._pick(list(self._each(cursor, [self._builder.value(cursor.sort, 1)]))))

    def other_op(self) -> Op:
        cursor = self._pick(self._ops)
        return put_all(self._pick(list(self._each(cursor, [self._new(cursor.sort)]))))

    def any_edit(self) -> Op:
        """Make an edit that a sweep would."""
        cursor = self._pick(self._ops)
        cls = self._builder.form(self._builder.forms(cursor.sort), 3).cls
        kinds = [self._other_classes(cursor, [cls]), self._own_ops(cursor)]
        for name in self._builder.random.sample(self._named, bool(self._named)):
            kinds += self._other_names(name), self._shadows(cursor, [name])
        return put_all(self._pick(list(self._pick([*kinds, self._other_places(cursor)]))))

    def wrap(self) -> Op:
        builder, cursor = self._builder, self._pick(self._ops)
        form = builder.form([x for x in builder.forms(cursor.sort) if x.cls and not x.is_leaf], 3)
        return cursor.put(builder.of_form(form, self._pick(tuning.PART_SIZES), [cursor.value]))

    def resize(self) -> Op:
        """Add an item to a tuple, or make another container."""
        cursor = self._pick(self._resizable())
        if (option := cursor.sort.option_for(old := cursor.value)) and isinstance(old, tuple):
            at = self._builder.random.randint(0, len(old))
            return cursor.put((*old[:at], self._new(option.parts[0]), *old[at:]))
        return cursor.put(self._builder.value(cursor.sort, 2))

    def use_name(self) -> Op:
        """Put a reference in the place of a leaf: to a name nearby, or to a new one for a value."""
        cursor = self._pick(leaves(self._ops))
        name = self._pick(list(self._named_ops(Refers, cursor)))
        if self._builder.chance(tuning.MENTIONED):
            return cursor.put(name.root())  # Out of its scope, it may get a second binder.
        return declared(self._builder, _use(cursor, name, fresh_name(cursor.root())), "valued")

    def _new(self, sort: Sort) -> object:
        return self._builder.part(sort) or self._builder.value(sort, self._pick(tuning.PART_SIZES))


def _use(cursor: Cursor, reference: Cursor, name: str) -> Cursor:
    """Put a reference in a place, and point at its name in the new program."""
    new = cursor.within(cursor.put(reference.put(name)))
    return next(x for x in new.inside() if x.sort is reference.sort)


def _unlikeness(cursor: Cursor, other: object) -> int:
    """A value is likelier to fit if it has the same class, or the same shape in its encoding."""
    option = cursor.sort.option_for(cursor.value)
    if type(other) is not type(cursor.value) or not option or type(option.type) is not types.Coded:
        return tuning.MANY * (type(other) is not type(cursor.value))
    ours, theirs = (parts_of(option.type.mark.encode(x)) or ((), ()) for x in (cursor.value, other))
    return sum(not is_same(a, b) for a, b in zip(ours[1], theirs[1], strict=False))
