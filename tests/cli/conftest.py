import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture
def toy(folder):
    """Put `page_compiler` in the working folder, and import it from there."""
    shutil.copy(Path(__file__).with_name("page_compiler.py"), folder / "toy.py")
    sys.path.insert(0, str(folder))
    return __import__("toy")
