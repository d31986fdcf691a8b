"""Immediate dominators, by the algorithm of Lengauer and Tarjan with path compression."""

from collections.abc import Sequence

_UNLINKED = -1


def immediate_dominators(parent: Sequence[int], predecessors: Sequence[Sequence[int]]) -> list[int]:
    """Nodes are numbered as a depth-first search met them, and `parent` is that search's tree."""
    nodes = range(len(parent))
    semi, lowest, idom = list(nodes), list(nodes), list(parent)
    ancestor = [_UNLINKED for _ in nodes]
    waiting: list[list[int]] = [[] for _ in nodes]

    def lowest_above(start: int) -> int:
        """Return the node with the least semidominator on the linked path up from `start`."""
        path, node = [], start
        while ancestor[node] != _UNLINKED and ancestor[ancestor[node]] != _UNLINKED:
            path.append(node)
            node = ancestor[node]
        for node in reversed(path):
            above = ancestor[node]
            if semi[lowest[above]] < semi[lowest[node]]:
                lowest[node] = lowest[above]
            ancestor[node] = ancestor[above]
        return lowest[start]

    for node in reversed(nodes[1:]):
        semi[node] = min([semi[lowest_above(source)] for source in predecessors[node]])
        waiting[semi[node]].append(node)
        above = ancestor[node] = parent[node]
        while waiting[above]:
            below = waiting[above].pop()
            best = lowest_above(below)
            idom[below] = best if semi[best] < semi[below] else above
    for node in nodes[1:]:
        if idom[node] != semi[node]:
            idom[node] = idom[idom[node]]
    return idom
