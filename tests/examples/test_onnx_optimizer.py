"""The ONNX optimizer, judged by onnxruntime."""

import runpy
import sys

import pytest

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

import numpy as np  # noqa: E402
from onnx_models import (  # noqa: E402
    FALSE,
    GELU,
    GELU_NUMBERS,
    HALF,
    IMAGE,
    LAYER,
    LAYER_NORM,
    MATRIX,
    NORM,
    TRUE,
    error_between,
    light_model,
    model_of,
    outputs_of,
)


@pytest.fixture(scope="module")
def optimize(example):
    return example("onnx_optimizer").optimize


@pytest.fixture
def left(optimize):
    """Optimize a model, check that it computes the same, and list the operators that are left."""

    def check(*arguments, feeds=None, **options):
        model = model_of(*arguments, **options)
        before = model.SerializeToString()
        result = optimize(model)
        assert model.SerializeToString() == before
        onnx.checker.check_model(result)
        assert error_between(model, result, **feeds or {}) < 1e-5
        return " ".join(sorted(node.op_type for node in result.graph.node))

    return check


def test_identities_go_but_each_output_keeps_its_name(left):
    assert left(MATRIX, "a = Identity(x) b = Relu(a) y = Identity(b)") == "Relu"
    assert left(MATRIX, "y = Identity(x)") == "Identity"
    many = "(float[2] x) => (float[2] a, float[2] b, float[2] x, float[2] c, float[2] w)"
    assert left(many, "a = Relu(x) b = Relu(x) c = Neg(a)", w=(2,)) == "Identity Neg Relu"


def test_dropout_goes_only_outside_training(left, optimize):
    assert left(MATRIX, "a, mask = Dropout(x) y = Relu(a)", opset=10) == "Relu"
    assert left(MATRIX, "a = Dropout(x, r, t) y = Relu(a)", r=HALF, t=FALSE) == "Relu"
    masked = "(float[2] x) => (float[2] y, bool[2] mask)"
    assert left(masked, "a, mask = Dropout(x) y = Relu(a)") == "Dropout Relu"
    twice = "a = Dropout(w, r, t) b = Dropout(w, r, t) y = Sub(a, b)"
    for model in (
        model_of(MATRIX, twice, r=HALF, t=TRUE, w=(2, 3)),
        model_of("(bool t) => (float[2, 3] y)", twice, r=HALF, w=(2, 3)),
    ):
        assert [x.op_type for x in optimize(model).graph.node] == ["Dropout", "Dropout", "Sub"]


def test_constants_fold_whatever_their_type(left):
    body = "a = Constant<value_floats=[1.0, 2.0, 3.0]>() b = Sqrt(a) c = Mul(b, w) y = Add(x, c)"
    assert left(MATRIX, body, w=(2, 3)) == "Add"
    split = "a, b = Split(w) c = Div(a, b) y = Cast<to=1>(c)"
    assert left("() => (float[1] y)", split, w=np.array([-7, 2])) == ""
    wide = "c = Cast<to=16>(w) d = Cast<to=1>(c) y = Add(x, d)"  # NumPy has no bfloat16.
    assert left(MATRIX, wide, w=(3,)) == "Add Cast Cast"


def test_folding_neither_bloats_a_model_nor_traps(left, optimize):
    body = "a = ConstantOfShape(s) y = Add(a, x)"
    signature = "(float[1] x) => (float[1000, 1000] y)"
    assert left(signature, body, s=np.array([1000, 1000])) == "Add ConstantOfShape"
    trap = model_of("() => (int64[1] y)", "y = Div(a, b)", a=[-(2**63)], b=[-1])
    assert [x.op_type for x in optimize(trap).graph.node] == ["Div"]


def test_an_initializer_that_may_be_fed_is_no_constant(left):
    signature, body = "(float[2] x, float[2] w) => (float[2] y)", "a = Neg(w) y = Add(x, a)"
    assert left(signature, body, w=(2,), feeds={"w": np.float32([5, 6])}) == "Add Neg"
    assert left(signature, body, w=(2,), opset=8, version=3) == "Add"


def test_equal_nodes_merge(left):
    assert left(MATRIX, "a = Mul(x, v) b = Mul(x, w) y = Add(a, b)", v=HALF, w=HALF) == "Add Mul"
    other = "a = Elu<alpha=0.5>(x) b = Elu<alpha=0.25>(x) y = Add(a, b)"
    assert left(MATRIX, other) == "Add Elu Elu"
    zeros = "a = Div(x, v) b = Div(x, w) c = Less(a, b) y = Cast<to=1>(c)"
    assert left(MATRIX, zeros, v=np.float32(0), w=-np.float32(0)) == "Cast Div Div Less"


def test_random_nodes_neither_merge_nor_fold(optimize):
    body = "a = RandomNormal<shape=[2, 3]>() b = RandomNormal<shape=[2, 3]>() c = Neg(a) d = Neg(b)"
    result = optimize(model_of(MATRIX, f"{body} y = Sub(c, d)"))
    assert len(result.graph.node) == 5
    assert outputs_of(result)["y"].any()


