"""The ops: any ONNX node as it stands in a file, and a class for each operator in a formula."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray

from srdatalog.ir.core import Dialect, Encoded, Op, operation

ONNX = Dialect(name="onnx", graph=True)
Data: TypeAlias = NDArray[Any]  # Any: ONNX has a dozen types of number.
# The types that NumPy has by itself. A `Const` is of one of these.
NUMBERS = {
    onnx.helper.np_dtype_to_tensor_dtype(np.dtype(code))
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
}


def to_fields(array: Data) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def from_fields(fields: tuple[str, tuple[int, ...], bytes]) -> Data:
    dtype, shape, data = fields
    return np.frombuffer(data, dtype).reshape(shape)


@dataclass(frozen=True)
class Raw:
    """An `AttributeProto` that no rule reads, such as a subgraph."""

    proto: bytes


Attribute: TypeAlias = int | float | bytes | tuple[int, ...] | tuple[float, ...] | Raw


@operation(ONNX)
class Value(Op):
    """`names` has what the file called the node, and then each of its outputs."""

    names: tuple[str, ...] = field(default=(), kw_only=True, compare=False, repr=False)


@operation(ONNX)
class Model(Op):
    outputs: Mapping[str, Value]
    opset: int
    kept: tuple[Value, ...] = ()  # Unknown operators, which may act even if nothing reads them.


@operation(ONNX)
class Input(Value):
    """What the caller may feed, or a tensor that stays in the file, such as a sparse one."""

    name: str
    dtype: int = 0  # As in `TensorProto`, where 0 is unknown.
    shape: tuple[int | None, ...] | None = None


@operation(ONNX)
class Const(Value):
    data: Annotated[np.ndarray, Encoded(encode=to_fields, decode=from_fields)]


@operation(ONNX)
class Node(Value):
    """Any operator, as `opset` defines it. If it has one output, the node is that value."""

    op_type: str
    inputs: tuple[Value | None, ...]
    attributes: Mapping[str, Attribute]
    opset: int
    outputs: tuple[bool, ...] = (True,)  # Which of them are asked for.
    captures: Mapping[str, Value] = field(default_factory=dict)  # What its subgraphs read.
    domain: str = ""
    overload: str = ""
    serial: int = 0  # Not 0 if two runs may differ, so that it equals no other node.


@operation(ONNX)
class Result(Value):
    """One output of a node that has several."""

    node: Node
    index: int


@operation(ONNX)
class Operator(Value):
    """A subclass has the name of an operator. Its operands are inputs, and its data attributes."""


@operation(ONNX, commutative=("a", "b"))
class Add(Operator):
    a: Value
    b: Value


@operation(ONNX, commutative=("a", "b"))
class Mul(Operator):
    a: Value
    b: Value


@operation(ONNX)
class Sub(Operator):
    a: Value
    b: Value


@operation(ONNX)
class Div(Operator):
    a: Value
    b: Value


@operation(ONNX)
class Pow(Operator):
    a: Value
    b: Value


@operation(ONNX)
class MatMul(Operator):
    a: Value
    b: Value


@operation(ONNX)
class Sqrt(Operator):
    x: Value


@operation(ONNX)
class Erf(Operator):
    x: Value


@operation(ONNX)
class ReduceMean(Operator):
    x: Value
    axes: tuple[int, ...]
