"""From a `ModelProto` to ops."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

import onnx
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, numpy_helper
from onnx.external_data_helper import uses_external_data

from .nodes import schema_of
from .ops import NUMBERS, Attribute, Const, Input, Model, Node, Raw, Result, Value
from .shapes import size_of

STANDARD = ("", "ai.onnx")


class Malformed(Exception):
    """The input is no model, or none that can be optimized."""


def read(proto: ModelProto) -> tuple[Model, ModelProto]:
    """Return the graph as ops, and the rest of the file, which no pass touches."""
    graph = proto.graph
    if not (proto.ir_version and graph.output):
        raise Malformed("it is no ONNX model, for it has no graph with outputs")
    if proto.training_info:
        raise Malformed("it holds training steps, which may change any weight")
    opset = next((x.version for x in proto.opset_import if x.domain in STANDARD), 0)
    # An input with an initializer may be fed. Only before version 4 did all have to be inputs.
    fed = {x.name for x in graph.input} if proto.ir_version >= 4 else set()
    values: dict[str, Value] = {x.name: _input(x) for x in graph.input}
    for sparse in graph.sparse_initializer:
        if uses_external_data(sparse.values) or uses_external_data(sparse.indices):
            raise Malformed("it has a sparse tensor in external data, which onnx does not load")
        values.setdefault(sparse.values.name, Input(sparse.values.name))
    for tensor in (x for x in graph.initializer if x.name not in fed):
        values[tensor.name] = _const(tensor, tensor.name) or Input(tensor.name)
    unknown = []
    for serial, node in enumerate(_in_order(graph, set(values)), 1):
        op = _node(node, values, opset, serial)
        for index, name in enumerate(node.output):
            values[name] = Result(op, index) if isinstance(op, Node) and op.outputs[1:] else op
        if isinstance(op, Node) and not schema_of(op.op_type, opset, op.domain):
            unknown.append(op)
    outputs = {x.name: values[x.name] for x in graph.output}
    return Model(outputs, opset, tuple(unknown)), _rest(proto, values)


def _in_order(graph: GraphProto, given: set[str]) -> list[NodeProto]:
    """Sort the nodes, and check that each name has one definition."""
    makers: dict[str, int] = {}
    for number, node in enumerate(graph.node):
        for name in filter(None, node.output):
            if name in given or name in makers:
                raise Malformed(f"it defines {name!r} twice")
            makers[name] = number
    reads = [_reads(node) for node in graph.node]
    if missing := {x.name for x in graph.output}.union(*reads).difference(given, makers):
        raise Malformed(f"it never defines {min(missing)!r}")
    needs = {n: sorted(makers[x] for x in names if x in makers) for n, names in enumerate(reads)}
    try:
        return [graph.node[number] for number in TopologicalSorter(needs).static_order()]
    except CycleError:
        raise Malformed("its nodes form a cycle") from None


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def defined_in(graph: GraphProto) -> set[str]:
    given = [*graph.input, *graph.initializer, *(x.values for x in graph.sparse_initializer)]
    return {x.name for x in given}.union(*(node.output for node in graph.node))


def _reads(node: NodeProto) -> set[str]:
    return _captures(node).union(filter(None, node.input))


def _captures(node: NodeProto) -> set[str]:
    return {
        name
        for graph in subgraphs(node)
        for name in {x.name for x in graph.output}.union(*map(_reads, graph.node))
        - defined_in(graph)
    }


def _input(info: onnx.ValueInfoProto) -> Input:
    tensor = info.type.tensor_type
    shape = tuple(map(size_of, tensor.shape.dim)) if tensor.HasField("shape") else None
    return Input(info.name, tensor.elem_type, shape)


def _const(tensor: TensorProto, name: str) -> Const | None:
    if tensor.data_type not in NUMBERS:
        return None
    if uses_external_data(tensor):
        raise Malformed(f"the external data of {name!r} has not been loaded")
    try:
        return Const(numpy_helper.to_array(tensor), names=("", name))
    except ValueError as error:
        raise Malformed(f"the data of {name!r} does not fit its shape: {error}") from None


def _node(node: NodeProto, values: dict[str, Value], opset: int, serial: int) -> Node | Const:
    domain = "" if node.domain in STANDARD else node.domain
    match domain, node.op_type, list(node.attribute), list(node.output):
        case "", "Constant", [AttributeProto(name="value", t=tensor)], [name]:
            if const := _const(tensor, name):
                return const
    is_alone = is_special(node.op_type) or any(True for _ in subgraphs(node))
    return Node(
        node.op_type,
        tuple(values[name] if name else None for name in node.input),
        {x.name: _attribute(x) for x in sorted(node.attribute, key=lambda x: x.name)},
        opset,
        tuple(map(bool, node.output)),
        {name: values[name] for name in sorted(_captures(node))},
        domain,
        node.overload,
        serial if is_alone or not schema_of(node.op_type, opset, domain) else 0,
        names=(node.name, *node.output),
    )


def is_special(op_type: str) -> bool:
    """The operator is random, or gives what an `Identity` of an old opset cannot copy."""
    words = ("Random", "Multinomial", "Bernoulli", "Dropout", "Sequence", "Optional")
    return any(word in op_type for word in words)


def _attribute(proto: AttributeProto) -> Attribute:
    match proto.type:
        case AttributeProto.INT:
            return proto.i
        case AttributeProto.FLOAT:
            return proto.f
        case AttributeProto.STRING:
            return proto.s
        case AttributeProto.INTS if proto.ints:
            return tuple(proto.ints)
        case AttributeProto.FLOATS if proto.floats:
            return tuple(proto.floats)
    return Raw(proto.SerializeToString())


def _rest(proto: ModelProto, values: dict[str, Value]) -> ModelProto:
    """Copy a model without its nodes and constants."""
    graph, rest = proto.graph, ModelProto()
    rest.CopyFrom(proto)
    for part in ("node", "initializer", "input"):
        rest.graph.ClearField(part)
    rest.graph.initializer.extend(x for x in graph.initializer if isinstance(values[x.name], Input))
    stored = {x.name for x in graph.initializer} if proto.ir_version < 4 else set()
    rest.graph.input.extend(x for x in graph.input if x.name not in stored)
    return rest
