import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

COPY = ".decl a, b(n: number, s: symbol) .input a .output b b(n, s) :- a(n, s).\n"
CLEAN = '-1\t "é" x\n2\t\n10\tb\n'


@pytest.mark.parametrize(
    "facts",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.rstrip("\n"),
        "\n" + CLEAN.replace("\n", "\n \n\n"),
        "".join(reversed(CLEAN.splitlines(keepends=True))) * 2,
        CLEAN.replace("10", " +010 "),
    ],
)
def test_files_as_people_save_them(run, facts):
    assert run(COPY, facts, "-D", "new/folder") == (0, "", "")
    assert Path("new/folder/b.csv").read_bytes() == CLEAN.encode()


def test_a_blank_line_is_the_empty_symbol(run):
    assert run(".decl a(s: symbol) .input a .output a", b"x\n\n \n\xff\n")[0] == 0
    assert Path("a.csv").read_bytes() == b"\n \nx\n\xff\n"


@pytest.mark.parametrize(
    ("facts", "written"), [("()\n", "()\n"), ("\n", "()\n"), ("\r\n", "()\n"), ("", "")]
)
def test_a_relation_of_no_columns(run, facts, written):
    assert run(".decl a() .input a .output a", facts)[0] == 0
    assert Path("a.csv").read_text() == written


