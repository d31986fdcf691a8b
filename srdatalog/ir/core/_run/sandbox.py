"""A walker that stands at one op, for calling a rule outside a run."""

from collections.abc import Iterable, Sequence

from .._base.op import Op
from .._base.report import VerificationFailed, VerificationReport
from .._ops.layout import layout_of
from .._ops.splicing import ops_of
from .._ops.traversal import Link, climb, walk_links
from .._planning.pipeline import Pipeline, Stage
from .._registry.compiler import Compiler
from .binding import BoundStage, bind
from .context import Context
from .frames import ASIDE, Frame
from .lowerer import Lowerer, handing_down
from .memory import Memory
from .observers import Observer
from .run import Run
from .signals import Halt
from .unlowered import still_frame
from .walker import Walker

_NO_STAGE = Stage.model_construct(name="", kind="rewrite", dialects=(), rules=(), once=True)


def frame_at(op: Op, at: Link, above: Frame | None = None) -> Frame:
    """Return a frame for an op, under frames for its ancestors. `above` is the topmost one's."""
    frame = None
    for parent, field, index in reversed(list(climb(at))):
        if frame is None:
            frame = above or still_frame(None, ASIDE, parent)
        places = [place[:2] for place in layout_of(type(parent)).places(parent)]
        slot = places.index((field, index))
        frame = still_frame(frame, slot, ops_of(frame.operands[slot])[0])
    return frame or above or still_frame(None, ASIDE, op)


def walker_at(op: Op, at: Link, state: Iterable[object], config: Iterable[object]) -> Walker:
    root = [op, *(step[0] for step in climb(at))][-1]
    run = Run(root, {}, Memory(root, state, config))
    walker = Walker(run, BoundStage(_NO_STAGE, {}, frozenset()), root)
    walker.frame = frame_at(op, at)
    return walker


def lower_for_real(
    caller: Walker,
    op: Op,
    given: object,
    inserted: list[Op],
    compiler: Compiler,
    pipeline: Pipeline,
    observers: Sequence[Observer],
) -> Sequence[Op]:
    """Run the stage that lowers the op at which `caller` stands, on `op`."""
    owners, matched = compiler._op_owners(), caller.frame
    dialect = owners.get(type(matched.op)) or owners.get(type(op))
    stages = (each for each in bind(pipeline, compiler) if not each.is_rewriting)
    if (bound := next((x for x in stages if dialect in x.stage.dialects), None)) is None:
        raise ValueError(f'no stage of the pipeline lowers the dialect "{dialect}"')
    run = Run(caller.run.input, owners, caller.run.memory, None, observers)
    run.reported = caller.run.reported
    walker = Lowerer(run, bound, op)
    walker.given, walker.inserted_outside = handing_down(caller.given, given), inserted
    inner = next((at for x, at in walk_links(matched.op, once=True) if x is op), None)
    stand_in = still_frame(matched.above, matched.slot, op)  # For an op that is new.
    walker.unlowered.top = frame_at(op, inner, matched) if inner else stand_in
    try:
        return ops_of(walker.execute(Context(walker), is_whole=False))
    except Halt as halt:
        raise VerificationFailed(VerificationReport(diagnostics=halt.diagnostics)) from halt.cause
    finally:
        run.resume_collection()
