"""Faults in the ONNX optimizer for `planted.py`, and small models as seeds. Model-labelled."""

import importlib
import sys
from pathlib import Path

from planted_faults import Fault

from srdatalog.ir.core import walk

SIMPLIFY, FUSIONS = "onnx_optimizer/simplify.py", "onnx_optimizer/fusions.py"

FAULTS = [
    Fault(
        "onnx: permutations are composed in the wrong order",
        SIMPLIFY,
        "cancel_transposes",
        "inner[1][axis] for axis in order",
        "order[axis] for axis in inner[1]",
    ),
    Fault(
        "onnx: nodes merge whatever their attributes",
        SIMPLIFY,
        "merge_equal",
        "setdefault(op, op)",
        "setdefault(replace(op, attributes={}) if isinstance(op, Node) else op, op)",
    ),
    Fault(
        "onnx: a reshape copies a size from the wrong axis",
        SIMPLIFY,
        "copy_dims",
        "own[n : n + 1] == (size,)",
        "isinstance(size, str) and size in own",
    ),
    Fault(
        "onnx: a mean that drops its axis is taken to keep it",
        "onnx_optimizer/nodes.py",
        "recognize",
        '(name, x) != ("keepdims", 1)',
        'name != "keepdims"',
    ),
    Fault(
        "onnx: batch normalization ignores its epsilon",
        FUSIONS,
        "fuse_batch_norm",
        "var.astype(np.float64) + epsilon",
        "var.astype(np.float64) + 1e-5",
    ),
    Fault(
        "onnx: a convolution's own bias is not scaled",
        FUSIONS,
        "fuse_batch_norm fuse_scale",
        "(bias * factor + shift)",
        "(bias + shift)",
    ),
    Fault(
        "onnx: any factor passes for GELU's half",
        FUSIONS,
        "fuse_gelu",
        "near(half, 0.5, x)",
        "is_scalar(half, x)",
    ),
    Fault(
        "onnx: layer normalization fuses over any axis",
        FUSIONS,
        "fuse_layer_norm",
        "axes in ((-1,), (len(shape) - 1,))",
        "len(axes) == 1",
    ),
    Fault(
        "onnx: layer normalization fuses for any power",
        FUSIONS,
        "fuse_layer_norm",
        "near(two, 2, x, tolerance=0)",
        "is_scalar(two, x)",
    ),
    Fault(
        "onnx: Gemm takes a bias that is larger than the product",
        FUSIONS,
        "fuse_gemm",
        "len(added) <= 2 and all(size in (1, full) for size, full in pairs)",
        "len(added) <= 2",
    ),
]


def seeds():
    """One small model for each rule, as its tests have them."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
    m = importlib.import_module("onnx_models")
    cube, square = "(float[2, 3, 4] x) => (float y)", "(float[3, 3] x) => (float y)"
    transposes = "a = Transpose<perm=[1, 2, 0]>(x) b = Transpose<perm=[2, 0, 1]>(a) y = Relu(b)"
    reshape = "s = Shape(x) n = Gather(s, at) t = Concat<axis=0>(n, rest) y = Reshape(x, t)"
    normalize = """c = Conv<group=2>(x, w, b)
        y = BatchNormalization<epsilon=0.1>(c, scale, bias, mean, var)"""
    scale = "c = Conv(x, w) d = Mul(k, c) y = Add(d, k)"
    models = [
        m.model_of(m.MATRIX, "a = Identity(x) b, mask = Dropout(a) c = Dropout(b) y = Relu(c)"),
        m.model_of(m.MATRIX, "a = Neg(w) s = Shape(x) e = Expand(a, s) y = Add(x, e)", w=(3,)),
        m.model_of(m.MATRIX, "a = Elu<alpha=0.5>(x) b = Elu<alpha=0.5>(x) y = Add(a, b)"),
        m.model_of(m.MATRIX, "y = ReduceMean<axes=[1], keepdims=1>(x)"),
        m.model_of(cube, transposes),
        m.model_of("(float[N, M, 6] x) => (float y)", reshape, at=[0], rest=[-1, 3]),
        m.model_of(m.IMAGE.format(""), normalize, **m.NORM),
        m.model_of(m.IMAGE.format(""), scale, w=(4, 4, 2, 2), k=(4, 1, 1)),
        m.model_of(
            "(float[1, 3] x) => (float y)", "p = MatMul(x, w) y = Add(b, p)", w=(3, 4), b=(4,)
        ),
        m.model_of(m.MATRIX, m.GELU, opset=11, **m.GELU_NUMBERS),
        m.model_of(square, m.LAYER_NORM.format("<axes=[1]>", ""), **m.LAYER),
    ]
    return [importlib.import_module("onnx_optimizer.reader").read(model)[0] for model in models]


def valid(model):
    """As the reader makes them: of one known opset, with a `Result` only for one of several."""
    ops = list(walk(model))
    opsets = {op.opset for op in ops if hasattr(op, "opset")}
    nodes = (op.node for op in ops if hasattr(op, "node"))
    return len(opsets) == 1 and 11 <= model.opset <= 20 and all(len(x.outputs) > 1 for x in nodes)


def arguments(with_seeds=True):
    """Return what `check_rules` is told about the optimizer."""
    module, judge = map(importlib.import_module, ("onnx_optimizer", "onnx_optimizer.meaning"))
    return {
        "driver": module.driver,
        "pipeline": module.pipeline,
        "root": module.Model,
        "meaning": judge.meaning,
        "agree": judge.agree,
        "valid": valid,
        "seeds": seeds() if with_seeds else [],
    }
