"""Shape inference. ONNX knows each operator's rule, and `@analysis` applies those on demand."""

from typing import NamedTuple, TypeAlias

import onnx
from onnx import helper, numpy_helper

from srdatalog.ir.core import analysis

from .nodes import alone, is_plain, schema_of, source_of
from .ops import Const, Input, Node, Value

# A size, or a symbol for one axis of one op. The names in a file are no promise, so none is used.
Dim: TypeAlias = int | str
FEW = 64  # A constant with more elements is no shape, and no rule of inference reads it.


class Type(NamedTuple):
    dtype: int = 0  # As in `TensorProto`, where 0 is unknown.
    shape: tuple[Dim, ...] | None = None


@analysis
def type_of(op: Value) -> Type:
    if isinstance(op, Const):
        return Type(helper.np_dtype_to_tensor_dtype(op.data.dtype), op.data.shape)
    node, index = source_of(op)
    dtype, dims = (op.dtype, op.shape) if isinstance(op, Input) else _inferred(node, index)
    if dims is None:
        return Type(dtype)
    return Type(dtype, tuple(f"{id(op)}.{n}" if x is None else x for n, x in enumerate(dims)))


def _inferred(node: Node | None, index: int) -> tuple[int, tuple[Dim | None, ...] | None]:
    if node is None or node.serial or not (schema := schema_of(node.op_type, node.opset)):
        return 0, None
    inputs = {f"in{n}": x for n, x in enumerate(node.inputs) if x}
    if not all(type_of(x).dtype for x in inputs.values()):
        return 0, None
    types = {name: helper.make_tensor_type_proto(*type_of(x)) for name, x in inputs.items()}
    consts = {name: x.data for name, x in inputs.items() if isinstance(x, Const)}
    data = {name: numpy_helper.from_array(x) for name, x in consts.items() if x.size <= FEW}
    opsets = [helper.make_opsetid("", node.opset)]
    try:
        found = onnx.shape_inference.infer_node_outputs(
            schema, alone(node), types, data, opset_imports=opsets
        )
    except Exception:  # The node is malformed. ONNX says so with errors of many classes.
        return 0, None
    tensor = found.get(f"out{index}", onnx.TypeProto()).tensor_type
    if not tensor.HasField("shape"):
        return tensor.elem_type, None
    if node.attributes.get("ceil_mode"):  # Runtimes differ from ONNX over the last window.
        return tensor.elem_type, (None,) * len(tensor.shape.dim)
    return tensor.elem_type, tuple(
        x.dim_param or None if size_of(x) is None else size_of(x) for x in tensor.shape.dim
    )


def size_of(dim: onnx.TensorShapeProto.Dimension) -> int | None:
    return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None


def rank_of(op: Value) -> int | None:
    return None if (shape := type_of(op).shape) is None else len(shape)


def static_shape(op: Value) -> tuple[int, ...] | None:
    shape = type_of(op).shape
    sizes = tuple(x for x in shape or () if isinstance(x, int))
    return sizes if sizes == shape else None


@analysis
def elements(op: Value) -> tuple[Dim, ...] | None:
    """Return the elements of a value that is put together from shapes and constants."""
    match op:
        case Const(data) if data.dtype == "int64" and data.size <= FEW:
            return tuple(data.ravel().tolist())
        case Node() if not is_plain(op):
            return None
        case Node("Shape", (Value() as x,), given) if (shape := type_of(x).shape) is not None:
            start, end = given.get("start", 0), given.get("end", len(shape))
            return shape[start:end] if isinstance(start, int) and isinstance(end, int) else None
        case Node("Unsqueeze" | "Squeeze", (Value() as x, *_)):
            return elements(x)
        case Node("Gather", (Value() as x, Const() as at)) if (known := elements(x)) and elements(
            at
        ):
            places = at.data.ravel().tolist()
            fits = rank_of(x) == 1 and all(-len(known) <= n < len(known) for n in places)
            return tuple(known[n] for n in places) if fits else None
        case Node("Concat", inputs):
            parts = [part for x in inputs if x and (part := elements(x)) and rank_of(x) == 1]
            return sum(parts, ()) if len(parts) == len(inputs) else None
    return None
