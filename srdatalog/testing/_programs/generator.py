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
                program, site = Mutator(self, cursors).mutated(), None
            if size_of(program) <= max(tuning.LARGEST_PROGRAM, size_of(model or Op()) + tuning.FEW):
                return mended(self, program)
        except Unfit as error:
            for cause in error.args:
                self.obstacles[cause if isinstance(cause, str) else describe_exception(cause)] += 1
        return None

    def fill_a_gap(self, model: Op) -> Op:
        """Put an op of some class and opcode at a place, where that has had the fewest attempts.

        A construct that is hardly ever valid by chance, such as a `print`, may be what matters.
        """
        pick, known = self.one_of, self.corpus.traits[True]
        self.start(self.background, cursors := self.cursors(model))
        cursor = pick([x for x in cursors if isinstance(x.value, Op)])
        gaps: list[tuple[Form, tuple[Sort, object] | None]] = []
        for form in (form for form in self.forms(cursor.sort) if form.cls):
            opcodes = ((part, x) for part in form.parts for x in self.grammar.opcodes(part))
            gaps += [(form, None)] * ((cursor.sort, form.cls) not in known)
            gaps += [(form, opcode) for opcode in opcodes if opcode not in known]
        form, opcode = min((pick(gaps) for _ in range(tuning.FEW)), key=self._attempts.__getitem__)
        self._attempts[form, opcode] += 4 if opcode else 1
        alike, op = Cursor(pick([cursor.value, *self.corpus.parts[form.cls]])), cursor.value
        operands = pick((*[alike.operands()] * 3, [], [], [op], *[[(op, op), op, op]] * 2))
        new = Cursor(self.of_form(form, pick((1, 2, 3) if opcode else (BARE, 1, 3)), operands))
        edits = (x.put(opcode[1]) for x in new.inside() if opcode and x.sort is opcode[0])
        return mended(self, cursor.put(next(edits, new.value)))
