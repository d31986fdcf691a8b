"""Time rewrites of large graphs: python tests/benchmarks/graphs.py.

The exit status is 1 if 100,000 nodes take over 15 times as long as 10,000.
"""

import sys
from typing import Annotated

import numpy as np
from timing import compare
from workloads import driver_for

from srdatalog.ir.core import Dialect, Encoded, Op, inherited, operation, rewrite, select
from srdatalog.testing import assert_ir_equal

NN = Dialect("nn", graph=True)
encoded = []


def encode(array):
    encoded.append(array.nbytes)
    return array.tobytes()


@operation(NN)
class Weights(Op):
    array: Annotated[np.ndarray, Encoded(encode=encode, decode=np.frombuffer)]


@operation(NN)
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
class Graph(Op):
    output: Op
    opset: int


@inherited(root=0)
def opset(parent, field, above):
    return parent.opset if isinstance(parent, Graph) else above


QUESTIONS = {
    "users alone": lambda ctx: True,
    "and enclosing": lambda ctx: ctx.enclosing(Graph).opset,
    "and snapshot": lambda ctx: ctx.snapshot(Graph).opset,
    "and inherited": lambda ctx: ctx.inherited(opset),
    "and state, fresh": lambda ctx: ctx.state(dict) is not ctx.fresh("t"),
}


def residual(nodes, weights):
    """Each block has a sum with one user, and one with two."""
    x = Weights(weights[0])
    for number in range(nodes // 5):
        shared = Add(x, Weights(weights[number % len(weights)]))
        x = Relu(Add(shared, Relu(shared)))
    return Graph(x, 20)


def fusing(question, nodes, weights):
    def fuse(op, ctx):
        is_fused = question(ctx) and isinstance(op.x, Add) and ctx.users(op.x) == 1
        return AddRelu(op.x.a, op.x.b) if is_fused else None

    rewrite(dialect := Dialect("nn", NN.ops, graph=True), Relu)(fuse)
    driver = driver_for(dialect)
    pipeline = driver.plan(["nn"])
    return (
        lambda: residual(nodes, weights),
        lambda graph: driver.run(graph, pipeline),
        lambda graph: len(list(select(graph, AddRelu))) == nodes // 5,
    )


def growth():
    print(f"{'100,000 nodes':20}{'seconds':>8}{'/ 10,000':>10}")
    for name, question in QUESTIONS.items():
        contenders = [fusing(question, nodes, [np.zeros(1)]) for nodes in (100_000, 10_000)]
        seconds, ratio = compare(*contenders, rounds=3)
        print(f"  {name:18}{seconds:8.2f}{ratio:10.1f}")
        yield ratio <= 15


def arrays():
    weights = [np.full(125_000, float(number)) for number in range(100)]
    build, run, check = fusing(QUESTIONS["users alone"], 500, weights)
    [seconds] = compare((build, run, check), rounds=3)
    print(f"rewriting 100 MB of arrays: {seconds:.3f} s, {sum(encoded):,} bytes encoded")
    yield not encoded

    def others():
        return build(), residual(500, [*map(np.copy, weights[:-1]), weights[-1] + 1])

    def failure(pair):
        try:
            assert_ir_equal(*pair)
        except AssertionError as error:
            return str(error)

    [seconds] = compare((others, failure, lambda text: text.count("\n") < 40), rounds=3)
    print(f"a failing assert_ir_equal on them: {seconds:.2f} s")
    yield seconds <= 1


if __name__ == "__main__":
    sys.exit(not all([*growth(), *arrays()]))
