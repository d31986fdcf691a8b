"""Where each rewrite and each choice of the planner applies, and where it must not."""

import pytest

from srdatalog import datalog
from srdatalog.datalog.compilation import installed_driver
from srdatalog.ir.core import walk
from srdatalog.ir.dialects import expr, mir
from srdatalog.ir.dialects.relation import sorted_array

PRELUDE = """
    .decl e(x: number, y: number) e(1, 2). e(1, 3). e(2, 3). e(3, 1). e(0, 1).
    .decl t(x: number, y: number, z: number) t(1, 2, 3). t(1, 2, 4).
    .decl r(x: number) .output r
"""


def compiled(text, *target):
    driver = installed_driver()
    result = driver.execute(datalog.parse(PRELUDE + text), driver.plan(datalog.SOURCE, target))
    assert result.report.ok, result.report
    return result


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("rule", "text", "firings"),
    [
        ("hint_introduction", "r(x) :- e(x, _), e(_, x).", 2),
        ("hint_introduction", "r(x) :- e(x, 1).", 0),  # The key is constant.
        ("hint_introduction", "r(x) :- e(x, _), e(x * x, _).", 0),  # It may descend.
        ("hint_introduction", "r(y) :- e(1, x), y = x bxor 1, !t(y, _, _).", 0),
        ("hint_introduction", "r(x + 1) :- r(x), r(x), x < 3.", 0),  # The range changes.
        ("count_as_product", "r(n) :- e(y, _), n = count : { e(x, y), e(y, z) }.", 2),
        ("count_as_product", "r(n) :- n = sum x : { e(x, _), e(x, z) }.", 1),
        ("count_as_product", "r(n) :- n = count : { e(x, y), x != y }.", 0),  # A filter.
        ("count_as_product", "r(n) :- e(x, _), n = count : { e(x, y), x < y }.", 1),
        ("count_as_product", "r(n) :- e(y, _), n = count : { e(x, _), x < y }.", 2),
        ("count_as_product", "r(n) :- e(y, _), n = sum x : { e(x, _), x < y }.", 1),
        ("count_as_product", "r(n) :- n = sum y : e(_, y).", 0),  # The amount varies.
        ("count_as_product", "r(n) :- n = count : { t(1, y, _), e(1, _) }.", 0),  # Distinct keys.
        ("count_as_product", "r(n) :- n = sum 1 / 0 : e(9, _).", 0),  # The amount may fail.
        ("count_as_product", "r(n) :- n = max 1 : e(_, _).", 0),
        ("fold_constants", "r(1 + 2 * 3).", 2),
        ("fold_constants", "r(1 / 0) :- e(9, _).", 0),
        ("drop_identity", "r(1 * x + 0) :- e(x, _).", 2),
        ("drop_identity", "r(0 - x) :- e(x, _).", 0),
        ("drop_unused_relations", "r(x) :- e(x, _).", 1),
        ("drop_unused_relations", "r(x) :- e(x, _), n = count : t(x, _, _).", 0),
        ("settle_constant_constraints", "r(1) :- 1 < 2. r(2) :- 2 < 1.", 2),
        ("settle_constant_constraints", "r(1) :- 1 < 2; false.", 0),
        ("isolate_independent_goals", "r(x) :- e(x, _), e(a, b), e(b, a).", 1),
        ("isolate_independent_goals", "r(x) :- e(x, a), e(a, b), e(b, a).", 0),
        ("isolate_independent_goals", "r(x) :- e(x, 9), e(a, b), b / a = 1.", 0),  # Guarded.
        ("hoist_aggregate", "r(x) :- e(x, _), x = max y : e(_, y).", 1),
        ("isolate_independent_goals", "r(0). r(y) :- r(x), e(x, y), r(_).", 1),
        ("hoist_aggregate", "r(x + count : t(_, _, _)) :- e(x, _), x < max y : e(_, y).", 2),
        ("hoist_aggregate", "r(x) :- e(x, _), (x = 1; x = max y : e(9, y)).", 0),
        ("hoist_aggregate", "r(n) :- e(x, _), n = max y : e(x, y).", 0),
        ("hint_introduction", "r(n) :- n = max x : { e(x, _), t(x, _, _) }.", 0),  # It descends.
        ("narrow_by_inequality", "r(y) :- e(x, _), e(_, y), y > x, y < x + 2.", 1),
        ("narrow_by_inequality", "r(y) :- e(1, y), 5 - y >= 3.", 1),
        ("narrow_by_inequality", "r(y) :- e(1, y), y * 2 > 4.", 0),
        ("narrow_by_inequality", "r(y) :- e(1, y), y < y * y - 3.", 0),  # On both sides.
        ("narrow_by_inequality", "r(y) :- e(1, y), z = y * y, y < z - 3.", 0),
        ("narrow_by_inequality", "r(y) :- e(x, 3), e(x, y), y > 4 / x.", 0),  # It may fail.
        ("narrow_by_inequality", '.decl s(x: symbol) s("b"). r(1) :- s(x), x > "a".', 0),
        ("drop_true_filter", "r(y) :- e(1, y), y < 3.", 1),
        ("drop_true_filter", "r(y) :- e(1, y), y < -2147483648.", 0),
        ("stop_at_extreme", "r(n) :- e(x, _), n = max y : e(x, y).", 1),
        ("stop_at_extreme", "r(n) :- e(z, _), n = min x : { e(x, y), x > z, !t(x, _, _) }.", 1),
        ("stop_at_extreme", "r(n) :- e(x, _), n = min -y : e(x, y).", 0),
        ("stop_at_extreme", "r(n) :- e(x, _), n = sum y : e(x, y).", 0),
        ("stop_at_extreme", "r(n) :- n = min z : { e(1, y), e(y, z) }.", 0),  # In an outer loop.
        ("stop_at_extreme", "r(n) :- n = min y : { e(1, y), 6 / y > 0 }.", 0),  # It may fail.
        ("stop_at_extreme", '.decl s(x: symbol) s("b"). r(strlen(min x : s(x))).', 0),
        ("tabulate_computed_key", "r(0). r(x) :- e(x, _), r(x / 2).", 1),
        ("tabulate_computed_key", "r(0). r(x) :- e(x, _), (r(x / 2); r(x - 1)).", 1),
        ("tabulate_computed_key", "r(x + y) :- e(x, _), e(_, y), x % 2 = y * y.", 1),
        ("tabulate_computed_key", "r(0). r(x) :- e(x, _), r(x - 1).", 0),  # It can be undone.
        ("tabulate_computed_key", "r(x) :- e(x, _), t(x / 2, _, _).", 0),  # It can start at `x`.
        ("tabulate_computed_key", "r(1). r(x) :- e(x, _), x > 0, r(2 / x).", 0),  # It may fail.
        ("tabulate_used_columns", "e(x, y) :- e(x, z), e(_, y), z != y. r(y) :- e(2, y).", 1),
        ("tabulate_used_columns", "e(x, y) :- e(x, z), e(z, y). r(y) :- e(2, y).", 0),
        (
            "tabulate_used_columns",
            "e(x, n) :- e(x, z), e(x, x), n = count : t(z, _, _). r(y) :- e(_, y).",
            0,
        ),
        ("tabulate_used_columns", "e(x, y) :- e(_, x), t(x, y, _). r(y) :- e(2, y).", 0),
        ("tabulate_aggregate", "r(1). r(n % 4) :- r(x), n = sum y : e(x, y).", 1),
        ("tabulate_aggregate", "r(n) :- e(_, x), e(x, z), n = count : { t(z, y, _), y != 1 }.", 1),
        ("tabulate_aggregate", "r(x) :- e(3, _), e(_, z), z = max y : { e(x, y), y != 2 }.", 1),
        ("tabulate_aggregate", "r(n) :- e(x, _), n = sum y : e(x, y).", 0),  # Each group once.
        ("tabulate_aggregate", "r(1). r(n) :- r(x), n = count : e(x, _).", 0),  # A search.
        ("tabulate_aggregate", "r(1). r(n % 4) :- r(x), n = sum y : { e(_, y), y < x }.", 0),
        ("tabulate_aggregate", "r(1). r(n % 4) :- r(x), x > 1, n = sum 6 / y : e(y, x).", 0),
    ],
)
def test_a_rewrite_fires_just_where_it_holds(rule, text, firings):
    assert compiled(text, "target.python").stats.firings[rule] == firings
    on, off = (datalog.run(PRELUDE + text, target="python", disable=x) for x in ((), (rule,)))
    assert on == off


