"""Putting one node in the place of several."""

import math
from dataclasses import replace

import numpy as np
from onnx import TensorProto

from srdatalog.ir.core import Context, pattern, rewrite

from .nodes import is_plain
from .ops import (
    ONNX,
    Add,
    Const,
    Data,
    Div,
    Erf,
    MatMul,
    Model,
    Mul,
    Node,
    Pow,
    ReduceMean,
    Sqrt,
    Sub,
    Value,
)
from .opsets import may_use
from .schedule import FUSE
from .shapes import Type, rank_of, type_of


@pattern(one_use=True)
def gelu(x: Value, root: Const, one: Const, half: Const) -> Mul:
    return Mul(Mul(x, Add(Erf(Div(x, root)), one)), half)


@rewrite(ONNX, gelu, phase=FUSE)
def fuse_gelu(op: Mul, ctx: Context, x: Value, root: Const, one: Const, half: Const) -> Node | None:
    is_gelu = near(root, math.sqrt(2), x) and near(one, 1, x) and near(half, 0.5, x)
    return Node("Gelu", (x,), {}, 20, names=op.names) if is_gelu and may_use(20, ctx) else None


@pattern(one_use=True)
def layer_norm(
    x: Value, axes: tuple[int, ...], two: Const, epsilon: Const, scale: Value, bias: Value
) -> Add:
    deviation = Sub(x, ReduceMean(x, axes))
    variance = ReduceMean(Pow(deviation, two), axes)
    return Add(Mul(Div(deviation, Sqrt(Add(variance, epsilon))), scale), bias)


@rewrite(ONNX, layer_norm, phase=FUSE)
def fuse_layer_norm(
    op: Add,
    ctx: Context,
    x: Value,
    axes: tuple[int, ...],
    two: Const,
    epsilon: Const,
    scale: Value,
    bias: Value,
) -> Node | None:
    shape = type_of(x).shape or ()
    if not (
        shape
        and axes in ((-1,), (len(shape) - 1,))
        and type_of(scale) == type_of(bias) == Type(TensorProto.FLOAT, shape[-1:])
        and near(two, 2, x, tolerance=0)
        and is_scalar(epsilon, x)
        and may_use(17, ctx)
    ):
        return None
    attributes = {"epsilon": epsilon.data.item()}
    return Node("LayerNormalization", (x, scale, bias), attributes, 17, names=op.names)


def is_scalar(number: Const, beside: Value) -> bool:
    """It is one `float32`, which does not raise the rank of what it is broadcast with."""
    data = number.data
    fits = data.ndim == 0 or data.ndim <= (rank_of(beside) or 0)
    return data.dtype == np.float32 and data.size == 1 and fits


def near(number: Const, value: float, beside: Value, tolerance: float = 1e-6) -> bool:
    return is_scalar(number, beside) and math.isclose(number.data.item(), value, rel_tol=tolerance)


@pattern(one_use=True)
def linear(a: Value, b: Value, bias: Value) -> Add:
    return Add(MatMul(a, b), bias)


@rewrite(ONNX, linear, phase=FUSE)
def fuse_gemm(op: Add, ctx: Context, a: Value, b: Value, bias: Value) -> Node | None:
    """`Gemm` takes two matrices of floats, and a bias that is no larger than their product."""
    match type_of(a), type_of(b).shape, type_of(bias).shape:
        case (TensorProto.FLOAT | TensorProto.DOUBLE, (rows, _)), (_, columns), tuple(added):
            pairs = zip(reversed(added), (columns, rows), strict=False)
            fits = len(added) <= 2 and all(size in (1, full) for size, full in pairs)
            if fits and (model := ctx.snapshot(Model)):
                return Node("Gemm", (a, b, bias), {}, model.opset, names=op.names)
    return None


@rewrite(ONNX, Node, phase=FUSE)
def fuse_batch_norm(op: Node, ctx: Context) -> Node | None:
    """Outside training, it only scales and shifts each channel."""
    if op.op_type != "BatchNormalization" or not is_plain(op):
        return None
    if op.attributes.get("training_mode") or not op.attributes.get("spatial", 1):
        return None
    match op.inputs, op.attributes.get("epsilon", 1e-5):
        case (Node() as conv, Const(scale), Const(bias), Const(mean), Const(var)), float(epsilon):
            if scale.ndim == 1 and scale.shape == bias.shape == mean.shape == var.shape:
                with np.errstate(all="ignore"):
                    factor = scale / np.sqrt(var.astype(np.float64) + epsilon)
                    return _absorbed(conv, factor, bias - mean * factor, op, ctx)
    return None


@pattern
def scaled(conv: Node, factor: Const) -> Mul:
    return Mul(conv, factor)


@pattern
def shifted(conv: Node, shift: Const) -> Add:
    return Add(conv, shift)


@rewrite(ONNX, scaled, phase=FUSE)
def fuse_scale(op: Mul, ctx: Context, conv: Node, factor: Const) -> Node | None:
    each = _for_each_channel(factor, conv)
    return None if each is None else _absorbed(conv, each, np.zeros_like(each), op, ctx)


@rewrite(ONNX, shifted, phase=FUSE)
def fuse_shift(op: Add, ctx: Context, conv: Node, shift: Const) -> Node | None:
    each = _for_each_channel(shift, conv)
    return None if each is None else _absorbed(conv, np.ones_like(each), each, op, ctx)


def _for_each_channel(const: Const, conv: Node) -> Data | None:
    """Return the one number that is broadcast to each channel of a convolution's result."""
    match conv:
        case Node("Conv", (_, Const(weights), *_)) if weights.ndim > 2:
            shape = (len(weights), *[1] * (weights.ndim - 2))
            return const.data.ravel() if const.data.shape in (shape, (1, *shape)) else None
    return None


def _absorbed(conv: Node, factor: Data, shift: Data, op: Value, ctx: Context) -> Node | None:
    """A convolution is linear in its weights and bias, so they can take `* factor + shift`."""
    match conv:
        case Node("Conv", (x, Const(weights)) | (x, Const(weights), None)):
            bias = np.zeros(weights.shape[:1])
        case Node("Conv", (x, Const(weights), Const(data))):
            bias = data
        case _:
            return None
    fits = weights.shape[:1] == bias.shape == factor.shape and weights.dtype in ("f4", "f8")
    if not (fits and is_plain(conv) and ctx.users(conv) == 1):
        return None
    with np.errstate(all="ignore"):
        column = factor.astype(weights.dtype).reshape(-1, *[1] * (weights.ndim - 1))
        new = weights * column, (bias * factor + shift).astype(weights.dtype)
    if not all(np.isfinite(each).all() for each in new):
        return ctx.decline("the new weights overflow")
    names = (*conv.names[:1], *op.names[1:]) if conv.names else op.names
    return replace(conv, inputs=(x, Const(new[0]), Const(new[1])), names=names)