def test_transposes_compose(left):
    cube = "(float[2, 3, 4] x) => (float[?, ?, ?] y)"
    body = "a = Transpose<perm=[1, 2, 0]>(x) b = Transpose<perm={}>(a) y = Relu(b)"
    assert left(cube, body.format([2, 0, 1])) == "Relu"
    assert left(cube, body.format([0, 2, 1])) == "Relu Transpose"
    assert left(cube, "a = Transpose(x) b = Transpose(a) y = Relu(b)") == "Relu"


def test_shapes_fold_as_far_as_they_are_known(left):
    body = """r = Relu(x) s = Shape({}) n = Gather(s, zero) t = Concat<axis=0>(n, rest)
        y = Reshape(r, t)"""
    weights = {"zero": [0], "rest": [2, 3]}
    for size in (4, "N"):
        signature = f"(float[{size}, 6] x) => (float[?, 2, 3] y)"
        assert left(signature, body.format("x"), **weights) == "Relu Reshape"
    # That two inputs give an axis one name does not make the runtime check it.
    both = "(float[N, 6] x, float[N] other) => (float[?, ?, ?] y)"
    feeds = {"other": np.zeros(14, np.float32)}
    found = left(both, body.format("other"), zero=[0], rest=[1, -1], feeds=feeds)
    assert found == "Concat Gather Relu Reshape Shape"


@pytest.mark.parametrize("bias", ["", ', ""', ", b"])
def test_a_convolution_absorbs_batch_normalization(left, bias):
    body = f"""c = Conv<group=2>(x, w{bias})
        y = BatchNormalization<epsilon=0.1>(c, scale, bias, mean, var)"""
    assert left(IMAGE.format(""), body, **NORM) == "Conv"
    assert left(IMAGE.format(", float[1, 4, 3, 3] c"), body, **NORM) == "BatchNormalization Conv"


def test_batch_normalization_stays_in_training(left):
    body = """c = Conv<group=2>(x, w)
        y, m, v = BatchNormalization<training_mode=1>(c, scale, bias, mean, var)"""
    assert left(IMAGE.format(""), body, **NORM) == "BatchNormalization Conv"


def test_a_convolution_absorbs_only_what_is_for_each_channel(left):
    body = "c = Conv(x, w) d = Mul(k, c) y = Add(d, k)"
    assert left(IMAGE.format(""), body, w=(4, 4, 2, 2), k=(4, 1, 1)) == "Conv"
    assert left(IMAGE.format(""), body, w=(4, 4, 2, 2), k=(4,)) == "Add Conv Mul"


@pytest.mark.parametrize(
    ("x", "y", "bias", "expected"),
    [
        ("N, 3", "?, 4", (4,), "Gemm"),
        ("2, 3", "?, 4", (2, 1), "Gemm"),
        ("1, 3", "?, 4", (2, 4), "Add MatMul"),
        ("2, 3", "?, ?, 4", (1, 1, 4), "Add MatMul"),
        ("5, 2, 3", "?, ?, 4", (4,), "Add MatMul"),
    ],
)
def test_gemm_takes_matrices_and_a_bias_that_fits(left, x, y, bias, expected):
    signature = f"(float[{x}] x) => (float[{y}] y)"
    assert left(signature, "m = MatMul(x, w) y = Add(b, m)", w=(3, 4), b=bias) == expected


def test_gelu_needs_its_very_numbers_and_no_other_user(left):
    unfused = "Add Div Erf Mul Mul"
    assert left(MATRIX, GELU, opset=11, **GELU_NUMBERS) == "Gelu"
    assert left(MATRIX, GELU, **GELU_NUMBERS | {"root": np.float32(1.414)}) == unfused
    assert left(MATRIX.replace("y)", "y, float[2, 3] e)"), GELU, **GELU_NUMBERS) == unfused
    higher = "(float[3] x) => (float[1, 3] y)"
    assert left(higher, GELU, **GELU_NUMBERS | {"one": np.float32([[1]])}) == unfused
    halves = {"root": np.float16(2**0.5), "one": np.float16(1), "half": np.float16(0.5)}
    assert left(MATRIX.replace("float", "float16"), GELU, **halves) == unfused


def test_layer_normalization_is_over_the_last_axis(left):
    square = "(float[3, 3] x) => (float[3, 3] y)"
    last, first = LAYER_NORM.format("<axes=[1]>", ""), LAYER_NORM.format("<axes=[0]>", "")
    assert left(square, last, opset=9, **LAYER) == "LayerNormalization"
    as_input = LAYER_NORM.format("", ", axes")
    assert left(square, as_input, opset=18, axes=[-1], **LAYER) == "LayerNormalization"
    assert "ReduceMean ReduceMean" in left(square, as_input, opset=18, axes=[0], **LAYER)
    assert "Sqrt" in left(square, first, **LAYER)
    assert "Sqrt" in left(square, LAYER_NORM.format("<axes=[1], keepdims=0>", ""), **LAYER)
    assert "Sqrt" in left(square, last, **LAYER | {"scale": (3, 1)})


