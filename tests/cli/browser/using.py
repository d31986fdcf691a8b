"""Reading the page and clicking in it."""

from pathlib import Path

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def rows(scope):
    """The kind and the text of each row that is drawn."""
    found = scope.locator(".row").evaluate_all(
        "rows => rows.map(row => [row.classList[1], row.textContent.trim()])"
    )
    return list(map(tuple, found))


def follow(page, link):
    """Click a link, and wait until the page has answered."""
    page.evaluate("window.answer = new Promise(done => addEventListener('hashchange', done)); 0")
    link.click()
    page.evaluate("answer.then(() => 0)")


def click_op(page, text, nth=0):
    row = page.locator("#pane .row:not(.removed)", has_text=text).first
    follow(page, row.locator(".op").nth(nth))


def lineage(page):
    """The first line of each op in the history, with what is said of it."""
    entries = page.locator("#history li").all()
    return [(rows(entry)[0][1], entry.locator(".origin").inner_text().strip()) for entry in entries]


def marked_row(page):
    return page.locator("#pane .row:has(.target)")


def many(toy, count, **special):
    """A block of numbers, with other ops at some places, as in `at7=op`."""
    return toy.Block(tuple(special.get(f"at{n}", toy.Num(n)) for n in range(count)))


def saved(page):
    """The name and the text of the file that Save gives."""
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    return download.value.suggested_filename, Path(download.value.path()).read_text("utf-8")
