"""`srdatalog run` as a process: closed streams, full disks and signals."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

COUNT = ".decl a, b(n: number) .output a, b a(0). b(0). b(n + 1) :- b(n), n < 30000."
NEEDS_FULL = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


@pytest.fixture
def command(tmp_path, monkeypatch, target):
    monkeypatch.chdir(tmp_path)
    Path("p.dl").write_text(COUNT)
    return [sys.executable, "-m", "srdatalog", "run", "p.dl", "--target", target]


def shell(command, rest, **options):
    done = subprocess.run(
        ["sh", "-c", f'"$@" {rest}', "sh", *command], capture_output=True, text=True, **options
    )
    return done.returncode, done.stdout, done.stderr


def small_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.thorough
def test_a_closed_stream_matters_only_if_it_is_needed(command):
    assert shell(command, "<&- >&- 2>&-") == (0, "", "")
    assert Path("a.csv").read_text() == "0\n"
    error = "error: stdout: cannot be written: Bad file descriptor\n"
    assert shell(command, "-D - >&-") == (2, "", error)
    assert shell(command, "-D p.dl 2>&-") == (2, "", "")


def test_a_reader_that_leaves_early(command):
    assert shell(command, "-D - | head -n 1") == (0, "-" * 15 + "\n", "")


@pytest.mark.thorough
@NEEDS_FULL
def test_a_full_device_is_named(command):
    Path("a.csv").symlink_to("/dev/full")
    for rest, name in (("-D - >/dev/full", "stdout"), ("", "a.csv")):
        error = f"error: {name}: cannot be written: No space left on device\n"
        assert shell(command, rest) == (2, "", error)
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "p.dl"]


def test_a_file_that_outgrows_its_room_is_named_and_outputs_stay(command):
    assert shell(command, "")[0] == 0
    Path("a.csv").write_text("earlier")
    error = "error: b.csv: cannot be written: File too large\n"
    assert shell(command, "", preexec_fn=small_files) == (2, "", error)
    assert Path("a.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("target", ["python"])
def test_unbuffered_stdout_is_not_cut_short_in_silence(command, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    error = "error: stdout: cannot be written: File too large\n"
    assert shell(command, "-D - >out", preexec_fn=small_files) == (2, "", error)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_drafts(command, tmp_path, number):
    Path("p.dl").write_text(".decl up(n: number) .output up up(0). up(n + 1) :- up(n).")
    Path("up.csv").write_text("earlier")
    with subprocess.Popen(
        command,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not list(Path().glob(".*.tmp")):
            time.sleep(0.05)
        process.send_signal(number)
    assert process.returncode == -number
    assert sorted(path.name for path in Path().iterdir()) == ["p.dl", "up.csv"]
    assert Path("up.csv").read_text() == "earlier"
