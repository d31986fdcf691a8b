"""An optimizer for ONNX models, on a graph dialect. `schedule.py` lists its passes."""

import onnx

from srdatalog.ir.core import Compiler, PassDriver

from . import fusions, opsets, simplify  # noqa: F401
from .ops import ONNX, Model
from .reader import read
from .schedule import NEWEST, SCHEDULE, Options
from .writer import write

compiler = Compiler()
compiler.register_dialect(ONNX)
driver = PassDriver(compiler)
pipeline = driver.plan(("onnx",), schedule=SCHEDULE)


def optimize(proto: onnx.ModelProto, max_opset: int = NEWEST) -> onnx.ModelProto:
    """Return a model that computes the same. A fusion may raise its opset, up to `max_opset`."""
    model, rest = read(proto)
    options = Options(max_opset=0 if proto.functions else max_opset)  # Those share the opset.
    result = driver.run(model, pipeline, config=[options])
    assert isinstance(result, Model)
    return write(result, rest)
