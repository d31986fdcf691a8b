"""A graph dialect with weights and a pattern, in functions of a tree dialect."""

from array import array
from typing import Annotated

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Encoded,
    Op,
    VerificationError,
    operation,
    pattern,
    rewrite,
    select,
    verifier,
)

NN, FN = Dialect(name="nn", graph=True), Dialect(name="fn")
Array = Annotated[array, Encoded(encode=array.tobytes, decode=lambda data: array("d", data))]


@operation(NN)
class In(Op):
    name: str


@operation(NN)
class Weight(Op):
    values: Array


@operation(NN, commutative=("a", "b"))
class Add(Op):
    a: Op
    b: Op


@operation(NN)
class Relu(Op):
    x: Op


@operation(NN)
class AddRelu(Op):
    a: Op
    b: Op


@operation(NN)
class Concat(Op):
    parts: tuple[Op, ...]


@operation(FN)
class Func(Op):
    name: str
    results: tuple[Op, ...]


@pattern
def relu_of_bias(x: Op, bias: Weight) -> Relu:
    return Relu(Add(x, bias))


@rewrite(NN, relu_of_bias)
def fuse(op, ctx, x, bias):
    return AddRelu(x, bias)


@rewrite(NN, In)
def refuse(op, ctx):
    if op.name == "crash":
        raise ValueError("no such input")


@verifier(NN)
def check_names(program):
    bad = (op for op in select(program, In) if op.name == "bad")
    return [VerificationError(op=op, message="a bad name") for op in bad]


compiler = Compiler()
compiler.register_dialect(NN)
compiler.register_dialect(FN)


def residual(layers, name="x", size=2):
    """A function with 2 ** layers paths, in which only the first layer has a bias."""
    x = Relu(Add(In(name), Weight(array("d", range(size)))))
    for _ in range(layers):
        x = Add(x, Relu(x))
    return Func("f", (x,))
