"""Removing what does nothing, computing what is constant, and merging what is equal."""

import math
from dataclasses import replace

import numpy as np
import onnx

from srdatalog.ir.core import Context, children, rewrite

from .nodes import is_plain, source_of
from .ops import NUMBERS, ONNX, Const, Node, Result, Value
from .runtime import CannotRun, run
from .schedule import MERGE, OLDEST, SIMPLIFY
from .shapes import elements, rank_of, static_shape, type_of

SMALL = 1 << 16  # Bytes by which folding one node may let a model grow.


@rewrite(ONNX, Node, phase=SIMPLIFY)
def drop_identity(op: Node, ctx: Context) -> Value | None:
    return op.inputs[0] if op.op_type == "Identity" and op.inputs and is_plain(op) else None


@rewrite(ONNX, Node, phase=SIMPLIFY)
@rewrite(ONNX, Result, phase=SIMPLIFY)
def drop_dropout(op: Node | Result, ctx: Context) -> Value | None:
    """Outside training it passes its input on. Whoever reads the mask keeps the node."""
    if isinstance(op, Node) and op.outputs != (True,):
        return None
    match source_of(op):
        case Node("Dropout", (x, *options), _, opset, domain=""), 0 if opset >= OLDEST:
            match options:
                case [] | [_] | [_, None]:
                    return x
                case [_, Const(is_training)] if not is_training.any():
                    return x
    return None


@rewrite(ONNX, Node, phase=SIMPLIFY)
def cancel_transposes(op: Node, ctx: Context) -> Value | None:
    """Two permutations are one, and one that moves no axis is none."""
    if not (outer := _transposed(op)):
        return None
    x, order = outer
    if order == sorted(order):
        return x
    if (inner := _transposed(x)) and len(inner[1]) == len(order):
        perm = tuple(inner[1][axis] for axis in order)
        return replace(op, inputs=(inner[0],), attributes={"perm": perm})
    return None


def _transposed(op: Value) -> tuple[Value, list[int]] | None:
    match op:
        case Node("Transpose", (Value() as x,), attributes) if is_plain(op):
            perm = attributes.get("perm") or tuple(reversed(range(rank_of(x) or 0)))
            order = list(map(int, perm)) if isinstance(perm, tuple) else []
            return (x, order) if order and sorted(order) == list(range(len(order))) else None
    return None


@rewrite(ONNX, Value, phase=SIMPLIFY)
def fold_constants(op: Value, ctx: Context) -> Const | None:
    """A function of constants is a constant. Quantized weights are meant to stay small."""
    node, index = source_of(op)
    if node is None or node.serial or node.op_type == "DequantizeLinear":
        return None
    given = [x.data for x in children(node) if isinstance(x, Const)]
    if len(given) < len(children(node)) or (op is node and not is_plain(node)):
        return None
    if (shape := static_shape(op)) is None or not (dtype := type_of(op).dtype):
        return None
    size = math.prod(shape) * onnx.helper.tensor_dtype_to_np_dtype(dtype).itemsize
    if dtype not in NUMBERS or size > sum(x.nbytes for x in given) + SMALL:
        return None
    try:
        data = run(node, [x.data if isinstance(x, Const) else None for x in node.inputs])[index]
    except CannotRun as error:
        return ctx.decline(str(error))
    return None if data is None else Const(data, names=("", *node.names[index + 1 :]))


@rewrite(ONNX, Node, phase=SIMPLIFY)
def fold_shape(op: Node, ctx: Context) -> Const | None:
    """A shape, or a part of one, is a constant if all its sizes are known."""
    known = elements(op)
    if known is None or not all(isinstance(x, int) for x in known):
        return None
    shape = static_shape(op)
    return None if shape is None else Const(np.array(known, np.int64).reshape(shape))


@rewrite(ONNX, Node, phase=SIMPLIFY)
def copy_dims(op: Node, ctx: Context) -> Node | None:
    """A `Reshape` need not be told a size that its input has on that axis, since 0 says so."""
    match op:
        case Node("Reshape", (Value() as x, Node() as to)) if is_plain(op) and elements(to):
            own, wanted = type_of(x).shape or (), elements(to) or ()
            if op.attributes.get("allowzero") and 0 in wanted:
                return None
            sizes = [0 if own[n : n + 1] == (size,) else size for n, size in enumerate(wanted)]
            if all(isinstance(size, int) for size in sizes):
                return replace(op, inputs=(x, Const(np.array(sizes, np.int64))), attributes={})
    return None


class Seen(dict[Value, Value]):
    """The first of each kind of node."""


@rewrite(ONNX, Value, phase=MERGE)
def merge_equal(op: Value, ctx: Context) -> Value:
    """Equal nodes compute the same. A random one has a serial number, and so has no equal."""
    return ctx.state(Seen).setdefault(op, op)
