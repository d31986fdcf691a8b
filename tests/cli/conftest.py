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


@pytest.fixture
def write_page(cli, toy):
    """Run `opt --html p.html` on source text for the toy compiler, or on its ops."""

    def write(program, options="", *more):
        if isinstance(program, str):
            Path("p.txt").write_text(program)
            return cli(f"opt p.txt --reader toy:read --html p.html {options}", *more)
        Path("p.txt").touch()
        toy.given = lambda text: program
        return cli(f"opt p.txt --reader toy:given --html p.html {options}", *more)

    return write
