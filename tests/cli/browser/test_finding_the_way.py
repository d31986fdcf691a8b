"""The mark, the keyboard, the search and the Back button."""

import pytest

from .using import click_op, expect, follow, many, marked_row

pytestmark = pytest.mark.slow


# Layout, focus and links


def test_a_narrow_screen_shows_the_op_at_fault_and_whole_words(write_page, browse, toy):
    op = toy.Name("unbound")
    for _ in range(30):
        op = toy.Add(toy.Num(1), op)
    write_page(many(toy, 2000, at1500=op))
    page = browse(width=390)
    expect(page.locator(".target")).to_be_in_viewport(ratio=1)
    expect(page.locator(".diagnostic")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    broken = page.locator(".diagnostic pre").evaluate(
        """pre => [...pre.textContent.matchAll(/\\b[a-z]{4,}(?=[ :])/g)].filter(word => {
            const range = new Range();
            range.setStart(pre.firstChild, word.index);
            range.setEnd(pre.firstChild, word.index + word[0].length);
            return range.getClientRects().length > 1;
        })"""
    )
    assert broken == []
    assert page.locator(".diagnostic pre").bounding_box()["width"] > 320
    follow(page, page.locator(".target"))
    expect(page.locator(".target")).to_be_in_viewport(ratio=1)
    expect(page.locator("#history .origin")).to_be_in_viewport(ratio=1)


def test_opening_a_fold_by_keyboard_keeps_the_focus_there(write_page, browse, toy):
    write_page(many(toy, 700))
    page = browse()
    page.locator("#pane .op").first.focus()
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("102 more lines")
    page.keyboard.press("Enter")
    expect(page.locator(".row:has(:focus)")).to_have_attribute("data-line", "601")
    expect(page.locator(":focus")).to_be_in_viewport()


def test_the_keyboard_reaches_an_op_and_comes_back_to_it(write_page, browse):
    write_page("1 + x\n2 + y\n3 + z\n")
    page = browse()
    page.locator("#pane .op").first.focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowUp", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#history")).to_be_focused()
    expect(page.locator("#history .source mark")).to_have_text("2")
    page.keyboard.press("Escape")
    expect(page.locator("#history")).to_be_hidden()
    expect(page.locator(".row:has(:focus)")).to_contain_text("value=2")
    expect(page.locator(":focus")).to_have_text("src.Num")


def test_each_click_on_a_diagnostic_goes_to_its_op(write_page, browse, toy):
    write_page(many(toy, 2000, at1500=toy.Name("unbound")))
    page = browse()
    for _ in range(2):
        page.locator("#pane").evaluate("pane => pane.scrollTo(0, 0)")
        expect(page.locator(".target")).not_to_be_in_viewport()
        page.locator(".diagnostic pre").click()
        expect(page.locator(".target")).to_be_in_viewport()
        expect(page.locator(".target")).to_be_focused()


# The mark


def used_thrice(toy, op):
    """Only the second use is at fault."""
    return toy.Block((toy.Plus(op), *map(toy.Num, range(700)), toy.Neg(op), toy.Plus(op)))


def test_a_shared_op_is_marked_at_the_use_that_the_path_names(write_page, browse, toy):
    write_page(used_thrice(toy, toy.Name("positive")))
    page = browse()
    expect(page.locator(".diagnostic")).to_contain_text("at body[701].operand")
    assert marked_row(page).inner_text().strip() == "src.Neg(operand=%1)"


def test_a_fault_inside_a_shared_op_marks_the_use_that_leads_to_it(write_page, browse, toy):
    write_page(used_thrice(toy, toy.Sub(toy.Num(1), toy.Name("positive"))))
    page = browse()
    assert marked_row(page).inner_text().strip() == "src.Neg(operand=%1)"
    expect(page.locator("#note")).to_contain_text("is inside the marked one")


def test_a_path_leads_through_nested_fields(write_page, browse, toy):
    name = toy.Name("positive")
    write_page(toy.Block((name, toy.Case(items={"a": toy.Num(1), "a.b": name}))))
    page = browse()
    expect(page.locator(".diagnostic")).to_contain_text('at body[1].items["a.b"]')
    assert page.locator(".target").evaluate("op => op.previousSibling.data").endswith("'a.b': ")


def test_plain_ir_keeps_the_mark(write_page, browse, toy):
    write_page(many(toy, 2000, at1500=toy.Name("broken")))
    page = browse()
    for mode in ("Plain IR", "Changes"):
        follow(page, page.get_by_role("link", name=mode))
        expect(marked_row(page)).to_contain_text("unbound")
        expect(page.locator(".target")).to_be_in_viewport()


