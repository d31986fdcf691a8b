"""Naming one of the rules that only run together, as the lowerings of a stage do.

A run uses a few *cases*: a rule, on one kind of op. A case is *cleared* by a program that passes
and that depends on it, so `Sub` is left if `Sub(1, 2)` fails, but `Add(1, 2)` passes. Failures
that have suspects in common are put down to what they all share. In doubt, no rule is named.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from itertools import count, filterfalse, product
from typing import NamedTuple

from srdatalog.ir.core import Firing, Op, children, rename_binders, walk
from srdatalog.ir.core._ops import bound_by, layout_of, references

from .. import _tuning as tuning
from .._programs.cursors import Cursor, leaves, positions_in, size_of
from .._programs.dictionary import Dictionary
from .._programs.sorts import fields_of
from .replay import Log, Replay, Route

# Rules that ask one of these questions work as one: each may hold up its end of another agreement.
_LOOKING = {"ancestors", "enclosing", "inherited", "lookup", "snapshot"}
_CHANNELS = ({"state"}, {"given"}, _LOOKING)


class Case(NamedTuple):
    rule: str
    cls: type[Op]
    opcodes: tuple[object, ...] = ()  # Its own, and those of operands that no rule took apart.

    @property
    def kind(self) -> "Case":
        return Case(self.rule, self.cls)


@dataclass(frozen=True, eq=False)
class Failure:
    """A run that went wrong in some of its `firings`."""

    log: Log
    firings: Sequence[Firing]

    @cached_property
    def cases(self) -> list[Case]:
        return cases_of(self.firings, self.log)

    @cached_property
    def kinds(self) -> set[Case]:
        return {case.kind for case in self.cases}


class Evidence:
    """The runs that pass, and the `failures` of which none has all the cases of another.

    `matters` tells whether a leaf of a passing program bears on its meaning. `passing` runs a
    program, and gives its log if it passes.
    """

    def __init__(
        self,
        replay: Replay,
        matters: Callable[[Cursor], bool],
        passing: Callable[[Op, Route], Log | None],
    ) -> None:
        self.failures: list[Failure] = []
        self._replay, self._passing = replay, passing
        self._passed: dict[frozenset[Case], list[Log]] = {}
        self._is_cleared: Callable[..., bool] = cache(self._has_witness)
        self._dead = cache(lambda x: [*filterfalse(matters, leaves(Cursor(x.program).walk()))])
        self._asks = cache(lambda rule: Dictionary(replay.rules[rule].apply).names)

    def passed(self, log: Log) -> None:
        if log.firings and size_of(log.program) <= tuning.LARGEST_PROGRAM:
            kept = self._passed.setdefault(frozenset(cases_of(log.firings, log)), [])
            kept.append(log)
            if len(kept) > tuning.FEW:
                kept.remove(max(kept[1:-1], key=lambda each: size_of(each.program)))

    def failed(self, failure: Failure) -> None:
        self.failures = [x for x in self.failures if not failure.kinds < x.kinds] + [failure]

    def explains(self, failure: Failure) -> bool:
        return any(set() < x.kinds <= failure.kinds for x in self.failures)

    def most_alike(self, failure: Failure) -> list[Log]:
        """Return some passing runs, those that are most like a failure first."""
        ranked = sorted(self._passed, key=lambda x: (-len(x.intersection(failure.cases)), len(x)))
        return [self._passed[cases][-1] for cases in ranked[: tuning.FEW]]

    def blames(self, failures: Sequence[Failure]) -> Iterator[tuple[Failure, list[str]]]:
        """Yield failures with their suspects, the likeliest first. A lone suspect is at fault."""
        groups: list[tuple[Failure, list[Case]]] = []
        for failure in sorted(failures, key=lambda each: size_of(each.log.program)):
            suspects = list(dict.fromkeys(case.kind for case in self._suspects(failure)))
            for _, common in groups:
                if shared := [case for case in common if case in suspects]:
                    common[:] = shared
                    break
            else:
                groups.append((failure, suspects))
        for failure, common in groups:
            rules = list(dict.fromkeys(case.rule for case in common))
            if len(rules) != 1 or self._is_widespread(rules[0], groups):
                rules = list(dict.fromkeys([*rules, *(case.rule for case in failure.cases)]))
            yield failure, rules

    def _suspects(self, failure: Failure) -> list[Case]:
        cases, order = failure.cases, _keeps_order(failure)
        # Every program has the case of a root such as `Module`, so only its result can clear it.
        roots = {x: not is_kept for x, (is_kept, is_root) in order.items() if is_root}
        suspects = [x for x in cases if roots.get(x.kind, self._is_suspect(x, failure))]
        if all(case.kind in roots or self._is_cleared(case) for case in suspects):
            ends = [x for x in cases if not layout_of(x.cls).operand_fields and self._is_cleared(x)]
            suspects += [x for x in cases if x.kind not in roots and x not in ends]
        if (misled := self._misled_by_names(failure)) and set(misled) <= set(suspects):
            suspects = misled
        # Two signs are enough: it is the only case that never passes, and it moves its operands.
        never = [x for x in suspects if not self._clean(x)]
        if len(never) == 1 and not order.get(never[0].kind, (True,))[0]:
            suspects = never
        for channel, stage in product(_CHANNELS, self._replay.whole.rules):
            asking = [x for x in cases if x.rule in stage and channel & self._asks(x.rule)]
            suspects += asking if set(asking) & set(suspects) else []
        return suspects

    def _is_suspect(self, case: Case, failure: Failure) -> bool:
        """A rule that looks up an input's name may be wrong under just the binders it has."""
        if all(mark.namespace.open for _, mark in layout_of(case.cls).references):
            return not self._is_cleared(case)
        cursors = [x for x in Cursor(failure.log.program).walk() if isinstance(x.value, Op)]
        binders = {x for x in cursors if bound_by(x.op)}
        own = {x.op for x in failure.firings if x.rule == case.rule and type(x.op) is case.cls}
        uses = [x for x in cursors if type(x.value) is case.cls and x.value in own]
        if any(set() < binders.intersection(x.upwards()) < binders for x in uses):
            return False  # The failure needs a binder that the rule cannot see.
        is_looking = any(channel & self._asks(case.rule) for channel in _CHANNELS)
        return bool(is_looking and uses) or not self._is_cleared(case)

    def _misled_by_names(self, failure: Failure) -> list[Case]:
        """If the program passes with distinct names, return the cases that then act otherwise."""
        log, program, numbers = failure.log, failure.log.program, count()
        for namespace in {x.mark.namespace: 0 for op in walk(program) for x in bound_by(op)}:
            program = rename_binders(program, namespace, lambda old: f"{old}_{next(numbers)}")
        renamed = self._passing(program, log.route) if program is not log.program else None
        if not renamed or [x.rule for x in log.firings] != [x.rule for x in renamed.firings]:
            return []
        pairs = zip(_own_parts(log), _own_parts(renamed), log.firings, strict=True)
        return cases_of([firing for one, other, firing in pairs if one != other], log)

    def _is_widespread(self, rule: str, groups: Sequence[tuple[Failure, list[Case]]]) -> bool:
        """If more cases of a stage fail than pass, the fault is likelier in what all build on."""
        stage = next(rules for rules in self._replay.whole.rules if rule in rules)
        rivals = [x for x, common in groups if any(case.rule in stage for case in common)]
        if len(rivals) < 2 or rule in self._replay.optional:
            return False
        failing = {case for failure in rivals for case in failure.cases}
        others = {x for cases in self._passed for x in cases if x.rule in stage} - failing
        return sum(map(self._is_cleared, sorted(others, key=str))) < len(rivals)

    def _clean(self, case: Case) -> list[Log]:
        """Return the passing runs of a case that lack some case of each failure."""
        failing = [set(x.cases) for x in self.failures if x.cases]
        sets = (x for x in self._passed if case in x and not any(each <= x for each in failing))
        return [log for cases in sorted(sets, key=len) for log in self._passed[cases]]

    def _has_witness(self, case: Case) -> bool:
        """Look for a passing run with no dead code in the case's op, or no more than any has."""
        least = sorted((logs[-1] for logs in self._passed.values()), key=lambda x: len(x.firings))
        allowed = min((len(self._dead(log)) for log in least[: tuning.MANY]), default=0)
        for log in self._clean(case)[: tuning.MANY]:
            if len(self._dead(log)) <= allowed and _uses_its_names(log.program):
                return True
            live = set(walk(log.program)) - {y.value for x in self._dead(log) for y in x.upwards()}
            fired = [x for x in log.firings if x.op in live and _uses_its_names(x.op)]
            if case in cases_of(fired, log):
                return True
        return False


