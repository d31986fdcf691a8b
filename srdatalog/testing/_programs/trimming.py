"""Dropping the statements, functions and other items that a program can do without.

A change to what is left is more likely to matter, and a smaller program is quicker to run.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from srdatalog.ir.core import Op

from .grammar import Grammar
from .simpler import length_of, without
from .spots import Spot, below

_ROUNDS = 2  # The first may drop the last use of something that it has passed.
Edit = Callable[[], Op]


def trimmed(program: Op, grammar: Grammar, attempt: Callable[[Edit], Op | None]) -> Op:
    """Drop what is optional, and reset each choice, as far as `attempt` accepts the edits."""
    for _ in range(_ROUNDS):
        before, needed, edits = program, 0, _drops(program, grammar)
        while edit := next(edits, None):
            if (shorter := attempt(edit)) is None:
                needed += 1
            else:
                program, edits = shorter, islice(_drops(shorter, grammar), needed, None)
        if program is before:
            break
    return program


def _drops(program: Op, grammar: Grammar) -> Iterator[Edit]:
    """The outer and the later items come first."""
    for spot in below(Spot(program, grammar.root), closed=grammar.given):
        if spot.sort in grammar.given or spot.sort.mark or spot.value is None:
            continue
        if spot.sort.accepts(None):
            yield partial(spot.put, None)
        if spot.sort.holds_ops and spot.may_resize():
            yield from (partial(_dropped, spot, at) for at in reversed(range(length_of(spot))))
        elif (plain := _first_choice(spot, grammar)) and plain[0] != spot.value:
            yield partial(spot.put, plain[0])


def _first_choice(spot: Spot, grammar: Grammar) -> Sequence[object]:
    forms = grammar.forms.get(spot.sort, ())
    return next((x.samples[:1] for x in forms if x.is_choice), ())


def _dropped(spot: Spot, at: int) -> Op:
    return spot.put(without(spot.value, at, at + 1))
