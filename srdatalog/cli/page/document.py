"""Putting a page's frame, styles, scripts and contents into one file."""

import base64
import hashlib
import json
import sys
from contextlib import suppress
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Self

import typer

from srdatalog.ir.core import FormatError, SrdatalogError, VerificationReport
from srdatalog.ir.core._base import printable, write_atomically
from srdatalog.ir.core._driver import collection_paused

from ..conventions import tell
from ..opt_input import Prepared
from ..opt_output import Outputs
from ..recording import Recording
from ..tables import counted
from ..user_code import user_traceback
from .contents import Contents, PageContents
from .history import History

_SIGNATURE = b" - srdatalog opt</title>"
_HEAD_BYTES = 4096  # The signature is within these.
_NO_RUN = "there is no run to show"
_STYLES = ("theme.css", "layout.css", "code.css")
# They share one scope, and each uses only those before it.
_SCRIPTS = (
    *("run.js", "printer.js", "diff.js", "lineage.js", "graphs.js"),
    *("elements.js", "source.js", "rows.js", "marking.js", "viewer.js", "search.js"),
    *("firings.js", "pane.js", "history.js", "overview.js", "keys.js", "main.js"),
)


class Page:
    """Surrounds the whole command, and writes the page last, when its outcome is known."""

    def __init__(self, outputs: Outputs) -> None:
        self.history = History()
        self.report = VerificationReport()  # Of a failure before the run.
        self._outputs = outputs
        self._run: tuple[Recording, Prepared] | None = None
        self._is_cut_short = False

    def show(self, run: Recording, prepared: Prepared, *, is_cut_short: bool) -> None:
        self.report, self._is_cut_short = run.result.report, is_cut_short
        self._run = run, prepared

    def __enter__(self) -> Self:
        """An earlier page must not pass for this one, even if the process is killed."""
        self._outputs.check_page()
        if self._outputs.page:
            _retire(self._outputs.page, "unfinished", "the command still runs, or was killed")
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if (path := self._outputs.page) is None:
            return
        if error is None:
            try:
                sys.stdout.flush()
            except BaseException as late:
                self.__exit__(kind, late, traceback)
                raise
            self._write(path, None)
        # Without a run, the input and the page may have been swapped in the call.
        elif self._run or not _head_of(path) or _is_a_page(path):
            try:
                self._write(path, error)
            except FormatError as second:  # The failure at hand is the one to end with.
                if str(second) != str(error):
                    with suppress(OSError):
                        tell(f"error: {second}")

    def _write(self, path: Path, error: BaseException | None) -> None:
        self._outputs.check_page()
        request, problem = self._outputs.request, _problem(error)
        outcome, summary = self._verdict()
        if problem:
            outcome = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
        with collection_paused():
            contents = PageContents(self.history if self._run else History(), request)
            parts = contents.of_run(*self._run) if self._run else contents.of_report(self.report)
            parts["error"] = problem and contents.shown(problem)
            _write(path, request.file.name, outcome, summary, parts)

    def _verdict(self) -> tuple[str, str]:
        if self._run is None:
            return "failed", _NO_RUN
        run, planned = self._run[0], self._run[1].planned
        steps = sum(run.result.stats.firings.values())
        ran, stages = len(run.pipeline.stages), counted(len(planned.stages), "stage")
        if self.report.ok and self._is_cut_short:
            return "stopped", f"at step {steps}; the result is not verified"
        if self.report.ok and ran < len(planned.stages):
            return "stopped", f"after {ran} of {stages}, {counted(steps, 'firing')}"
        ran = len({snapshot.run.number for snapshot in run.stages})
        summary = f"{counted(ran, 'stage')}, {counted(steps, 'firing')}"
        return "ok" if self.report.ok else "failed", summary


def _problem(error: BaseException | None) -> str | None:
    """Say what ended the command, unless its report does."""
    match error:
        case None | typer.Exit():
            return None
        case KeyboardInterrupt():
            return "The command was interrupted."
        case BrokenPipeError():
            return "error: the output was closed before all of it was printed, as by `| head`"
        case SrdatalogError() | OSError():
            return f"error: {error}"
    return user_traceback(error)


def retire_page(path: Path, problem: str) -> None:
    """Replace an earlier page, after a call that was too wrong to start."""
    _retire(path, "failed", _NO_RUN, f"error: {problem}")


def _retire(path: Path, outcome: str, summary: str, problem: str | None = None) -> None:
    if _is_a_page(path):
        contents = PageContents(History(), None)
        parts = contents.of_report(VerificationReport())
        parts["error"] = problem and contents.shown(problem)
        _write(path, path.name, outcome, summary, parts)


def _is_a_page(path: Path) -> bool:
    return _SIGNATURE in _head_of(path)


def _head_of(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(_HEAD_BYTES)
    return b""


def _write(path: Path, title: str, outcome: str, summary: str, contents: Contents) -> None:
    style, script = _assets(*_STYLES), _assets(*_SCRIPTS)
    page = Template(_assets("page.html")).substitute(
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        title=escape(printable(title)),
        outcome=outcome,
        summary=summary,
        style=style,
        firings=_json(contents.pop("firings")),
        run=_json(contents),
        script=script,
    )
    write_atomically(path, page.encode())


def _json(value: object) -> str:
    """Write JSON that cannot end the element it stands in."""
    return json.dumps(value, separators=(",", ":"), check_circular=False).replace("<", "\\u003c")


def _assets(*names: str) -> str:
    return "".join((files(__package__) / "assets" / name).read_text("utf-8") for name in names)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
