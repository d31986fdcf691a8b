"""The page's printer and diff, each against what it must agree with."""

import random

import pytest

from srdatalog.ir.core import format_ir, parse_ir

from .using import saved

pytestmark = pytest.mark.slow


def random_op(toy, rng, made, depth):
    """Ops of every field shape, often shared, and often about as wide as a line."""
    if made and rng.random() < 0.1:
        return rng.choice(made)

    def op():
        return random_op(toy, rng, made, depth - 1)

    def some(make):
        return tuple(make() for _ in range(rng.choice((0, 1, 1, 2, 3))))

    def text():
        return rng.choice("a'\n\N{GRINNING FACE}") * rng.randrange(rng.choice((3, 30, 100)))

    leaves = [lambda: toy.Num(rng.randrange(10 ** rng.randrange(9))), lambda: toy.Name(text())]
    others = [
        toy.Case,
        lambda: toy.Neg(op()),
        lambda: toy.Sub(op(), op()),
        lambda: toy.Block(some(op)),
        lambda: toy.Case(whens=some(lambda: (op(), op()))),
        lambda: toy.Case(items=dict(some(lambda: (text(), op()))), sizes=some(lambda: 7)),
        lambda: toy.Case(pair=toy.Pair(text(), op()), note=rng.choice((None, object()))),
        lambda: toy.Case(arms=some(lambda: toy.Arm(1, some(op)))),
    ]
    made.append(rng.choice(leaves + others * (depth > 0))())
    return made[-1]


def test_the_page_prints_as_format_ir_does(write_page, browse, toy):
    rng, made = random.Random(0), []
    program = toy.Block(tuple(random_op(toy, rng, made, n % 4) for n in range(2500)))
    assert write_page(program, "--stop-after 0").status == 0
    assert saved(browse())[1].splitlines() == format_ir(program).splitlines()


def test_a_deep_program_and_one_with_countless_paths_are_shown(write_page, browse, toy):
    deep, shared = (toy.Add(toy.Num(1), toy.Num(2)) for _ in range(2))
    for _ in range(15_000):
        deep = toy.Neg(deep)
    for _ in range(200):
        shared = toy.Sub(shared, shared)
    printed = write_page(toy.Block((deep, shared))).out
    page = browse("#1")
    assert page.locator(".row.added").count() == 2
    assert saved(page)[1].splitlines() == printed.splitlines()


CHECK_DIFFS = """pairs => pairs.map(sides => {
    const [before, after] = sides.map(side =>
        side.map(([text, op]) => ({ text, depth: 0, names: op ? [{ op }] : [] })));
    const diff = (old, now) => diffRows(old, now, op => op).map(row => [row.kind, row.line.text]);
    return [diff(before, after), diff(before, before)];
})"""


def test_a_diff_holds_both_sides_in_order(write_page, browse):
    rng = random.Random(0)

    def side():
        return [(rng.choice("abcde"), rng.randrange(5)) for _ in range(rng.randrange(12))]

    pairs = [(side(), side()) for _ in range(300)]
    write_page("1\n")
    diffs = browse().evaluate(CHECK_DIFFS, pairs)
    for (before, after), (diff, idle) in zip(pairs, diffs, strict=True):
        assert [text for kind, text in diff if kind != "added"] == [text for text, _ in before]
        assert [text for kind, text in diff if kind != "removed"] == [text for text, _ in after]
        assert idle == [["same", text] for text, _ in before]


def test_a_saved_file_tells_apart_records_that_equal_only_themselves(write_page, browse, toy):
    one, other = toy.Label("x"), toy.Label("x")
    write_page(toy.Block(tuple(map(toy.Jump, (one, other, one)))))
    first, second, third = parse_ir(saved(browse())[1], toy.compiler).body
    assert first.to is third.to is not second.to