def cases_of(firings: Sequence[Firing], log: Log) -> list[Case]:
    matched = {id(firing.op) for firing in log.firings}
    found: dict[Case, None] = {}
    for firing in firings:
        parts = (firing.op, *(x for x in children(firing.op) if id(x) not in matched))
        values = ((x, getattr(op, name)) for op in parts for name, x in fields_of(type(op)).items())
        opcodes = dict.fromkeys(x for sort, x in values if sort.is_choice or isinstance(x, Enum))
        found[Case(firing.rule, type(firing.op), tuple(opcodes))] = None
    return list(found)


def _uses_its_names(program: Op) -> bool:
    ops = list(walk(program))
    bound = {x.key for op in ops for x in bound_by(op) if not isinstance(x.mark.over, type)}
    return bound <= {key for op in ops for key in references(op)}


def _own_parts(log: Log) -> Iterator[list[object]]:
    """For each firing, yield the classes and the data of the ops that it was the first to hold."""
    seen: set[int] = set()
    for firing in log.firings:
        seen.update(map(id, walk(firing.op)))
        new = [op for result in firing.result for op in walk(result) if id(op) not in seen]
        seen.update(map(id, new))
        yield [(type(x), [getattr(x, f.name) for f in layout_of(type(x)).data_fields]) for x in new]


