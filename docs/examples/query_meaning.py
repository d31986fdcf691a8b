"""What a plan of `query_optimizer` gives on a small database, as algebra or as a physical plan."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import query_optimizer as q

from srdatalog.ir.core import Op

Row: TypeAlias = Mapping[str, int | None]
Database: TypeAlias = Mapping[str, Sequence[Row]]

DATABASE: Database = {
    "t": [{"a": a, "b": b} for a, b in [(0, 1), (1, 1), (1, 1), (2, None), (None, 3)]],
    "u": [{"c": c, "d": d} for c, d in [(1, 0), (1, 2), (3, None), (None, 1)]],
    "v": [{"e": e, "f": f} for e, f in [(0, 0), (2, 1), (None, None)]],
}


def meaning(plan: Op, database: Database = DATABASE) -> Counter[tuple[tuple[str, int | None], ...]]:
    """Count each row. The order of rows and of columns does not matter."""
    return Counter(tuple(sorted(row.items())) for row in rows(plan, database))


def rows(plan: Op, database: Database) -> list[Row]:
    match plan:
        case q.Scan(table, names) | q.Read(table, names):
            return [{name: row[name] for name in names} for row in database[table]]
        case q.Filter(tests, child) | q.Keep(tests, child):
            return [row for row in rows(child, database) if passes(tests, row)]
        case q.Project(columns, child) | q.Compute(columns, child):
            return [{n: value(x, row) for n, x in columns.items()} for row in rows(child, database)]
        case q.Join(kind, tests, left, right):
            padding = tuple(q.schema(right)) if kind == "left" else None
            return joined((), tests, padding, rows(left, database), rows(right, database))
        case q.HashJoin(keys, tests, padding, left, right):
            return joined(keys, tests, padding, rows(left, database), rows(right, database))
    raise TypeError(f"{type(plan).__name__} is no plan")


def joined(
    keys: Sequence[tuple[q.Expr, q.Expr]],
    tests: Sequence[q.Test],
    padding: Sequence[str] | None,
    left: Iterable[Row],
    right: Iterable[Row],
) -> list[Row]:
    table: dict[tuple[int | None, ...], list[Row]] = defaultdict(list)
    for row in right:
        if None not in (key := tuple(value(x, row) for _, x in keys)):
            table[key].append(row)
    result: list[Row] = []
    for row in left:
        pairs = [{**row, **other} for other in table[tuple(value(x, row) for x, _ in keys)]]
        alone = [] if padding is None else [{**row, **dict.fromkeys(padding)}]
        result += [pair for pair in pairs if passes(tests, pair)] or alone
    return result


def passes(tests: Iterable[q.Test], row: Row) -> bool:
    return all(truth(test, row) for test in tests)


def truth(test: q.Test, row: Row) -> bool | None:
    match test:
        case q.Compare(sign, lhs, rhs):
            a, b = value(lhs, row), value(rhs, row)
            return None if a is None or b is None else a == b if sign == "=" else a < b
        case q.IsNull(operand):
            return value(operand, row) is None
        case q.Not(inner):
            return None if (holds := truth(inner, row)) is None else not holds
    raise TypeError(f"{type(test).__name__} is no test")


def value(expr: q.Expr, row: Row) -> int | None:
    match expr:
        case q.Col(name):
            return row[name]
        case q.Lit(number):
            return number
        case q.Add(lhs, rhs):
            a, b = value(lhs, row), value(rhs, row)
            return None if a is None or b is None else a + b
    raise TypeError(f"{type(expr).__name__} is no expression")
