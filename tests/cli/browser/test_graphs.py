"""Graphs, long data and patterns on the page."""

import random
from array import array

import pytest

from srdatalog.ir.core import format_ir

from .using import click_op, expect, follow, lineage, marked_row, rows, saved

pytestmark = pytest.mark.slow

PAGE = "--html p.html"


def random_program(nn, rng):
    """Nodes and trees within each other, often shared, and often about as wide as a line."""
    made = [nn.In("x")]

    def some():
        return tuple(rng.choices(made[-30:], k=rng.choice((0, 1, 2, 9))))

    makers = [
        lambda: nn.In("n" * rng.randrange(90)),
        lambda: nn.Relu(made[-1]),
        lambda: nn.Add(made[-1], rng.choice(made)),
        lambda: nn.Concat(some()),
        lambda: nn.Func("f" * rng.randrange(60), some()),
    ]
    for _ in range(600):
        made.append(rng.choice(makers)())
    return made[-40:]


@pytest.mark.parametrize("is_node", [True, False])
def test_the_page_prints_graphs_as_format_ir_does(opt_graph, browse, nn, is_node):
    ops = tuple(random_program(nn, random.Random(is_node)))
    program = nn.Concat(ops) if is_node else nn.Func("main", ops)
    assert opt_graph(program, f"{PAGE} --stop-after 0").status == 0
    assert saved(browse())[1].splitlines() == format_ir(program).splitlines()


def test_a_stage_shows_only_the_nodes_that_changed(opt_graph, browse, nn):
    opt_graph(nn.residual(2000), PAGE)
    page = browse("#1")
    assert [row for row in rows(page) if row[0] != "same"] == [
        ("removed", "%4004 = nn.Add(a=%1, b=%2)"),
        ("removed", "%3 = nn.Relu(x=%4004)"),
        ("added", "%3 = nn.AddRelu(a=%1, b=%2)"),
    ]


def test_a_firing_shows_its_pattern_and_the_nodes_that_it_matched(opt_graph, browse, nn):
    [deep] = nn.residual(2000).results
    opt_graph(nn.Relu(nn.Add(nn.Weight(array("d", range(50_000))), deep)), PAGE)
    page = browse("#1")
    follow(page, page.locator("#rules a", has_text="fuse"))
    expect(page.locator("#pattern code")).to_have_text(str(nn.relu_of_bias))
    before, after = (rows(page.locator(side).last) for side in (".before", ".after"))
    assert before[0][1].startswith("%2 = nn.Weight(values=<array of 400.0 kB, #")
    assert before[1:] == [
        ("same", "%1 = nn.Add(...)"),
        ("removed", "%3 = nn.Add(a=%2, b=%1)"),
        ("removed", "nn.Relu(x=%3)"),
    ]
    assert after[-1] == ("added", "nn.AddRelu(a=%1, b=%2)")


def test_a_node_has_a_history(opt_graph, browse, nn):
    opt_graph(nn.residual(75), PAGE)
    page = browse("#1")
    click_op(page, "AddRelu")
    [(new, story), (old, _)] = lineage(page)
    assert new.startswith("nn.AddRelu(a=nn.In(name='x'), b=nn.Weight(values=<array")
    assert story.startswith("Built by nn:fuse:Relu") and old == "nn.Relu(x=nn.Add(...))"


@pytest.mark.parametrize("name", ["bad", "crash"])
def test_a_node_at_fault_is_marked_on_its_own_line(opt_graph, browse, nn, name):
    assert opt_graph(nn.residual(75, name), PAGE).status == 1
    page = browse()
    assert marked_row(page).inner_text().strip() == f"%1 = nn.In(name='{name}')"
    expect(page.locator("#note")).to_be_hidden()


def test_shortened_data_is_not_saved_and_the_page_says_how_to_get_it(opt_graph, browse, nn, cli):
    printed = opt_graph(nn.residual(1, size=50_000), PAGE).out
    page = browse("#1")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#note")).to_contain_text("Not saved")
    options = page.locator("#note").inner_text().rpartition("run opt with ")[2]
    assert cli(f"opt p.json -m nn {options}").status == 0
    assert cli("opt stage-1.ir -m nn").out == printed
