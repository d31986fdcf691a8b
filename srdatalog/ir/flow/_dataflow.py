"""`solve`: the fixpoint of a dataflow problem."""

from collections.abc import Callable, Hashable, Mapping
from functools import reduce
from heapq import heappop, heappush
from typing import Generic, NamedTuple, TypeVar

from ._cfg import Cfg

_NodeT = TypeVar("_NodeT", bound=Hashable)
_FactT = TypeVar("_FactT")


class Facts(NamedTuple, Generic[_NodeT, _FactT]):
    """What holds before and after each node runs, whichever way the facts flowed."""

    before: Mapping[_NodeT, _FactT]
    after: Mapping[_NodeT, _FactT]


def solve(
    cfg: Cfg[_NodeT],
    transfer: Callable[[_NodeT, _FactT], _FactT],
    join: Callable[[_FactT, _FactT], _FactT],
    initial: _FactT,
    backward: bool = False,
) -> Facts[_NodeT, _FactT]:
    """Return the facts `before` and `after` each node of `cfg`.

    `initial` flows into the entry or, going `backward`, into the end of each exit and of each node
    that leads to none. `transfer(node, fact)` carries a fact across a node, and `join(a, b)` unites
    two where paths meet. A path that has no fact yet is left out, so `join` may be a union or an
    intersection, and needs no identity.

    Facts are compared with `==`, and neither function may change one in place. The solver ends if
    both are monotone and a fact can change only finitely often.
    """
    if not isinstance(cfg, Cfg):
        problem = f"solve takes a Cfg, not {type(cfg).__name__}"
        raise TypeError(f"{problem}\n  hint: write solve(Cfg(entry, successors), ...)")
    for name, function in (("transfer(node, fact)", transfer), ("join(a, b)", join)):
        if not callable(function):
            raise TypeError(f"solve takes a function {name}, not {type(function).__name__}")
    if backward:
        order, sources, targets = cfg.order[::-1], cfg.successors, cfg.predecessors
    else:
        order, sources, targets = cfg.order, cfg.predecessors, cfg.successors
    starts = _ends(cfg) if backward else {cfg.entry}
    place = {node: n for n, node in enumerate(order)}
    into: dict[_NodeT, _FactT] = {}
    out: dict[_NodeT, _FactT] = {}
    # A heap of (sweep, place). A change along a back edge waits for the next sweep: to follow it
    # at once would pass over all that comes after a loop again for each loop.
    work = sorted((0, place[node]) for node in starts)
    queued = set(starts)
    while work:
        sweep, at = heappop(work)
        queued.remove(node := order[at])
        facts = [out[source] for source in sources[node] if source in out]
        into[node] = reduce(join, facts, initial) if node in starts else reduce(join, facts)
        fact = transfer(node, into[node])
        if node in out and (fact is out[node] or fact == out[node]):
            continue
        out[node] = fact
        for target in targets[node]:
            if target not in queued:
                queued.add(target)
                heappush(work, (sweep if place[target] > at else sweep + 1, place[target]))
    into, out = ({node: side[node] for node in cfg.order} for side in (into, out))
    return Facts(out, into) if backward else Facts(into, out)


def _ends(cfg: Cfg[_NodeT]) -> set[_NodeT]:
    """Return the exits, and the nodes from which none can be reached."""
    exits = [node for node, targets in cfg.successors.items() if not targets]
    endless, stack = set(cfg.order), list(exits)
    while stack:
        if (node := stack.pop()) in endless:
            endless.remove(node)
            stack += cfg.predecessors[node]
    return endless.union(exits)
