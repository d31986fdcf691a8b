"""Aiming programs at one rule: keep those that get furthest into it, and vary them."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from itertools import chain, islice

from srdatalog.ir.core import Firing, Op, children, walk
from srdatalog.ir.core._ops import layout_of, references

from .. import _tuning as tuning
from .._blame.replay import Log, Route
from .._programs.building import cost_of
from .._programs.cursors import Cursor, Edit, identity_of, put_all, size_of
from .._programs.dictionary import Dictionary
from .._programs.mutation import Mutator
from .._programs.naming import mended
from ..shrinking import Shrinker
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
    shows: bool = False  # Whether the site's value was seen to bear on the meaning.


class Target:
    """The search for one rule or, with none, for the whole pipeline.

    A *feature* is something that a run did, such as passing a point in the rule's code. For each
    feature the smallest program is kept, and the rarer a feature is, the more that is varied.
    """

    def __init__(self, rule: str | None, triage: Triage, tell: Callable[[Log], None]) -> None:
        self.rule, self.work, self._tell = rule, Counter[str](), tell
        self.seeds: deque[Op] = deque()  # Programs to try as they are.
        self._triage, self._runner, replay = triage, triage.runner, triage.runner.replay
        self._generator = triage.runner.generator
        self.routes = replay.routes_for(rule) if rule else [replay.whole]
        self.share = 1 if rule in replay.optional else tuning.SHARE_OF_A_NEEDED_RULE
        own = [x for name, x in replay.rules.items() if rule in (None, name)]
        self._focus = Dictionary(*(x.apply for x in own), *(x.matches for x in own), *replay.config)
        self._coverage = Coverage(rule, self._focus.codes, calls=3) if rule else None
        self._prober = Prober(rule, self._focus, triage) if rule else None
        self._best: dict[object, Entry] = {}
        self._sweeps: dict[Iterator[None], int] = {}  # With the work that each has had.
        self._hits, self._fired = Counter[object](), 0  # Of each feature, and of the rule.

    def examples(self) -> list[Op]:
        """List the programs that are kept: those on which the rule fired, the smallest first."""
        kept = dict.fromkeys(reversed(self._best.values()))
        fired = [x for x in kept if x.trial.outcome != "idle"] or list(kept)[:1]
        return [entry.trial.log.program for entry in sorted(fired, key=lambda x: x.cost)]

    def step(self) -> None:
        """Make one program, in the way that has had least of its share, and try it."""
        prober, started, ways = self._prober, self._runner.work, ["mutate"]
        if self.seeds or self._sweeps:
            ways = [*ways, "sweep"] if self.rule else ["sweep"]
        if prober and prober.is_of_use:
            ways.append("blind probe" if self._fired and not prober.can_judge else "probe")
        shares = tuning.SHARES_WITH_SEEDS if self._runner.subject.seeds else tuning.SHARES
        way = min(reversed(ways), key=lambda way: self.work[way] / shares[way])
        self._generator.boldness = 1 / (1 + self._runner.guard.hangs)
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
        faulty = self._triage.closed & self._runner.replay.optional
        route = (route or self.routes[0]).without(faulty)
        key, tried = (program and identity_of(program), route), self._runner.tried
        if not program or (key, self.rule) in tried or (key in tried and not is_seed):
            return None
        self._runner.charged += tuning.WORK_TO_LEARN
        seconds = tuning.PATIENCE * (program in self._runner.subject.seeds) if is_seed else 0
        trial = self._runner.attempt(program, route, self._coverage, seconds)
        tried.update([(key, self.rule)], [key] * (trial.outcome != "idle"))
        if trial.outcome not in ("invalid", "undefined"):
            self._learn(trial, is_seed=is_seed)
            self._tell(trial.log)
        self._triage.consider(trial)
        return trial

    def sweep(self, trial: Trial, site: Cursor | None = None, *, waits: int) -> None:
        self._sweeps[self._sweep(trial.log, site)] = waits * tuning.HEAD_START

    def _try_seed(self, program: Op) -> None:
        """If the rule does not fire alone, other rules may build what it matches."""
        for route in self.routes:
            if not (trial := self.check(program, route, is_seed=True)) or trial.outcome != "idle":
                break
        if trial and not self.rule:  # The first rule to fire may hide what others do together.
            first = {firing.rule for firing in trial.log.firings[:1]}
            self.check(program, route.without(first & self._runner.replay.optional))

    def _mutate(self) -> None:
        generator, random = self._generator, self._generator.random
        model = site = route = None
        if not self._best or generator.chance(tuning.OTHER_PROGRAM):
            model = generator.corpus.model()
        elif not generator.chance(tuning.FRESH_PROGRAM):
            drawn = random.choices(list(self._best.items()), k=tuning.SEVERAL)
            odds = [tuning.SHOWN**y.shows / self._hits[x] ** 0.5 / y.cost**2 for x, y in drawn]
            [(_, entry)] = random.choices(drawn, odds)
            model, route = entry.trial.log.program, entry.trial.log.route
            site = random.choice((entry.site, None))
        if generator.chance(tuning.OTHER_ROUTE * (1 if self._fired else 2)):
            route = random.choice(self.routes)
        make = partial(self._generator.make, self._focus, model, site)
        self.check(self._runner.made(make), route)

    def _learn(self, trial: Trial, *, is_seed: bool) -> None:
        program, seeding = trial.log.program, self._triage.seeding
        firings = [x for x in trial.log.firings if self.rule in (None, x.rule)][: tuning.SEVERAL]
        site, shape = self._site_in(program, firings)
        points = sorted(self._coverage.points) if self._coverage else []
        features: list[object] = [*points, *shape]
        # The smallest program would seldom have names, or a site whose value shows in its meaning.
        if firings and (names := len({key for op in walk(site.op) for key in references(op)})):
            features += [(feature, min(names, 2)) for feature in features]
        entry, shown = Entry(site, trial, cost_of(program)), [(x, "shows") for x in features]
        attempts = tuning.FEW if is_seed else 2
        if firings and self._gains(entry, shown) and seeding.is_observable(site, attempts):
            features, entry.shows = features + shown, True
            self._prober.adopt(site) if self._prober else None
        self._fired += bool(firings)
        self._hits.update(features)
        gains = self._gains(entry, features)
        if trial.reading and (gains or not seeding.seeds):
            seeding.take(program, trial.reading)
        if gains and (trial.reading or self._runner.oracle.original(program)):
            novel = {x for x in gains if x not in self._best}
            self._best.update(dict.fromkeys(gains, entry))
            reached = {*points, *((x, "shows") for x in points)}
            is_new = novel if is_seed and firings else novel & reached
            if self.rule and is_new and (firings or not self._fired):
                if is_long := is_seed and entry.shows and entry.cost > tuning.LARGEST_PROGRAM:
                    self._sweep_trimmed(gains[-1], trial.log.route)
                is_dead, is_late = firings and not entry.shows, self._fired > 1 and not is_seed
                self.sweep(trial, site, waits=sum(map(bool, (is_long, is_dead, is_late))))

    def _sweep_trimmed(self, feature: object, route: Route) -> None:
        """Drop what a long seed does not need for a feature, so that its edits are quick to try."""
        best, subject = self._best, self._runner.subject
        trimmer = partial(Shrinker, grammar=subject.grammar, budget=tuning.OPS_TO_TRIM)
        for _ in range(2):  # A function can go only after its calls.
            shrinker = trimmer(lambda x: self.check(x, route) is best[feature].trial)
            shrinker.trimmed(best[feature].trial.log.program)
        self.sweep(best[feature].trial, best[feature].site, waits=0)

    def _gains(self, entry: Entry, features: Sequence[object]) -> list[object]:
        """Return the features for which a program is the smallest yet."""
        return [x for x in features if not (best := self._best.get(x)) or entry.cost < best.cost]

    def _site_in(self, program: Op, firings: Sequence[Firing]) -> tuple[Cursor, list[object]]:
        """Return the place of the rarest kind of firing, and the features of that."""
        cursors, shapes = self._generator.cursors(program), {x.op: shape_of(x) for x in firings}
        op = min(shapes, key=lambda x: min(self._hits[y] for y in shapes[x]), default=program)
        ops = [x for x in cursors if isinstance(x.value, Op)]
        # An op of a later dialect has the location of the source op that it came from.
        found = [x for x in ops if x.value is op] or [x for x in ops if x.value == op]
        found = found or [x for x in ops if op.location and x.op.location == op.location]
        return (found or ops)[0], shapes.get(op, [])

    def _sweep(self, log: Log, site: Cursor | None) -> Iterator[None]:
        """Try each single edit of a program: where the rule changed it, and then anywhere.

        In a function, the literals that make it trap come first, each also with other literals.
        One of those may keep the trap from being reached, unless the rule moves it.
        """

        def traps(edit: Edit) -> bool:
            program = self._runner.made(lambda: mended(generator, put_all(edit)))
            return bool((trial := self.check(program, log.route)) and trial.outcome == "undefined")

        generator, grammar = self._generator, self._generator.grammar
        places = _changed(log, list(site.walk(grammar.given))) if site else []
        inside = Mutator(generator, places, self._focus)
        whole = Mutator(generator, generator.cursors(log.program), self._focus)
        chances = 2 * isinstance(site and site.value, grammar.scopes)
        for edit in islice(inside.literals(), tuning.SEVERAL // 2 if chances else 0):
            if traps(edit) and (chances := chances - 1) >= 0:
                others = (x for x in whole.literals() if _are_apart(edit, x))
                for other in islice(others, tuning.SEVERAL):
                    traps([*edit, *other])
            yield None
        for edit in chain(inside.sweep(), whole.sweep()):
            traps(edit)
            yield None


def _changed(log: Log, inside: list[Cursor]) -> list[Cursor]:
    """Of a large site, such as a function, return the small parts that were moved or changed."""

    def placed(*roots: Op) -> set[tuple[Op, object]]:
        return {(x, _kind_of(op, True)) for top in roots for op in walk(top) for x in children(op)}

    firing = next((x for x in log.firings if x.op == inside[0].value), None)
    if not firing or size_of(firing.op) <= tuning.LARGEST_PART:
        return inside
    gone = {op for op, _ in placed(firing.op) - placed(*firing.result) if size_of(op) <= tuning.FEW}
    parts = {x for x in inside if isinstance(x.value, Op) and x.value in gone}
    return [inside[0], *(x for x in inside if not parts.isdisjoint(x.upwards()))]


def _kind_of(op: Op, with_names: bool = False) -> tuple[object, ...]:
    fields = (x for x in layout_of(type(op)).data_fields if with_names or not x.mark)
    values = (getattr(op, field.name) for field in fields)
    return type(op), *(x for x in values if isinstance(x, Enum | str | bool))


def _are_apart(one: Edit, other: Edit) -> bool:
    paths = ([x.key for x in edit[0][0].upwards()][::-1] for edit in (one, other))
    return any(ours != theirs for ours, theirs in zip(*paths, strict=False))


def shape_of(firing: Firing) -> list[object]:
    """List the features of a firing: what sort of op it took, with what operands, and gave."""
    op, new, kind = firing.op, firing.result[:1], (firing.rule, *_kind_of(firing.op))
    values = (getattr(x, field.name) for x in (op, *new) for field in layout_of(type(x)).fields)
    lengths = (min(len(value), 3) for value in values if isinstance(value, tuple))
    operands = ((kind, number, type(child)) for number, child in enumerate(children(op)[:4]))
    return [(kind, *map(type, new)), (kind, *map(type, new), *lengths), *operands]
