"""Learning what makes a rule fire, by calling it on its own.

That is many times cheaper than a run. But the rule sees no surroundings, and nothing is verified,
so no rule is accused here: what looks promising becomes a program for a real run.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from srdatalog.ir.core import Lowering, Op

from .. import _tuning as tuning
from .._blame.locating import BROKEN, Verdict
from .._isolation.guard import Stuck
from .._programs.cursors import Cursor, Edit, put_all, size_of
from .._programs.dictionary import Dictionary
from .._programs.mutation import Mutator
from .._programs.naming import mended
from ..context import Context
from .tracing import Coverage
from .triage import Triage


@dataclass(eq=False)
class Lead:
    """An op that took a new path through the rule. Any other with that path may take its place."""

    cursors: list[Cursor]
    path: set[object]
    place: Cursor | None  # Where it, or what it was made from, stood in a program.
    size: int = 0  # That of the first such op.
    is_judged: bool = False  # Whether it has a meaning in that place.


class Prober:
    """Sweeps the edits of each lead, and varies the leads at random."""

    def __init__(self, rule: str, focus: Dictionary, triage: Triage) -> None:
        self._runner, self._seeding, replay = triage.runner, triage.seeding, triage.runner.replay
        self._generator, self._rule, self._focus = self._runner.generator, replay.rules[rule], focus
        self._coverage = Coverage(rule, focus.codes, calls=16)
        self._context = Context(config=replay.config, lower=lambda op: op)
        self._sort = self._generator.grammar.sort_of(self._rule.matches)
        self._points: set[object] = set()
        self._leads: list[Lead] = []
        self.firing: list[Lead] = []
        self._sweeps: dict[tuple[Lead, Iterator[Edit]], int] = {}  # With the turns of each.
        self._hangs = 0

    @property
    def is_of_use(self) -> bool:
        """A function, say, is about as slow to probe as to run, and needs its names mended."""
        is_scope = issubclass(self._rule.matches, self._generator.grammar.scopes)
        return not is_scope and self._hangs < 2 and bool(self._generator.forms(self._sort))

    @property
    def can_judge(self) -> bool:
        """A lowering's result is half lowered, and some rules need the op's surroundings."""
        return bool(self.firing) and not isinstance(self._rule, Lowering)

    def next_program(self) -> Op | None:
        """Call the rule on some ops, and return the program that is most worth a run."""
        best, generator = None, self._generator
        for _ in range(tuning.SEVERAL if self._places else 0):
            op = self._runner.made(self._candidate)
            if not isinstance(op, self._rule.matches):
                continue
            origin, (path, result) = self._origin, self._call(op)
            place = origin.place if origin.is_judged or generator.random.getrandbits(1) else None
            if not (place and place.sort.accepts(op)):  # Lean to the best places.
                fitting = [x for x in self._places if x.sort.accepts(op)] or self._places
                place = fitting[int(len(fitting) * generator.random.random() ** 4)]
            verdict = self._compare(place, op, result)
            is_new = self._learn(op, path, origin, place, judged=verdict == "holds")
            is_worth = result is not None or generator.chance(tuning.PROBE_IN_A_PROGRAM)
            if is_worth and (verdict in BROKEN or is_new or not (best or verdict == "holds")):
                best = partial(place.put, op)
                if result is not None and (is_new or verdict in BROKEN):
                    break
        return self._runner.made(lambda: mended(generator, best())) if best else None

    def adopt(self, site: Cursor) -> None:
        """Take as a lead an op on which the rule has fired in a real run, in a place that shows."""
        if self.is_of_use and isinstance(op := site.value, self._rule.matches):
            path, _ = self._call(op)
            same = next((lead for lead in self._leads if lead.path == path), Lead([], set(), None))
            self._learn(op, path, same, site, judged=True)

    @cached_property
    def _places(self) -> list[Cursor]:
        """Places for the rule's op, with little around them, and if possible in which it shows."""
        generator, own = self._generator, self._rule.matches
        programs, forms = generator.corpus.interesting or generator.corpus.programs, generator.forms
        cursors = (x for y in programs for x in generator.cursors(y) if isinstance(x.value, Op))
        places = [x for x in cursors if any(issubclass(f.cls or Op, own) for f in forms(x.sort))]
        places.sort(key=lambda x: size_of(x.root()) - size_of(x.op) - isinstance(x.value, own))
        shown = list(islice(filter(self._seeding.is_observable, places[: tuning.MANY]), tuning.FEW))
        return shown + [x for x in places if isinstance(x.value, own)][: tuning.SEVERAL] or places

    def _candidate(self) -> Op | None:
        generator, random = self._generator, self._generator.random
        if self._sweeps and random.randrange(4):
            sweep = min(self._sweeps, key=self._sweeps.__getitem__)
            self._origin, edits = sweep
            self._sweeps[sweep] += 1 if "fires" in self._origin.path else 3
            if edit := next(edits, None):
                return put_all(edit)
            del self._sweeps[sweep]
        is_stuck = self._rule.pattern and not self.firing
        if is_stuck or not self._leads or generator.chance(tuning.FRESH_PROGRAM):
            self._origin = Lead([], set(), place := generator.one_of(self._places))
            generator.start(self._focus, self._generator.cursors(place.root()))
            if self._rule.pattern and random.randrange(4):
                return generator.instance(self._rule.pattern, place.op)
            new = generator.value(self._sort, generator.one_of(tuning.PART_SIZES))
            return new if isinstance(new, Op) and random.getrandbits(1) else place.op
        # Lean to those that fire, and else to those that get far.
        far = max(random.choices(self._leads, k=4), key=lambda lead: len(lead.path))
        self._origin = random.choice(self.firing if self.firing and random.randrange(3) else [far])
        generator.start(self._focus, self._origin.cursors)
        mutator = Mutator(generator, self._origin.cursors, self._focus)
        is_slight = generator.chance(tuning.SLIGHT)
        return mutator.other_data(or_a_leaf=True) if is_slight else mutator.mutated()

    def _call(self, op: Op) -> tuple[set[object], object]:
        """Return the rule's path, and its result or what it raised."""
        apply = partial(self._coverage.of, partial(self._rule.apply, op, self._context))
        try:
            result = self._runner.guard.call(apply)
        except Exception as error:  # Most likely, it relies on what verifiers make sure of.
            self._hangs += isinstance(error, Stuck)
            return {type(error)}, error
        self._runner.charged += tuning.WORK_TO_EDIT + len(points := self._coverage.points)
        if result in (None, op):
            return {*points}, None
        return {*points, "fires", type(result)}, result

    def _learn(self, op: Op, path: set[object], origin: Lead, place: Cursor, judged: bool) -> bool:
        """Tell whether an op is a new lead. One that has a meaning gives way only to another."""
        cursors = Cursor(op, self._sort).walk(self._generator.grammar.given)
        if not path <= self._points and size_of(op) <= tuning.LARGEST_PROGRAM:
            self._points |= path
            self._leads.append(lead := Lead(list(cursors), path, place, size_of(op), judged))
            self.firing += [lead] * ("fires" in path)
            self._sweeps[lead, Mutator(self._generator, lead.cursors, self._focus).sweep()] = 0
            return True
        if origin.path == path and judged >= origin.is_judged and size_of(op) <= origin.size + 2:
            origin.cursors, origin.place, origin.is_judged = list(cursors), place, judged
        return False

    def _compare(self, place: Cursor, op: Op, result: object) -> Verdict:
        """Compare the meanings of a program with an op in a place, and with the rule's result."""
        oracle, made = self._runner.oracle, self._runner.made
        may_compare = self._runner.subject.meaning and not isinstance(self._rule, Lowering)
        if may_compare and isinstance(result, Op) and place.sort.accepts(result):
            program, changed = made(partial(place.put, op)), made(partial(place.put, result))
            if program and changed and (before := oracle.original(program)):
                return oracle.compare(program, before, changed).verdict
        return "unread"
