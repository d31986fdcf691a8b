"""The examples' rules, as `golden/NAME.ir` before and `golden/NAME.expected.ir` after."""

import pytest


@pytest.mark.parametrize("rule", ["fold_add", "propagate_constant", "drop_dead_let", "drop_alias"])
def test_a_rewrite_of_the_tutorial(golden, example, rule):
    golden(example("lambda_compiler").driver, rule, f"golden/{rule}.ir")


def test_the_lowerings_of_the_tutorial(golden, example):
    lam = example("lambda_compiler")
    golden(lam.driver, lam.pipeline, "golden/lam_to_stack.ir")


@pytest.mark.parametrize("phase", ["simplify", "push_down", "order_joins", "prune"])
def test_a_phase_of_the_query_optimizer(golden, example, phase):
    q = example("query_optimizer")
    statistics = q.Statistics(rows={"t": 10_000, "u": 20, "v": 10})
    golden(q.driver, phase, f"golden/query_{phase}.ir", config=[statistics])


def test_the_lowerings_of_the_query_optimizer(golden, example):
    q = example("query_optimizer")
    golden(q.driver, q.pipeline, "golden/query_to_phys.ir")


@pytest.mark.parametrize("phase", ["simplify", "hoist"])
def test_a_phase_of_the_bril_optimizer(golden, example, phase):
    golden(example("bril").driver, phase, f"golden/bril_{phase}.ir")