@pytest.mark.parametrize("disable", [(), ("fold_constants",)])
def test_an_aggregate_over_a_new_table_keeps_its_type(disable):
    text = """
        .decl s(x: number, name: symbol) s(2, "a"). s(2, "bb").
        r(strlen(n)) :- e(x, _), e(_, x), (x = 7, n = ""; n = max v : s(1 + 1, v)).
    """
    assert datalog.run(PRELUDE + text, target="python", disable=disable) == {"r": [(2,)]}


def test_the_product_leaves_no_loop_in_the_count():
    text = "r(n) :- n = count : { e(x, 1), e(1, z) }."
    program = compiled(text, "expr", "iir.cf", "relation.sorted_array").program
    kinds = [type(op) for op in walk(program)]
    assert (kinds.count(sorted_array.SaDegree), kinds.count(sorted_array.SaRows)) == (2, 0)


def test_unused_relations_are_gone():
    assert {each.name for each in compiled("r(1).", "expr", "mir").program.relations} == {"r"}


def joins(pipeline):
    steps = [op for op in walk(pipeline) if isinstance(op, mir.ColumnJoin | mir.CartesianJoin)]
    return [name for op in steps for name in getattr(op, "variables", None) or [op.variable]]


def test_joins_start_at_the_delta_and_follow_what_is_connected():
    program = compiled("r(a) :- e(a, b), e(c, d), e(b, c), r(d).", "expr", "mir").program
    [pipeline] = program.strata[-1].fixpoint.pipelines
    assert joins(pipeline) == ["d", "c", "b", "a"]


