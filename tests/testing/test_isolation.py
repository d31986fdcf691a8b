"""A job survives what a user's code does, and leaves threads, debuggers and tracers working.

A process with threads is never forked, and pytest may have some. So a script runs each fork.
"""

import gc
import os
import select
import signal
import subprocess
import sys
import textwrap
import threading

import pytest
from toy_language import Toy

from srdatalog.testing._isolation.forking import run_forked, run_here
from srdatalog.testing._isolation.guard import Stuck, watched

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs fork and memory limits")

PRELUDE = """
import ctypes, os, sys, threading, time
from srdatalog.testing._isolation.debuggers import traced
from srdatalog.testing._isolation.forking import run_forked, run_here
from srdatalog.testing._isolation.guard import Stuck, watched

def outcome(guard, function, seconds=0.2):
    try:
        return guard.call(function, seconds)
    except (Stuck, MemoryError) as error:
        return str(error) or "MemoryError"

def forked(job):
    return run_forked(lambda guard, tell: job(guard), print, ())

def is_forked():
    return forked(lambda guard: os.getpid()) != os.getpid()

def start_native_thread():
    libc = ctypes.CDLL(None)
    assert libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None) == 0
"""


@pytest.fixture
def script(tmp_path):
    def start(text, *python, **options):
        (path := tmp_path / "script.py").write_text(PRELUDE + textwrap.dedent(text))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [sys.executable, "-u", *python, path], cwd=tmp_path, **pipes | options
        )

    return start


def output(process, typed=""):
    text, _ = process.communicate(typed, timeout=60)
    assert process.returncode == 0, text
    return text.splitlines()


def test_a_worker_goes_on_after_each_kind_of_trouble(script):
    text = """
    def spin():
        while True: pass
    troubles = [spin, lambda: sum(range(10**13)), lambda: bytes(2**40), lambda: os._exit(1)]
    calls = [*troubles, sys.exit, lambda: "fine"]
    print(*forked(lambda guard: [outcome(guard, call) for call in calls]), sep="\\n")
    """
    late, ends = "does not end in time", "ends the process"
    assert output(script(text)) == [late, late, "MemoryError", ends, ends, "fine"]


@pytest.mark.parametrize(
    "start",
    [
        "threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
        "start_native_thread()",
    ],
    ids=["Python", "native"],
)
def test_a_process_with_threads_is_not_forked(script, start):
    assert output(script(f"print(is_forked()); {start}; print(is_forked())")) == ["True", "False"]


def test_a_pool_that_a_worker_starts_survives_its_crash(script):
    text = """
    from concurrent.futures import ThreadPoolExecutor
    pool = ThreadPoolExecutor(1)
    def job(guard):
        ask = lambda: pool.submit(str, "answer").result()
        outcome(guard, ask, 20)
        time.sleep(0.6)  # A new spare is due.
        return outcome(guard, lambda: os._exit(1), 20), outcome(guard, ask, 20)
    print(*forked(job), sep="\\n")
    """
    assert output(script(text)) == ["ends the process", "answer"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_caller(script, how):
    ours, theirs = os.pipe()  # Each fork holds it open for as long as it lives.
    text = f"""
    def stay():
        os.write({theirs}, b"!")
        time.sleep(40)
    forked(lambda guard: guard.call(stay, 40))
    """
    with script(text, pass_fds=[theirs]) as caller, open(ours, "rb", buffering=0) as pipe:  # noqa: PTH123
        os.close(theirs)
        assert pipe.read(1) == b"!"
        caller.send_signal(how)
        assert select.select([pipe], [], [], 20)[0] and pipe.read(1) == b""


def spin():
    while True:
        pass


def is_stopped(function):
    def job(guard, tell):
        with pytest.raises(Stuck):
            guard.call(function, 0.05)
        return guard.call(lambda: True)

    return run_here(job, print)


def test_garbage_is_collected_between_calls_and_never_on_a_calls_time():
    with watched() as guard:
        assert not guard.call(gc.isenabled)
        assert gc.isenabled()
    assert is_stopped(spin) and gc.isenabled()


def test_a_call_is_stopped_in_any_thread():
    results = [is_stopped(spin)]
    (thread := threading.Thread(target=lambda: results.append(is_stopped(spin)))).start()
    thread.join()
    assert results == [True, True]


def test_waits_long_arithmetic_and_huge_values_are_stopped_without_a_fork(script):
    text = """
    import resource
    before, power = resource.getrlimit(resource.RLIMIT_DATA), 9
    calls = [threading.Event().wait, lambda: 9**9**power, lambda: bytes(2**31)]
    print(*run_here(lambda guard, tell: [outcome(guard, x) for x in calls], print), sep="\\n")
    print(resource.getrlimit(resource.RLIMIT_DATA) == before)
    """
    assert output(script(text)) == [*["does not end in time"] * 2, "MemoryError", "True"]


def test_the_callers_alarm_is_left_alone():
    handler = signal.signal(signal.SIGALRM, print)
    timer = signal.setitimer(signal.ITIMER_REAL, 500)
    try:
        assert is_stopped(spin)
        assert signal.getsignal(signal.SIGALRM) is print
        assert signal.getitimer(signal.ITIMER_REAL)[0] > 400
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def test_news_and_the_result_reach_the_caller():
    heard = []
    assert run_forked(lambda guard, tell: tell("half") or "done", heard.append, ()) == "done"
    assert heard == ["half"]


@pytest.mark.parametrize(
    "run", ["forked(job)", "(t := threading.Thread(target=forked, args=[job])).start(); t.join()"]
)
def test_a_breakpoint_may_outlast_the_time_limit(script, run):
    text = f"""
    def rule():
        marker = 111
        breakpoint()
        return "went on"
    def job(guard):
        print(outcome(guard, lambda: traced(lambda *_: None, rule), 0.5))
    import pdb
    {run}
    """
    lines = output(script(text), "!time.sleep(0.8)\np marker * 3\ncontinue\n")
    assert [line.removeprefix("(Pdb) " * 2).removeprefix("(Pdb) ") for line in lines[-2:]] == [
        "333",
        "went on",
    ]


def test_a_debugger_that_is_already_on_stops_in_the_job(script):
    text = """
    def rule(marker):
        return marker
    forked(lambda guard: guard.call(lambda: traced(lambda *_: None, lambda: rule(111)), 20))
    """
    lines = output(script(text, "-m", "pdb"), "break rule\ncontinue\np marker * 3\nquit\n")
    assert "(Pdb) 333" in lines


def test_another_tracer_sees_each_call_return():
    """coverage.py keeps a stack of frames, and counts no more lines once that is out of step."""
    toy, frames = Toy(), []
    toy.rewrite(toy.Sub)(lambda op, ctx: op.lhs)

    def outer(frame, event, argument):
        frame.f_trace_lines = False
        if event == "call":
            frames.append(frame)
        elif event == "return" and frames[-1] is frame:
            frames.pop()
        return outer

    previous = sys.gettrace()
    sys.settrace(outer)
    try:
        report = toy.check(fork=False, effort=0.01, solver=False)
    finally:
        restored = sys.gettrace()
        sys.settrace(previous)
    assert report.findings and restored is outer and frames == []
