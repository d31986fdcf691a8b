"""`opt --html`, as a user meets it in a browser."""

import re
from pathlib import Path

import pytest

from srdatalog.ir.core import Pipeline

from .using import click_op, expect, follow, lineage, many, marked_row, rows, saved

pytestmark = pytest.mark.slow

LOWER = "--target out"
MARKUP = "</script><!--<img src=x>&amp;"


# Clicking a rule


def test_a_rule_lists_its_firings_with_before_and_after(cli, browse):
    Path("p.dl").write_text(".decl n(x: number) .output n\nn(0).\nn(x + 1) :- n(x), x < 120.\n")
    assert cli("opt p.dl --html p.html").status == 0
    page = browse()
    follow(page, page.locator("#rules a", has_text="drop_true_filter"))
    [firing] = page.locator(".firings li").all()
    assert rows(firing.locator(".before"))[0] == ("removed", "mir.Filter")
    assert "Filter" not in firing.locator(".after").inner_text()
    assert ("same", "then: mir.InsertInto(relation='n')") in rows(firing.locator(".after"))
    expect(firing.locator(".source")).to_contain_text("n(x + 1) :- n(x), x < 120.")


def test_firings_are_of_one_stage_come_in_batches_and_open_whole(write_page, browse):
    text = "".join(f"{n} + 1\n" for n in range(30)) + "+7 + 8\n"
    write_page(text, "--schedule", "fold, tidy, fold")
    page = browse("#3")
    follow(page, page.locator("#rules a", has_text="fold_add"))
    assert page.locator(".firings h3 a").all_inner_texts() == ["step 32"]
    follow(page, page.locator("a.box").nth(1))
    follow(page, page.locator("#rules a", has_text="fold_add"))
    page.get_by_role("button", name="5 more firings").press("Enter")
    expect(page.locator(":focus")).to_have_text("step 26")
    follow(page, page.get_by_role("link", name="step 30"))
    assert rows(page) == [
        ("removed", "src.Add(lhs=src.Num(value=29), rhs=src.Num(value=1))"),
        ("added", "src.Num(value=30)"),
    ]
    page.go_back()
    expect(page.locator("#heading")).to_contain_text("30 firings in 1. fold")


# Clicking an op


def test_an_op_leads_back_through_the_stages(write_page, browse):
    write_page("5\n(1 + 2) + 4\n", LOWER)
    page = browse("#3")
    click_op(page, "push 7", -1)
    assert lineage(page) == [
        (
            "out.Code(name='push 7')",
            "Built by out:lower_num:Num in 3. lower src, at step 4. It replaced:",
        ),
        ("src.Num(value=7)", "Built by src:fold_add:Add in 1. fold, at step 2. It replaced:"),
        (
            "src.Add(lhs=src.Num(value=3), rhs=src.Num(value=4))",
            "Copied in 1. fold to hold changed operands. It was:",
        ),
        ("src.Add", "From the input."),
    ]
    expect(page.locator("#history h2")).to_contain_text("p.txt:2:1")
    expect(page.locator("#history .source mark")).to_have_text("(1 + 2) + 4")
    follow(page, page.locator("#history li").nth(1).get_by_role("link", name="1. fold"))
    expect(page.locator("#heading")).to_contain_text("1. fold")
    expect(marked_row(page)).to_contain_text("src.Num(value=7)")
    follow(page, page.locator("#history").get_by_role("link", name="input"))
    assert marked_row(page).inner_text().strip() == "src.Add"


def test_an_op_that_was_handed_on_or_moved_says_so(write_page, browse):
    write_page("1 - +y\n", LOWER)
    page = browse("#3")
    click_op(page, "negate")
    assert [story for _, story in lineage(page)][1:] == [
        "Built by out:lower_sub:Sub in 3. lower src, and handed to ctx.lower for:",
        "Copied in 2. tidy to hold changed operands. It was:",
        "From the input.",
    ]
    click_op(page, "load y", -1)
    moved = "Returned by src:drop_plus:Plus in the place of src.Plus, at step 1."
    expect(page.locator("#history .reuse")).to_have_text(moved)


def test_an_origin_that_cannot_be_told_is_not_guessed(write_page, browse, toy):
    write_page(toy.Block((toy.Name("answer"), toy.Name("x"))), LOWER)
    page = browse("#3")
    click_op(page, "declare x")
    [(_, story)] = lineage(page)
    assert story.startswith("Built by out:lower_name:Name. First returned by out:lower_block")
    assert story.endswith("cannot be told.")
    click_op(page, "push 42")
    op, story = lineage(page)[-1]
    assert op == "src.Num(value=42)"
    assert story.startswith("Not built by a rule") and story.endswith("cannot be told.")
    expect(page.locator("#history h2")).to_contain_text("no source location")


