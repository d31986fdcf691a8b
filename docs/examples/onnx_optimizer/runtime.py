"""Running one node, with onnxruntime."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import onnxruntime
from onnx import helper

from .nodes import alone
from .ops import Data, Node


class CannotRun(Exception):
    """The inputs are wrong for the node, or onnxruntime has no kernel for it."""


def run(node: Node, inputs: Sequence[Data | None]) -> list[Data | None]:
    """Return each output of a node, or `None` for one that is not asked for."""
    feeds = {f"in{n}": x for n, x in enumerate(inputs) if x is not None}
    divisor = feeds.get("in1", np.ones(())) if node.op_type in ("Div", "Mod") else np.ones(())
    if divisor.dtype.kind in "iu" and np.isin(divisor, (0, -1)).any():
        raise CannotRun("an integer division might trap, and end the process")
    try:
        proto = alone(node)
        types = {name: helper.np_dtype_to_tensor_dtype(x.dtype) for name, x in feeds.items()}
        given = [helper.make_tensor_value_info(name, dtype, None) for name, dtype in types.items()]
        wanted = [helper.make_empty_tensor_value_info(name) for name in proto.output if name]
        graph = helper.make_graph([proto], "node", given, wanted)
        opsets = [helper.make_opsetid("", node.opset)]
        model = helper.make_model_gen_version(graph, opset_imports=opsets)
        results = iter(_session(model.SerializeToString()).run(None, feeds))
    except Exception as error:  # Those of onnxruntime have no base class of their own.
        raise CannotRun(str(error)) from error
    return [next(results) if is_wanted else None for is_wanted in node.outputs]


@lru_cache(maxsize=256)
def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.enable_cpu_mem_arena = False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
