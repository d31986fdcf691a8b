"""`srdatalog graph`: dialects, and the lowerings between them."""

import re
from collections import defaultdict
from enum import StrEnum
from typing import Annotated

import typer

from srdatalog.ir.core import DialectEntry, Manifest
from srdatalog.ir.core._planning import Catalog, every

from .conventions import ModulesOption, print_json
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
    """Draw the dialects and the lowerings between them, as Mermaid or DOT."""
    manifest = load_manifest(modules, stored)
    edges = _edges(manifest)
    nodes: _Nodes = {dialect.name: dialect for dialect in manifest.dialects}
    nodes |= {target: None for _, target in edges if target not in nodes}
    if notation is Notation.JSON:
        dialects = [{"name": name, "registered": d is not None} for name, d in nodes.items()]
        lowerings = [{"source": s, "target": t, "rules": ids} for (s, t), ids in edges.items()]
        print_json({"format_version": 1, "dialects": dialects, "lowerings": lowerings})
    else:
        print("\n".join((_dot if notation is Notation.DOT else _mermaid)(nodes, edges)))


def _edges(manifest: Manifest) -> _Edges:
    edges = defaultdict(list)
    for use in every(Catalog(manifest.dialects).lowerings):
        for product in use.produces - {use.source}:
            edges[use.source, product].append(use.rule.id)
    return {pair: sorted(ids) for pair, ids in sorted(edges.items())}


def _contents(dialect: DialectEntry | None) -> str:
    if dialect is None:
        return "not registered"
    return f"{counted(len(dialect.ops), 'op')}, {counted(len(dialect.rewrites), 'rewrite')}"


def _mermaid(nodes: _Nodes, edges: _Edges) -> list[str]:
    """Nodes are numbered, because a dialect may be named `end` or `graph`."""

    def escape(name: str) -> str:
        special = r"[^\w.]|(?<![^\W_])_"  # An underscore that starts a word would be emphasis.
        return re.sub(special, lambda found: f"#{ord(found[0])};", printable(name))

    ids = {name: f"d{number}" for number, name in enumerate(nodes)}
    return [
        "flowchart TD",
        *(f'  {ids[name]}["{escape(name)}<br>{_contents(d)}"]' for name, d in nodes.items()),
        *(
            f"  {ids[source]} -->|{counted(len(rules), 'lowering')}| {ids[target]}"
            for (source, target), rules in edges.items()
        ),
    ]


def _dot(nodes: _Nodes, edges: _Edges) -> list[str]:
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
        "}",
    ]
