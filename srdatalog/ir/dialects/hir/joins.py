"""Planning the joins of one rule.

Variables are bound one at a time, by intersecting all atoms that mention them. The order starts
at the delta and then follows what is connected to the bound variables, so it forms no needless
product. Everything else runs as early as it can, except what may fail: that waits for the
literals written before it, which may be its guards.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from srdatalog.ir.core import Op

from .. import mir
from ..expr import Expr, Function, Kind, Var, variables
from .clauses import Body, occurrences
from .goals import Access, Goal, connected, solve
from .ops import Aggregator, Atom, Constraint, Not, Reduce, Rule, Wildcard
from .ordering import Choice
from .schema import kind_of

_Link = Callable[[mir.Step], mir.Step]  # A step that is still missing its `then`.
_COMBINERS = {
    (Aggregator.MIN, Kind.NUMBER): Function.MINIMUM,
    (Aggregator.MAX, Kind.NUMBER): Function.MAXIMUM,
    (Aggregator.MIN, Kind.SYMBOL): Function.SYMBOL_MINIMUM,
    (Aggregator.MAX, Kind.SYMBOL): Function.SYMBOL_MAXIMUM,
}


def plan_rule(
    rule: Rule, growing: frozenset[str], delta: int | None, kinds: Mapping[str, Kind]
) -> mir.Step:
    """Plan a normal rule, starting from the delta of the atom at position `delta`, if given."""
    [head] = rule.heads
    pipeline = _Pipeline(kinds, frozenset() if delta is None else growing)
    goals = pipeline.goals(rule.body, delta, unused=_used_once(head, *rule.body))
    planner = _Planner(pipeline, goals, set(), needed=variables(head))
    if delta is not None:
        planner.start_at(next(g for g in goals if isinstance(g, Access) and g.position == delta))
    step = planner.plan(mir.InsertInto(head.relation, head.arguments))
    # The first scan is the one whose rows may be shared out among threads.
    for access in sorted(pipeline.roots, key=lambda each: each is planner.driver):
        step = mir.Scan(access.name, access.index, access.version, step)
    return step


def _used_once(*parts: Op) -> set[str]:
    uses = Counter(use.name for use in occurrences(*parts))
    uses.update(name for part in parts if isinstance(part, Reduce) for name in part.group)
    return {name for name in uses if uses[name] == 1}


@dataclass
class _Pipeline:
    """What the planners of a rule, of its aggregates and of its existence tests share."""

    kinds: Mapping[str, Kind]
    growing: frozenset[str]  # Empty, unless the pipeline runs in each round.
    roots: list[Access] = field(default_factory=list)  # Opened before the first step.
    numbers: "count[int]" = field(default_factory=lambda: count(1))

    def fresh(self, prefix: str) -> str:
        return f"{prefix}#{next(self.numbers)}p"

    def access(
        self, atom: Atom, position: int, version: mir.Version, unmatched: dict[int, Expr]
    ) -> Access:
        name = self.fresh(atom.relation)
        return Access(name, atom.relation, version, position, len(atom.arguments), unmatched)

    def goals(
        self, body: Body, delta: int | None, unused: set[str], *, every_row: bool = False
    ) -> list[Goal | Access]:
        goals: list[Goal | Access] = []
        for position, literal in enumerate(body):
            if not isinstance(literal, Atom):
                goals.append(Goal(literal, position))
                continue
            version = (
                mir.Version.GROWING if literal.relation in self.growing else mir.Version.COMPLETE
            )
            unmatched = {
                column: value
                for column, value in enumerate(literal.arguments)
                if not isinstance(value, Wildcard)
                and not (isinstance(value, Var) and value.name in unused)
            }
            if (
                position == delta or every_row
            ):  # A delta has one order, so no column can be skipped.
                end = len(literal.arguments) if every_row else max(unmatched, default=-1) + 1
                unmatched = {c: unmatched.get(c) or Var(self.fresh("any")) for c in range(end)}
                version = version if every_row else mir.Version.DELTA
            goals.append(self.access(literal, position, version, unmatched))
        return goals


class _Planner:
    """Plans `goals`. Only the bindings of `needed` matter; `None` means that each one counts."""

    def __init__(
        self,
        pipeline: _Pipeline,
        goals: list[Goal | Access],
        bound: set[str],
        needed: set[str] | None,
    ) -> None:
        self.pipeline, self.goals, self.bound, self.needed = pipeline, goals, set(bound), needed
        self.links: list[_Link] = []
        self.driver: Access | None = None
        self.is_test = False

    def start_at(self, delta: Access) -> None:
        self.driver = delta
        self._look_up(delta, [])

    def plan(self, last: mir.Step) -> mir.Step:
        while self.goals:
            progress = (
                self._run_goal(
                    lambda goal: not goal.may_fail and not isinstance(goal.literal, Reduce)
                )
                or self._match_bound_columns()
                or self._run_goal(self._is_guarded)
                or self._test_existence()
                or self._join()
                or self._run_goal(lambda goal: True)
            )
            if not progress:
                raise ValueError("the rule has an ungrounded variable")
        for link in reversed(self.links):
            last = link(last)
        return last

    @property
    def atoms(self) -> list[Access]:
        return [goal for goal in self.goals if isinstance(goal, Access)]

    def _is_guarded(self, goal: Goal) -> bool:
        """Tell whether all that might protect `goal` has run: what precedes it, and its sources."""
        inputs, outputs = goal.variables & self.bound, goal.variables - self.bound

        def may_guard(other: Goal | Access) -> bool:
            uses = other.all_variables if isinstance(other, Access) else other.variables
            if other.position < goal.position:  # Unless it only waits for this goal's result.
                return bool(uses & self.bound or not uses & outputs)
            return isinstance(other, Access) and bool(
                other.variables & inputs and not uses & outputs
            )

        return not goal.may_fail or not any(map(may_guard, self.goals))

    def _run_goal(self, may_run: Callable[[Goal], bool]) -> bool:
        for goal in self.goals:
            if isinstance(goal, Goal) and may_run(goal) and (link := self._link_for(goal)):
                for access in self.atoms if goal.may_fail else ():
                    if access.position < goal.position:  # It guards at least by being empty.
                        self._look_up(access, access.known_columns(self.bound))
                self.links.append(link)
                self.bound |= goal.variables
                self.goals.remove(goal)
                return True
        return False

    def _link_for(self, goal: Goal) -> _Link | None:
        unbound = list(goal.variables - self.bound)
        match goal.literal, unbound:
            case Constraint(condition), []:
                return partial(mir.Filter, condition)
            case Constraint(condition), [name] if not self._is_result(name):
                value = solve(condition, name)
                return partial(mir.Bind, name, value) if value else None
            case Not(Atom(_, arguments) as atom), []:
                unmatched = {c: x for c, x in enumerate(arguments) if not isinstance(x, Wildcard)}
                access = self.pipeline.access(atom, goal.position, mir.Version.COMPLETE, unmatched)
                self._open(access)
                return partial(mir.Negation, *access.advance(list(unmatched)))
            case Reduce(variable) as reduce, [name] if name == variable:
                return self._aggregate(reduce)
        return None

    def _is_result(self, name: str) -> bool:
        literals = (goal.literal for goal in self.goals if isinstance(goal, Goal))
        return any(isinstance(literal, Reduce) and literal.variable == name for literal in literals)

    def _aggregate(self, reduce: Reduce) -> _Link:
        kind = kind_of(reduce.target, self.pipeline.kinds) or Kind.NUMBER
        function = _COMBINERS.get((reduce.aggregator, kind), Function.ADD)
        counts = function is Function.ADD
        every_row = counts and sum(isinstance(literal, Atom) for literal in reduce.body) == 1
        unused = set() if counts else _used_once(reduce.target, *reduce.body) - reduce.group
        goals = self.pipeline.goals(reduce.body, None, unused, every_row=every_row)
        inner = _Planner(
            self.pipeline, goals, self.bound, None if counts else variables(reduce.target)
        )
        return partial(
            mir.Aggregate, reduce.variable, function, inner.plan(mir.Collect(reduce.target))
        )

    def _open(self, access: Access) -> None:
        if not access.is_open:
            access.is_open = True
            if access.version is mir.Version.GROWING:
                self.links.append(
                    lambda then: mir.Scan(access.name, access.index, access.version, then)
                )
            else:
                self.pipeline.roots.append(access)

    def _look_up(self, access: Access, columns: list[int]) -> None:
        self._open(access)
        self.links.append(partial(mir.Lookup, *access.advance(columns)))
        if not access.unmatched:
            self.goals.remove(access)

    def _match_bound_columns(self) -> bool:
        """Narrow an atom by what is known. A growing one is in pieces, so it is opened late."""
        for access in self.atoms:
            columns = access.known_columns(self.bound)
            is_late = access.version is mir.Version.GROWING and not access.is_open
            if len(columns) == len(access.unmatched) and is_late and len(columns) < access.arity:
                inner = _Planner(self.pipeline, [access], self.bound, set())
                inner._look_up(access, columns)
                self._add_test([access], inner)
                return True
            if len(columns) == len(access.unmatched) or (columns and not is_late):
                self._look_up(access, columns)
                return True
        return False

    def _test_existence(self) -> bool:
        """Goals that bind nothing needed only have to hold once."""
        if self.needed is None:
            return False
        groups = connected(self.goals, lambda goal: goal.variables - self.bound)
        for group in groups[: -1 if self.is_test else None]:
            binds = {name for goal in group for name in goal.variables} - self.bound
            has_atom = any(isinstance(goal, Access) for goal in group)
            if has_atom and binds.isdisjoint(self.needed) and not any(g.may_fail for g in group):
                self._add_test(group, _Planner(self.pipeline, group[:], self.bound, set()))
                return True
        return False

    def _add_test(self, group: list[Goal | Access], inner: "_Planner") -> None:
        inner.is_test = True
        self.goals = [goal for goal in self.goals if goal not in group]
        self.links.append(
            partial(mir.Exists, self.pipeline.fresh("found"), inner.plan(mir.Found()))
        )

    def _join(self) -> bool:
        """Bind one more variable, or all those of an atom that nothing else mentions."""
        if not (atoms := self.atoms):
            return False
        choice = Choice(self.goals, self.bound)
        shared = choice.shared
        delta = next((each for each in atoms if each.version is mir.Version.DELTA), None)
        # The columns of a delta that no other goal waits for come last, so no join is repeated.
        can_wait = delta and delta.matched and delta.variables.isdisjoint(shared)
        if can_wait and any(each.variables & shared for each in atoms):
            delta, atoms = None, [each for each in atoms if each is not delta]
        if delta:
            [name], atoms = variables(next(iter(delta.unmatched.values()))), [delta]
        else:
            name = choice.best_variable(atoms)
            atoms = [access for access in atoms if name in access.variables]
        # The widest atom is likely the longest, and slicing it also splits a heavy key.
        self.driver = self.driver or max(atoms, key=lambda access: len(access.unmatched))
        for access in atoms:
            if columns := access.known_columns(self.bound):
                self._look_up(access, columns)
            self._open(access)
        first = atoms[0]
        is_whole = len(first.matched) + len(first.variables - self.bound) == first.arity
        is_last = len(first.unmatched) == 1 or first.variables.isdisjoint(shared)
        if len(atoms) == 1 and is_whole and (is_last or self._is_read_once(first)):
            cursor, values = first.advance(list(first.unmatched))
            names = tuple(use.name for use in occurrences(*values))
            self.links.append(partial(mir.CartesianJoin, names, cursor))
        else:
            names = (name,)
            cursors = tuple(access.advance([access.column_of(name)])[0] for access in atoms)
            self.links.append(partial(mir.ColumnJoin, name, cursors))
        self.bound.update(names)
        self.goals = [
            goal
            for goal in self.goals
            if isinstance(goal, Goal) or goal.unmatched or goal not in atoms
        ]
        return True

    def _is_read_once(self, access: Access) -> bool:
        """Tell whether an atom is just filtered, in no loop: then a new index would not pay."""
        others = [goal for goal in self.goals if goal is not access]
        only_filters = all(
            isinstance(goal, Goal)
            and isinstance(goal.literal, Constraint)
            and goal.variables <= access.variables
            for goal in others
        )
        return only_filters and not self.bound and not self.pipeline.growing
