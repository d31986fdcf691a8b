"""Saying when rules run: `Phase`, and the steps of a schedule."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from pydantic import ConfigDict, InstanceOf, field_validator

from .._base.documents import Versioned
from .._base.errors import PipelineError, RegistrationError
from .._base.wording import brief, with_hint


def is_dialect_name(name: object) -> bool:
    return isinstance(name, str) and all(map(str.isidentifier, name.split(".")))


@dataclass(frozen=True, init=False)
class Lower:
    """The stage that lowers some dialects: a step of a schedule, or a point to place a phase by."""

    dialects: tuple[str, ...]

    def __init__(self, *dialects: str) -> None:
        if not dialects or not all(map(is_dialect_name, dialects)):
            problem = f"Lower takes the names of dialects, not {brief(dialects)}"
            raise PipelineError(with_hint(problem, 'write Lower("rel") or Lower("rel", "expr")'))
        object.__setattr__(self, "dialects", tuple(sorted(set(dialects))))


class Phase(Versioned, frozen=True):
    """A stage of its own, for the rewrites that join it with `phase=`.

    It runs at the first point that `after`, `before` and the dialects of those rewrites allow.
    `top_down` offers an op to them before its operands. `once` offers each op of the input once,
    and never what a rule built. A `required` phase cannot be disabled or left out of a schedule.
    """

    model_config = ConfigDict(strict=True, extra="forbid")

    name: str
    after: tuple["InstanceOf[Phase] | InstanceOf[Lower]", ...] = ()
    before: tuple["InstanceOf[Phase] | InstanceOf[Lower]", ...] = ()
    top_down: bool = False
    once: bool = False
    required: bool = False

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not name.strip() or ":" in name or not name.isprintable():
            raise ValueError('a phase is named by one line of text without ":"')
        return name

    @field_validator("after", "before", mode="before")
    @classmethod
    def _check_points(cls, points: object) -> object:
        if not isinstance(points, tuple) or not all(isinstance(x, Phase | Lower) for x in points):
            problem = "this takes a tuple of phases and lowerings"
            raise ValueError(with_hint(problem, 'write it as (SIMPLIFY,) or (Lower("rel"),)'))
        return points

    def _outline(self) -> tuple[object, ...]:
        """All that it says, with other phases by name, since their chain may be long."""
        sides = (self.after, self.before)
        points = [frozenset(x.name if isinstance(x, Phase) else x for x in side) for side in sides]
        return self.name, *points, self.top_down, self.once, self.required

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Phase) and self._outline() == other._outline()

    def __hash__(self) -> int:
        return hash(self._outline())


@dataclass(frozen=True, init=False)
class Repeat:
    """Steps of a schedule that run until a round changes nothing, or `at_most` times."""

    steps: tuple["Step", ...]
    at_most: int

    def __init__(
        self, *steps: "Phase | Repeat | Callable[..., object] | str", at_most: int
    ) -> None:
        if not steps or not all(isinstance(x, Phase | Repeat | str) or callable(x) for x in steps):
            problem = f"Repeat takes phases, rewrites and other repeats, not {brief(steps)}"
            raise PipelineError(with_hint(problem, "a lowering runs once, so put it outside"))
        if type(at_most) is not int or at_most < 1:
            problem = f"Repeat has at_most={brief(at_most)}"
            raise PipelineError(with_hint(problem, "give a number of rounds, 1 or more"))
        object.__setattr__(self, "steps", steps)
        object.__setattr__(self, "at_most", at_most)


# A rewrite is given as its function or by name. A phase may be given by name too.
Step: TypeAlias = Phase | Lower | Repeat | Callable[..., object] | str
Disabled: TypeAlias = Phase | Callable[..., object] | str


def with_neighbours(phase: Phase, seen: set[int]) -> Iterator[Phase]:
    """Yield a phase and those that it is placed by, however indirectly, unless they are `seen`."""
    found = [phase]
    for each in found:
        if id(each) not in seen:
            seen.add(id(each))
            yield each
            found += (point for point in (*each.after, *each.before) if isinstance(point, Phase))


def phases_by_name(joined: Iterable[tuple[str, Phase]]) -> dict[str, Phase]:
    """Gather the phases that some rules join or are placed by. Each comes with its rule's name."""
    found: dict[str, tuple[str, Phase]] = {}
    seen: set[int] = set()
    for rule, own in joined:
        for phase in with_neighbours(own, seen):
            other, first = found.setdefault(phase.name, (rule, phase))
            if first != phase:
                users = other if other == rule else f"{other} and {rule}"
                problem = f'two different phases are named "{phase.name}": see {users}'
                raise RegistrationError(with_hint(problem, "import the one phase, or rename one"))
    return {name: phase for name, (_, phase) in found.items()}
