"""The changes to an op that a pattern could be asking for, in turn rather than at random."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, permutations, zip_longest

from srdatalog.ir.core import Op

from .building import Builder
from .grammar import Form
from .mentions import Mentions
from .sorts import Sort
from .spots import Spot, Unfit, put_all, size_of

_MOST_OPS = 14
_MOST_CONSTANTS = 40
_MOST_NAMES = 2
_MOST_PLACES, _MOST_LITERALS = 8, 3


def neighbours(builder: Builder, focus: Mentions, spots: Sequence[Spot]) -> Iterator[Op]:
    """Yield variations with a class or a constant that the rule mentions, or with equal parts."""
    ops = [spot for spot in spots if isinstance(spot.value, Op)][:_MOST_OPS]
    data = [x for x in spots if not x.sort.holds_ops and not isinstance(x.value, tuple)]
    kinds = zip_longest(
        _with_constants(builder, focus, data[:_MOST_OPS]),
        _with_classes(builder, focus, ops[::-1]),
        _with_literals(builder, focus, ops[1:]),
        _with_known_parts(builder, focus, ops),
        _with_equal_parts(builder, ops[1:]),
        _with_other_lengths(builder, [x for x in spots if x.may_resize()]),
    )
    return _made(edit for edits in kinds for edit in edits if edit)


def with_other_numbers(
    builder: Builder, spots: Sequence[Spot], chosen: Sequence[Spot]
) -> Iterator[Op]:
    """Yield variations with each of many numbers, for a constant that the rule computes.

    Numbers that are equal also change together.
    """
    done: set[object] = set()
    for spot in (spot for spot in reversed(chosen) if type(spot.value) is int):
        numbers = builder.numbers(spot.sort)
        twins = [x for x in spots if x.sort is spot.sort and x.value == spot.value]
        if len(twins) > 1 and spot.value not in done:
            done.add(spot.value)
            yield from _made(partial(put_all, [(x, new) for x in twins]) for new in numbers)
        yield from _made(partial(spot.put, new) for new in numbers)


def _made(edits: Iterator[Callable[[], Op]]) -> Iterator[Op]:
    for edit in edits:
        try:
            op = edit()
        except Unfit:
            continue
        yield op


def _with_constants(
    builder: Builder, focus: Mentions, data: Sequence[Spot]
) -> Iterator[Callable[[], Op]]:
    """Each place has a turn before any has another, since the likeliest constants come first."""
    known = {x: builder.constants(x, focus) for x in dict.fromkeys(spot.sort for spot in data)}
    for number in range(_MOST_CONSTANTS):
        for spot in reversed(data):
            if spot.sort.mark and number >= _MOST_NAMES:
                continue
            for value in known[spot.sort][number : number + 1]:
                yield from [partial(spot.put, value)] * (value is not spot.value)


def _with_classes(
    builder: Builder, focus: Mentions, ops: Sequence[Spot]
) -> Iterator[Callable[[], Op]]:
    def put(spot: Spot, form: Form) -> Op:
        builder.start(focus, ())
        return spot.put(builder.of_form(form, 1))

    for spot in ops:
        for form in builder.forms(spot.sort):
            if form.cls is not type(spot.value) and form.cls in focus.classes:
                yield partial(put, spot, form)
        yield from (partial(spot.put, op) for op in focus.ops[:4] if builder.fits(spot.sort, op))


def _with_literals(
    builder: Builder, focus: Mentions, ops: Sequence[Spot]
) -> Iterator[Callable[[], Op]]:
    """A test such as `op.rhs == Const(1)` takes no other path until class and value both fit."""

    def put(spot: Spot, form: Form, value: object) -> Op:
        builder.start(focus, ())
        return spot.put(Spot(builder.of_form(form, 1), spot.sort).at(form.parts[0]).put(value))

    for spot in ops[:_MOST_PLACES]:
        for form in builder.forms(spot.sort):
            is_literal = form.is_leaf and len(form.parts) == 1 and not form.parts[0].mark
            if is_literal and form.cls is not type(spot.value):
                values = builder.constants(form.parts[0], focus)[:_MOST_LITERALS]
                yield from (partial(put, spot, form, value) for value in values)


def _with_known_parts(
    builder: Builder, focus: Mentions, ops: Sequence[Spot]
) -> Iterator[Callable[[], Op]]:
    """An opcode that the rule mentions may need other operands, which a telling program has."""
    for spot in ops:
        parts = (x for x in builder.parts(spot.sort) if focus.appeal(x) > 1 and size_of(x) <= 4)
        yield from (partial(spot.put, part) for part in islice(parts, _MOST_CONSTANTS))


def _with_equal_parts(builder: Builder, ops: Sequence[Spot]) -> Iterator[Callable[[], Op]]:
    for one, other in permutations(ops, 2):
        if one in other.upwards() or other in one.upwards() or one.value == other.value:
            continue
        if builder.fits(one.sort, other.value):
            yield partial(one.put, other.value)
        ours = [x for x in one.inside() if isinstance(x.value, Op)]
        theirs = [x.value for x in other.inside() if isinstance(x.value, Op)]
        for operands in (theirs, theirs[::-1]) if len(ours) == len(theirs) > 1 else ():
            edits = list(zip(ours, operands, strict=True))
            if all(builder.fits(spot.sort, new) for spot, new in edits):
                yield partial(put_all, edits)


def _with_other_lengths(builder: Builder, tuples: Sequence[Spot]) -> Iterator[Callable[[], Op]]:
    def longer(spot: Spot, items: tuple[object, ...], sort: Sort) -> Op:
        return spot.put((*items, builder.value(sort, 1)))

    for spot in tuples[:_MOST_OPS]:
        option = spot.sort.option_for(items := spot.value)
        if option and isinstance(items, tuple) and spot.sort not in builder.grammar.given:
            yield partial(longer, spot, items, option.parts[0])
            yield from [partial(spot.put, items[:-1])] * bool(items)
