"""How relations depend on each other."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from srdatalog.ir.core import Op, analysis, children

from ..expr import Number, Symbol, Var
from .ops import Aggregate, Atom, Declaration, Not, Output, PrintSize, Program, Reduce, Rule


class Read(NamedTuple):
    """A rule's use of a relation. Negation and aggregation need the relation to be complete."""

    atom: Atom
    negated: bool
    aggregated: bool


def reads(*ops: Op) -> list[Read]:
    return [read for op in ops if not isinstance(op, Var | Number | Symbol) for read in _reads(op)]


@analysis
def _reads(op: Op) -> list[Read]:
    below = reads(*children(op))
    match op:
        case Atom():
            return [Read(op, negated=False, aggregated=False), *below]
        case Not():
            return [read._replace(negated=not read.negated) for read in below]
        case Aggregate() | Reduce():
            return [read._replace(aggregated=True) for read in below]
    return below


def rules_of(program: Program) -> list[Rule]:
    return [item for item in program.items if isinstance(item, Rule)]


def head_reads(rule: Rule) -> Iterator[tuple[Atom, Read]]:
    """Yield each head with all that deriving it reads, which includes aggregates in the head."""
    return ((head, read) for head in rule.heads for read in reads(*rule.body, *head.arguments))


def dependencies(rules: Iterable[Rule], relations: Iterable[str]) -> dict[str, list[str]]:
    """Map each of `relations` to those among them that its rules read."""
    graph: dict[str, dict[str, None]] = {name: {} for name in relations}
    for rule in rules:
        for head, read in head_reads(rule):
            if head.relation in graph and read.atom.relation in graph:
                graph[head.relation][read.atom.relation] = None
    return {name: list(needs) for name, needs in graph.items()}


def needed_by_outputs(program: Program, rules: list[Rule]) -> set[str]:
    """Return the relations that a program's outputs depend on, by way of `rules`."""
    outputs = [item.relation for item in program.items if isinstance(item, Output | PrintSize)]
    relations = (item.name for item in program.items if isinstance(item, Declaration))
    return set(search(dependencies(rules, relations), outputs))


def search(graph: Mapping[str, Iterable[str]], starts: Iterable[str]) -> dict[str, str | None]:
    """Map each node that `starts` lead to, nearest first, to the node before it on the way."""
    found: dict[str, str | None] = dict.fromkeys(starts)
    queue = list(found)
    for node in queue:
        for successor in graph.get(node, ()):
            if successor not in found:
                found[successor] = node
                queue.append(successor)
    return found


def components(graph: Mapping[str, list[str]]) -> list[list[str]]:
    """Return the strongly connected components, each after all that it depends on (Tarjan)."""
    found: list[list[str]] = []
    low: dict[str, int] = {}
    path: list[str] = []
    finished = len(graph)
    for root in graph:
        stack: list[tuple[str, int, Iterator[str]]] = []
        pending: str | None = None if root in low else root
        while pending is not None or stack:
            if pending is not None:
                low[pending] = len(path)
                stack.append((pending, len(path), iter(graph[pending])))
                path.append(pending)
            node, position, successors = stack[-1]
            pending = next((each for each in successors if each not in low), None)
            if pending is None:
                stack.pop()
                low[node] = min(low[each] for each in (node, *graph[node]))
                if low[node] == position:
                    found.append(path[position:])
                    low.update(dict.fromkeys(path[position:], finished))
                    del path[position:]
    return found
