import shutil
import sys
from pathlib import Path

import pytest

from srdatalog.ir.core import dump_ir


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


@pytest.fixture
def nn(folder):
    """Put `graph_compiler` in the working folder, and import it from there."""
    shutil.copy(Path(__file__).with_name("graph_compiler.py"), folder / "nn.py")
    sys.path.insert(0, str(folder))
    return __import__("nn")


@pytest.fixture
def opt_graph(cli, nn):
    """Run `opt` on a program of `graph_compiler`."""

    def run(program, options=""):
        Path("p.json").write_text(dump_ir(program))
        return cli(f"opt p.json -m nn {options}")

    return run
