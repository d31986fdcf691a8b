"""`python -m onnx_optimizer IN.onnx OUT.onnx` writes a smaller model that computes the same."""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

import onnx
from google.protobuf.message import Error as ProtobufError  # type: ignore[import-untyped]
from onnx.external_data_helper import ExternalDataInfo, _get_all_tensors, uses_external_data

from srdatalog.ir.core import VerificationFailed

from . import optimize
from .reader import Malformed
from .schedule import NEWEST


def convert(source: Path, target: Path, max_opset: int) -> None:
    model = onnx.load(source, "protobuf", load_external_data=False)
    stored = filter(uses_external_data, _get_all_tensors(model))
    parts = {source.parent / ExternalDataInfo(tensor).location for tensor in stored}
    # Weights that came in files of their own leave in one, beside the model.
    outputs = [target.with_name(f"{target.name}.data"), target] if parts else [target]
    for output in filter(Path.exists, outputs):
        if not output.is_file() or any(output.samefile(each) for each in (source, *parts)):
            sys.exit(f"error: {output} is a part of the input, or no file. Name another output.")
    onnx.load_external_data_for_model(model, str(source.parent))
    result = optimize(model, max_opset)
    with tempfile.TemporaryDirectory(
        dir=target.parent.absolute()
    ) as folder:  # A failure leaves nothing.
        with contextlib.chdir(folder):  # onnx refuses a `location` that exists where it runs.
            data = outputs[0].name
            onnx.save(
                result, target.name, "protobuf", save_as_external_data=bool(parts), location=data
            )
        for output in outputs:
            if Path(folder, output.name).exists():
                Path(folder, output.name).replace(output)
    print(f"{len(model.graph.node)} nodes became {len(result.graph.node)}")


parser = argparse.ArgumentParser(prog="python -m onnx_optimizer", description=__doc__)
parser.add_argument("source", type=Path, metavar="IN.onnx")
parser.add_argument("target", type=Path, metavar="OUT.onnx")
parser.add_argument(
    "--max-opset", type=int, default=NEWEST, help="the latest that a fusion may move the model to"
)
options = parser.parse_args()
try:
    convert(options.source, options.target, options.max_opset)
except onnx.checker.ValidationError as error:
    sys.exit(f"error: cannot read the weights of {options.source}: {error}")
except ProtobufError as error:
    sys.exit(f"error: {options.source} is no ONNX model, or too large for one file: {error}")
except (Malformed, VerificationFailed, ValueError) as error:
    sys.exit(f"error: cannot optimize {options.source}: {error}")
except OSError as error:
    sys.exit(f"error: {error}")
