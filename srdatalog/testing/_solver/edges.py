"""Trying each combination of edge values. On products and quotients that is far quicker than z3."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .terms import Answer, Condition, Term, Values, in_order

_MOST_VARIABLES = 12


def try_edges(conditions: Sequence[Condition], values: Values, limit: int) -> Answer:
    """Give each variable a loop, and test each condition in the outermost loop that can."""
    terms = in_order(term for term, _ in conditions)
    variables = [term for term in terms if term.kind == "variable"]
    if len(variables) > _MOST_VARIABLES:
        return Answer(None, False, 0)
    names = {x: f"t{n}" if x.variables else f"({x.low})" for n, x in enumerate(terms)}
    lines, known = ["def search(pools, steps):"], {x for x in terms if not x.variables}
    for depth, variable in enumerate(variables):
        earlier = [names[x] for x in variables[:depth]]
        near = "".join(f"{x}, {x} - 1, {x} + 1, -{x}, " for x in earlier[-3:])
        name, indent = names[variable], " " * (depth + 2)
        lines.append(f"{indent[1:]}for {name} in dict.fromkeys([{near}*pools[{depth}]]):")
        lines.append(f"{indent}if (steps := steps - 1) < 0: return None, 0")
        lines.append(f"{indent}if not {variable.low} <= {name} <= {variable.high}: continue")
        known.add(variable)
        # In the path's order, so that a divisor is tested before it divides.
        for test, outcome in (x for x in conditions if variable in x[0].variables <= known):
            for term in (x for x in in_order([test]) if x not in known):
                a, b = (names[x] for x in term.operands)
                text = f"abs({a} - {b})" if term.kind == "distance" else f"{a} {term.kind} {b}"
                lines.append(f"{indent}{names[term]} = {text}")
                known.add(term)
            lines.append(f"{indent}if {'not ' * outcome}{names[test]}: continue")
    lines.append(f"{indent}return [{', '.join(map(names.__getitem__, variables))}], steps")
    scope: dict[str, Any] = {}  # The text holds only numbers, and names that were made here.
    exec("\n".join([*lines, " return None, steps"]), scope)
    pools = [_pool(x, values[x], terms) for x in variables]
    found, steps, size = None, limit, 4
    while steps and not found and size < 2 * max(map(len, pools)):
        with suppress(ArithmeticError, ValueError):  # A cache of the user's has skipped a test.
            found, steps = scope["search"]([pool[:size] for pool in pools], steps)
        size *= 2
    work = 15 * len(lines) + (limit - steps) // 2
    return Answer(found and dict(zip(variables, found, strict=True)), bool(found), work)


def _pool(variable: Term, value: int, terms: Sequence[Term]) -> list[int]:
    """List values for a variable, the likeliest first."""
    low, high = variable.low, variable.high
    tests = (x.operands for x in terms if x.kind in ("<", "==") and variable in x.operands)
    own = [y for pair in tests for x in pair if not x.variables for y in (x.low - 1, x.low)]
    powers = [1 << n for k in range(variable.width) for n in (k, variable.width - 1 - k)]
    seen = [*(x.low for x in terms if not x.variables), *powers]
    near = [y for x in seen for y in (x, x - 1, -x, x + 1)]
    pool = [value, 1, 0, -1, low, high, *own, 2, -2, 3, low + 1, high - 1, *near]
    return [x for x in dict.fromkeys(pool) if low <= x <= high]
