"""Aiming programs at one rule: keep those that get furthest into it, and vary them."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import chain, islice

from srdatalog.ir.core import Firing, Lowering, Op, children, walk
from srdatalog.ir.core._ops import layout_of, references

from .. import _tuning as tuning
from .._blame.replay import Replay, Route
from .._programs.corpus import cost_of
from .._programs.cursors import Cursor, Edit, identity_of, size_of
from .._programs.dictionary import Dictionary
from .._programs.mutation import Mutator
from .._programs.naming import edited
from .probing import Prober
from .tracing import Coverage
from .triage import Triage
from .trials import Trial


@dataclass(eq=False)
class Entry:
    """A program worth varying. `site` is where the rule fired, or else the root."""

    site: Cursor
    trial: Trial
    cost: int


class Target:
    """The search for one rule or, with none, for the whole pipeline.

    A *feature* is something that a run did, such as passing a point in the rule's code. For each
    feature the smallest program is kept, and the rarer a feature is, the more that is varied.
    """

    def __init__(self, rule: str | None, triage: Triage) -> None:
        self.rule, self.work = rule, Counter[str]()
        self.seeds: deque[Op] = deque()  # Programs to try as they are.
        self._triage, self._runner, self._generator = triage, triage.runner, triage.generator
        self._builder, replay = triage.generator.builder, triage.runner.replay
        self.routes = replay.routes_for(rule) if rule else [replay.whole]
        self._focus = _dictionary_for(rule, replay)
        self._coverage = Coverage(rule, self._focus.codes, calls=3) if rule else None
        self._prober = Prober(rule, self._focus, triage) if rule else None
        self._best: dict[object, Entry] = {}
        self._recent: list[Entry] = []  # Some on which the rule fired.
        self._sweeps: dict[Iterator[None], int] = {}  # With the work that each has had.
        self._hits, self._tried = Counter[object](), set[object]()

    def examples(self) -> list[Op]:
        """List the programs that are kept: those on which the rule fired, the smallest first."""
        kept = dict.fromkeys((*reversed(self._best.values()), *self._recent))
        fired = [x for x in kept if x.trial.outcome != "idle"] or list(kept)[:1]
        return [entry.trial.log.program for entry in sorted(fired, key=lambda x: x.cost)]

    def served(self) -> float:
        """A rule with more code has more ways to be wrong. Other runs check a lowering too."""
        points = min(max(self._hits["points"], 25), 400) if self._recent else 100
        is_lowering = isinstance(self._runner.replay.rules.get(self.rule or ""), Lowering)
        return self.work.total() / math.sqrt(points) * (1.5 if is_lowering else 1)

    def step(self) -> None:
        """Make one program, in the way that has had least of its share, and try it."""
        prober, started, ways = self._prober, self._runner.work, ["mutate"]
        ways += ["sweep"] * bool(self.seeds or self._sweeps)
        if prober and prober.is_of_use:  # It is blind if the rule needs the op's surroundings.
            ways.append("blind probe" if self._recent and not prober.firing else "probe")
        way = min(reversed(ways), key=lambda way: self.work[way] / tuning.SHARES[way])
        self._builder.boldness = 1 / (1 + self._runner.guard.hangs)
        self._runner.charged += tuning.WORK_TO_EDIT
        if way == "mutate":
            self._mutate()
        elif prober and way != "sweep":
            self.check(prober.next_program())
        elif self.seeds and (self.work["turns"] % 2 or not self._sweeps):
            self._try_seed(self.seeds.popleft())
        else:
            sweep = min(self._sweeps, key=self._sweeps.__getitem__)
            has_ended = next(sweep, True)
            self._sweeps[sweep] += self._runner.work - started
            if has_ended:
                del self._sweeps[sweep]
        self.work.update({way: self._runner.work - started, "turns": way == "sweep"})

    def check(
        self, program: Op | None, route: Route | None = None, *, is_seed: bool = False
    ) -> Trial | None:
        """Run a program unless it has been, learn from that, and pass on any failure."""
        route = self._triage.adjusted(route or self.routes[0])
        if not program or (key := (identity_of(program), route)) in self._tried:
            return None
        self._tried.add(key)
        seconds = tuning.PATIENCE * (program in self._runner.subject.seeds) if is_seed else 0
        trial = self._runner.attempt(program, route, self._coverage, seconds)
        if trial.outcome not in ("invalid", "undefined"):
            self._learn(trial, is_seed=is_seed)
        self._triage.consider(trial)
        return trial

    def _try_seed(self, program: Op) -> None:
        """If the rule does not fire alone, other rules may build what it matches."""
        for route in self.routes:
            if not (trial := self.check(program, route, is_seed=True)) or trial.outcome != "idle":
                break

    def _mutate(self) -> None:
        builder, random, model, site, route = self._builder, self._builder.random, None, None, None
        if not self._best or builder.chance(tuning.OTHER_PROGRAM):
            model = builder.corpus.model()
        elif not builder.chance(tuning.FRESH_PROGRAM):
            drawn = random.choices(list(self._best.items()), k=tuning.SEVERAL)
            [(_, entry)] = random.choices(drawn, [1 / self._hits[x] / y.cost for x, y in drawn])
            if self._recent and builder.chance(tuning.RECENT_PROGRAM):
                entry = min(random.choices(self._recent, k=2), key=lambda each: each.cost)
            model, route = entry.trial.log.program, entry.trial.log.route
            site = random.choice((entry.site, None))
        if builder.chance(tuning.OTHER_ROUTE * (1 if self._recent else 2)):
            route = random.choice(self.routes)
        make = partial(self._generator.make, self._focus, model, site)
        self.check(self._runner.made(make, tuning.WORK_TO_MAKE), route)

    def _learn(self, trial: Trial, *, is_seed: bool) -> None:
        program, seeding = trial.log.program, self._triage.seeding
        firings = [x for x in trial.log.firings if self.rule in (None, x.rule)][: tuning.SEVERAL]
        site, shape = self._site_in(program, firings)
        features: list[object] = [
            *(sorted(self._coverage.points) if self._coverage else ()),
            *shape,
        ]
        # The smallest program would seldom have names, or a site whose value shows in its meaning.
        if firings and (names := len({key for op in walk(site.op) for key in references(op)})):
            features += [(feature, min(names, 2)) for feature in features]
        entry, shown = Entry(site, trial, cost_of(program)), [(x, "shows") for x in features]
        if firings and self._gains(entry, shown) and seeding.is_observable(site, trial.reading):
            features += shown
            self._prober.adopt(site) if self._prober else None
        self._recent += [entry] * bool(firings)
        if len(self._recent) > tuning.SEVERAL:
            self._recent.remove(
                max(self._builder.random.sample(self._recent, 3), key=lambda x: x.cost)
            )
        self._hits.update(features)
        gains = self._gains(entry, features)
        if gains and (reading := trial.reading or self._runner.oracle.original(program)):
            novel = {x for x in gains if x not in self._best}
            self._hits["points"] += sum(isinstance(x, int) for x in novel)
            self._best.update(dict.fromkeys(gains, entry))
            self._focus.add_names(*(op for firing in firings for op in firing.result))
            seeding.take(program, reading)
            is_new = novel if is_seed and firings else any(map(_is_point, novel))
            if self.rule and is_new and (firings or not self._recent):
                is_first = is_seed or len(self._recent) < 2
                self._sweeps[self._sweep(entry)] = 0 if is_first else tuning.HEAD_START

    def _gains(self, entry: Entry, features: Sequence[object]) -> list[object]:
        """Return the features for which a program is the smallest yet."""
        return [x for x in features if not (best := self._best.get(x)) or entry.cost < best.cost]

    def _site_in(self, program: Op, firings: Sequence[Firing]) -> tuple[Cursor, list[object]]:
        """Return the place of the rarest kind of firing, and the features of that."""
        cursors, shapes = self._generator.cursors(program), [(x.op, shape_of(x)) for x in firings]
        op, shape = min(
            shapes, key=lambda x: min(self._hits[y] for y in x[1]), default=(program, [])
        )
        equal = [x for x in cursors if type(x.value) is type(op) and x.value == op]
        return next((x for x in equal if x.value is op), (equal or cursors)[0]), shape

    def _sweep(self, entry: Entry) -> Iterator[None]:
        """Try each single edit of a program: where the rule changed it, and then anywhere.

        The first few edits that make it trap are also tried with each of some others. One of those
        may keep the trap from being reached, unless the rule moves it.
        """

        def edits(cursors: Sequence[Cursor]) -> Iterator[Edit]:
            self._builder.start(self._focus)
            return Mutator(self._builder, cursors).sweep()

        def traps(edit: Edit) -> bool:
            program = self._runner.made(partial(edited, self._builder, edit))
            trial = self.check(program, entry.trial.log.route)
            return trial is not None and trial.outcome == "undefined"

        whole, chances = self._generator.cursors(entry.trial.log.program), tuning.DOUBTS
        inside = list(entry.site.walk(self._builder.grammar.given))
        for edit in chain(edits(_changed(entry, inside)), edits(whole)):
            if traps(edit) and entry.site.parent and (chances := chances - 1) >= 0:
                others = (x for x in edits(whole) if _are_apart(edit, x))
                for other in islice(others, 2 * tuning.SEVERAL):
                    traps([*edit, *other])
                    yield None
            yield None


def _changed(entry: Entry, inside: list[Cursor]) -> list[Cursor]:
    """Of a large site, such as a function, return the small parts that the rule moved or changed."""

    def placed(*roots: Op) -> set[tuple[Op, object]]:
        holders = (op for root in roots for op in walk(root))
        return {(x, _data_of(op)) for op in holders for x in children(op)}

    firing = next((x for x in entry.trial.log.firings if x.op == entry.site.value), None)
    gone = {op for op, _ in placed(firing.op) - placed(*firing.result)} if firing else set()
    small = {op for op in gone if size_of(op) <= tuning.FEW}
    found = [
        x for x in inside if any(isinstance(y.value, Op) and y.value in small for y in x.upwards())
    ]
    return [inside[0], *found] if found and size_of(entry.site.op) > tuning.LARGEST_PART else inside


def _data_of(op: Op) -> tuple[object, ...]:
    values = (getattr(op, field.name) for field in layout_of(type(op)).data_fields)
    return type(op), *(x for x in values if isinstance(x, str))


def _are_apart(one: Edit, other: Edit) -> bool:
    paths = ([x.key for x in edit[0][0].upwards()][::-1] for edit in (one, other))
    return any(ours != theirs for ours, theirs in zip(*paths, strict=False))


def _is_point(feature: object) -> bool:
    return isinstance(feature[0] if type(feature) is tuple and "shows" in feature else feature, int)


def shape_of(firing: Firing) -> list[object]:
    """List the features of a firing: what sort of op it took, with what operands, and gave."""
    op, new = firing.op, firing.result[:1]
    data = (getattr(op, field.name) for field in layout_of(type(op)).data_fields if not field.mark)
    kind = firing.rule, type(op), *(x for x in data if isinstance(x, Enum | str | bool))
    values = (getattr(x, field.name) for x in (op, *new) for field in layout_of(type(x)).fields)
    lengths = (min(len(value), 3) for value in values if isinstance(value, tuple))
    operands = ((kind, number, type(child)) for number, child in enumerate(children(op)[:4]))
    return [(kind, *map(type, new)), (kind, *map(type, new), *lengths), *operands]


def _dictionary_for(rule: str | None, replay: Replay) -> Dictionary:
    """A rewrite of a later dialect also wants the source ops from which lowerings build its own."""
    if rule is None:
        return Dictionary(*(each.apply for each in replay.rules.values()))
    focus = Dictionary((own := replay.rules[rule]).apply, *replay.config)
    wanted = (*focus.classes, own.matches)
    for other in [] if isinstance(own, Lowering) else reversed(replay.rules.values()):
        built = Dictionary(other.apply).classes if isinstance(other, Lowering) else ()
        wanted += (other.matches,) * any(issubclass(cls, wanted) for cls in built)
    focus.classes[:] = dict.fromkeys(wanted)
    return focus
