"""The page says ok only if the whole command has succeeded."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from .using import expect

pytestmark = pytest.mark.slow

OPT = [sys.executable, "-m", "srdatalog", "opt", "p.txt", "--reader=toy:read", "--html=p.html"]


@pytest.fixture(autouse=True)
def earlier_page(write_page):
    assert write_page("1 + 2\n").status == 0


@pytest.mark.parametrize(
    ("options", "words", "stages"),
    [
        ("-o p.txt/out.json", "cannot be written", 3),
        ("--emit", "no source() method", 3),
        ("-o p.txt", "would overwrite the input", 0),
        ("--verify sometimes", "Invalid value", 0),
        ("--no-such-option", "No such option", 0),
    ],
)
def test_a_failure_after_or_before_the_run_shows(write_page, browse, options, words, stages):
    assert write_page("1 + 2\n", options).status == 2
    page = browse()
    expect(page.locator("#outcome")).to_have_text("failed")
    expect(page.locator(".diagnostic.error")).to_contain_text(words)
    expect(page.locator("a.box:not(.failed)")).to_have_count(stages)


def test_ctrl_c_shows(write_page, browse):
    assert write_page("interrupt\n").status == 130
    expect(browse().locator("#outcome")).to_have_text("interrupted")


def test_a_process_that_dies_leaves_no_good_page(browse):
    Path("p.txt").write_text("die\n")
    assert subprocess.run(OPT).returncode == 9
    expect(browse().locator("#outcome")).to_have_text("unfinished")


@pytest.mark.parametrize(
    ("program", "words"), [("1 + 2", "closed before all of it"), ("unbound", "is a bad name")]
)
def test_a_closed_pipe_shows(browse, program, words):
    Path("p.txt").write_text(program)
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(OPT, stdout=writer, stderr=writer).returncode != 0
    os.close(writer)
    page = browse()
    expect(page.locator("#outcome")).to_have_text("failed")
    expect(page.locator("#diagnostics")).to_contain_text(words)
