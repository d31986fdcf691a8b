"""Between the classes of operators, plain nodes, and ONNX's own messages."""

from collections.abc import Sequence
from functools import cache

import onnx

from srdatalog.ir.core import Context, children, rewrite

from . import ops
from .ops import ONNX, Attribute, Const, Node, Operator, Raw, ReduceMean, Result, Value
from .schedule import OLDEST, SIMPLIFY

BINARY = {cls.__name__: cls for cls in (ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Pow, ops.MatMul)}
UNARY = {cls.__name__: cls for cls in (ops.Sqrt, ops.Erf)}


@cache
def schema_of(op_type: str, opset: int, domain: str = "") -> onnx.defs.OpSchema | None:
    if domain or not 0 < opset <= onnx.defs.onnx_opset_version():
        return None
    return onnx.defs.get_schema(op_type, opset) if onnx.defs.has(op_type, opset) else None


def is_plain(node: Node) -> bool:
    """It is a function of its inputs with one output, in an opset that the rules know."""
    return node.outputs == (True,) and not node.serial and node.opset >= OLDEST


@rewrite(ONNX, Node, phase=SIMPLIFY)
def recognize(op: Node, ctx: Context) -> Operator | None:
    """A node becomes an op of its operator's class, if that can hold all that the node says."""
    rest = {name: x for name, x in op.attributes.items() if (name, x) != ("keepdims", 1)}
    axes = rest.pop("axes", None)
    if rest.pop("noop_with_empty_axes", 0) or rest or not is_plain(op):
        return None
    match op.op_type, op.inputs, axes:
        case name, (Value() as a, Value() as b), None if name in BINARY:
            return BINARY[name](a, b, names=op.names)
        case name, (Value() as x,), None if name in UNARY:
            return UNARY[name](x, names=op.names)
        case "ReduceMean", (Value() as x,), tuple(some):
            return ReduceMean(x, tuple(map(int, some)), names=op.names)
        case "ReduceMean", (Value() as x, Const(data)), None if data.ndim == 1 and data.size:
            return ReduceMean(x, tuple(data.tolist()), names=op.names)
    return None


def as_node(op: Operator, opset: int = 17) -> Node:
    """Undo `recognize`, for an opset up to 17."""
    attributes: dict[str, Attribute] = {"axes": op.axes} if isinstance(op, ReduceMean) else {}
    inputs = tuple(x for x in children(op) if isinstance(x, Value))
    return Node(type(op).__name__, inputs, attributes, opset, names=op.names)


def source_of(op: Value) -> tuple[Node | None, int]:
    """Return the node that computes a value, and which of its outputs that is."""
    if isinstance(op, Result):
        return op.node, op.index
    return as_node(op) if isinstance(op, Operator) else op if isinstance(op, Node) else None, 0


def proto_of(node: Node, inputs: Sequence[str], outputs: Sequence[str]) -> onnx.NodeProto:
    proto = onnx.helper.make_node(node.op_type, inputs, outputs, domain=node.domain or None)
    if node.overload:
        proto.overload = node.overload
    for name, value in node.attributes.items():
        if isinstance(value, Raw):
            proto.attribute.add().ParseFromString(value.proto)
        else:
            proto.attribute.append(onnx.helper.make_attribute(name, value))
    return proto


def alone(node: Node) -> onnx.NodeProto:
    """Spell a node with the inputs `in0`, `in1` and so on, and outputs likewise."""
    inputs = [f"in{n}" if x else "" for n, x in enumerate(node.inputs)]
    return proto_of(node, inputs, [f"out{n}" if x else "" for n, x in enumerate(node.outputs)])
