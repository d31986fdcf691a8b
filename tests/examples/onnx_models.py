"""ONNX models to optimize, and onnxruntime as the judge of the results."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
MATRIX = "(float[2, 3] x) => (float[2, 3] y)"
TRUE, FALSE, HALF = np.array(True), np.array(False), np.float32(0.5)
IMAGE = "(float[1, 4, 5, 5] x) => (float[1, 4, ?, ?] y{})"
NORM = {"w": (4, 2, 3, 3), "b": (4,), "scale": (4,), "bias": (4,), "mean": (4,), "var": (4,)}
GELU = "d = Div(x, root) e = Erf(d) s = Add(one, e) p = Mul(s, x) y = Mul(half, p)"
GELU_NUMBERS = {"root": np.float32(2**0.5), "one": np.float32(1), "half": HALF}
LAYER_NORM = """m = ReduceMean{0}(x{1}) d = Sub(x, m) p = Pow(d, two) v = ReduceMean{0}(p{1})
    e = Add(epsilon, v) r = Sqrt(e) n = Div(d, r) s = Mul(scale, n) y = Add(s, bias)"""
LAYER = {"two": np.float32(2), "epsilon": np.float32(0.1), "scale": (3,), "bias": (3,)}


def model_of(signature, body, opset=17, version=8, **weights):
    """Each weight is an array, or a shape to fill with positive numbers."""
    header = f'<ir_version: {version}, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{header} test {signature} {{ {body} }}")
    random = np.random.default_rng(0)
    for name, data in weights.items():
        if isinstance(data, tuple):
            data = random.uniform(0.5, 2, data).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(data), name))
    return model


def light_model(name):
    """Load a model that `onnx` ships without weights, and give it random ones.

    They keep activations near 1, so that an error in any layer shows in the output. A final
    `Softmax` would hide it again, and is left out.
    """
    model, random = onnx.load(LIGHT / f"light_{name}.onnx"), np.random.default_rng(0)
    graph = model.graph
    given = {x.name: numpy_helper.to_array(x) for x in graph.initializer}
    shapes = {name: x.shape for name, x in given.items() if x.dtype == np.float32}
    shapes |= {x.output[0]: given[x.input[0]] for x in graph.node if x.op_type == "ConstantOfShape"}
    nodes = [x for x in graph.node if x.op_type != "ConstantOfShape"]
    if nodes[-1].op_type == "Softmax":
        graph.output[0].name = nodes.pop().input[0]
    inputs = [x for x in graph.input if x.name not in given]
    for weight, shape in shapes.items():
        if len(shape) > 1:
            data = random.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:]))
        else:
            data = random.uniform(0.5, 1, shape)
        given[weight] = data.astype(np.float32)
    used = {name for node in nodes for name in node.input}
    weights = [numpy_helper.from_array(x, name) for name, x in given.items() if name in used]
    graph = onnx.helper.make_graph(nodes, name, inputs, graph.output, weights)
    return onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=7)


def outputs_of(model, /, free_size=7, **feeds):
    """Run a model, with no optimizing by the runtime, on random values for what is not fed."""
    options, random = onnxruntime.SessionOptions(), np.random.default_rng(1)
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    types = {x.name: x.type.tensor_type.elem_type for x in model.graph.input}
    for each in session.get_inputs():
        shape = [size if isinstance(size, int) else free_size for size in each.shape]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(types[each.name])
        data = random.normal(size=shape) if dtype.kind == "f" else random.integers(2, size=shape)
        feeds.setdefault(each.name, np.asarray(data, dtype))
    return {x.name: y for x, y in zip(session.get_outputs(), session.run(None, feeds), strict=True)}


def error_between(model, other, /, **options):
    """Return the largest difference in an output, over the largest magnitude in it."""
    expected, actual = outputs_of(model, **options), outputs_of(other, **options)
    assert list(actual) == list(expected)
    errors = []
    for name, x in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (x.dtype, x.shape)
        assert np.isfinite(x).all()
        wide = x.astype(np.float64)
        errors.append(np.abs(actual[name] - wide).max(initial=0) / np.abs(wide).max(initial=1e-30))
    return np.max(errors)
