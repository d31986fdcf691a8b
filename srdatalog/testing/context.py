"""A `Context` for calling one rule directly."""

from collections.abc import Callable, Iterable, Sequence
from typing import Never

from pydantic import BaseModel

from srdatalog.ir import core
from srdatalog.ir.core import Op, PassDriver, Pipeline, Position, VerificationError
from srdatalog.ir.core._base import display_name, with_hint
from srdatalog.ir.core._driver import Sandbox
from srdatalog.ir.core._ops import Link, walk_links
from srdatalog.ir.core._run import EVERY_RUN

# For tools that watch direct calls, such as rule coverage: each is told of every new context.
EVERY_CONTEXT: list[Callable[["Context"], None]] = []


class Context(core.Context):
    """What the driver would hand to a rule that matched `op`, inside the program `within`.

    A shared op stands at its first position, unless `op` is a `Position` from `walk_paths`.
    `ctx.lower` calls `lower` if that is a function. If it is a `(driver, pipeline)` pair, the
    real lowerings run, and see the same surroundings and state. `given` holds what lowerings above
    would have handed down.
    """

    def __init__(
        self,
        op: Op | Position | None = None,
        *,
        within: Op | None = None,
        state: Iterable[object] = (),
        lower: Callable[[Op], Op | Sequence[Op]] | tuple[PassDriver, Pipeline] | None = None,
        config: Iterable[BaseModel] = (),
        given: object = (),
    ) -> None:
        if isinstance(op, Position):
            at, op = op._at, op.op
        elif within is None:
            at = None
        elif op is None:
            raise TypeError(with_hint("within= needs an op", "write Context(op, within=program)"))
        else:
            at = _find(op, within)
        values = given if type(given) in (list, tuple) and isinstance(given, Sequence) else [given]
        self._sandbox = Sandbox(op or Op(), at, values, state, config)
        super().__init__(self._sandbox.engine)
        self._lowering, self._lower = lower, self._lower_as_told
        self._inserted: list[Op] = []
        for tell in EVERY_CONTEXT:
            tell(self)

    @property
    def reason(self) -> str | None:
        """What a rule last passed to `decline`."""
        reason = self._engine.dispatcher.reason
        return None if reason is None else str(reason)

    @property
    def reported(self) -> tuple[VerificationError, ...]:
        """What rules have passed to `report`."""
        return tuple(self._engine.dispatcher.run.reported)

    @property
    def inserted(self) -> tuple[Op, ...]:
        """What rules have passed to `insert_before`, lowered if there is a way to."""
        return tuple(self._inserted)

    def insert_before(self, cls: type[Op] | type[Never], *ops: Op) -> None:
        node = self._sandbox.engine.tree.position()
        if node.above and not isinstance(node.op, cls) and node.enclosing(cls) is None:
            raise LookupError(f"no {cls.__name__} encloses this op")
        is_real = isinstance(self._lowering, tuple)
        for op in ops:
            lowered = self.lower_all(op, Op) if is_real else (op,)
            self._inserted += lowered

    def _lower_as_told(self, op: Op, given: object, number: int) -> Sequence[Op]:
        if self._lowering is None:
            hint = "pass lower=(driver, pipeline), or a function that stands in for the lowerings"
            raise RuntimeError(with_hint("this Context was given no way to lower ops", hint))
        if not isinstance(self._lowering, tuple):
            result = self._lowering(op)
            return (result,) if isinstance(result, Op) else result
        driver, pipeline = self._lowering
        observers = [watch(driver.compiler) for watch in EVERY_RUN]
        result, inserted = self._sandbox.lower(op, given, driver.compiler, pipeline, observers)
        self._inserted += inserted
        return result


def _find(op: Op, root: Op) -> Link:
    for candidate, at in walk_links(root, once=True):
        if candidate is op:
            return at
    problem = f"this {display_name(type(op))} is not part of the program given as within="
    raise ValueError(with_hint(problem, "pass the very op, not an equal one"))
