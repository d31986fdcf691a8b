"""What `execute` returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from .._base.documents import Model
from .._base.op import Op
from .._base.report import VerificationReport
from .._planning.pipeline import spellings


class _ByRule(dict[str, int]):
    """Counts by rule id. A bare name gives the sum over the rules of that name."""

    def __missing__(self, name: str) -> int:
        counts = [count for rule_id, count in self.items() if name in spellings(rule_id)]
        if not counts:
            raise KeyError(name)
        return sum(counts)

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or any(name in spellings(rule_id) for rule_id in self)

    def get(self, name: str, default: object = None, /) -> Any:  # As overloaded on `dict`.
        return self[name] if name in self else default  # noqa: SIM401


_Firings = Annotated[dict[str, int], AfterValidator(_ByRule)]


class StageStats(Model, frozen=True):
    """One stage's time, without verification, and how often each of its rules fired."""

    name: str
    seconds: float
    firings: _Firings


class Stats(Model, frozen=True):
    """The stages that ran, and how often each rule of the pipeline fired in all, zeros included.

    `firings` is keyed by rule id. A bare name gives the sum over the rules of that name.
    """

    stages: tuple[StageStats, ...]
    firings: _Firings


_Counts = tuple[list[tuple[str, float, dict[str, int]]], list[str]]  # By stage, and all rule ids.


class _Counted:
    """Builds `stats` when they are first read, since that takes a fifth of a small run."""

    __slots__ = ("_counts",)
    _counts: _Counts

    if not TYPE_CHECKING:  # A type checker would then allow any attribute.

        def __getattr__(self, name: str) -> object:
            if name == "stats":
                object.__setattr__(self, name, _stats(*self._counts))
            return object.__getattribute__(self, name)


@dataclass(frozen=True, slots=True)
class RunResult(_Counted):
    """What `execute` returns.

    If `report` is not ok, `program` is the last good IR and `cause` any exception behind it.
    """

    program: Op
    report: VerificationReport
    stats: Stats
    cause: BaseException | None = field(default=None, compare=False)

    def __reduce__(self) -> tuple[type["RunResult"], tuple[Op, VerificationReport, Stats]]:
        """Leave out `cause`: a user's exception need not pickle, and the report describes it."""
        return RunResult, (self.program, self.report, self.stats)


def result_of(
    program: Op, report: VerificationReport, counts: _Counts, cause: BaseException | None
) -> RunResult:
    result = object.__new__(RunResult)
    for name, value in (
        ("program", program),
        ("report", report),
        ("_counts", counts),
        ("cause", cause),
    ):
        object.__setattr__(result, name, value)
    return result


def _stats(stages: list[tuple[str, float, dict[str, int]]], rule_ids: Iterable[str]) -> Stats:
    total = _ByRule.fromkeys(rule_ids, 0)
    each = []
    for name, seconds, firings in stages:
        for rule_id, count in firings.items():
            total[rule_id] += count
        each.append(
            StageStats.model_construct(name=name, seconds=seconds, firings=_ByRule(firings))
        )
    return Stats.model_construct(stages=tuple(each), firings=total)
