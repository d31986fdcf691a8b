"""From ops to a `ModelProto`. Each value keeps its name where it can."""

from collections.abc import Iterator
from itertools import count

from onnx import ModelProto, NodeProto, helper, numpy_helper

from srdatalog.ir.core import Op, fold, select

from .nodes import proto_of
from .ops import Const, Input, Model, Node, Result
from .opsets import opset_of
from .reader import STANDARD, defined_in, subgraphs


def write(model: Model, rest: ModelProto) -> ModelProto:
    """Fill in what `read` left of a file. Every operator must have been spelled out as a `Node`."""
    graph, nodes = rest.graph, list(select(model, Node))
    # The caller knows the outputs by name, and a subgraph knows what it captures.
    named = dict(model.outputs) | {name: x for node in nodes for name, x in node.captures.items()}
    owed: dict[tuple[int, int], list[str]] = {}
    for name, value in named.items():
        key = (id(value.node), value.index) if isinstance(value, Result) else (id(value), 0)
        owed.setdefault(key, []).append(name)
    inner = {name for node in nodes for name in _names_within(proto_of(node, (), ()))}
    taken, kept, labels = {"", *named, *inner, *defined_in(graph)}, set(), {""}
    numbers = count()

    def name_of(op: Const | Node, index: int) -> str:
        if names := owed.get((id(op), index)):
            return names[0]
        name = own = op.names[index + 1] if len(op.names) > index + 1 else ""
        while name in taken:
            name = f"value_{next(numbers)}"
        taken.add(name)
        kept.add(own if name == own else "")
        return name

    def emit(op: Op, below: tuple[list[str], ...]) -> list[str]:
        """Add an op to the graph, and return the names of its outputs."""
        match op:
            case Result(_, index):
                return [below[0][index]]
            case Input(name):
                outputs = [name]
            case Const(data):
                outputs = [name_of(op, 0)]
                graph.initializer.append(numpy_helper.from_array(data, outputs[0]))
            case Node():
                operands = iter(below)
                inputs = [next(operands)[0] if x else "" for x in op.inputs]
                outputs = [name_of(op, n) if x else "" for n, x in enumerate(op.outputs)]
                graph.node.append(proto_of(op, inputs, outputs))
                if op.names and op.names[0] not in labels:
                    labels.add(op.names[0])
                    graph.node[-1].name = op.names[0]
            case _:
                assert op is model, f"{type(op).__name__} has not been spelled out"
                return []
        for index, name in enumerate(outputs):
            aliases = [x for x in owed.get((id(op), index), ()) if x != name]
            graph.node.extend(helper.make_node("Identity", [name], [x]) for x in aliases)
        return outputs

    fold(model, emit)
    infos = [x for x in graph.value_info if x.name in kept or x.name in named]
    graph.ClearField("value_info")
    graph.value_info.extend(infos)
    rest.ir_version = max(rest.ir_version, 4)
    for entry in rest.opset_import:
        if entry.domain in STANDARD and entry.version < opset_of(model):
            entry.version = opset_of(model)
            rest.ir_version = max(rest.ir_version, helper.find_min_ir_version_for([entry]))
    return rest


def _names_within(node: NodeProto) -> Iterator[str]:
    for graph in subgraphs(node):
        yield from defined_in(graph)
        yield from (name for inner in graph.node for name in _names_within(inner))
