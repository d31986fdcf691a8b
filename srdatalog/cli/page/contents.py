"""What a page says, as the JSON that its scripts read."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from srdatalog.ir.core import Op, VerificationError, VerificationReport
from srdatalog.ir.core._base import printable

from ..opt_input import Prepared, Request
from ..recording import Recording, StageRun
from ..user_code import user_traceback
from .folders import FolderHider
from .history import STAGE_MEGABYTES, History
from .op_table import Numbering
from .routes import Routes

Contents: TypeAlias = dict[str, object]

_DIAGNOSTICS_SHOWN = 500
_UNDECODED = re.compile("[\ud800-\udfff]")


class PageContents:
    def __init__(self, history: History, request: Request | None) -> None:
        self._history, self._request = history, request
        self._folders = FolderHider(request.file if request else None)
        self._routes = Routes(history.number)
        self._programs: list[list[Op]] = [[]]  # For each view, those that it shows, the last first.

    def shown(self, text: str) -> str:
        """Return a message or a file's name as the page has it."""
        return printable(self._folders.hide(text), keep="\n\t")

    def of_run(self, run: Recording, prepared: Prepared) -> Contents:
        ran, cause = {snapshot.run.number for snapshot in run.stages}, run.result.cause
        self._programs = [[run.input]]
        self._programs += [[x for x in (s.after, s.before) if x is not None] for s in run.stages]
        return {
            "views": list(self._views(run)),
            "notRun": [
                str(StageRun(number, stage.name))
                for number, stage in enumerate(prepared.planned.stages, 1)
                if number not in ran
            ],
            "patterns": {
                self._history.rules[rule.id]: printable(rule.pattern)
                for dialect in prepared.manifest.dialects
                for rule in (*dialect.rewrites, *dialect.lowerings)
                if rule.pattern and rule.id in self._history.rules
            },
            "traceback": cause and self.shown(user_traceback(cause)),
            **self._with_tables(run.result.report),
        }

    def of_report(self, report: VerificationReport) -> Contents:
        return {"views": [], **self._with_tables(report)}

    def _with_tables(self, report: VerificationReport) -> Contents:
        """Give the diagnostics, and then the tables, which are complete only after those."""
        history = self._history
        found = sorted(report.diagnostics, key=lambda finding: finding.severity != "error")
        shown = list(map(self._diagnostic, found[:_DIAGNOSTICS_SHOWN]))
        return {
            "diagnostics": shown,
            "diagnosticsLeftOut": len(found) - len(shown),
            "stageMegabytes": STAGE_MEGABYTES,
            "rules": list(map(printable, history.rules)),
            "firings": history.firings,
            "shapes": history.ops.shapes(),
            "cells": history.ops.cells,
            "texts": list(history.ops.texts),
            **self._places(),
        }

    def _views(self, run: Recording) -> Iterator[Contents]:
        """The first view is of the input, with the whole run's counts. Each stage has the next."""
        history, stats = self._history, run.result.stats

        def ranked(firings: dict[str, int]) -> list[tuple[int, int]]:
            by_count = sorted(firings.items(), key=lambda item: (-item[1], item[0]))
            return [(history.rules[rule], count) for rule, count in by_count]

        program = history.number(run.input)
        yield {
            "title": "input",
            "file": "input",
            "stop": "--stop-after 0",
            "kind": "input",
            "dialects": printable(", ".join(run.pipeline.source)),
            "before": program,
            "after": program,
            "firstOp": 0,
            "counts": ranked(stats.firings),
        }
        parts, steps = history.parts[1:], 0
        for snapshot, figures, part in zip(run.stages, stats.stages, parts, strict=True):
            number, _, round_ = snapshot.run
            steps += 0 if snapshot.after is None else sum(figures.firings.values())
            last = number - (snapshot.after is None)  # A stage that failed shows its input.
            yield {
                "title": str(snapshot.run),
                "file": f"stage-{number}" + (f"-round-{round_}" if round_ else ""),
                "stop": f"--stop-at-step {steps}" if round_ else f"--stop-after {last}",
                "kind": snapshot.stage.kind,
                "seconds": figures.seconds,
                "before": history.number(snapshot.before),
                "after": None if snapshot.after is None else history.number(snapshot.after),
                "firstOp": part.first_op,
                "firstUnrecordedStep": part.first_unrecorded_step,
                "counts": ranked(figures.firings),
            }

    def _diagnostic(self, finding: VerificationError) -> Contents:
        history, place = self._history, self._history.ops.place
        view = history.part_of(finding)
        return {
            "severity": finding.severity,
            "text": self.shown(str(finding.model_copy(update={"related": ()}))),
            "place": place(finding.location),
            "related": [(self.shown(str(each)), place(each.location)) for each in finding.related],
            "view": view,
            "op": None if finding.op is None else history.number(finding.op),
            "routes": self._routes.of(finding.path, self._programs[view]),
        }

    def _places(self) -> Contents:
        """Give each place, and of each file only the lines on which a place starts."""
        files, request = Numbering[str](), self._request
        places = self._history.ops.places
        rows = [(files[x.file], x.line, x.column, x.end_line, x.end_column) for x in places]
        texts = [((request and request.source_text(file)) or "").split("\n") for file in files]
        lines: list[dict[int, str]] = [{} for _ in files]
        for file, line, *_ in rows:
            if 0 < line <= len(texts[file]) and line not in lines[file]:
                # A byte that is no UTF-8 stays one character, so that columns hold.
                lines[file][line] = _UNDECODED.sub("\ufffd", texts[file][line - 1])
        return {"places": rows, "files": list(map(self.shown, files)), "sourceLines": lines}
