"""Putting a page's frame, styles, scripts and contents into one file."""

import base64
import hashlib
import json
from contextlib import suppress
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from srdatalog.ir.core import FormatError, SrdatalogError, VerificationReport
from srdatalog.ir.core._base import printable, write_atomically
from srdatalog.ir.core._run import collection_paused

from ..conventions import tell
from ..opt_input import Request
from ..recording import Recording
from ..tables import counted
from .contents import Contents, SourceText, report_contents, run_contents
from .history import History

_DOCTYPE = b"<!DOCTYPE html>"
_STYLES = ("theme.css", "layout.css", "code.css")
# They share one scope, and each uses only those before it.
_SCRIPTS = (
    *("run.js", "printer.js", "diff.js", "lineage.js"),
    *("elements.js", "source.js", "rows.js", "viewer.js", "search.js"),
    *("firings.js", "pane.js", "history.js", "overview.js", "keys.js", "main.js"),
)


def write_run(
    path: Path, request: Request, run: Recording, history: History, *, stopped: bool
) -> None:
    steps = sum(run.result.stats.firings.values())
    outcome = "ok" if run.result.report.ok else "failed"
    summary = f"{counted(len(run.stages), 'stage')}, {counted(steps, 'firing')}"
    if stopped and run.result.report.ok:
        outcome, summary = "stopped", f"at step {steps}; the result is not verified"
    with collection_paused():
        _write(path, request, outcome, summary, run_contents(run, history, _sources(request)))


def write_failure(path: Path, request: Request, why: VerificationReport | SrdatalogError) -> None:
    """Say why there is no run, so that an earlier page does not pass for this one."""
    if _is_another_file(path):  # The input and the page may have been swapped in the call.
        return
    contents: Contents = {"views": []}
    if isinstance(why, SrdatalogError):
        contents["error"], why = printable(f"error: {why}", keep="\n\t"), VerificationReport()
    contents |= report_contents(why, History(), _sources(request))
    try:
        _write(path, request, "failed", "there is no run to show", contents)
    except FormatError as error:  # The failure at hand is the one to end with.
        tell(f"error: {error}")


def _is_another_file(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(len(_DOCTYPE)) not in (b"", _DOCTYPE)
    return False


def _sources(request: Request) -> SourceText:
    """A pipe cannot be read again."""
    return request.source_text if request.file.is_file() else lambda _: None


def _write(path: Path, request: Request, outcome: str, summary: str, contents: Contents) -> None:
    style, script = _assets(*_STYLES), _assets(*_SCRIPTS)
    page = Template(_assets("page.html")).substitute(
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        title=escape(printable(request.file.name)),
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
