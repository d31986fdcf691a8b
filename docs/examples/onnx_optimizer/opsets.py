"""A fused operator may need a later opset. Then every node of the model has to move there."""

from dataclasses import replace

import numpy as np
from onnx.defs import OpSchema

from srdatalog.ir.core import Context, Op, VerificationError, analysis, rewrite, select, verifier

from .nodes import as_node, is_plain, schema_of
from .ops import ONNX, Const, Model, Node, Operator
from .schedule import NEWEST, OLDEST, SPELL_OUT, Options
from .shapes import rank_of

# From which opset up to `NEWEST` an operator has gained only types, or options that are off.
STABLE = dict.fromkeys(
    """Abs Add ArgMax ArgMin AveragePool Cast Ceil Concat Constant ConstantOfShape Conv CumSum Div
    Equal Erf Exp Expand Flatten Floor Gather GatherElements GatherND Gemm Greater GreaterOrEqual
    Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log LRN MatMul Max MaxPool Mean Min Mod Mul Neg
    NonZero Pow PRelu Reciprocal Relu Reshape ScatterElements ScatterND Shape Sigmoid Sign Size Sqrt
    Sub Sum Tanh Tile Transpose Where""".split(),  # noqa: SIM905
    OLDEST,
) | {"BatchNormalization": 9, "Slice": 10, "Clip": 11, "Pad": 11, "Resize": 13}
STABLE |= {"LayerNormalization": 17, "Gelu": 20}
# In which opset the `axes` of an operator became an input.
AXES_MOVED = {"Squeeze": 13, "Unsqueeze": 13, "ReduceSum": 13} | {
    f"Reduce{kind}": 18 for kind in ("L1", "L2", "Max", "Mean", "Min", "Prod", "SumSquare")
}


def moved(node: Node, opset: int) -> Node | None:
    """Return the node as a later opset spells it, or `None` if that is in doubt."""
    if node.opset == opset:
        return node
    old, new = (schema_of(node.op_type, each, node.domain) for each in (node.opset, opset))
    if not (old and new) or any(x.type == OpSchema.AttrType.GRAPH for x in old.attributes.values()):
        return None
    attributes, inputs = dict(node.attributes), node.inputs
    if old.since_version == new.since_version:
        pass
    elif not is_plain(node):
        return None
    elif node.op_type in AXES_MOVED:
        if opset >= AXES_MOVED[node.op_type] and (axes := attributes.pop("axes", None)):
            if not isinstance(axes, tuple):
                return None
            inputs = (*inputs, Const(np.array(axes, np.int64)))
    elif node.op_type in ("Softmax", "LogSoftmax"):  # They used to flatten from `axis` on.
        if attributes.setdefault("axis", 1) != -1:
            rank = rank_of(inputs[0]) if inputs and inputs[0] else None
            if rank is None or attributes["axis"] != rank - 1:
                return None
    elif node.opset < STABLE.get(node.op_type, opset):
        return None
    return replace(node, inputs=inputs, attributes=attributes, opset=opset)


@analysis
def can_move(model: Model) -> bool:
    nodes = (node for node in select(model, Node) if node.opset < NEWEST)
    return all(moved(node, NEWEST) for node in nodes)


def may_use(opset: int, ctx: Context) -> bool:
    model = ctx.snapshot(Model)
    is_allowed = opset <= ctx.config(Options).max_opset
    return model is not None and (opset <= model.opset or (is_allowed and can_move(model)))


@analysis
def opset_of(model: Model) -> int:
    return max([model.opset, *(node.opset for node in select(model, Node))])


@verifier(ONNX)
def check_opsets(program: Op) -> list[VerificationError]:
    """A file has one opset, so every node must be able to move to the latest that any has."""
    if not isinstance(program, Model):
        return []
    opset = opset_of(program)
    stuck = [node for node in select(program, Node) if not moved(node, opset)]
    return [VerificationError(op=op, message=f"it cannot move to opset {opset}") for op in stuck]


@rewrite(ONNX, Node, phase=SPELL_OUT)
@rewrite(ONNX, Operator, phase=SPELL_OUT)
def spell_out(op: Node | Operator, ctx: Context) -> Node | None:
    """Each op becomes a node, in the latest opset that any needs."""
    if (model := ctx.snapshot(Model)) is None:
        return None
    opset = opset_of(model)
    return moved(op if isinstance(op, Node) else as_node(op, min(opset, 17)), opset)
