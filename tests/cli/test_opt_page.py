"""`opt --html`, as a browser shows it."""

import html
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from srdatalog.cli.line_diff import common_runs
from srdatalog.ir.core import Op, dump_ir

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PAGE = "opt example.json -m lambda_compiler --target stack --html p.html"
MARKUP = "</script><!--<img src=x>&amp;"


@pytest.fixture
def browse(folder):
    """Open the page at a fragment, and return the document that its script leaves."""
    if CHROMIUM is None:
        pytest.skip("no chromium is on PATH")

    def run(fragment=""):
        command = [CHROMIUM, "--headless", "--disable-gpu", f"--user-data-dir={folder / 'profile'}"]
        command += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        command += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command += ["--dump-dom", (folder / "p.html").as_uri() + fragment]
        return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()

    return run


def rows(document):
    found = re.findall(r'<div class="([^"]*)" data-line="\d*">([^<]*)</div>', document)
    return [(kind, html.unescape(text).strip()) for kind, text in found]


def test_a_stage_is_shown_as_a_diff(cli, tutorial, browse):
    tutorial()
    assert cli(PAGE).status == 0
    document = browse("#1")
    assert rows(document)[0] == ("same", "lam.Program")
    assert ("removed", "body: lam.Let(name='unused')") in rows(document)
    assert any(kind == "added" and "Num(value=3)" in text for kind, text in rows(document))
    assert '<a href="#1" class="box rewrite current">' in document
    assert re.search(r'<div data-view="1">.*?lam:drop_dead_let:Let</td><td>2<', document)


def test_a_large_program_opens_at_its_error_and_text_stays_text(cli, tutorial, browse):
    lam = tutorial()
    ops = [lam.Num(number) for number in range(4096)]
    ops[3000] = lam.Var(MARKUP)
    while len(ops) > 1:
        ops = list(map(lam.Add, ops[::2], ops[1::2]))
    Path("example.json").write_text(dump_ir(lam.Program(ops[0])))
    assert cli(PAGE).status == 1
    document = browse()
    [target] = [text for kind, text in rows(document) if "target" in kind]
    assert MARKUP in target
    assert "<img" not in document
    assert len(rows(document)) < 1000
    assert 'class="fold"' in document


def test_the_page_needs_nothing_else_and_links_a_crash_to_its_op(cli, tutorial):
    tutorial("return Num(a + b)", "raise ValueError('<b>')")
    cli(PAGE)
    page = Path("p.html").read_text()
    assert "default-src 'none'" in page
    assert not re.search(r'https?:|url\(|@import| src=|href="[^#]', page)
    assert "ValueError: &lt;b&gt;" in page
    line = int(re.search(r'href="#1:(\d+)" class="diagnostic error"', page)[1])
    assert "Var(name='one')" in cli(PAGE + " --stop-after 0").out.splitlines()[line - 1]


OPS = [Op() for _ in range(4)]
LINES = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(OPS)), max_size=12)


@settings(deadline=None)
@given(LINES, LINES)
def test_common_runs_are_equal_and_in_order(old, new):
    end_old = end_new = 0
    for i, j, length in common_runs(old, new):
        assert i >= end_old and j >= end_new and length > 0
        end_old, end_new = i + length, j + length
        assert [text for text, _ in old[i:end_old]] == [text for text, _ in new[j:end_new]]
    assert common_runs(old, old) == [(0, 0, len(old))] * bool(old)
