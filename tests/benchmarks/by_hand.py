"""The rival that users have: recursive `match` functions on frozen dataclasses with locations."""

from dataclasses import dataclass, field
from functools import partial

import workloads
from workloads import SMALL_LEAVES, SMALL_RUNS, balanced, expected_leaves, located


@dataclass(frozen=True, slots=True)
class Node:
    location: object = field(default=None, kw_only=True, compare=False)


@dataclass(frozen=True, slots=True)
class Const(Node):
    value: int


@dataclass(frozen=True, slots=True)
class Add(Node):
    lhs: Node
    rhs: Node


@dataclass(frozen=True, slots=True)
class TwinConst(Node):
    value: int


@dataclass(frozen=True, slots=True)
class TwinAdd(Node):
    lhs: Node
    rhs: Node


def fold(node):
    match node:
        case Add(lhs, rhs):
            match fold(lhs), fold(rhs):
                case Const(a), Const(b):
                    return Const(a + b, location=node.location)
                case lhs, rhs:
                    return Add(lhs, rhs, location=node.location)
    return node


def lower(node):
    match node:
        case Const(value):
            return TwinConst(value, location=node.location)
        case Add(lhs, rhs):
            return TwinAdd(lower(lhs), lower(rhs), location=node.location)


CASES = "".join(f"\n        {workloads.pattern(n)} return x" for n in range(workloads.PATTERNS))
exec(f"""
def simplify(node):
    match node:
        case Add(old_lhs, old_rhs):
            lhs, rhs = simplify(old_lhs), simplify(old_rhs)
            if lhs is not old_lhs or rhs is not old_rhs:
                node = Add(lhs, rhs, location=node.location)
        case _:
            return node
    match node:{CASES}
    return node
""")


def leaves_of(node):
    return [node.value] if hasattr(node, "value") else leaves_of(node.lhs) + leaves_of(node.rhs)


def by_hand(name, leaves):
    if not ("fold" in name or "lower" in name or "rules" in name or name == "19 ops"):
        return None
    leaves, runs = (SMALL_LEAVES, SMALL_RUNS) if name == "19 ops" else (leaves, 1)
    function = lower if "lower" in name else globals()["simplify"] if "rules" in name else fold

    def run(tree):
        for _ in range(runs):
            result = function(tree)
        return result

    build = partial(balanced, located(Const), located(Add), leaves)
    return build, run, lambda root: leaves_of(root) == expected_leaves(name, leaves)
