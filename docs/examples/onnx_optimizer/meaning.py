"""What a model computes from fixed random inputs, node by node, for `check_rules`."""

import zlib
from functools import partial

import numpy as np
from onnx import helper

from srdatalog.ir.core import Op, children, fold

from .nodes import as_node
from .ops import Const, Data, Input, Model, Node, Operator, Result
from .reader import is_special
from .runtime import CannotRun, run

FREE_SIZE = 5  # For each axis whose size the model leaves open.
MOST = 10_000  # Elements in one input.
WIDEST = 100  # Of the integers in attributes.
Outputs = list[Data | None]


def meaning(model: Model) -> dict[str, Data]:
    """Raise `CannotRun` for what is no valid model, or computes what is not finite."""
    values = fold(model, partial(_evaluate, model.opset))
    return dict(zip(model.outputs, map(_present, values), strict=False))


def agree(before: dict[str, Data], after: dict[str, Data]) -> bool:
    return before.keys() == after.keys() and all(
        (x.dtype, x.shape) == (after[name].dtype, after[name].shape)
        and np.allclose(after[name], x, rtol=1e-3, atol=1e-3 * np.abs(x * 1.0).max(initial=0))
        for name, x in before.items()
    )


def _evaluate(opset: int, op: Op, below: tuple[Outputs, ...]) -> Outputs:
    match op:
        case Const(data):
            return [data]
        case Input(name, dtype, tuple(shape)):
            sizes = [FREE_SIZE if size is None else size for size in shape]
            if np.prod(sizes, dtype=float) > MOST:
                raise CannotRun("an input is too large")
            numbers = np.random.default_rng(zlib.crc32(name.encode())).normal(size=sizes)
            return [np.asarray(numbers, helper.tensor_dtype_to_np_dtype(dtype))]
        case Result(_, index):
            return [below[0][index]]
    if any(isinstance(x, Node) and x.outputs != (True,) for x in children(op)):
        raise CannotRun("a node with several outputs is read without a `Result`")
    values = (_present(outputs[0]) for outputs in below)
    if isinstance(op, Model):
        return list(values)
    node = as_node(op, min(opset, 17)) if isinstance(op, Operator) else op
    if not isinstance(node, Node) or node.domain or node.captures:
        raise CannotRun("only standard operators have a meaning here")
    settings = (y for x in node.attributes.values() for y in (x if isinstance(x, tuple) else (x,)))
    if any(isinstance(x, int) and abs(x) > WIDEST for x in settings):
        raise CannotRun("a huge pad or window may keep onnxruntime busy for hours")
    inputs = [next(values) if x else None for x in node.inputs]
    is_training = any(x is not None and x.any() for x in inputs[2:])
    if is_training if node.op_type == "Dropout" else is_special(node.op_type):
        raise CannotRun("two runs may differ")
    return run(node, inputs)


def _present(data: Data | None) -> Data:
    if data is None or not np.isfinite(data).all():
        raise CannotRun("a value is missing, or not finite")
    return data
