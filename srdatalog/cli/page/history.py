"""Watching a run for its page: each firing, and where each op comes from.

An op's origin is one of these. `assets/lineage.js` reads them.

    null                      it is of the input
    3                         `firings[3]` was the first to return it, and is of its builder
    {"rule", "handedFor"}     its builder handed it to `ctx.lower`, while at work on that op
    {"rebuilt"} or {"twin"}   it is the driver's copy of that op
    {"rule", "returnedBy"}    that firing was the first to return it, but is of another rule
    {"rule"}                  no more is known

`rule` is the builder, or null if no rule built it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from srdatalog.ir.core import Firing, Op, Stage, VerificationError
from srdatalog.ir.core._base import facts_of
from srdatalog.ir.core._driver import collection_paused
from srdatalog.ir.core._run import Witness, builder_of

from .op_table import Numbering, OpTable

STAGE_MEGABYTES = 20  # A stage's firings are recorded until they take about this much.
_FIRING_BYTES = 15


@dataclass
class Part:
    """What one run of a stage has added to the history."""

    first_op: int
    size_limit: int
    first_unrecorded_step: int | None = None


class History(Witness):
    """Numbers the input as part 0, and then each stage as it runs."""

    def __init__(self) -> None:
        self.ops = OpTable()
        self.rules = Numbering[str]()
        self.parts = [Part(0, 0)]
        self.firings: list[list[int]] = []  # Each is `[step, part, rule, op, *result]`.
        self._warnings: dict[int, int] = {}
        self._copy_of = object()  # A key to an op's facts, which do not keep a passing copy alive.

    def number(self, op: Op) -> int:
        """Return the number of an op. If it is new, no firing on record has returned it."""
        with collection_paused():
            return self.ops.add(op, self._origin if len(self.parts) > 1 else lambda _: None)

    def part_of(self, finding: VerificationError) -> int:
        """Tell in which part a finding was made. Any but a warning has ended the run."""
        return self._warnings.get(id(finding), len(self.parts) - 1)

    def before_stage(self, stage: Stage, program: Op) -> None:
        self.number(program)
        self.parts.append(Part(self.ops.count, self.ops.size + STAGE_MEGABYTES * 10**6))

    def after_stage(self, stage: Stage, program: Op) -> None:
        self.number(program)

    def warned(self, findings: Sequence[VerificationError]) -> None:
        self._warnings |= dict.fromkeys(map(id, findings), len(self.parts) - 1)

    def fired(self, firing: Firing) -> None:
        ops, part, index = self.ops, self.parts[-1], len(self.firings)
        if ops.size > part.size_limit:
            part.first_unrecorded_step = part.first_unrecorded_step or firing.step
            return

        def origin(op: Op) -> object:
            if copy := self._as_copy(op):
                return copy
            if builder_of(op) == firing.rule:
                return index
            return {"rule": self._builder(op), "returnedBy": index}

        ops.size += _FIRING_BYTES
        matched = ops.add(firing.op, self._origin)
        result = [ops.add(op, origin) for op in firing.result]
        rule = self.rules[firing.rule]
        self.firings.append([firing.step, len(self.parts) - 1, rule, matched, *result])

    def handed(self, rule: str, matched: Op, op: Op) -> None:
        if self.ops.size > self.parts[-1].size_limit:
            return
        built = {"rule": self.rules[rule], "handedFor": self.ops.add(matched, self._origin)}
        self.ops.add(
            op,
            lambda new: (
                self._as_copy(new) or (built if builder_of(new) == rule else self._origin(new))
            ),
        )

    def rebuilt(self, op: Op, copy: Op) -> None:
        if (source := self._source(op)) is not None:
            facts_of(copy)[self._copy_of] = {"rebuilt": source}

    def twinned(self, op: Op, copy: Op) -> None:
        if (source := self.ops.find(op)) is not None:
            facts_of(copy)[self._copy_of] = {"twin": source}
        elif origin := self._as_copy(op):
            facts_of(copy)[self._copy_of] = origin

    def _source(self, op: Op) -> int | None:
        """Return the number of an op, or else of the nearest that it is a copy of."""
        if (number := self.ops.find(op)) is None and (origin := self._as_copy(op)):
            [number] = origin.values()
        return number

    def _as_copy(self, op: Op) -> dict[str, int] | None:
        origin = getattr(op, "__facts__", {}).get(self._copy_of)
        return origin if isinstance(origin, dict) else None

    def _origin(self, op: Op) -> object:
        return self._as_copy(op) or {"rule": self._builder(op)}

    def _builder(self, op: Op) -> int | None:
        return None if (rule := builder_of(op)) is None else self.rules[rule]
