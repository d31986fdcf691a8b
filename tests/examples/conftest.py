import importlib
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


@pytest.fixture(scope="module")
def example():
    """Import modules of docs/examples, and forget them afterwards."""
    before = set(sys.modules)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        patch.setattr(sys, "dont_write_bytecode", True)
        yield importlib.import_module
    for name in set(sys.modules) - before:
        if str(EXAMPLES) in str(vars(sys.modules[name]).get("__file__")):
            del sys.modules[name]
