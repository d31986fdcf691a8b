"""Which variable a join should bind next. There are no statistics, only the shape of the rule."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ..expr import Call, Expr, Var
from .goals import ORDERINGS, Access, Goal, Reach, is_definition, solve
from .ops import Constraint, Reduce


@dataclass
class Choice:
    """The goals that are left at one point of a plan, and the variables bound by then."""

    goals: list[Goal | Access]
    bound: set[str]

    @cached_property
    def shared(self) -> set[str]:
        """The free variables that more than one goal waits for."""
        uses = Counter(name for goal in self.goals for name in goal.variables - self.bound)
        return {name for name, number in uses.items() if number > 1}

    def best_variable(self, atoms: list[Access]) -> str:
        """Prefer one that other goals wait for, in atoms that are the most narrowed down."""
        scores: dict[str, tuple[int, ...]] = {}
        homes = Counter(name for access in atoms for name in access.variables)
        literals = [goal.literal for goal in self.goals if isinstance(goal, Goal)]
        groups = {name for each in literals if isinstance(each, Reduce) for name in each.group}
        limited = [names - self.bound for names in self._compared if names & self.bound]
        downstream = self._downstream(atoms)
        for access in atoms:
            free = access.variables - self.bound
            is_narrowed = bool(access.matched or access.known_columns(self.bound))
            for column, value in access.unmatched.items():
                if isinstance(value, Var) and (name := value.name) in free:
                    is_limited = {name} in limited
                    score = (
                        name in self.shared,
                        access not in downstream and not self._is_better_computed(name, access),
                        is_limited or not access.all_variables.isdisjoint(self.bound),
                        is_narrowed,
                        -len(free) if is_narrowed else 0,
                        -access.position,
                        is_limited,
                        name in groups,  # Then its aggregate is computed once for each group.
                        homes[name],
                        -column,
                    )
                    scores[name] = max(score, scores.get(name, score))
        return max(scores, key=scores.__getitem__)

    @cached_property
    def _atoms(self) -> list[Access]:
        return [goal for goal in self.goals if isinstance(goal, Access)]

    @cached_property
    def _constraints(self) -> list[tuple[Goal, Expr]]:
        return [
            (goal, goal.literal.condition)
            for goal in self.goals
            if isinstance(goal, Goal) and isinstance(goal.literal, Constraint)
        ]

    @cached_property
    def _compared(self) -> list[set[str]]:
        """The variables of each inequality."""
        return [
            goal.variables
            for goal, condition in self._constraints
            if isinstance(condition, Call) and condition.function in ORDERINGS
        ]

    def _downstream(self, atoms: list[Access]) -> list[Access]:
        """Return the atoms not to start at: lookups lead to them from another, but not back."""
        unary = [x for goal, x in self._constraints if len(goal.variables - self.bound) == 2]
        if not unary or any(each.all_variables & self.bound for each in atoms):
            return []
        reach = Reach([each.variables for each in atoms], unary)
        reached = {each: reach.starting_at(self.bound | each.variables) for each in atoms}
        return [
            access for access in atoms if any(reached[access] < reached[other] for other in atoms)
        ]

    def _is_better_computed(self, name: str, access: Access) -> bool:
        """Tell whether to bind the inputs of an equation `name = ...` first, and look `name` up."""
        for goal, condition in self._constraints:
            if name in goal.variables and is_definition(goal.literal, name):
                inputs = goal.variables - self.bound - {name}
                earlier = (each for each in self._atoms if each.position < access.position)
                is_written_last = inputs <= {x for each in earlier for x in each.variables}
                if all(solve(condition, x) for x in inputs):
                    # Each way round is a lookup, so the written order decides where to start.
                    is_offset = len(goal.variables) > 2
                    is_apart = access.all_variables.isdisjoint(self.bound)
                    if inputs and is_written_last and (is_offset or is_apart):
                        return True
                elif is_written_last or not any(name in x and inputs & x for x in self._compared):
                    return True
        return False
