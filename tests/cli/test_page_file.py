"""What `opt --html` writes, read without a browser."""

import json
import re
from itertools import islice
from pathlib import Path

import pytest

from srdatalog.ir.core import Location


def contents():
    page = Path("p.html").read_text("utf-8")
    run, firings = map(json.loads, re.findall(r'id="(?:run|firings)">(.*?)</script>', page))
    cells, ops = iter(run["cells"]), []
    for shape in cells:
        ops.append([shape, *islice(cells, 2 + len(run["shapes"][shape]["fields"]))])
    return run | {"firings": firings, "ops": ops}


def predecessor(run, op):
    origin = run["ops"][op][2]
    if isinstance(origin, int):
        return run["firings"][origin][3]
    [number] = [origin[key] for key in ("rebuilt", "twin", "handedFor") if key in origin]
    return number


def test_the_page_needs_nothing_else(write_page):
    write_page("1 + 2\n")
    page = Path("p.html").read_text("utf-8")
    assert "default-src 'none'" in page
    assert not re.search(r'https?:|url\(|@import| src=|href="[^#]', page)


@pytest.mark.parametrize("options", ["", "--verify firing", "--stop-at-step 9"])
def test_every_op_leads_back_to_the_one_whose_location_it_has(write_page, toy, options):
    """An op inherits its location, so that tells in another way where it came from."""
    lines = iter(range(1, 100))

    def placed(cls, *fields):
        return cls(*fields, location=Location("p", next(lines), 1))

    def total():
        return placed(toy.Add, placed(toy.Num, 1), placed(toy.Plus, placed(toy.Num, 2)))

    shared = placed(toy.Sub, total(), placed(toy.Neg, total()))
    program = placed(toy.Block, (shared, placed(toy.Sub, shared, total()), shared))
    schedule = "repeat(fold, tidy, at_most=3), lower(src)"
    assert write_page(program, f"--target out {options} --schedule", schedule).status == 0
    run = contents()
    made = [op for op, row in enumerate(run["ops"]) if row[2] is not None]
    assert len(made) > 10
    for op in made:
        assert predecessor(run, op) < op
        assert run["ops"][predecessor(run, op)][1] == run["ops"][op][1]


def test_stages_and_copies_add_only_what_is_new(write_page, toy):
    chain = toy.Add(toy.Plus(toy.Num(0)), toy.Num(1))
    bulk = toy.Block(tuple(map(toy.Num, range(5000))))
    program = toy.Case(whens=((bulk, chain),), sizes=tuple(range(20_000)))
    sizes = []
    for schedule in ("tidy", "tidy, fold, " * 10):
        assert write_page(program, "--schedule", schedule).status == 0
        sizes.append(Path("p.html").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]


def test_a_page_that_cannot_be_written_does_not_hide_the_failure(write_page):
    Path("p.html").mkdir()
    outcome = write_page("1 +* 2\n")
    assert outcome.status == 1
    assert "error[syntax]" in outcome.err and "p.html: cannot be written" in outcome.err


def test_a_call_that_cannot_start_replaces_only_a_page(cli):
    Path("p.dl").write_text(".decl n(x: number)")
    assert cli("opt --html p.dl p.html").status == 2
    assert Path("p.dl").read_text() == ".decl n(x: number)"


def test_data_that_cannot_be_printed_does_not_change_the_run(write_page, toy):
    class Unprintable:
        def __repr__(self):
            raise RuntimeError

    outcome = write_page(toy.Num(Unprintable()))
    assert (outcome.status, "field-type" in outcome.err) == (1, True)
    assert contents()["ops"][0][3:] == ["<Unprintable>"]


def test_the_page_does_not_tell_where_files_are_kept(cli, toy, folder, monkeypatch):
    (folder / "work").mkdir()
    monkeypatch.chdir(folder / "work")
    Path("p.txt").write_text("crash\n")
    Path("bad.py").write_text("open(__file__ + '.absent')")
    for options, files in [("", ["…/toy.py", "p.txt"]), ("-m bad", ["'bad.py.absent"])]:
        cli(f"opt {folder}/work/p.txt --reader toy:read --html p.html {options}")
        assert str(folder) not in Path("p.html").read_text("utf-8")
        assert all(file in str(contents()) for file in files)