@pytest.mark.parametrize(
    ("facts", "cause", "hint"),
    [
        (None, "a.facts: no such file, for .input a", "-F"),
        ("1\ta\n2\tb\tc\n", "a.facts:2: a has 2 columns, but this line has 3", ".decl"),
        ("1\ta\t\n", "a.facts:1: a has 2 columns, but this line has 3", "end of the line"),
        ("1,a\n", "a.facts:1: a has 2 columns, but this line has 1", '.input a(delimiter=",")'),
        ("n\ts\n1\ta\n", "a.facts:1: 'n' in column n is not a whole number", "headers=true"),
        ("1\ta\n\n1.5\tb\n", "a.facts:3: '1.5' in column n is not a whole number", "symbol"),
        ("2147483648\ta\n", "a.facts:1: '2147483648' in column n is out of range", "symbol"),
        ("9" * 5000 + "\ta\n", "is out of range", "symbol"),
        ("1\ta\n".encode("utf-16-le"), "a.facts:1: the line holds NUL bytes", "UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_explained_and_outputs_stay(run, facts, cause, hint):
    Path("b.csv").write_text("earlier")
    status, out, err = run(COPY, facts)
    first, second = err.splitlines()
    assert (status, out) == (2, "")
    assert cause in first
    assert hint in second
    assert Path("b.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    "facts",
    [
        gzip.compress(b"x\ny\n", mtime=0),
        "x\ny".encode("utf-16-le"),
        "x\ny".encode("utf-16-be"),
        "x\0".encode("utf-16"),
        b"x\n" * 5000 + b"\0",
    ],
    ids=["gzip", "little-endian", "big-endian", "marked", "late"],
)
def test_a_nul_byte_is_refused(run, facts):
    status, out, err = run(".decl a(s: symbol) .input a .printsize a", facts)
    assert (status, out) == (2, "")
    assert "NUL bytes" in err and "gzip" in err and "UTF-16" in err


def test_a_nul_byte_is_refused_in_a_program(cli):
    Path("p.dl").write_text(COPY, encoding="utf-16-le")
    status, _, err = cli("check", "p.dl")
    assert (status, err[:39]) == (2, "error: p.dl:1: the line holds NUL bytes")


@pytest.mark.parametrize(
    ("columns", "facts", "hint"),
    [
        ("x: number, y: number", "1 2\n3 4\n", 'every line fits with .input a(delimiter=" ")'),
        ("x: symbol, y: symbol", "a,b;c\nd;e\n", 'every line fits with .input a(delimiter=";")'),
        ("x: symbol, y: symbol", "New York\n", 'the delimiter is "\\t"'),
        ("x: symbol, y: symbol", "a,b;c\n", 'the delimiter is "\\t"'),
        ("x: symbol, y: symbol", "Oslo, Norway\na\tb\n", 'the delimiter is "\\t"'),
        ("x: symbol, y: symbol", '"a,b",c\n', "if fields are quoted, write .input a(rfc4180=true)"),
        ("x: symbol, y: symbol", "a\tb\nOslo, Norway\n", 'the delimiter is "\\t"'),
    ],
)
def test_a_delimiter_is_named_only_if_the_whole_file_fits_it(run, columns, facts, hint):
    status, _, err = run(f".decl a({columns}) .input a", facts)
    assert status == 2
    assert hint in err
    assert ("every line fits" in err) == ("every line fits" in hint)


def test_quotes_are_parts_of_symbols(run):
    status, _, err = run(".decl a(s: symbol, t: symbol) .input a .output a", '"ann"\t"Oslo"\n')
    assert (status, Path("a.csv").read_text()) == (0, '"ann"\t"Oslo"\n')
    assert "the quotes are read as parts of the symbols" in err and "rfc4180=true" in err


def test_pragmas_name_the_folders_unless_options_do(run):
    Path("in").mkdir()
    Path("in/a.facts").write_text("2\tthere\n")
    program = f'.pragma "fact-dir" "in" .pragma "output-dir" "out"\n{COPY}'
    assert run(program, "1\there\n") == (0, "", "")
    assert (Path("out/b.csv").read_text(), Path("b.csv").exists()) == ("2\tthere\n", False)
    assert run(program, None, "-F", ".", "-D", ".") == (0, "", "")
    assert Path("b.csv").read_text() == "1\there\n"
    assert "1\there" in run(f'.pragma "output-dir" "-"\n{COPY}', None)[1]


@pytest.mark.parametrize(
    ("output", "problem"),
    [
        ('b(filename="p.dl")', "would overwrite the program p.dl"),
        ('b(filename="a.facts")', "would overwrite the facts of .input a"),
        ('b(filename="link")', "would overwrite the facts of .input a"),
        ('b(filename="new/../a.facts")', "would overwrite the facts of .input a"),
        ('a(filename="a.facts", delimiter=",")', "would overwrite the facts of .input a"),
        ('a(filename="a.facts") .input b(filename="link")', "the facts of .input b"),
        ('a(filename="here/b.csv")', "would be written to one file"),
    ],
)
def test_an_output_replaces_no_input_and_no_other_output(run, output, problem):
    Path("link").symlink_to("a.facts")
    Path("here").symlink_to(".")
    status, _, err = run(program := f"{COPY}.output {output}", CLEAN)
    assert status == 2 and problem in err
    assert (Path("p.dl").read_text(), Path("a.facts").read_bytes()) == (program, CLEAN.encode())
    assert sorted(path.name for path in Path().iterdir()) == ["a.facts", "here", "link", "p.dl"]


def test_a_relation_can_grow_in_its_own_file(run):
    program = '.decl a(n: number) .input a .output a(filename="a.facts") a(2).'
    assert run(program, "3\n1\n") == (0, "", "")
    assert Path("a.facts").read_text() == "1\n2\n3\n"


def test_the_options_of_souffle(run):
    Path("in").mkdir()
    Path("in/a.facts").write_text("1\tx\n")
    assert run(COPY, None, "--fact-dir=in", "--output-dir", "out", "-j", "auto") == (0, "", "")
    assert Path("out/b.csv").read_text() == "1\tx\n"
    for jobs in ("0", "many"):
        status, _, err = run(COPY, None, "-j", jobs)
        assert status == 2 and "neither auto nor a number" in err


def test_options(run):
    program = """
        .decl a(n: number, s: symbol)
        .input a(IO=file, filename="a.facts", delimiter=", ", headers=true)
        .output a(filename="sub/out.txt", delimiter="|", headers=true)
        .output a(IO=stdout)
        .printsize a
    """
    status, out, _ = run(program, "n, s\n2, x,y\n1, z\n")
    assert Path("sub/out.txt").read_text() == "n|s\n1|z\n2|x,y\n"
    assert (status, out) == (0, f"{'-' * 15}\na\n{'=' * 15}\n1\tz\n2\tx,y\n{'=' * 15}\na\t2\n")


def test_printing_writes_no_file(run):
    assert "b\nn\ts\n===============\n7\tx\n" in run(COPY, "7\tx\n", "-D", "-")[1]
    document = json.loads(run(COPY + ".printsize a", None, "-D", "-", "--format", "json")[1])
    assert (document["ok"], document["sizes"], document["printed"]) == (
        True,
        {"a": 1},
        {"b": [[7, "x"]]},
    )
    assert not Path("b.csv").exists()


def test_a_failed_run_leaves_outputs_whole(run):
    Path("b.csv").write_text("earlier")
    status, _, err = run(COPY + 'b(1 / n, "") :- a(n, _).', "0\tx\n")
    assert (status, err.splitlines()[0]) == (
        1,
        "p.dl:2:5: error[division-by-zero]: division by zero",
    )
    assert Path("b.csv").read_text() == "earlier"


def test_an_output_folder_that_is_a_file(run):
    status, _, err = run(COPY, CLEAN, "-D", "p.dl")
    assert status == 2
    assert "p.dl: cannot be written: it is not a folder" in err


@pytest.mark.slow
def test_progress_on_a_terminal_and_ctrl_c(tmp_path, target):
    (tmp_path / "p.dl").write_text(".decl up(n: number) .output up up(0). up(n + 1) :- up(n).")
    (tmp_path / "up.csv").write_text("earlier")
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "srdatalog", "run", "p.dl", "--target", target]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        os.close(terminal)
        shown = b""
        for awaited in (b" rows", b"interrupted"):
            while awaited not in shown:
                shown += os.read(screen, 4096)
            if awaited == b" rows":
                process.send_signal(signal.SIGINT)
    os.close(screen)
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.dl", "up.csv"]
    assert (tmp_path / "up.csv").read_text() == "earlier"
