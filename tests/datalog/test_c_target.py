"""What only the C target has: a build, a cache, threads, and memory of its own."""

import os
import platform
import random
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from srdatalog import datalog
from srdatalog.ir.dialects.target.c.build import find_compiler

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(find_compiler() is None, reason="there is no C compiler"),
]

SMALL = ".decl a(x: number) .printsize a a(1). a(x + 1) :- a(x), x < 5."
LARGE = """
    .decl e(x: number, y: number) .input e
    .decl path(x: number, y: number) .decl wide(a: symbol, x: number, y: number, z: number)
    .decl fan(x: number, y: number, z: number) .decl ends(x: number) .output path, wide, fan, ends
    path(x, y) :- e(x, y).
    path(x, z) :- path(x, y), e(y, z).
    wide(to_string(x % 97), y, x, -y) :- path(x, y), x % 3 = 0.
    fan(z, y, x) :- e(x, y), e(x, z).
    ends(x bxor y) :- path(y, x), path(x, y).
"""


@pytest.fixture(scope="module")
def large():
    """Enough rows for every chunk, merge and thread of the runtime, over all 32 bits."""
    rng = random.Random(1)
    nodes = [*range(300), *rng.sample(range(-(2**31), 2**31), 198), -(2**31), 2**31 - 1]
    edges = {"e": [(rng.choice(nodes), rng.choice(nodes)) for _ in range(1400)]}
    edges["e"] += [(7, node) for node in nodes[:300]]
    return edges, datalog.run(LARGE, edges, target="python")


@pytest.mark.thorough
@pytest.mark.parametrize("jobs", [1, 2, 7])
def test_any_number_of_threads_gives_the_same_rows(optimized, large, jobs):
    edges, expected = large
    assert len(expected["path"]) > 150_000
    assert datalog.run(LARGE, edges, target="c", jobs=jobs) == expected


@pytest.mark.thorough
def test_the_sanitizers_find_nothing(large, monkeypatch):
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1"]
    probe = [*find_compiler(), *flags, "-x", "c", "-", "-o", os.devnull]
    if subprocess.run(probe, input=b"int main(void) { return 0; }", capture_output=True).returncode:
        pytest.skip("the C compiler has no sanitizers")
    monkeypatch.setenv("CFLAGS", " ".join(flags))
    assert datalog.run(LARGE, large[0], target="c", jobs=3) == large[1]


def test_concurrent_runs_share_one_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CFLAGS", "-O0")
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: datalog.run(SMALL, target="c"), range(3)))
    assert answers == [{"a": [(n,) for n in range(1, 6)]}] * 3
    [executable] = [path for path in (tmp_path / "srdatalog").iterdir() if not path.suffix]
    built = executable.stat().st_mtime_ns
    datalog.run(SMALL, target="c")
    assert executable.stat().st_mtime_ns == built
    executable.write_bytes(b"")
    assert datalog.run(SMALL, target="c") == answers[0]


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setenv("CFLAGS", "-O0")
    assert len(datalog.run(SMALL, target="c")["a"]) == 5


def test_without_a_compiler(cli, monkeypatch):
    Path("p.dl").write_text(SMALL)
    monkeypatch.setenv("CC", "no-such-compiler")
    note = "note: no C compiler was found, so this runs on the Python target\n"
    assert cli("run", "p.dl") == (0, "a\t5\n", note)
    status, _, err = cli("run", "p.dl", "--target", "c")
    assert (status, err.splitlines()[0]) == (2, 'error: there is no C compiler "no-such-compiler"')


@pytest.mark.parametrize(
    ("variable", "value", "problem"),
    [
        ("CC", "sh -c 'echo no developer tools >&2; exit 1'", "no developer tools"),
        ("CC", "true", "failed"),
        ("CC", """sh -c 'for last; do :; done; echo junk > "$last"'""", "cannot be run"),
        ("CC", "'cc", "CC='cc cannot be split into words: no closing quotation"),
        ("CFLAGS", '-DX="a', 'CFLAGS=-DX="a cannot be split into words: no closing quotation'),
    ],
)
def test_a_compiler_that_does_not_work(cli, monkeypatch, variable, value, problem):
    Path("p.dl").write_text(SMALL)
    monkeypatch.setenv(variable, value)
    status, out, err = cli("run", "p.dl")
    assert (status, out, err[:6]) == (0, "a\t5\n", "note: ")
    assert problem in err and "so this runs on the Python target" in err
    status, out, err = cli("run", "p.dl", "--target", "c")
    assert (status, out) == (2, "")
    assert problem in err


def test_a_system_without_uname(cli, monkeypatch):
    Path("p.dl").write_text(SMALL)
    monkeypatch.delattr(os, "uname")
    monkeypatch.setattr(platform, "_uname_cache", None)
    assert cli("run", "p.dl") == (0, "a\t5\n", "")


def test_whatever_is_damaged_in_the_cache_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CFLAGS", "-O0")
    answer = datalog.run(SMALL, target="c")
    products = [path for path in (tmp_path / "srdatalog").iterdir() if path.suffix in ("", ".o")]
    assert len(products) > 1
    for path in products:
        os.truncate(path, 500)
    assert datalog.run(SMALL, target="c") == answer
    assert all(path.stat().st_size > 500 for path in products)


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_running_out_of_memory_spares_the_caller(target):
    program = """
        .decl n(x: number) .decl big(x: number, y: number, z: number) .output big
        n(0). n(x + 1) :- n(x), x < 9999. big(x, y, z) :- n(x), n(y), n(z).
    """
    script = (
        "import sys; from srdatalog import datalog\n"
        "try: datalog.run(sys.argv[1], target=sys.argv[2])\n"
        "except datalog.EvaluationError as error: print(error.report.diagnostics[0].code)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, program, target],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20)),
    )
    assert (done.stdout, done.stderr) == ("out-of-memory\n", "")