def test_the_opset_rises_only_if_every_node_can_follow(left, optimize):
    signature = "(float[2, 3] x) => (float[2, 3] y, float[?, ?, ?] z)"
    body = f"{GELU} u = Unsqueeze<axes=[0]>(x) a = ReduceMean<axes=[0]>(u) z = {{}}(a)"
    found = left(signature, body.format("Softmax<axis=2>"), opset=11, **GELU_NUMBERS)
    assert found == "Gelu ReduceMean Softmax Unsqueeze"
    for other in ("Softmax", "Hardmax<axis=1>", "com.microsoft.FastGelu"):
        assert "Erf" in left(signature, body.format(other), opset=11, **GELU_NUMBERS)
    model = model_of(MATRIX, GELU, opset=11, **GELU_NUMBERS)
    assert optimize(model).opset_import[0].version == 20
    assert optimize(model, max_opset=19).opset_import[0].version == 11


def test_what_a_subgraph_captures_stays_under_its_name(left):
    body = """a = Identity(x) k = Neg(w) b = Relu(x) c = Relu(x)
        y = If(flag) <
            then_branch = g () => (float[2] t) { value_0 = Add(a, k) t = Mul(value_0, b) },
            else_branch = h () => (float[2] e) { e = If(flag) <
                then_branch = i () => (float[2] p) { p = Neg(a) },
                else_branch = j () => (float[2] q) { q = Sub(c, b) }> }>"""
    for flag in (TRUE, FALSE):
        signature = "(float[2] x, bool flag) => (float[2] y)"
        assert left(signature, body, w=(2,), feeds={"flag": flag}) == "Identity Identity If Relu"


def test_unknown_operators_pass_through_untouched(optimize):
    body = """a = Identity(x) p, q = my.Identity<tags=["a"], n=3>(a, "", w)
        r, s = my.Identity<tags=["a"], n=3>(a, "", w) log = Print(w) y = my.Add(q, s)"""
    model = model_of(MATRIX, body, w=(2,))
    model.metadata_props.add(key="author", value="someone")
    result = optimize(model)
    for node in model.graph.node:
        node.input[:] = ["x" if name == "a" else name for name in node.input]
        node.attribute.sort(key=lambda attribute: attribute.name)

    def spelled(nodes):
        return sorted(map(onnx.printer.to_text, nodes))

    assert spelled(result.graph.node) == spelled(model.graph.node[1:])
    assert result.metadata_props == model.metadata_props


def test_nodes_may_come_in_any_order(optimize):
    model = model_of(MATRIX, "y = Relu(a) a = Neg(x)")
    assert error_between(model, optimize(model)) == 0


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Relu(a)", "never defines 'a'"),
        ("y = Relu(x) y = Neg(x)", "defines 'y' twice"),
        ("y = Relu(a) a = Neg(y)", "cycle"),
    ],
)
def test_a_malformed_graph_is_refused(example, optimize, body, message):
    with pytest.raises(example("onnx_optimizer.reader").Malformed, match=message):
        optimize(model_of(MATRIX, body))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "most"), [("shufflenet", 153), ("inception_v2", 301)])
def test_a_whole_network(optimize, name, most):
    result = optimize(model := light_model(name))
    assert len(result.graph.node) <= most
    assert error_between(model, result) < 1e-4


@pytest.fixture
def command(optimize, tmp_path, monkeypatch):
    """Run `python -m onnx_optimizer` in `tmp_path`, and return its error, if any."""

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["onnx_optimizer", *arguments])
        try:
            runpy.run_module("onnx_optimizer", run_name="__main__")
        except SystemExit as error:
            return error.code

    return run


def test_the_command_keeps_external_data_external_and_its_input_whole(command, tmp_path, capsys):
    model = model_of("(float[500] x) => (float[500] y)", "a = Neg(w) y = Add(x, a)", w=(500,))
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    onnx.save(model, source, save_as_external_data=True, location="taken.onnx.data")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for clash in (str(source), "taken.onnx", "taken.onnx.data"):
        assert "is a part of the input" in command("in.onnx", clash)
    (tmp_path / "out.onnx.data").write_text("of an earlier run")
    assert command("in.onnx", "out.onnx") is None
    assert capsys.readouterr().out == "2 nodes became 1\n"
    assert error_between(onnx.load(source), onnx.load(target)) == 0
    assert (tmp_path / "out.onnx.data").stat().st_size == 2000
    assert all(file.read_bytes() == data for file, data in before.items())
    (tmp_path / "taken.onnx.data").unlink()
    assert "taken.onnx.data" in command("in.onnx", "out.onnx")


@pytest.mark.parametrize("data", [b"", b"no model at all"])
def test_a_file_that_is_no_model_gets_a_message(command, tmp_path, data):
    (tmp_path / "in.onnx").write_bytes(data)
    assert "no ONNX model" in command("in.onnx", "out.onnx")
    assert "No such file" in command("other.onnx", "out.onnx")
    assert [file.name for file in tmp_path.iterdir()] == ["in.onnx"]
