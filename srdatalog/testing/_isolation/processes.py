"""Forking only where that is safe, and limiting memory."""

import mmap
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_MEMORY = 2**30  # Bytes that a job may add to what the process has.
_THREADS = Path("/proc/self/task")


def fork_alone() -> int | None:
    """Fork, unless there are other threads: the child would lack them, and keep their locks.

    Native threads are counted afterwards, since some libraries, as NumPy's OpenBLAS, stop theirs
    for a fork. So the child may be killed at once, and should only wait.
    """
    python_counts = sys.platform == "darwin" and sys.version_info >= (3, 12)  # It warns of them.
    if threading.active_count() > 1 or not (python_counts or _THREADS.is_dir()):
        return None
    with warnings.catch_warnings(record=True, action="always") as warned:
        pid = os.fork()
    if pid and (warned if python_counts else len(list(_THREADS.iterdir())) > 1):
        end(pid)
        return None
    return pid


def end(pid: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):  # The system may be told to reap them.
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


@contextmanager
def limited_memory() -> Iterator[None]:
    """Turn a huge value into a `MemoryError`, on the one system that enforces such a limit."""
    if sys.platform == "linux" and threading.current_thread() is threading.main_thread():
        import resource  # Windows has none.

        limit = int(Path("/proc/self/statm").read_text().split()[5]) * mmap.PAGESIZE + _MEMORY
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or limit < soft:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
    else:
        yield
