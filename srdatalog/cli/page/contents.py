"""What a page says, as the JSON that its scripts read."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from srdatalog.ir.core import Location, VerificationError, VerificationReport
from srdatalog.ir.core._base import printable

from ..recording import Recording
from ..user_code import user_traceback
from .history import STAGE_MEGABYTES, History
from .op_table import Numbering

Contents: TypeAlias = dict[str, object]
SourceText: TypeAlias = Callable[[str], str | None]

_DIAGNOSTICS_SHOWN = 500


def run_contents(run: Recording, history: History, sources: SourceText) -> Contents:
    ran, cause = {id(snapshot.stage) for snapshot in run.stages}, run.result.cause
    return {
        "views": list(_views(run, history)),
        "notRun": [
            f"{number}. {printable(stage.name)}"
            for number, stage in enumerate(run.pipeline.stages, 1)
            if id(stage) not in ran
        ],
        "traceback": cause and printable(user_traceback(cause), keep="\n\t"),
        **report_contents(run.result.report, history, sources),
    }


def report_contents(report: VerificationReport, history: History, sources: SourceText) -> Contents:
    """Give the diagnostics, and then the tables, which are complete only after those."""
    found = sorted(report.diagnostics, key=lambda finding: finding.severity != "error")
    shown = [_diagnostic(finding, history) for finding in found[:_DIAGNOSTICS_SHOWN]]
    return {
        "diagnostics": shown,
        "diagnosticsLeftOut": len(found) - len(shown),
        "stageMegabytes": STAGE_MEGABYTES,
        "rules": list(map(printable, history.rules)),
        "firings": history.firings,
        "shapes": history.ops.shapes(),
        "cells": history.ops.cells,
        "texts": list(history.ops.texts),
        **_places(history.ops.places, sources),
    }


def _views(run: Recording, history: History) -> Iterator[Contents]:
    """The first view is of the input, with the counts of the whole run. Each stage has the next."""

    def ranked(firings: dict[str, int]) -> list[tuple[int, int]]:
        by_count = sorted(firings.items(), key=lambda item: (-item[1], item[0]))
        return [(history.rules[rule], count) for rule, count in by_count]

    program, stats = history.number(run.input), run.result.stats
    yield {
        "title": "input",
        "kind": "input",
        "dialects": printable(", ".join(run.pipeline.source)),
        "before": program,
        "after": program,
        "firstOp": 0,
        "counts": ranked(stats.firings),
    }
    numbers = {id(stage): number for number, stage in enumerate(run.pipeline.stages, 1)}
    runs, rounds = Counter(id(snapshot.stage) for snapshot in run.stages), Counter[int]()
    for snapshot, figures, part in zip(run.stages, stats.stages, history.parts[1:], strict=True):
        stage, key = snapshot.stage, id(snapshot.stage)
        rounds[key] += 1
        title = f"{numbers[key]}. {printable(stage.name)}"
        yield {
            "title": f"{title}, round {rounds[key]}" if runs[key] > 1 else title,
            "kind": stage.kind,
            "seconds": figures.seconds,
            "before": history.number(snapshot.before),
            "after": None if snapshot.after is None else history.number(snapshot.after),
            "firstOp": part.first_op,
            "firstUnrecordedStep": part.first_unrecorded_step,
            "counts": ranked(figures.firings),
        }


def _diagnostic(finding: VerificationError, history: History) -> Contents:
    place = history.ops.place
    return {
        "severity": finding.severity,
        "text": printable(str(finding.model_copy(update={"related": ()})), keep="\n\t"),
        "place": place(finding.location),
        "related": [(printable(str(each)), place(each.location)) for each in finding.related],
        "view": history.part_of(finding),
        "op": None if finding.op is None else history.number(finding.op),
    }


def _places(places: Iterable[Location], sources: SourceText) -> Contents:
    """Give each place, and of each file only the lines on which a place starts."""
    files = Numbering[str]()
    rows = [(files[x.file], x.line, x.column, x.end_line, x.end_column) for x in places]
    texts = [re.split(r"\r?\n", sources(file) or "") for file in files]
    lines: list[dict[int, str]] = [{} for _ in files]
    for file, line, *_ in rows:
        if 0 < line <= len(texts[file]):
            lines[file][line] = texts[file][line - 1]
    return {"places": rows, "files": list(map(printable, files)), "sourceLines": lines}