def test_firings_past_the_limit_are_counted_and_the_page_says_so(
    write_page, browse, toy, monkeypatch
):
    monkeypatch.setattr("srdatalog.cli.page.history.STAGE_MEGABYTES", 1)
    write_page(toy.Block(tuple(toy.Name(f"old{n} " + "x" * 19_000) for n in range(60))))
    page = browse("#1")
    page.locator("#query").fill("new59")
    click_op(page, "new59")
    [(_, story)] = lineage(page)
    assert story.startswith("Built by src:resolve:Name.") and "cannot be told" in story
    follow(page, page.locator("#rules a", has_text="resolve"))
    expect(page.locator("#heading")).to_contain_text("60 firings")
    expect(page.locator("#pane .fold:visible")).to_have_text("28 more firings")
    expect(page.locator("#note")).to_contain_text("from step 54 on are only counted")


# Runs that do not end well


@pytest.mark.parametrize(
    ("program", "options", "status", "words"),
    [
        ("1 +* 2\n", "", 1, "error[syntax]"),
        ("1\n", "--source out --target src", 1, "error[no-route]"),
        ("1 * 2; [3]\n", "", 2, "NotImplementedError: List"),
        ("1\n", "-m absent", 2, 'no module or file is named "absent"'),
    ],
)
def test_a_failure_before_the_run_replaces_the_page(
    write_page, browse, program, options, status, words
):
    assert write_page("1\n").status == 0
    assert write_page(program, options).status == status
    page = browse()
    expect(page.locator("#outcome")).to_have_text("failed")
    expect(page.locator(".diagnostic.error")).to_contain_text(words)


def test_a_syntax_error_shows_its_line(cli, browse):
    Path("p.dl").write_text(".decl n(x: number)\nn(1) :- ) .\n")
    assert cli("opt p.dl --html p.html").status == 1
    excerpt = browse().locator(".diagnostic .source").first
    expect(excerpt.locator("code")).to_have_text("n(1) :- ) .")
    expect(excerpt.locator("mark")).to_have_text(")")


def test_a_run_that_is_cut_short_says_stopped(write_page, browse):
    write_page("1 + 2 + 3\n", f"{LOWER} --stop-at-step 1")
    page = browse()
    expect(page.locator("header")).to_contain_text("stoppedat step 1")
    expect(page.locator(".box.skipped")).to_have_count(2)
    write_page("1 + 2 + 3\n", f"{LOWER} --stop-at-step 100")
    expect(browse().locator("#outcome")).to_have_text("ok")


def test_a_crash_shows_its_traceback_its_source_and_its_op(write_page, browse):
    assert write_page("1 + 2\nx - doomed\n").status == 1
    page = browse()
    traceback = page.locator("#traceback").inner_text()
    assert "in resolve\n    raise ValueError" in traceback and "srdatalog" not in traceback
    assert traceback.endswith("ValueError: <b>no such name</b>")
    expect(page.locator(".diagnostic .source mark")).to_have_text("doomed")
    expect(marked_row(page)).to_contain_text("doomed")
    expect(page.locator("#note")).to_contain_text("built the op at fault from the one")
    follow(page, page.get_by_role("link", name="Where its op came from"))
    assert [op for op, _ in lineage(page)] == ["src.Name(text='crash')", "src.Name(text='doomed')"]


@pytest.mark.parametrize("options", ["", "--verify firing"])
def test_an_op_at_fault_is_found_in_nested_fields(write_page, browse, toy, options):
    whens = tuple((toy.Name(f"a{n}"), toy.Name(f"b{n}")) for n in range(3))
    write_page(toy.Case(whens, {"x": toy.Num(1), "total": toy.Name("broken")}), options)
    name = "broken" if options else "unbound"
    expect(marked_row(browse())).to_have_text(re.compile(f"'total': src.Name.text='{name}'"))
    assert browse().locator(".target").inner_text() == "src.Name"


# Reading the IR


def test_folded_lines_can_be_searched(write_page, browse, toy):
    write_page(many(toy, 3000, at1500=toy.Name("a (needle"), at2900=toy.Name("A (Needle")))
    page = browse()
    assert "needle" not in page.locator("#pane").inner_text().lower()
    page.keyboard.press("/")
    page.keyboard.insert_text("(needle")
    for key, count, text in [("", 1, "(needle"), ("Enter", 2, "(Needle"), ("Shift+Enter", 1, "(n")]:
        if key:
            page.keyboard.press(key)
        expect(page.locator("#matches")).to_have_text(f"{count} of 2")
        expect(page.locator(".match")).to_contain_text(text)
        expect(page.locator(".match")).to_be_in_viewport()
    page.keyboard.type("s")
    expect(page.locator("#matches")).to_have_text("0 found")
    expect(page.locator(".match")).to_have_count(0)


def test_a_stage_has_a_plain_view(write_page, browse):
    printed = write_page("1 + 2\nx + y + z\n").out
    page = browse("#1")
    assert {kind for kind, _ in rows(page)} == {"same", "removed", "added"}
    follow(page, page.get_by_role("link", name="Plain IR"))
    assert rows(page) == [("same", line.strip()) for line in printed.splitlines()]
    expect(page.locator(":focus")).to_have_text("Plain IR")


