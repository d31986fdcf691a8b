"""Which names of a function in SSA form can share one variable."""

from .analyses import blocks, graph, jumps, live, loops_around, reads
from .ops import Let, Ssa, Var


def coalesce(function: Ssa) -> dict[str, Var]:
    """Unite the names that a jump connects, in inner loops first, unless their lives overlap."""
    depth = {label: len(loops) for label, loops in loops_around(function).items()}
    edges = [(label, jump) for label, block in blocks(function).items() for jump in jumps(block)]
    edges.sort(key=lambda edge: -min(depth[edge[0]], depth[edge[1].label]))
    pairs = [(to, x.name) for _, jump in edges for to, x in jump.args.items() if isinstance(x, Var)]
    leader = {name: name for pair in pairs for name in pair}
    group, clashes = {name: {name} for name in leader}, overlaps(function, set(leader))
    for pair in pairs:
        a, b = sorted((leader[name] for name in pair), key=lambda name: len(group[name]))
        if a != b and clashes[a].isdisjoint(group[b]) and clashes[b].isdisjoint(group[a]):
            leader |= dict.fromkeys(group[a], b)
            group[b] |= group[a]
            clashes[b] |= clashes[a]
    return {name: Var(new) for name, new in leader.items() if new != name}


def overlaps(function: Ssa, names: set[str]) -> dict[str, set[str]]:
    """For each of some names, those whose values are still needed where it is set."""
    found: dict[str, set[str]] = {}
    for label, block in blocks(function).items():
        after = [live(function)[target] for target in graph(function).successors[label]]
        alive = names & reads(block.exit).union(*after)
        for statement in reversed(block.body):
            if isinstance(statement, Let) and statement.name in names:
                alive.discard(statement.name)
                found[statement.name] = set(alive)
            alive |= names & reads(statement.value)
        params = {x.name for x in (function if label == graph(function).entry else block).params}
        found |= {name: (alive | params) - {name} for name in params}
    return found