@pytest.mark.parametrize(
    ("rule", "order"),
    [
        ("r(x + d) :- r(x), e(d, _), t(x + d, 2, _).", ["x", "d"]),
        ("r(x + d) :- r(x), e(d, _), t(x, x + d, _).", ["x", "d"]),
        ("r(x) :- r(k), e(y, _), e(x, k), y = 2 * x.", ["k", "x"]),
        ("r(z) :- r(x), e(y, z), y >= 0, y = 6 / x.", ["x", "z"]),
    ],
)
def test_what_an_equation_gives_is_not_enumerated(rule, order):
    [pipeline] = compiled(rule, "expr", "mir").program.strata[-1].fixpoint.pipelines
    assert joins(pipeline) == order


@pytest.mark.parametrize(
    ("rule", "orders"),
    [
        ("r(x) :- e(x, y), y > 1.", ((0, 1),)),
        ("r(x) :- r(z), e(x, y), y > z.", ((0, 1), (1, 0))),
    ],
)
def test_a_filter_gets_an_index_only_if_it_is_searched_again_and_again(rule, orders):
    program = compiled(rule, "expr", "mir").program
    assert [each.orders for each in program.relations if each.name == "e"] == [orders]


def test_threads_share_out_the_widest_of_the_first_atoms():
    text = ".decl seed(x: number) seed(1). r(z) :- seed(x), e(x, y), t(y, z, _)."
    program = compiled(text, "expr", "iir.cf", "relation.sorted_array").program
    [slices] = [op for op in walk(program) if isinstance(op, sorted_array.SaSlices)]
    assert slices.rows.index.relation == "e"


def test_an_expression_as_an_argument_is_a_lookup_from_either_end():
    program = compiled("r(x + 1) :- r(x), r(x - 1), x < 9.", "expr", "mir").program
    pipelines = program.strata[-1].fixpoint.pipelines
    assert [len(joins(pipeline)) for pipeline in pipelines] == [1, 1]
    binds = [op for each in pipelines for op in walk(each) if isinstance(op, mir.Bind)]
    assert [op.value.function for op in binds] == [expr.Function.SUBTRACT, expr.Function.ADD]


def test_the_rules_that_the_specification_names():
    [lowering] = [x for x in sorted_array.DIALECT.lowerings if x.matches is mir.ExecutePipeline]
    assert lowering.consumes == ("mir",)
    assert {"iir.cf", "relation.sorted_array"} <= set(lowering.produces)
    rewrites = {rule.name: rule for rule in sorted_array.DIALECT.rewrites}
    assert rewrites.keys() == {"hint_introduction", "count_as_product"}
    assert rewrites["hint_introduction"].matches is sorted_array.SaPrefCoop


def test_disabling_an_unknown_rule_is_a_wrong_call(cli, tmp_path):
    (tmp_path / "p.dl").write_text(PRELUDE)
    status, _, err = cli("run", "p.dl", "--disable", "count_as_produce")
    assert status == 2
    assert 'did you mean "count_as_product"?' in err
