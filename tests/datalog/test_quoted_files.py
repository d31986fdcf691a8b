"""`rfc4180=true`, and the refusal to write a file that needs it."""

import csv
import json
from pathlib import Path

import pytest

COPY = ".decl a(n: number, s: symbol) .input a({0}) .output a({0})"
SYMBOLS = ["", " x ", "a,b;c\td§", '"', 'say "hi"', "a\nb", "a\r\n\r\nb\r", "\\", "é" * 200_000]


@pytest.mark.parametrize("delimiter", [None, ";", "\t", "§"])
def test_what_csv_writes_is_read_and_written_back(run, delimiter):
    rows = [["n", "s"], *([str(n), symbol] for n, symbol in enumerate(SYMBOLS, -1))]
    with Path("a.facts").open("w", newline="", encoding="utf-8-sig") as stream:
        csv.writer(stream, delimiter=delimiter or ",").writerows(rows)
    options = "rfc4180=true, headers=true" + (f', delimiter="{delimiter}"' if delimiter else "")
    limit = csv.field_size_limit()
    assert run(COPY.format(options), None) == (0, "", "")
    assert csv.field_size_limit() == limit
    _, out, _ = run(COPY.format(options), Path("a.csv").read_bytes(), "-D", "-", "--format", "json")
    assert json.loads(out)["printed"] == {"a": [[int(n), symbol] for n, symbol in rows[1:]]}


def test_every_symbol_is_quoted_and_no_number(run):
    facts, written = b'"1",x\n\n2,"a""b,\xff"\n3,', b'1,"x"\n2,"a""b,\xff"\n3,""\n'
    assert run(COPY.format("rfc4180=true"), facts) == (0, "", "")
    assert Path("a.csv").read_bytes() == written
    assert (
        written.decode(errors="surrogateescape")
        in run(COPY.format("rfc4180=true"), None, "-D", "-")[1]
    )


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ('1,"a\nb"\n2,"c\n3,d\n', "a.facts:3: a quoted field is never closed"),
        ('1,"a"b\n', "a.facts:1: a quoted field is never closed, or has text after it"),
        ('1,"a\nb"\n2,c,d\n', "a.facts:3: a has 2 columns, but this line has 3"),
        ('1;"a"\n', 'every line fits with .input a(delimiter=";")'),
        ('""\n', "a.facts:1: a has 2 columns, but this line has 1"),
    ],
)
def test_bad_quoting_is_located(run, facts, cause):
    status, _, err = run(COPY.format("rfc4180=true"), facts)
    assert status == 2
    assert cause in err


SPLITS = "a line break\n  hint: to quote its symbols, write .output a(rfc4180=true)"
NUL = "a symbol holds a NUL byte"


@pytest.mark.parametrize(
    ("options", "row", "cause"),
    [
        ("", r'"a\tb", 1', SPLITS),
        ("", r'"a\nb", 1', SPLITS),
        ("", r'"a\r", 1', SPLITS),
        ("", r'"é, \"b\"\a", -1', ""),
        ("", r'"a\0", 1', NUL),
        ("", r'"\xff\xfea", 1', "starts like a byte-order mark"),
        ("headers=true", r'"\xff\xfea", 1', ""),
        ("rfc4180=true", r'"a,\0", 1', NUL),
        ('delimiter=","', '"Oslo, Norway", 1', SPLITS),
        ('delimiter="§"', '"a§", 1', SPLITS),
        ('delimiter="§"', '"a¶", 1', ""),
        ('delimiter="::"', '"a:", 1', SPLITS),
        ('delimiter=", "', '"a,b,", 1', ""),
        ('delimiter="-"', '"a", -1', "neither a digit nor a minus"),
        ('delimiter="-"', '"a", 1', ""),
    ],
)
def test_a_file_that_cannot_be_read_back_is_not_written(run, options, row, cause):
    program = f'.decl a, b(s: symbol, n: number) .output b .output a({options}) a({row}). b("", 0).'
    status, _, err = run(program, None)
    written = sorted(path.name for path in Path().iterdir() if path.name != "p.dl")
    assert (status, written) == ((2, []) if cause else (0, ["a.csv", "b.csv"]))
    assert cause in err


def test_printed_rows_that_would_run_together_are_quoted(run):
    program = r'.decl a(s: symbol, t: symbol) .output a a("p\tq", "r"). a("p", "q\tr").'
    status, out, err = run(program, None, "-D", "-")
    assert (status, out.splitlines()[4:6]) == (0, ['"p"\t"q\tr"', '"p\tq"\t"r"'])
    assert "printed in quotes" in err
