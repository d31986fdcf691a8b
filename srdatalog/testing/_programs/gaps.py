"""Putting each kind of op at each kind of place, until a telling program has it there.

A construct that is hardly ever valid by chance, such as a `print`, may be what matters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from srdatalog.ir.core import Op

from .building import BARE, Builder
from .grammar import Form
from .sorts import Sort
from .spots import Spot, size_of

_ATTEMPTS = 400  # For a class, whose opcodes share them,
_FOR_AN_OPCODE = 25  # though each gets so many.
_DULL = 0.6  # The share of them that is left after one that is accepted, but does not show.
_PLACES = 12


@dataclass
class Gap:
    """Places of one declared type, for an op of one class and perhaps with one `opcode`."""

    attempts: int
    opcode: tuple[Sort, object] | None
    left: int  # Of the attempts.
    places: list[tuple[Spot, Form]] = field(default_factory=list)
    is_telling: bool = False  # Whether the places are in telling programs.

    def has_opcode_of(self, op: object) -> bool:
        if self.opcode is None:
            return True
        own, wanted = getattr(op, self.opcode[0].field), self.opcode[1]
        return type(own) is type(wanted) and own == wanted


class Gaps:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._random = builder, builder.random
        self._gaps: dict[tuple[object, type | None], list[Gap]] = {}
        self._latest: Gap | None = None

    def note(self, spots: Sequence[Spot], *, is_telling: bool) -> None:
        """Take in the places of an accepted program. A telling one fills some gaps."""
        for spot in spots:
            if spot.sort.holds_ops and spot.sort not in self._builder.grammar.given:
                for form in (form for form in self._builder.forms(spot.sort) if form.cls):
                    for gap in self._for(spot.sort, form):
                        self._add(gap, spot, form, is_telling)

    def _for(self, sort: Sort, form: Form) -> list[Gap]:
        if (key := (sort.declared, form.cls)) not in self._gaps:
            opcodes: list[tuple[Sort, object] | None] = [*self._opcodes(form)] or [None]
            share = max(_ATTEMPTS // len(opcodes), _FOR_AN_OPCODE)
            self._gaps[key] = [Gap(share, opcode, share) for opcode in opcodes]
        return self._gaps[key]

    def _opcodes(self, form: Form) -> Iterator[tuple[Sort, object]]:
        """In a field of several types, as a literal has, one value of each counts as one too."""
        for sort in form.parts:
            yield from ((sort, x) for x in self._builder.opcodes(sort))
            if len(kinds := self._builder.forms(sort)) > 1:
                others = (x for kind in kinds if not kind.is_choice for x in kind.samples[1:2])
                yield from ((sort, x) for x in others if self._builder.fits(sort, x))

    def _add(self, gap: Gap, spot: Spot, form: Form, is_telling: bool) -> None:
        """Places in telling programs replace the others, and the attempts start again."""
        if is_telling and not gap.is_telling:
            gap.places, gap.is_telling, gap.left = [], True, gap.attempts
        if is_telling and type(spot.value) is form.cls and gap.has_opcode_of(spot.value):
            gap.left = 0
        if gap.left <= 0 or (gap.is_telling and not is_telling):
            return
        gap.places.append((spot, form))
        if len(gap.places) > _PLACES:
            del gap.places[self._random.randrange(len(gap.places))]

    def filled(self) -> Op | None:
        """Return a program for some gap that is left, with no regard for its scopes."""
        gaps = [gap for each in self._gaps.values() for gap in each if gap.left > 0 and gap.places]
        if not gaps:
            return None
        builder, random = self._builder, self._random
        self._latest = gap = random.choices(gaps, [gap.left for gap in gaps])[0]
        gap.left -= 1
        spot, form = min(random.choices(gap.places, k=2), key=lambda x: size_of(x[0].root()))
        builder.stand_at(spot)
        sizes = (1, 2, 3, 3) if gap.opcode else (BARE, BARE, 1, 3)
        new = builder.of_form(form, random.choice(sizes), self._operands(spot, form))
        if gap.opcode:
            new = Spot(new, spot.sort).at(gap.opcode[0]).put(gap.opcode[1])
        return spot.put(new)

    def _operands(self, spot: Spot, form: Form) -> list[object]:
        """Choose those of a like op, or else the op that is there, once or twice, or none."""
        alike = [x for x in self._builder.parts(spot.sort) if type(x) is form.cls]
        if (roll := self._random.random()) < 0.4:
            source = Spot(self._random.choice([spot.value, *alike[-8:]]), spot.sort)
            return [x.value for x in source.inside() if x.sort.holds_ops]
        pair = spot.value, spot.value
        return [] if roll < 0.65 else [spot.value] if roll < 0.75 else [pair, *pair]

    def judged(self, *, is_dull: bool) -> None:
        if self._latest and is_dull:
            self._latest.left = int(self._latest.left * _DULL)
        self._latest = None
