"""A run as one self-contained web page.

The pipeline, the diagnostics and the rule counts are written here, escaped. Each version of the
IR is stored once, as JSON, and `page.js` draws only the lines that are being looked at.
"""

import base64
import hashlib
import json
import re
from html import escape
from importlib.resources import files

from srdatalog.ir.core import Op, Stage, StageStats, VerificationError, children, walk
from srdatalog.ir.core._base import clip
from srdatalog.ir.core._ops import format_lines

from .line_diff import common_runs
from .recording import Recording
from .tables import counted

_DIAGNOSTICS_SHOWN = 500
_LONGEST_LINE = 2000


class _Version:
    """One version of the program, as lines."""

    def __init__(self, number: int, root: Op) -> None:
        self.number, self.root = number, root
        self.lines = format_lines(root)
        self._places: dict[int, int] = {}

    def line_of(self, diagnostic: VerificationError) -> int | None:
        """Find a diagnostic's op. One that a failed stage built is known only by its path."""
        if not self._places:
            for number, (_, op) in enumerate(self.lines):
                self._places.setdefault(id(op), number)
            for op in walk(self.root):
                for child in children(op):  # A short operand is on its parent's line.
                    self._places.setdefault(id(child), self._places[id(op)])
        if id(diagnostic.op) in self._places or diagnostic.path is None:
            return self._places.get(id(diagnostic.op))
        op = self.root
        for field, index in re.findall(r"(\w+)(?:\[(\d+)\])?", diagnostic.path):
            value = getattr(op, field, None)
            if index and isinstance(value, tuple) and int(index) < len(value):
                value = value[int(index)]
            if not isinstance(value, Op):
                break
            op = value
        return self._places.get(id(op))


def render_page(title: str, run: Recording) -> str:
    shown = [_Version(0, run.input)]  # For the input and each stage, the version that it ends on.
    views: list[dict[str, object]] = [{"title": "The input", "old": 0, "new": 0}]
    for snapshot in run.stages:
        old = new = shown[-1]
        view: dict[str, object] = {"title": snapshot.stage.name}
        if snapshot.after is None:
            view["note"] = "failed on this input"
        elif snapshot.after is old.root:
            view["note"] = "no change"
        else:
            new = _Version(old.number + 1, snapshot.after)
            view["common"] = common_runs(old.lines, new.lines)
        shown.append(new)
        views.append({**view, "old": old.number, "new": new.number})
    data = [_data("views", views)] + [
        _data(f"ir-{version.number}", [clip(text, _LONGEST_LINE) for text, _ in version.lines])
        for version in dict.fromkeys(shown)
    ]
    style, script = (
        files(__package__).joinpath(f"page.{x}").read_text("utf-8") for x in ("css", "js")
    )
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    report = run.result.report
    outcome = "ok" if report.ok else "failed"
    firings = counted(sum(run.result.stats.firings.values()), "firing")
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} - srdatalog opt</title>
<style>{style}</style>
<header><h1>{escape(title)}</h1><b class="{outcome}">{outcome}</b>
<span>{counted(len(run.stages), "stage")}, {firings}</span></header>
<nav aria-label="Pipeline">{_pipeline(run)}</nav>
<main><aside>{_diagnostics(run, shown)}{_rules(run)}</aside>
<section><h2 id="heading"></h2><div id="ir"></div>
<noscript>The IR is drawn by a script.</noscript></section></main>
{"".join(data)}
<script>{script}</script>
</html>
"""


def _data(name: str, value: object) -> str:
    text = json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" id="{name}">{text}</script>\n'


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _pipeline(run: Recording) -> str:
    ran, ok = run.result.stats.stages, run.result.report.ok
    source = escape(", ".join(run.pipeline.source))
    failed = " failed" * (not ok and not ran)
    boxes = [f'<a href="#0" class="box input{failed}"><b>input</b><small>{source}</small></a>']
    for number, stage in enumerate(run.pipeline.stages, 1):
        stats = ran[number - 1] if number <= len(ran) else None
        boxes.append(_box(number, stage, stats, failed=not ok and number == len(ran)))
    return '<i aria-hidden="true"></i>'.join(boxes)


def _box(number: int, stage: Stage, stats: StageStats | None, *, failed: bool) -> str:
    name = f"<b>{number}. {escape(stage.name)}</b>"
    if stats is None:
        return f'<span class="box skipped">{name}<small>not run</small></span>'
    figures = f"{counted(sum(stats.firings.values()), 'firing')}, {stats.seconds * 1000:,.1f} ms"
    classes = f"box {stage.kind}{' failed' * failed}"
    return f'<a href="#{number}" class="{classes}">{name}<small>{figures}</small></a>'


def _diagnostics(run: Recording, shown: list[_Version]) -> str:
    found = sorted(run.result.report.diagnostics, key=lambda d: d.severity != "error")
    views = {snapshot.stage.name: number for number, snapshot in enumerate(run.stages, 1)}
    items = []
    for diagnostic in found[:_DIAGNOSTICS_SHOWN]:
        view = views.get(diagnostic.stage or "", 0)
        line = shown[view].line_of(diagnostic)
        place = f"#{view}" if line is None else f"#{view}:{line + 1}"
        classes = f"diagnostic {diagnostic.severity}"
        items.append(f'<a href="{place}" class="{classes}">{escape(str(diagnostic))}</a>')
    if len(found) > len(items):
        items.append(f"<p>and {len(found) - len(items):,} more</p>")
    return f"<h2>Diagnostics</h2>{''.join(items)}" if items else ""


def _rules(run: Recording) -> str:
    """The view of the input shows the counts of the whole run, and each other view its stage's."""
    stats, tables = run.result.stats, []
    for view, firings in enumerate([stats.firings, *(stage.firings for stage in stats.stages)]):
        rows = "".join(
            f"<tr{' class=idle' * (not count)}><td>{escape(rule)}<td>{count:,}"
            for rule, count in sorted(firings.items(), key=lambda item: (-item[1], item[0]))
        )
        tables.append(
            f'<div data-view="{view}" hidden><h2>Firings in {"this stage" if view else "all"}</h2>'
            f"<table>{rows}</table></div>"
        )
    return "".join(tables)
