"""Running a job in a forked process. Nothing is pickled on the way in, so closures work."""

import bdb
import faulthandler
import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn, TypeAlias, TypeVar, cast

from .debuggers import is_debugging
from .guard import Guard, watched
from .processes import end, fork_alone, limited_memory
from .transport import Transport
from .worker import Worker

_T = TypeVar("_T")
_NewsT = TypeVar("_NewsT")
Job: TypeAlias = Callable[[Guard, Callable[[_NewsT], None]], _T]  # It gets a way to tell news.
_YOUNG, _MIDDLE = 20_000, 100  # With Python's thresholds, a search spends a fifth on collecting.
IN_JOB = ContextVar("srdatalog.in_job", default=False)  # A tool would miss what a fork does.


class Refusal(Exception):
    """The caller's mistake, which a job raises to the caller as it is."""


class _Breakpoint(Exception):
    """The job has asked for a debugger, which needs the caller's terminal."""


def run_here(job: Job[_NewsT, _T], hear: Callable[[_NewsT], None]) -> _T:
    with watched() as guard:
        return _run(job, guard, hear)


def run_forked(job: Job[_NewsT, _T], hear: Callable[[_NewsT], None], known: Iterable[object]) -> _T:
    """Run a job in a worker, or else here: if forking is unsafe, or a debugger should follow it.

    `known` has the objects that the result may hold, and that must keep their identity.
    """
    with suppress(_Breakpoint), _process_group() as group:
        if group is not None:
            return _run_in(*group, job, hear, Transport(known))
    return run_here(job, hear)


def _run(job: Job[_NewsT, _T], guard: Guard, tell: Callable[[_NewsT], None]) -> _T:
    token, thresholds = IN_JOB.set(True), gc.get_threshold()
    try:
        gc.set_threshold(thresholds[0] and _YOUNG, _MIDDLE)
        with limited_memory():
            return job(guard, tell)
    finally:
        gc.set_threshold(*thresholds)
        IN_JOB.reset(token)


@contextmanager
def _process_group() -> Iterator[tuple[int, int] | None]:
    """Give a group that cannot outlive this process, and a descriptor for its members to close.

    Its leader waits for that pipe to close, as it does even on SIGKILL, and then kills the group.
    """
    waiting, alive = os.pipe()
    leader = None
    try:
        if (leader := None if is_debugging() else fork_alone()) == 0:
            try:
                os.setpgid(0, 0)
                os.close(alive)
                os.read(waiting, 1)
            finally:
                with suppress(OSError):
                    os.killpg(os.getpid(), signal.SIGKILL)
                os._exit(0)
        if leader:
            os.setpgid(leader, leader)  # Whichever of the two comes first makes the group.
        yield (leader, alive) if leader else None
    finally:
        if leader:
            with suppress(OSError):
                os.killpg(leader, signal.SIGKILL)
            end(leader)
        os.close(waiting)
        os.close(alive)


def _run_in(
    group: int, alive: int, job: Job[_NewsT, _T], hear: Callable[[_NewsT], None], via: Transport
) -> _T:
    ours, theirs = Pipe(duplex=False)
    with ours, theirs:
        if not (pid := os.fork()):
            try:
                os.setpgid(0, group)  # This also leaves Ctrl-C to the caller.
                os.close(alive)
                ours.close()
                _work(job, theirs, via)
            finally:
                os._exit(0)  # None of the caller's cleaning up may run twice.
        try:
            theirs.close()
            while True:
                kind, content = cast("tuple[str, _NewsT]", via.loads(ours.recv_bytes()))
                if kind == "result":
                    return cast("_T", content)  # It is what the job returned.
                if isinstance(content, BaseException):
                    raise content
                hear(content)
        except EOFError:
            raise RuntimeError("the process that checks the rules was killed") from None
        finally:
            end(pid)


def _work(job: Job[_NewsT, _T], pipe: Connection, transport: Transport) -> None:
    def send(kind: str, content: object) -> None:
        pipe.send_bytes(transport.dumps((kind, content)))

    def hand_back(*arguments: object, **options: object) -> NoReturn:
        worker.dismiss_spare()
        send("error", _Breakpoint())
        os._exit(0)

    try:
        _detach()
        worker = Worker()
        type.__setattr__(bdb.Bdb, "set_trace", hand_back)  # As `breakpoint()` calls it.
        try:
            result = _run(job, worker, lambda news: send("news", news))
        finally:
            worker.dismiss_spare()
        send("result", result)
    except (KeyboardInterrupt, Refusal) as error:
        send("error", error)
    except BaseException:
        problem = f"the process that checks the rules failed\n{traceback.format_exc()}"
        send("error", RuntimeError(problem))


def _detach() -> None:
    """Drop what the rules print for thousands of programs, and the traces of their crashes."""
    import resource  # Windows has none.

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.set_wakeup_fd(-1)
    faulthandler.disable()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w", errors="replace")
