"""A `Context` for calling one rule directly."""

from collections.abc import Callable, Iterable, Sequence

from srdatalog.ir import core
from srdatalog.ir.core import (
    Observer,
    Op,
    PassDriver,
    Pipeline,
    Position,
    VerificationFailed,
    VerificationReport,
)
from srdatalog.ir.core._base import display_name, with_hint
from srdatalog.ir.core._ops import Link, climb, walk_links
from srdatalog.ir.core._run import Halt, Lowerer, Run, bind, ops_of


class Context(core.Context):
    """What the driver would hand to a rule that matched `op`, inside the program `within`.

    A shared op stands at its first position, unless `op` is a `Position` from `walk_paths`.
    `ctx.lower` calls `lower` if that is a function. If it is a `(driver, pipeline)` pair, the
    real lowerings run, and see the same surroundings and state.
    """

    def __init__(
        self,
        op: Op | Position | None = None,
        *,
        within: Op | None = None,
        state: Iterable[object] = (),
        lower: Callable[[Op], Op | Sequence[Op]] | tuple[PassDriver, Pipeline] | None = None,
    ) -> None:
        if isinstance(op, Position):
            at, op = op._at, op.op
            within = [op, *(ancestor.op for ancestor in climb(at))][-1]
        elif within is None:
            at = None
        elif op is None:
            raise TypeError(with_hint("within= needs an op", "write Context(op, within=program)"))
        else:
            at = _find(op, within)
        self._root = within or op or Op()
        super().__init__(Run(self._root, {}, None, state, ()).memory)
        self._op, self._at = op or self._root, at
        self._lowering = lower
        self._observers: tuple[Observer, ...] = ()  # Rule coverage watches `ctx.lower` here.

    @property
    def reason(self) -> str | None:
        """What a rule last passed to `decline`."""
        return self._reason

    def _lower(self, op: Op) -> Sequence[Op]:
        if self._lowering is None:
            hint = "pass lower=(driver, pipeline), or a function that stands in for the lowerings"
            raise RuntimeError(with_hint("this Context was given no way to lower ops", hint))
        if isinstance(self._lowering, tuple):
            return self._lower_for_real(op, *self._lowering)
        result = self._lowering(op)
        return (result,) if isinstance(result, Op) else result

    def _lower_for_real(self, op: Op, driver: PassDriver, pipeline: Pipeline) -> Sequence[Op]:
        owners = driver.compiler._op_owners()
        dialect = owners.get(type(self._op)) or owners.get(type(op))
        for bound in bind(pipeline, driver.compiler, owners):
            if bound.stage.kind == "lowering" and dialect in bound.stage.dialects:
                break
        else:
            raise ValueError(f'no stage of the pipeline lowers the dialect "{dialect}"')
        run = Run(self._root, owners, None, (), self._observers)
        run.memory = self._memory
        engine = Lowerer(run, bound, op)
        try:
            engine.enter_input()
            outcome = engine.stacks.deeper(engine.visit, op, self._place_of(op))
            if engine._leftovers:
                raise Halt(*engine._leftovers)
        except Halt as halt:
            report = VerificationReport(diagnostics=halt.diagnostics)
            raise VerificationFailed(report) from halt.cause
        finally:
            engine.close()
        return ops_of(outcome)

    def _place_of(self, operand: Op) -> Link:
        """Return where an op stands below the matched one. A new one takes the latter's place."""
        inner = next((at for op, at in walk_links(self._op, once=True) if op is operand), None)
        at = self._at
        for parent, field, index in reversed(list(climb(inner))):
            at = parent, field, index, at
        return at


def _find(op: Op, root: Op) -> Link:
    for candidate, at in walk_links(root, once=True):
        if candidate is op:
            return at
    problem = f"this {display_name(type(op))} is not part of the program given as within="
    raise ValueError(with_hint(problem, "pass the very op, not an equal one"))
