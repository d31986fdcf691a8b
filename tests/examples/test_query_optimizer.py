"""The query optimizer must agree with sqlite3, with a plugin as without."""

import sqlite3
from collections import Counter
from contextlib import closing
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srdatalog.ir.core import Compiler, Dialect, PassDriver, lowering, rewrite, select


@pytest.fixture(scope="module")
def q(example):
    return example("query_optimizer")


@pytest.fixture(scope="module")
def m(example):
    return example("query_meaning")


def sql(q, op):
    def tests(items):
        return " AND ".join(["1", *(sql(q, test) for test in items)])

    match op:
        case q.Col(name):
            return name
        case q.Lit(number):
            return "NULL" if number is None else str(number)
        case q.Add(a, b):
            return f"({sql(q, a)} + {sql(q, b)})"
        case q.Compare(sign, a, b):
            return f"({sql(q, a)} {sign} {sql(q, b)})"
        case q.IsNull(a):
            return f"({sql(q, a)} IS NULL)"
        case q.Not(a):
            return f"(NOT {sql(q, a)})"
        case q.Scan(table, names):
            return f"SELECT {', '.join(f'{name} AS {name}' for name in names)} FROM {table}"
        case q.Filter(items, child):
            return f"SELECT * FROM ({sql(q, child)}) WHERE {tests(items)}"
        case q.Project(columns, child):
            outputs = ", ".join(f"{sql(q, x)} AS {name}" for name, x in columns.items())
            return f"SELECT {outputs} FROM ({sql(q, child)})"
        case q.Join(kind, items, a, b):
            return f"SELECT * FROM ({sql(q, a)}) {kind} JOIN ({sql(q, b)}) ON {tests(items)}"


def sqlite_gives(text, database):
    with closing(sqlite3.connect(":memory:")) as db:
        for table, rows in database.items():
            db.execute(f"CREATE TABLE {table}({', '.join(rows[0])})")
            db.executemany(f"INSERT INTO {table} VALUES (?, ?)", [[*x.values()] for x in rows])
        cursor = db.execute(text)
        names = [column[0] for column in cursor.description]
        return Counter(tuple(sorted(zip(names, row, strict=True))) for row in cursor)


def random_query(q, database, random):
    numbers = count()

    def expr(names, size):
        if size and random.random() < 0.3:
            return q.Add(expr(names, size - 1), expr(names, size - 1))
        is_column = random.random() < 0.75
        return q.Col(random.choice(names)) if is_column else q.Lit(random.choice([0, 1, 2, None]))

    def test(names):
        a, b = expr(names, 2), expr(names, 1)
        plain = [q.Compare("=", a, b), q.Compare("<", a, b), q.Compare("=", a, a), q.IsNull(a)]
        return q.Not(random.choice(plain)) if random.random() < 0.4 else random.choice(plain)

    def tests(*sides):
        names = sorted(name for side in sides for name in q.schema(side))
        return tuple(test(names) for _ in range(random.choice([0, 1, 1, 2])))

    def project(child):
        names = sorted(q.schema(child))
        return q.Project({f"x{next(numbers)}": expr(names, 1) for _ in range(3)}, child)

    def plan(size):
        if not size:
            table = random.choice(list(database))
            return q.Scan(table, tuple(database[table][0]))
        if (choice := random.randrange(4)) < 2:
            child = plan(size - 1)
            return project(child) if choice else q.Filter(tests(child), child)
        left, right = plan(size // 2), plan((size - 1) // 2)
        right = project(right) if q.schema(left) & q.schema(right) else right
        return q.Join(random.choice(["inner", "inner", "left"]), tests(left, right), left, right)

    return plan(random.randrange(1, 7))


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(random=st.randoms(use_true_random=True))
@pytest.mark.slow
def test_a_plan_gives_what_sqlite_gives(q, m, random):
    query = random_query(q, m.DATABASE, random)
    statistics = q.Statistics(rows={table: random.randrange(1, 1000) for table in m.DATABASE})
    physical = q.driver.run(query, q.pipeline, config=[statistics])
    assert not any(select(physical, q.Plan))
    assert m.meaning(physical) == m.meaning(query) == sqlite_gives(sql(q, query), m.DATABASE)


def test_the_phases_run_in_the_order_of_the_table(q):
    stages = ["simplify", "push_down", "order_joins", "prune", "lower rel"]
    assert [stage.name for stage in q.pipeline.stages] == stages


def three_tables(q):
    t, u, v = q.Scan("t", ("a", "b")), q.Scan("u", ("c", "d")), q.Scan("v", ("e", "f"))
    tests = q.Compare("=", q.Col("a"), q.Col("c")), q.Compare("=", q.Col("d"), q.Col("e"))
    return q.Filter(tests, q.Join("inner", (), q.Join("inner", (), t, v), u))


@pytest.mark.parametrize(("sizes", "order"), [((5, 9, 20), "tuv"), ((20, 9, 5), "vut")])
def test_the_join_order_follows_the_statistics_and_avoids_a_product(q, sizes, order):
    statistics = q.Statistics(rows=dict(zip("tuv", sizes, strict=True)))
    physical = q.driver.run(three_tables(q), q.pipeline, config=[statistics])
    assert "".join(read.table for read in select(physical, q.Read)) == order
    assert [len(join.keys) for join in select(physical, q.HashJoin)] == [1, 1]


def test_pruning_asks_for_each_value_once_however_deep_the_plan(q, monkeypatch):
    plan, asked, reads = q.Scan("t", ("a", "b")), [], q.reads
    for number in range(3000):
        plan = q.Project({"a": q.Col("a"), "b": q.Lit(number)}, plan)
    monkeypatch.setattr(q, "reads", lambda *ops: asked.append(ops) or reads(*ops))
    pipeline = q.driver.plan(("rel", "scalar"), schedule=[q.PRUNE])
    pruned = q.driver.execute(plan, pipeline, verify="none").program
    assert [list(op.columns) for op in select(pruned, q.Plan)] == [["a", "b"], *[["a"]] * 3000]
    assert len(asked) == 3000


def test_a_plugin_joins_a_phase_and_takes_over_a_lowering(q, m):
    plugin = Dialect(name="plugin")

    @rewrite(plugin, q.Not, phase=q.SIMPLIFY)
    def double_negation(op, ctx):
        return op.test.test if isinstance(op.test, q.Not) else None

    @lowering(plugin, q.Filter, produces=("phys",), priority=1)
    def one_test_each(op, ctx):
        plan = ctx.lower(op.child, q.Physical)
        for test in op.tests:
            plan = q.Keep((test,), plan)
        return plan

    compiler = Compiler()
    for dialect in (*q.compiler.dialects, plugin):
        compiler.register_dialect(dialect)
    driver = PassDriver(compiler)
    pipeline = driver.plan(q.pipeline.source, q.pipeline.target)
    assert [x.name for x in pipeline.stages] == [x.name for x in q.pipeline.stages]

    less, known = q.Compare("<", q.Col("a"), q.Lit(2)), q.Not(q.IsNull(q.Col("b")))
    query = q.Filter((q.Not(q.Not(less)), known), q.Scan("t", ("a", "b")))
    physical = driver.run(query, pipeline)
    assert physical == q.Keep((known,), q.Keep((less,), q.Read("t", ("a", "b"))))
    assert m.meaning(physical) == sqlite_gives(sql(q, query), m.DATABASE)
