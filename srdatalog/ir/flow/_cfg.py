"""`Cfg`: a graph with an entry, and what follows from its shape."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Generic, TypeVar

from ._dominators import immediate_dominators

_NodeT = TypeVar("_NodeT", bound=Hashable)


class _Nodes(frozenset[_NodeT]):
    """A set that iterates in the order it was given, so that no result depends on hashes."""

    def __init__(self, nodes: Iterable[_NodeT]) -> None:
        self._order = tuple(nodes)

    def __iter__(self) -> Iterator[_NodeT]:
        return iter(self._order)

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"


class Cfg(Generic[_NodeT]):
    """The part of a graph that can be reached from `entry`. Other nodes appear in no result.

    A node that `successors` lacks has none, and an edge that is given twice counts once. `order` is
    the reverse postorder, and each mapping and set iterates in it. They are computed on demand.
    """

    def __init__(self, entry: _NodeT, successors: Mapping[_NodeT, Iterable[_NodeT]]) -> None:
        if not isinstance(successors, Mapping):
            problem = f"Cfg takes a mapping of successors, not {type(successors).__name__}"
            raise TypeError(f'{problem}\n  hint: write Cfg("a", {{"a": ["b", "c"]}})')
        if not isinstance(entry, Hashable):
            raise TypeError(f"the entry of a Cfg is a hashable node, not {type(entry).__name__}")
        edges = {entry: _successors_of(entry, successors)}
        self._parents = {entry: entry}  # The tree of the search, in the order it met the nodes.
        finished, stack = [], [(entry, iter(edges[entry]))]
        while stack:
            node, rest = stack[-1]
            for target in rest:
                if target not in edges:
                    edges[target], self._parents[target] = _successors_of(target, successors), node
                    stack.append((target, iter(edges[target])))
                    break
            else:
                finished.append(stack.pop()[0])
        self.entry: _NodeT = entry
        self.order: tuple[_NodeT, ...] = tuple(reversed(finished))
        self.successors: Mapping[_NodeT, tuple[_NodeT, ...]] = {x: edges[x] for x in self.order}

    def __repr__(self) -> str:
        return f"Cfg({self.entry!r}, {self.successors!r})"

    @cached_property
    def predecessors(self) -> Mapping[_NodeT, tuple[_NodeT, ...]]:
        """For each node, those with an edge to it."""
        found: dict[_NodeT, list[_NodeT]] = {node: [] for node in self.order}
        for node, targets in self.successors.items():
            for target in targets:
                found[target].append(node)
        return {node: tuple(sources) for node, sources in found.items()}

    @cached_property
    def idom(self) -> Mapping[_NodeT, _NodeT]:
        """For each node but the entry, the nearest other node that dominates it."""
        nodes = list(self._parents)
        number = {node: n for n, node in enumerate(nodes)}
        found = immediate_dominators(
            [number[parent] for parent in self._parents.values()],
            [[number[source] for source in self.predecessors[node]] for node in nodes],
        )
        return {node: nodes[found[number[node]]] for node in self.order[1:]}

    def dominates(self, a: _NodeT, b: _NodeT) -> bool:
        """Tell in constant time whether `b` is reachable, and every path to it includes `a`."""
        spans = self._spans
        return a in spans and b in spans and spans[b].start in spans[a]

    @cached_property
    def _spans(self) -> dict[_NodeT, range]:
        """For each node, the places of those it dominates in a preorder of the dominator tree."""
        size = dict.fromkeys(self.order, 1)
        for node in reversed(self.order[1:]):
            size[self.idom[node]] += size[node]
        spans, free = {self.entry: range(len(size))}, {self.entry: 1}
        for node, above in self.idom.items():
            spans[node] = span = range(free[above], free[above] + size[node])
            free[node], free[above] = span.start + 1, span.stop
        return spans

    @cached_property
    def frontiers(self) -> Mapping[_NodeT, frozenset[_NodeT]]:
        """For each node, its dominance frontier: the first nodes on paths out of its dominance.

        Those are the nodes that it does not strictly dominate, but a predecessor of which it does
        dominate.
        """
        found: dict[_NodeT, dict[_NodeT, None]] = {node: {} for node in self.order}
        for join, sources in self.predecessors.items():
            stop = [self.idom[join]] if join in self.idom else []
            for node in sources:
                while node not in stop and join not in found[node]:
                    found[node][join] = None
                    node = self.idom.get(node, node)
        return {node: _Nodes(joins) for node, joins in found.items()}

    @cached_property
    def loops(self) -> Mapping[_NodeT, frozenset[_NodeT]]:
        """For the header of each natural loop, its nodes, with the header and any inner loops.

        A loop comes before those inside it. A cycle with several entries has no header, so it is
        no loop, though it may lie within one.
        """
        place = {node: n for n, node in enumerate(self.order)}
        found: dict[_NodeT, frozenset[_NodeT]] = {}
        for header, sources in self.predecessors.items():
            if stack := [source for source in sources if self.dominates(header, source)]:
                body = {header}
                while stack:
                    if (node := stack.pop()) not in body:
                        body.add(node)
                        stack += self.predecessors[node]
                found[header] = _Nodes(sorted(body, key=place.__getitem__))
        return found


def _successors_of(node: _NodeT, edges: Mapping[_NodeT, Iterable[_NodeT]]) -> tuple[_NodeT, ...]:
    targets = edges.get(node, ())
    try:
        if isinstance(targets, str | bytes):
            raise TypeError("a string is one node, not a collection of its letters")
        return tuple(dict.fromkeys(targets))
    except TypeError as error:
        problem = f"the successors of {node!r} are {targets!r:.80}, not a collection of nodes"
        hint = "give a list or tuple of hashable nodes, even of one or none"
        raise TypeError(f"{problem}\n  hint: {hint}") from error
