"""Running a job in a forked process. Nothing is pickled on the way in, so closures work."""

import faulthandler
import importlib
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn, TypeAlias, TypeVar, cast

from .guard import Guard, watched
from .transport import Transport

_T = TypeVar("_T")
_NewsT = TypeVar("_NewsT")
Job: TypeAlias = Callable[[Guard, Callable[[_NewsT], None]], _T]  # It gets a way to tell news.


class Refusal(Exception):
    """The caller's mistake, which a job raises to the caller as it is."""


def run_here(job: Job[_NewsT, _T], hear: Callable[[_NewsT], None]) -> _T:
    with watched() as guard:
        return job(guard, hear)


def run_forked(job: Job[_NewsT, _T], hear: Callable[[_NewsT], None], known: Iterable[object]) -> _T:
    """`known` has the objects that the result may hold, and that must keep their identity."""
    if not hasattr(os, "fork"):
        return run_here(job, hear)
    transport, (ours, theirs) = Transport(known), Pipe(duplex=False)
    with ours, theirs, warnings.catch_warnings():
        # Python warns that another thread may hold a lock. That would count as a hang.
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        if not (pid := os.fork()):
            ours.close()
            _work(job, theirs, transport)
        try:
            theirs.close()
            with suppress(OSError):  # Whichever of the two comes first makes the group.
                os.setpgid(pid, pid)
            return cast("_T", _listen(ours, transport, hear))  # It is what the job returned.
        finally:
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)


def _listen(pipe: Connection, transport: Transport, hear: Callable[[_NewsT], None]) -> object:
    while True:
        try:
            kind, content = cast("tuple[str, _NewsT]", transport.loads(pipe.recv_bytes()))
        except EOFError:
            raise RuntimeError("the process that checks the rules was killed") from None
        if kind == "result":
            return content
        if isinstance(content, BaseException):
            raise content
        hear(content)


def _work(job: Job[_NewsT, _T], pipe: Connection, transport: Transport) -> NoReturn:
    def send(kind: str, content: object) -> None:
        pipe.send_bytes(transport.dumps((kind, content)))

    try:
        _detach()
        worker = importlib.import_module(".worker", __package__).Worker()  # It needs POSIX.
        result = job(worker, lambda news: send("news", news))
        worker.dismiss_spare()
        send("result", result)
    except (KeyboardInterrupt, Refusal) as error:
        send("error", error)
    except BaseException:
        problem = f"the process that checks the rules failed\n{traceback.format_exc()}"
        send("error", RuntimeError(problem))
    finally:
        os._exit(0)  # None of the caller's cleaning up may run twice.


def _detach() -> None:
    """Leave Ctrl-C to the caller, and drop what the rules print for thousands of programs."""
    os.setpgid(0, 0)
    signal.set_wakeup_fd(-1)
    faulthandler.disable()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w", errors="replace")
