"""The example ONNX optimizer beside onnxscript's: nodes left, CPU time, and error.

    python tests/benchmarks/optimizing_onnx.py [PART OF A MODEL'S NAME ...]

The models are the light ones that `onnx` ships, given random weights, and a sentence encoder that
is downloaded from Hugging Face. Each time is the best of three, from `ModelProto` to `ModelProto`.
The error is the largest difference in onnxruntime's outputs, over their largest magnitude.
"""

import sys
import time
from pathlib import Path

import onnx
import onnxscript.optimizer
from huggingface_hub import hf_hub_download

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "docs/examples"), str(ROOT / "tests/examples")]

from onnx_models import error_between, light_model  # noqa: E402
from onnx_optimizer import optimize  # noqa: E402

MODELS = {
    "ShuffleNet": lambda: light_model("shufflenet"),
    "ResNet-50": lambda: light_model("resnet50"),
    "Inception v2": lambda: light_model("inception_v2"),
    "DenseNet-121": lambda: light_model("densenet121"),
    "all-MiniLM-L6-v2": lambda: onnx.load(
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    ),
}
OPTIMIZERS = {"ours": optimize, "onnxscript": onnxscript.optimizer.optimize}


def timed(optimizer, model):
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    started = time.process_time()
    result = optimizer(copy)
    return time.process_time() - started, result


def main():
    totals = dict.fromkeys(OPTIMIZERS, 0.0)
    print(f"{'':18}nodes" + "".join(f"{name:>12}  seconds    error" for name in OPTIMIZERS))
    for name, load in MODELS.items():
        if not any(part in name for part in sys.argv[1:] or [""]):
            continue
        model = load()
        print(f"{name:18}{len(model.graph.node):5}", end="")
        for who, optimizer in OPTIMIZERS.items():
            seconds, result = min((timed(optimizer, model) for _ in range(3)), key=lambda x: x[0])
            totals[who] += seconds
            error = error_between(model, result)
            print(f"{len(result.graph.node):12}{seconds:9.2f}{error:9.0e}", end="", flush=True)
        print()
    print(f"{'total':23}" + "".join(f"{seconds:21.2f}{'':9}" for seconds in totals.values()))


if __name__ == "__main__":
    main()
