"""Graphs are compared with networkx and with the definitions, and `solve` with a naive fixpoint."""

from collections import defaultdict
from functools import reduce
from operator import and_, or_

import networkx as nx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from srdatalog.ir.flow import Cfg, solve

seeded = settings(max_examples=150, derandomize=True, database=None, deadline=None)
IRREDUCIBLE = {0: [1, 2], 1: [2], 2: [1, 3]}


@st.composite
def graphs(draw):
    """Any edges at all: cycles with two entries, edges to the entry, nodes that none leads to."""
    random = draw(st.randoms(use_true_random=True))
    nodes = range(random.randint(1, 16))
    return {
        node: random.choices(nodes, k=random.choice([0, 1, 2, 2, 2, 3]))
        for node in nodes
        if random.random() < 0.95
    }


def reachable(edges):
    graph = nx.DiGraph(edges)
    graph.add_node(0)
    graph.remove_nodes_from(set(graph) - {0} - nx.descendants(graph, 0))
    return graph


def dominates(graph, a, b):
    if a not in graph or b not in graph:
        return False
    return a in (0, b) or not nx.has_path(nx.restricted_view(graph, [a], []), 0, b)


@seeded
@given(graphs())
@example(IRREDUCIBLE)
def test_a_graph_agrees_with_networkx(edges):
    cfg, graph = Cfg(0, edges), reachable(edges)
    assert cfg.order == tuple(nx.dfs_postorder_nodes(graph, 0))[::-1]
    assert cfg.predecessors == {
        node: tuple(sorted(graph.pred[node], key=cfg.order.index)) for node in graph
    }
    assert cfg.idom == {n: d for n, d in nx.immediate_dominators(graph, 0).items() if n != 0}
    graph.add_edge("start", 0)  # Versions of networkx differ on an entry with predecessors.
    assert {**cfg.frontiers, "start": set()} == nx.dominance_frontiers(graph, "start")


@settings(seeded, max_examples=60)
@given(graphs())
@example(IRREDUCIBLE)
def test_dominance_and_loops_follow_their_definitions(edges):
    cfg, graph = Cfg(0, edges), reachable(edges)
    pairs = [(a, b) for a in range(17) for b in range(17)]
    assert [x for x in pairs if cfg.dominates(*x)] == [x for x in pairs if dominates(graph, *x)]
    loops = defaultdict(set)
    for latch, header in graph.edges:
        if dominates(graph, header, latch):
            rest = nx.restricted_view(graph, [header], [])
            loops[header] |= {header, latch, *(nx.ancestors(rest, latch) if latch in rest else ())}
    assert cfg.loops == loops


def test_mappings_and_sets_iterate_in_reverse_postorder():
    cfg = Cfg(9, {9: [7], 7: [5], 5: [3], 3: [5, 7, 1]})
    assert [(header, *body) for header, body in cfg.loops.items()] == [(7, 7, 5, 3), (5, 5, 3)]
    assert list(cfg.frontiers[3]) == [7, 5]
    assert tuple(cfg.predecessors) == tuple(cfg.frontiers) == cfg.order == (9, 7, 5, 3, 1)
    assert repr(dict(cfg.loops)) == "{7: {7, 5, 3}, 5: {5, 3}}"


def test_nodes_are_anything_hashable_and_the_mapping_is_left_alone():
    edges = defaultdict(list, {None: iter([(1, 2), "b"]), (1, 2): {"b"}, "island": ["b"]})
    cfg = Cfg(None, edges)
    assert len(edges) == 3
    edges.clear()
    assert cfg.idom == {(1, 2): None, "b": None}
    assert cfg.predecessors["b"] == (None, (1, 2))
    assert cfg.frontiers == {None: set(), (1, 2): {"b"}, "b": set()}


@seeded
@given(graphs(), st.randoms(use_true_random=True), st.sampled_from([or_, and_]), st.booleans())
def test_solve_agrees_with_a_naive_fixpoint(edges, random, join, backward):
    graph = reachable(edges)
    gen, keep = ({node: random.getrandbits(8) for node in graph} for _ in range(2))
    initial, identity = random.getrandbits(8), 0 if join is or_ else 255

    def transfer(node, fact):
        return fact & keep[node] | gen[node] & ~keep[node] & 0x77

    exits = {node for node in graph if not graph.succ[node]}
    ends = exits | {node for node in graph if not exits & nx.descendants(graph, node)}
    starts, sources = (ends, graph.succ) if backward else ({0}, graph.pred)
    out, previous = dict.fromkeys(graph, identity), None
    while out != previous:
        into = {
            node: reduce(join, map(out.get, sources[node]), initial if node in starts else identity)
            for node in graph
        }
        previous, out = out, {node: transfer(node, into[node]) for node in graph}
    facts = solve(Cfg(0, edges), transfer, join, initial, backward=backward)
    assert (facts.before, facts.after) == facts == ((out, into) if backward else (into, out))


@pytest.mark.parametrize("fact", [None, float("nan")])
def test_any_value_is_a_fact(fact):
    before, _ = solve(Cfg(0, IRREDUCIBLE), lambda _, x: x, lambda a, _: a, fact)
    assert before == dict.fromkeys(range(4), fact)


@pytest.mark.parametrize("backward", [False, True])
def test_a_row_of_loops_takes_a_few_sweeps(backward):
    edges = {n: [n - 1] if n % 2 else [n + 1, n + 2] for n in range(2000)}
    visits = []

    def transfer(node, fact):
        visits.append(node)
        return max(fact, 2000 - node if backward else node)

    before, after = solve(Cfg(0, edges), transfer, max, 0, backward)
    assert (before[0] if backward else after[1998]) >= 1999
    assert len(visits) <= 4 * len(edges)


@pytest.mark.thorough
def test_a_deep_graph_needs_no_recursion():
    size = 100_000
    cfg = Cfg(0, {n: [n + 1, 1, size] for n in range(size)})
    assert cfg.idom[size - 1] == size - 2
    assert cfg.dominates(1, size - 1)
    assert cfg.frontiers[size // 2] == {1, size}
    assert len(cfg.loops[1]) == size - 1
    assert solve(cfg, lambda _, steps: steps + 1, min, 0).after[size - 1] == size


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Cfg(0, [(0, 1)]), "a mapping of successors, not list"),
        (lambda: Cfg([], {}), "a hashable node, not list"),
        (lambda: Cfg(0, {0: 1}), "the successors of 0 are 1, not a collection"),
        (lambda: Cfg("entry", {"entry": "exit"}), "are 'exit', not a collection"),
        (lambda: Cfg(0, {0: [[1]]}), r"the successors of 0 are \[\[1\]\]"),
        (lambda: solve({0: []}, max, max, 0), "takes a Cfg, not dict"),
        (lambda: solve(Cfg(0, {}), max, set(), max), r"a function join\(a, b\), not set"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()
