"""Running a user's code inside a command: its output, and its tracebacks."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import pydantic

import srdatalog

from .conventions import UsageError

_OURS = (
    *(Path(package.__path__[0]) for package in (srdatalog, pydantic)),
    Path(traceback.__file__).with_name("importlib"),
)


@contextmanager
def running(what: str) -> Iterator[None]:
    """Keep what the code prints out of the command's result, and let it not end the command."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SystemExit as error:
        raise UsageError(f"{what} called sys.exit\n{user_traceback(error)}") from None


def user_traceback(error: BaseException) -> str:
    """Format an exception and its causes as Python does, with the user's own frames only."""
    summary = traceback.TracebackException.from_exception(error)
    chain = [summary]
    for link in chain:
        link.stack[:] = [frame for frame in link.stack if _is_users(frame.filename)]
        chain += filter(None, (link.__cause__, link.__context__, *(link.exceptions or ())))
    return "".join(summary.format()).rstrip()


def _is_users(file: str) -> bool:
    if file.startswith(("<frozen ", "<srdatalog ", "srdatalog/ir/core/")):  # The last is compiled.
        return False
    return not any(map(Path(file).is_relative_to, _OURS))