def _keeps_order(failure: Failure) -> dict[Case, tuple[bool, bool]]:
    """Tell whether a lowering keeps its operands' code in order, and whether it is a mere root.

    That is a root which cannot nest, and whose result shows whether it does more than hold code.
    """
    log, found = failure.log, {}
    roots = {id(each.before) for each in log.rounds}
    results = {id(x.op): x.result for each in log.rounds if each.is_lowering for x in each.firings}
    small = (x for x in failure.firings if positions_in(x.op) <= tuning.SMALL_PROGRAM)
    for firing in (x for x in small if id(x.op) in results and len(x.result) == 1):
        op, [new] = firing.op, firing.result
        own = {id(x.op) for x in log.round_of(firing).firings}

        def code_of(op: Op, own: set[int] = own) -> list[type]:
            return [x for y in results[id(op)] for x in code_of(y)] if id(op) in own else [type(op)]

        wanted = [x for child in children(op) if id(child) in own for x in code_of(child)]
        parts = (x.value for x in Cursor(new).walk() if isinstance(x.value, Op))
        given = (x for part in parts for x in code_of(part))
        is_kept = all(cls in given for cls in wanted)
        places = (x.sort for x in Cursor(op).inside() if x.sort.holds_ops)
        is_root = id(op) in roots and not any(x.accepts(op) or x.accepts((op,)) for x in places)
        is_bare = 0 < len(children(new)) <= len(wanted) and not layout_of(type(new)).data_fields
        found[Case(firing.rule, type(op))] = is_kept, is_root and (is_bare or not is_kept)
    return found
