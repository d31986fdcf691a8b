"""A lowerer that stands at one op, for calling a rule outside a run."""

from collections.abc import Iterable, Sequence

from .._base.op import Op
from .._base.report import VerificationFailed, VerificationReport
from .._base.sites import SITE
from .._ops.fresh import SUPPLY
from .._ops.traversal import Link, climb, walk
from .._planning.pipeline import Pipeline, Stage
from .._registry.compiler import Compiler
from .._run.binding import BoundStage, bind
from .._run.context import Context
from .._run.dispatch import Dispatcher
from .._run.lowerer import Lowerer
from .._run.memory import Memory
from .._run.observers import Observer
from .._run.run import Run
from .._run.signals import Fault, Halt
from .._run.unlowered import INSIDE, Source
from .execution import lowerer_for

_NO_STAGE = Stage.model_construct(name="", kind="lowering", dialects=(), rules=())


class Sandbox:
    """The surroundings of one op. `engine` answers questions there, and has no rules of its own."""

    def __init__(
        self,
        op: Op,
        at: Link,
        given: Sequence[object],
        state: Iterable[object],
        config: Iterable[object],
    ) -> None:
        self._op, self._at, self._given = op, at, {type(value): value for value in given}
        self._root = [op, *(step[0] for step in climb(at))][-1]
        self._memory = Memory(self._root, state, config)
        self._real: dict[int, Lowerer] = {}  # By the number of their stage.
        self._handed: list[Op] = []
        bound = BoundStage(_NO_STAGE, {}, frozenset())
        bound.has_graphs = any(each.__graph__ for each in walk(self._root))
        self.engine = self._standing(Run(self._root, {}, self._memory), bound)

    def _standing(self, run: Run, bound: BoundStage) -> Lowerer:
        engine = lowerer_for(Dispatcher(run, bound, self._root))
        engine.unlowered.take_input()
        engine.unlowered.is_strict = False
        node = engine.unlowered.root()
        for parent, field, index in reversed(list(climb(self._at))):
            places = [place[:2] for place in node.plan.layout.places(parent)]
            node = node.child(places.index((field, index)))
        source = Source(self._op, None, INSIDE)
        source.node, engine.task, engine.tree.given = node, engine.stand_at(source), self._given
        engine.tree.source = source
        return engine

    def lower(
        self,
        op: Op,
        given: object,
        compiler: Compiler,
        pipeline: Pipeline,
        observers: Sequence[Observer],
    ) -> tuple[list[Op], list[Op]]:
        """Lower `op` as the stage for the op at hand would. Return that, and what it inserts."""
        owners = compiler._op_owners()
        dialect = owners.get(type(self._op)) or owners.get(type(op))
        for number, bound in enumerate(bind(pipeline, compiler)):
            if not bound.is_rewriting and dialect in bound.stage.dialects:
                if number not in self._real:
                    run = Run(self._root, owners, self._memory, None, observers)
                    run.reported = self.engine.dispatcher.run.reported
                    self._real[number] = self._standing(run, bound)
                return self._lower(self._real[number], op, given)
        raise ValueError(f'no stage of the pipeline lowers the dialect "{dialect}"')

    def _lower(self, engine: Lowerer, op: Op, given: object) -> tuple[list[Op], list[Op]]:
        dispatcher, top = engine.dispatcher, engine.task
        self._handed.append(op)
        if op not in (inputs := dispatcher.run.inputs()):
            for each in walk(op):
                inputs.add(each)
        dispatcher.context = Context(engine)
        site, supply = SITE.set(dispatcher.site), SUPPLY.set(self._memory.names)
        try:
            try:
                result = engine.lower(op, given, 0)
            except Fault as fault:
                engine.halt(fault)
        except Halt as halt:
            self._real.clear()  # It has stopped halfway.
            report = VerificationReport(diagnostics=halt.diagnostics)
            raise VerificationFailed(report) from halt.cause
        finally:
            SITE.reset(site)
            SUPPLY.reset(supply)
        inserted, top.inserted = top.inserted or [], None
        return result, [each for each in inserted if isinstance(each, Op)]