def test_a_clicked_use_stays_marked_and_a_removed_one_is_said_to_be_gone(write_page, browse, toy):
    shared = toy.Name("x")
    write_page(toy.Block((toy.Plus(toy.Num(1)), shared, toy.Neg(shared), toy.Name("y" * 60))))
    page = browse("#2")
    click_op(page, "src.Neg", 1)
    follow(page, page.get_by_role("link", name="Plain IR"))
    assert marked_row(page).inner_text().strip() == "src.Neg(operand=%1)"
    expect(page.locator("#history")).to_be_visible()
    follow(page, page.get_by_role("link", name="Changes"))
    follow(page, page.locator(".removed .op").first)
    follow(page, page.get_by_role("link", name="Plain IR"))
    expect(page.locator("#note")).to_contain_text("not in this result")


# The keyboard


def tab_into_the_pane(page):
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.locator("#pane :focus").count():
            return page.locator(".row:has(:focus), .row:focus")
    pytest.fail("Tab does not reach the pane")


def test_tab_goes_to_the_marked_op_and_to_a_search_match(write_page, browse, toy):
    write_page(many(toy, 3000, at1500=toy.Name("unbound"), at2500=toy.Name("needle")))
    page = browse()
    expect(tab_into_the_pane(page)).to_contain_text("unbound")
    page.keyboard.press("/")
    page.keyboard.insert_text("needle")
    expect(tab_into_the_pane(page)).to_contain_text("needle")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("495 more lines")


def test_tab_goes_to_a_match_on_a_line_with_no_op(write_page, browse, toy):
    write_page(many(toy, 900, at800=toy.Case(whens=((toy.Name("x" * 80), toy.Num(1)),))))
    page = browse()
    page.keyboard.press("/")
    page.keyboard.insert_text("whens")
    expect(tab_into_the_pane(page)).to_contain_text("whens:")


@pytest.mark.parametrize(("fragment", "scope"), [("#0", "#pane"), ("#1&rule=0", ".before")])
def test_a_wide_line_can_be_scrolled_to_its_end(write_page, browse, toy, fragment, scope):
    write_page(toy.Block((toy.Name("old" + "x" * 200), toy.Num(1))))
    page = browse(fragment, width=900)
    row = page.locator(f"{scope} .row", has_text="old")

    def end():
        return row.locator("code").evaluate("code => code.getBoundingClientRect().right")

    row.locator(".op").focus()
    start = end()
    page.keyboard.press("End")
    assert end() < 900 < start
    page.keyboard.press("Home")
    assert end() == start
    for _ in range(12):
        if end() >= 900:
            page.keyboard.press("ArrowRight")
    assert end() < 900
    expect(row.locator(".op")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    assert end() > 900


def test_escape_in_the_search_box_closes_the_history(write_page, browse):
    write_page("1 + x\n")
    page = browse()
    click_op(page, "src.Block")
    page.keyboard.press("/")
    page.keyboard.insert_text("num")
    page.keyboard.press("Escape")
    expect(page.locator("#history")).to_be_hidden()
    expect(page.locator("#query")).to_be_focused()
    expect(page.locator("#query")).to_have_value("num")


# Many firings


@pytest.fixture
def firings(write_page, browse):
    write_page("".join(f"{n} + 10000\n" for n in range(1800)))
    page = browse("#1")
    follow(page, page.locator("#rules a", has_text="fold_add"))
    return page


def test_firings_are_found_by_their_ir_their_step_and_their_source(firings):
    for query, step in [("value=11500", 1501), ("step 1234", 1234), ("1777 + 1", 1778)]:
        firings.locator("#query").fill(query)
        expect(firings.locator("#matches")).to_have_text("1 of 1")
        expect(firings.locator(".found h3 a")).to_have_text(f"step {step}")
        expect(firings.locator(".found")).to_be_in_viewport()
    firings.locator("#query").fill("value=1170")
    firings.keyboard.press("Enter")
    expect(firings.locator("#matches")).to_have_text("2 of 11")
    expect(firings.locator(".found .after .match")).to_have_text("value=1170")
    firings.locator("#query").fill("absent")
    expect(firings.locator(".found, .match")).to_have_count(0)


def test_the_last_firing_is_one_click_away_and_back_keeps_the_place(firings):
    firings.get_by_role("button", name="Last").click()
    expect(firings.get_by_role("link", name="step 1800")).to_be_in_viewport()
    firings.get_by_role("button", name="1,775 earlier firings").click()
    step = firings.get_by_role("link", name="step 1760")
    step.scroll_into_view_if_needed()
    place = step.bounding_box()
    follow(firings, step)
    expect(firings.locator("#heading")).to_contain_text("step 1760")
    firings.go_back()
    expect(step).to_be_focused()
    assert step.bounding_box() == place
    firings.get_by_role("button", name="First").click()
    expect(firings.get_by_role("link", name="step 1", exact=True)).to_be_in_viewport()
