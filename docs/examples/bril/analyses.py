"""Facts about blocks and functions. Ops never change, so each is computed once and never stale."""

from collections.abc import Mapping
from typing import TypeVar

from srdatalog.ir.core import Op, analysis, free_names, substitute
from srdatalog.ir.flow import Cfg, solve

from .ops import VARS, Atom, Block, Branch, Do, Function, Jump, Type

OpT = TypeVar("OpT", bound=Op)


def jumps(block: Block) -> list[Jump]:
    if isinstance(block.exit, Branch):
        return [block.exit.then, block.exit.otherwise]
    return [block.exit] if isinstance(block.exit, Jump) else []


@analysis
def graph(function: Function) -> Cfg[str]:
    edges = {block.label: [jump.label for jump in jumps(block)] for block in function.blocks}
    return Cfg(function.blocks[0].label, edges)


@analysis
def blocks(function: Function) -> Mapping[str, Block]:
    """The blocks that can run, each after its dominators."""
    by_label = {block.label: block for block in function.blocks}
    return {label: by_label[label] for label in graph(function).order}


@analysis
def incoming(function: Function) -> Mapping[str, list[Jump]]:
    found: dict[str, list[Jump]] = {label: [] for label in blocks(function)}
    for jump in (jump for block in blocks(function).values() for jump in jumps(block)):
        found[jump.label].append(jump)
    return found


@analysis
def loops_around(function: Function) -> Mapping[str, list[str]]:
    """For each block, the headers of the loops that it is in, outermost first."""
    found: dict[str, list[str]] = {label: [] for label in blocks(function)}
    for header, body in graph(function).loops.items():
        for label in body:
            found[label].append(header)
    return found


@analysis
def reads(op: Op) -> frozenset[str]:
    return free_names(op, VARS)


@analysis
def live(function: Function) -> Mapping[str, frozenset[str]]:
    """For each block, the variables whose values from before it may yet be read."""

    def transfer(label: str, after: frozenset[str]) -> frozenset[str]:
        block = blocks(function)[label]
        names = {*after, *reads(block.exit)}
        for statement in reversed(block.body):
            names -= set() if isinstance(statement, Do) else {statement.name}
            names |= reads(statement.value)
        return frozenset(names - {param.name for param in block.params})

    return solve(graph(function), transfer, frozenset.union, frozenset[str](), backward=True).before


def definitions(block: Block) -> dict[str, Type]:
    return {x.name: x.type for x in (*block.params, *block.body) if not isinstance(x, Do)}


def types(function: Function) -> dict[str, Type]:
    found: dict[str, Type] = {param.name: param.type for param in function.params}
    found.update(pair for block in function.blocks for pair in definitions(block).items())
    return found


def size(*some: Block) -> int:
    return sum(len(block.body) + 1 for block in some)


def renamed(op: OpT, values: Mapping[str, Atom]) -> OpT:
    return substitute(op, VARS, values)
