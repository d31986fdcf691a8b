"""Programs that are well typed and well scoped. The caller says which of them it could use."""

from collections import Counter
from itertools import islice
from random import Random

from srdatalog.ir.core import Op
from srdatalog.ir.core._base import describe_exception

from .. import _tuning as tuning
from .building import BARE, Builder
from .cursors import Cursor, Unfit, size_of
from .dictionary import Dictionary
from .grammar import Form, Grammar
from .mutation import Mutator
from .naming import mended
from .sorts import Sort


class Generator(Builder):
    def __init__(self, grammar: Grammar, background: Dictionary, seed: int) -> None:
        super().__init__(grammar, background, Random(seed))
        self.obstacles: Counter[str] = Counter()  # Why programs could not be made.
        self._attempts: Counter[object] = Counter()  # At each gap.
        self._cursors: dict[int, list[Cursor]] = {}

    def cursors(self, program: Op) -> list[Cursor]:
        """List the places that may change, which those inside a value from `data=` may not."""
        if len(self._cursors) > 5 * tuning.MANY:
            self._cursors.clear()
        if id(program) not in self._cursors:  # They keep it alive, and so its id.
            found = Cursor(program, self.grammar.root).walk(self.grammar.given)
            self._cursors[id(program)] = list(islice(found, 50 * tuning.MANY))
        return self._cursors[id(program)]

    def make(self, focus: Dictionary, model: Op | None, site: Cursor | None = None) -> Op | None:
        """Vary `model`, first within any `site`, or make a new program. It may come to nothing."""
        self.start(focus, self.cursors(model) if model else ())
        try:
            program = model or self.value(self.grammar.root, self.one_of(tuning.PROGRAM_SIZES))
            assert isinstance(program, Op)
            for _ in range(self.one_of(tuning.STACKED) if model else 0):
                cursors = list(site.walk(self.grammar.given)) if site else self.cursors(program)
                program, site = Mutator(self, cursors, focus).mutated(), None
            if size_of(program) <= max(tuning.LARGEST_PROGRAM, size_of(model or Op()) + tuning.FEW):
                return mended(self, program)
        except Unfit as error:
            for cause in error.args:
                self.obstacles[cause if isinstance(cause, str) else describe_exception(cause)] += 1
        return None

    def fill_a_gap(self) -> Op:
        """Put an op of some class and opcode at a kind of place, where that was tried least.

        A construct that is hardly ever valid by chance, such as a `print`, may be what matters.
        """
        pick, known, places = self.one_of, self.corpus.traits[True], self.corpus.places
        gaps: list[tuple[Form, tuple[Sort, object] | None]] = []
        for form in (form for sort in places for form in self.forms(sort) if form.cls):
            # An op that was never valid may need an operand with the right opcode.
            inner = (y for x in form.parts if x not in places for y in self.forms(x) if y.cls)
            parts = (part for each in (form, *inner) for part in each.parts)
            opcodes = ((part, x) for part in parts for x in self.grammar.opcodes(part))
            gaps += [(form, None)] * ((form.option.sort, form.cls) not in known)
            gaps += [(form, opcode) for opcode in opcodes if opcode not in known]
        least = min(map(self._attempts.__getitem__, gaps), default=0)
        form, opcode = pick([gap for gap in gaps if self._attempts[gap] == least])
        drawn = self.random.choices(places[form.option.sort][-tuning.SEVERAL :], k=3)
        cursor = min(drawn, key=lambda place: size_of(place.root()))
        self.start(self.background, self.cursors(cursor.root()))
        self._attempts[form, opcode] += tuning.FEW if opcode else 1
        alike, op = Cursor(pick([cursor.value, *self.corpus.parts[form.cls]])), cursor.value
        operands = pick((*[alike.operands()] * 3, [], [], [op], *[[(op, op), op, op]] * 2))
        new = Cursor(self.of_form(form, pick((1, 2, 3) if opcode else (BARE, 1, 3)), operands))
        edits = (x.put(opcode[1]) for x in new.walk() if opcode and x.sort is opcode[0])
        return mended(self, cursor.put(next(edits, new.value)))
