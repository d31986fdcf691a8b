"""No helper captures a name: random op classes and programs, beside an evaluator."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from functools import cache
from itertools import count
from random import Random

from core_languages import FIXED, LABELS, POOL, VARS, Language, Let, Num, Unit, Var
from core_toys import driver_of

from srdatalog.ir.core import (
    Dialect,
    Op,
    Phase,
    alpha_equal,
    free_names,
    rename_binders,
    rewrite,
    substitute,
    walk,
)


@cache
def language(seed):
    return Language(Random(seed), graph=seed % 4 == 0)


def cases(number, **options):
    for seed in range(number):
        random, lang = Random(seed), language(seed % 40)
        yield random, lang, lang.program(random, **options)


def faults_of(lang, program):
    return {x.code for x in driver_of(FIXED, lang.dialect).verify(program).diagnostics}


def test_free_names_are_those_that_the_evaluator_cannot_find():
    for _, lang, program in cases(200):
        loose = [x for x in lang.meaning(program) if isinstance(x, tuple) and x[0] == "free"]
        for space in (VARS, LABELS):
            assert free_names(program, space) == {name for _, each, name in loose if each == space}


def test_substituting_means_evaluating_with_those_values():
    seen = Counter()
    for random, lang, program in cases(500):
        options = [*POOL, *map(Var, POOL), lang.program(random, 1), lang.program(random, 1)]
        values = {name: random.choice(options) for name in random.sample(POOL, 2)}
        try:
            result = substitute(program, VARS, values)
        except ValueError:
            assert any(isinstance(value, Unit) for value in values.values())
            seen["refused"] += 1
            continue
        assert lang.meaning(result) == lang.meaning(program, values)
        names = {key[1] for op in walk(result) for _, key, _ in lang.binders(op)}
        seen["renamed"] += not names <= set(POOL)
    assert seen["renamed"] > 30
    assert 0 < seen["refused"] < 100


def test_new_names_change_no_meaning():
    for _, lang, program in cases(200):
        numbers = count()
        result = rename_binders(program, VARS, lambda old: f"{old}.{next(numbers)}")  # noqa: B023
        assert lang.meaning(result) == lang.meaning(program)
        assert alpha_equal(result, program)


def test_renaming_is_refused_just_where_it_would_change_the_meaning():
    seen = Counter()
    for random, lang, program in cases(400, depth=2):
        if "duplicate-name" in faults_of(lang, program):
            continue
        table = {name: random.choice([*POOL, name.upper()]) for name in POOL}
        try:
            result = rename_binders(program, VARS, table.get)
        except ValueError as error:
            seen["refused"] += 1
            if "capture" in str(error):
                assert lang.meaning(carelessly(program, table)) != lang.meaning(program)
        else:
            seen["renamed"] += result != program
            assert lang.meaning(result) == lang.meaning(program)
            assert "duplicate-name" not in faults_of(lang, result)
    assert min(seen["refused"], seen["renamed"]) > 20


def carelessly(program, table):
    """Rename by way of marked names, whose marks are then taken off as mere text."""
    marked = rename_binders(program, VARS, lambda old: f"{old}@{table[old]}")
    return with_strings(marked, lambda text: text.rpartition("@")[2])


def with_strings(value, change):
    if isinstance(value, Op):
        names = [field.name for field in fields(value) if field.name != "location"]
        return type(value)(*(with_strings(getattr(value, name), change) for name in names))
    if isinstance(value, Mapping):
        return {key: with_strings(item, change) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(with_strings(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


def test_alpha_equality_is_equality_of_meaning():
    seen = Counter()
    for random, lang, program in cases(400, depth=2):
        other = with_strings(program, lambda x: "y" if random.random() < 0.15 else x)  # noqa: B023
        is_same = lang.meaning(other) == lang.meaning(program)
        assert alpha_equal(program, other) == is_same
        seen[is_same] += other != program
    assert min(seen[True], seen[False]) > 10


def test_rules_that_make_up_names_in_one_run_change_no_meaning():
    firings = Counter()
    for random, lang, program in cases(150, lets=True):
        if "duplicate-name" in faults_of(lang, program):
            continue
        passes, phases = Dialect("passes"), ()
        for cls, rule in random.sample([(Let, inline), (Unit, wrap), (Unit, refresh)] * 2, 4):
            phases += (Phase(name=f"p{len(phases)}", after=phases, once=True),)
            options = {"consumes": ("fixed",), "produces": ("fixed", "random")}
            rewrite(passes, cls, name=phases[-1].name, phase=phases[-1], **options)(rule)
        driver = driver_of(FIXED, lang.dialect, passes)
        result = driver.execute(program, driver.plan(("fixed", "random", "passes")), verify="none")
        assert result.report.ok
        assert lang.meaning(result.program) == lang.meaning(program)
        firings[result.program != program] += 1
    assert firings[True] > 80


def inline(op, ctx):
    with suppress(ValueError):
        return substitute(op.body, VARS, {op.name: op.value})


def wrap(op, ctx):
    return Let(ctx.fresh("x"), Num(0), op)


def refresh(op, ctx):
    return rename_binders(op, VARS, ctx.fresh)


def test_no_name_is_made_twice_in_a_run_or_taken_from_the_program():
    passes, made = Dialect("passes"), []

    @rewrite(passes, Num, consumes=("fixed",), phase=Phase(name="once", once=True))
    def make_names(op, ctx):
        for _ in range(2):
            renamed = substitute(Let("x", op, Var("y")), VARS, {"y": "x"})
            made.extend([renamed.name, ctx.fresh("x"), ctx.fresh("x")])

    driver = driver_of(FIXED, passes)
    driver.run(Unit((Num(0), Var("x_1"), Var("x_3"))), driver.plan(("fixed", "passes")))
    assert len({*made, "x_1", "x_3"}) == len(made) + 2 >= 8
