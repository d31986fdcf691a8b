"""`srdatalog graph`: dialects, and the lowerings between them."""

import re
from collections import defaultdict
from enum import StrEnum
from typing import Annotated, NamedTuple

import typer

from srdatalog.ir.core import DialectEntry, Manifest
from srdatalog.ir.core._planning import Catalog, earlier_phases, every

from .conventions import ModulesOption, print_document, print_json
from .queries import ManifestOption, load_manifest
from .tables import counted, printable

_Nodes = dict[str, DialectEntry | None]  # `None` for a dialect that is produced but unknown.
_Edges = dict[tuple[str, str], list[str]]  # The ids of the lowerings from one dialect to another.


class Notation(StrEnum):
    MERMAID = "mermaid"
    DOT = "dot"
    JSON = "json"
    TEXT = "text"


def graph(
    modules: ModulesOption = None,
    stored: ManifestOption = None,
    notation: Annotated[
        Notation, typer.Option("--format", help="The notation; text is Mermaid.")
    ] = Notation.MERMAID,
) -> None:
    """Draw the dialects, the lowerings between them and the phases, as Mermaid or DOT."""
    manifest = load_manifest(modules, stored)
    edges = _edges(manifest)
    nodes: _Nodes = {dialect.name: dialect for dialect in manifest.dialects}
    nodes |= {target: None for _, target in edges if target not in nodes}
    if notation is Notation.JSON:
        dialects = [{"name": name, "registered": d is not None} for name, d in nodes.items()]
        lowerings = [{"source": s, "target": t, "rules": ids} for (s, t), ids in edges.items()]
        phases = (
            {"phases": [phase.model_dump() for phase in manifest.phases]} if manifest.phases else {}
        )
        print_json({"format_version": 1, "dialects": dialects, "lowerings": lowerings} | phases)
    else:
        draw = _dot if notation is Notation.DOT else _mermaid
        print_document("\n".join(draw(nodes, edges, _phases(manifest))) + "\n")


def _edges(manifest: Manifest) -> _Edges:
    edges = defaultdict(list)
    for use in every(Catalog(manifest.dialects).lowerings):
        for product in use.produces - {use.source}:
            edges[use.source, product].append(use.rule.id)
    return {pair: sorted(ids) for pair, ids in sorted(edges.items())}


class _Phase(NamedTuple):
    label: str
    dialects: list[str]  # Those whose ops it rewrites.
    earlier: list[str]


def _phases(manifest: Manifest) -> dict[str, _Phase]:
    catalog = Catalog(manifest.dialects, manifest.phases)
    earlier, found = earlier_phases(catalog), {}
    for phase in manifest.phases:
        uses = [use for use in every(catalog.rewrites) if use.rule.phase == phase.name]
        traits = [counted(len({use.rule.id for use in uses}), "rewrite")]
        traits += [
            name.replace("_", "-")
            for name in ("top_down", "once", "required")
            if getattr(phase, name)
        ]
        traits += [f"after lowering {name}" for name in phase.after_lowering]
        traits += [f"before lowering {name}" for name in phase.before_lowering]
        before = sorted(earlier[phase.name] & catalog.phases.keys())
        found[phase.name] = _Phase(", ".join(traits), sorted({use.source for use in uses}), before)
    return found


def _contents(dialect: DialectEntry | None) -> str:
    if dialect is None:
        return "not registered"
    return f"{counted(len(dialect.ops), 'op')}, {counted(len(dialect.rewrites), 'rewrite')}"


def _mermaid(nodes: _Nodes, edges: _Edges, phases: dict[str, _Phase]) -> list[str]:
    """Nodes are numbered, because a dialect may be named `end` or `graph`."""

    def escape(name: str) -> str:
        special = r"[^\w.]|(?<![^\W_])_"  # An underscore that starts a word would be emphasis.
        return re.sub(special, lambda found: f"#{ord(found[0])};", printable(name))

    ids = {name: f"d{number}" for number, name in enumerate(nodes)}
    steps = {name: f"p{number}" for number, name in enumerate(phases)}
    return [
        "flowchart TD",
        *(f'  {ids[name]}["{escape(name)}<br>{_contents(d)}"]' for name, d in nodes.items()),
        *(
            f"  {ids[source]} -->|{counted(len(rules), 'lowering')}| {ids[target]}"
            for (source, target), rules in edges.items()
        ),
        *(f'  {steps[n]}(["{escape(n)}<br>{escape(p.label)}"])' for n, p in phases.items()),
        *(f"  {steps[n]} -.- {ids[dialect]}" for n, p in phases.items() for dialect in p.dialects),
        *(f"  {steps[other]} -.-> {steps[n]}" for n, p in phases.items() for other in p.earlier),
    ]


def _dot(nodes: _Nodes, edges: _Edges, phases: dict[str, _Phase]) -> list[str]:
    def escape(name: str) -> str:
        return printable(name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    return [
        "digraph dialects {",
        "  node [shape=box];",
        *(f'  "{escape(n)}" [label="{escape(n)}\\n{_contents(d)}"];' for n, d in nodes.items()),
        *(
            f'  "{escape(source)}" -> "{escape(target)}" [label="{counted(len(ids), "lowering")}"];'
            for (source, target), ids in edges.items()
        ),
        *(
            f'  "phase:{escape(n)}" [shape=ellipse, label="{escape(n)}\\n{escape(p.label)}"];'
            for n, p in phases.items()
        ),
        *(
            f'  "phase:{escape(n)}" -> "{escape(dialect)}" [style=dotted, arrowhead=none];'
            for n, p in phases.items()
            for dialect in p.dialects
        ),
        *(
            f'  "phase:{escape(other)}" -> "phase:{escape(n)}" [style=dashed];'
            for n, p in phases.items()
            for other in p.earlier
        ),
        "}",
    ]