def test_a_change_in_the_middle_of_a_long_line_shows(write_page, browse, toy):
    text = "a" * 3000 + "old" + "z" * 3000
    write_page(toy.Block((toy.Name(text),)))
    page = browse("#1")
    expect(page.locator(".changed")).to_have_text(["old", "new"])
    expect(page.locator(".added .changed")).to_be_in_viewport()
    page.locator(".added .more").first.press("Enter")
    expect(page.locator(".added")).to_contain_text(text.replace("old", "new"))
    expect(page.locator(".added :focus")).to_have_count(1)


def test_lines_that_only_moved_are_not_changes(write_page, browse, toy):
    write_page(toy.Plus(many(toy, 20)))
    page = browse("#2")
    assert [row for row in rows(page) if row[0] != "moved"] == [
        ("removed", "src.Plus"),
        ("removed", "operand: src.Block"),
        ("added", "src.Block"),
    ]
    expect(page.locator("#heading small")).to_have_text("+1 \N{MINUS SIGN}2, 21 moved")


def test_text_stays_text(write_page, browse, toy):
    write_page(f"unbound  # {MARKUP}\n")
    page = browse()
    expect(page.locator(".source")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    write_page(toy.Name(f"unbound {MARKUP}"))
    page = browse()
    expect(marked_row(page)).to_contain_text(MARKUP)
    expect(page.locator(".diagnostic")).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


# Stages


def test_stages_of_one_name_have_links_of_their_own(write_page, browse, cli):
    stages = Pipeline.from_json(cli("plan -m toy --source src --format json").out).stages
    same = tuple(stage.model_copy(update={"name": "same"}) for stage in stages)
    Pipeline(source=("src",), stages=same).save("same.json")
    write_page("dated\n+1\n", "--pipeline same.json")
    page = browse()
    follow(page, page.locator(".diagnostic.warning pre"))
    expect(page.locator(".box[aria-current] b")).to_have_text("1. same")
    expect(marked_row(page)).to_contain_text("deprecated")
    follow(page, page.locator("a.box", has_text="2. same"))
    expect(page.locator("#rules li")).to_contain_text(["drop_plus"])


def test_each_round_of_a_repeated_stage_has_a_box(write_page, browse):
    write_page("+1 + 2\n", f"{LOWER} --schedule", "repeat(fold, tidy, at_most=2), lower(src)")
    page = browse()
    assert page.locator("a.box b").all_inner_texts() == [
        *("input", "1. fold, round 1", "2. tidy, round 1"),
        *("1. fold, round 2", "2. tidy, round 2", "3. lower src"),
    ]
    follow(page, page.locator("a.box", has_text="1. fold, round 2"))
    assert "src.Num(value=3)" in page.locator(".added").inner_text()


@pytest.mark.parametrize("fragment", ["#9", "#x&op=99999&rule=-1&step=77&diagnostic=0", "#1:14"])
def test_an_address_from_another_run_shows_the_input(write_page, browse, fragment):
    write_page("1 + 2\n")
    expect(browse(fragment).locator("#heading")).to_contain_text("input")


def test_a_stage_has_one_number_everywhere(write_page, browse):
    options = f"{LOWER} --stats --print-after-all --schedule"
    err = write_page("+1 + 2\n", options, "repeat(fold, tidy, at_most=2), lower(src)").err
    page = browse()
    titles = page.locator("a.box b").all_inner_texts()[1:]
    assert re.findall(r"^(\d\. .*?) +[\d.]+ ms", err, re.MULTILINE) == titles
    assert [". ".join(x) for x in re.findall(r"after stage (\d): (.*?)(?: \(|\n)", err)] == titles
    for title, name in [("3. lower src", "stage-3.ir"), ("1. fold, round 2", "stage-1-round-2.ir")]:
        follow(page, page.locator("a.box", has_text=title))
        assert saved(page)[0] == name


def test_stop_after_shows_the_stages_that_were_not_run(write_page, browse):
    assert write_page("1 + 2\n", f"{LOWER} --stop-after fold").status == 0
    page = browse()
    expect(page.locator("header")).to_contain_text("stoppedafter 1 of 3 stages")
    expect(page.locator(".box.skipped b")).to_have_text(["2. tidy", "3. lower src"])


# Source lines


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_a_datalog_line_shows_whatever_its_bytes(cli, browse, end):
    Path("p.dl").write_bytes(end.join([b".decl n(x: symbol)", b'n("caf\xe9") :- m(1).', b""]))
    assert cli("opt p.dl --html p.html").status == 1
    excerpt = browse().locator(".diagnostic .source").first
    expect(excerpt.locator("code")).to_have_text('n("caf\ufffd") :- m(1).')
    expect(excerpt.locator("mark")).to_contain_text("m")


def test_a_readers_lines_may_end_in_cr(write_page, browse):
    assert "2 | 3 + unbound" in write_page("1 + 2\r3 + unbound\r").err
    expect(browse().locator(".diagnostic .source code")).to_have_text("3 + unbound")
