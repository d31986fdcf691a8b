import os
from pathlib import Path

import pytest

from srdatalog.cli import main
from srdatalog.ir.dialects.target.c.build import find_compiler

STRICT = "-Wall -Wextra -Werror"
NEEDS_C = pytest.mark.skipif(find_compiler() is None, reason="there is no C compiler")


@pytest.fixture(scope="session", autouse=True)
def strict_c_in_a_private_cache(tmp_path_factory):
    """Every C program of these tests must build without a warning. Most need no optimizer."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(shared / "cache"))
        patch.setenv("CFLAGS", f"{STRICT} -O0")
        yield


@pytest.fixture
def optimized(monkeypatch):
    """Build as users do, for a test that the C compiler's optimizer could break."""
    monkeypatch.setenv("CFLAGS", STRICT)


@pytest.fixture(
    scope="session", params=["python", pytest.param("c", marks=[NEEDS_C, pytest.mark.slow])]
)
def target(request):
    return request.param


@pytest.fixture
def cli(capsysbinary, tmp_path, monkeypatch):
    """Call the command line in an empty folder. Returns the status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsysbinary.readouterr()
        return stopped.value.code or 0, out.decode(errors="surrogateescape"), err.decode()

    return call


@pytest.fixture
def run(cli, target):
    """Run a program on each target, with `facts` as a.facts."""

    def call(program, facts, *options):
        Path("p.dl").write_text(program)
        if facts is not None:
            Path("a.facts").write_bytes(facts.encode() if isinstance(facts, str) else facts)
        return cli("run", "p.dl", "--target", target, *options)

    return call
