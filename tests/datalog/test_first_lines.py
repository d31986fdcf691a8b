"""A title or a header never becomes a fact, and no fact is dropped as one."""

import os
import re
import threading
from pathlib import Path

import pytest

PEOPLE = "name: symbol, home_town: symbol"
AGES = "name: symbol, age: number"
ROWS = "ann\tOslo\nbob\tRome\n"
HEADER = "name\thome_town\n"


def copying(columns, options):
    return f".decl a({columns}) .input a({options}) .output a"


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("columns", "options", "facts", "line", "settled", "rows"),
    [
        (PEOPLE, "", HEADER + ROWS, 1, "headers=true", ROWS),
        (PEOPLE, "", '"Name"\tHome Town\n' + ROWS, 1, "headers=true", ROWS),
        (PEOPLE, "", (HEADER + ROWS).encode("utf-16"), 1, "headers=true", ROWS),
        (PEOPLE, "", HEADER + "zoe\tOslo\n", 1, "headers=false", HEADER + "zoe\tOslo\n"),
        (PEOPLE, "", "People\n\n" + HEADER + ROWS, 1, "skip=2, headers=true", ROWS),
        (PEOPLE, "", "People\t\n\t\n" + HEADER + ROWS, 3, "skip=2, headers=true", ROWS),
        (PEOPLE, "", "People\t\nof 2020\t\n\t\n" + ROWS, 1, "skip=3", ROWS),
        (PEOPLE, "", "People\n" + ROWS, 1, "skip=1", ROWS),
        (PEOPLE, "", "al\t\n" + ROWS, 1, "headers=false", "al\t\n" + ROWS),
        (PEOPLE, "", ROWS * 30 + "\t\n", 61, "headers=false", "\t\n" + ROWS),
        (PEOPLE, "headers=true", "People\n" + HEADER + ROWS, 2, "skip=1, headers=true", ROWS),
        (PEOPLE, "headers=true", "People\nwho\twhere\n" + ROWS, 1, "skip=1, headers=true", ROWS),
        (PEOPLE, "headers=true", "All\t\nwho\twhere\n" + ROWS, 1, "skip=1, headers=true", ROWS),
        (PEOPLE, "headers=true", "al\tRome\n" + ROWS, 1, "headers=false", "al\tRome\n" + ROWS),
        (PEOPLE, "headers=true", "home_town\tname\n" + ROWS, 1, "skip=1, headers=false", ROWS),
        (PEOPLE, "headers=true", "town\tname\n" + ROWS, 1, "skip=1, headers=false", ROWS),
        (PEOPLE, "", "# People\n# of 2020\n" + ROWS, 1, "skip=2", ROWS),
        (PEOPLE, "headers=true", '"a"\t"b"\n' + ROWS, 1, "skip=1, headers=false", ROWS),
        ("x: symbol, y: symbol", "", "x\ty\n" + ROWS, 1, "headers=true", ROWS),
        ("name: symbol", "", "Name\nann\n", 1, "headers=true", "ann\n"),
        ("name: symbol", "", "All\n\nname\nann\n", 3, "skip=2, headers=true", "ann\n"),
        ("name: symbol", "headers=true", "All\n\nwho\nann\n", 1, "skip=1, headers=true", "ann\n"),
        (AGES, "", "Ages\n\nname\tage\nann\t3\n", 1, "skip=2, headers=true", "ann\t3\n"),
        (AGES, "headers=true", "Ages\nwho\tyears\nann\t3\n", 2, "skip=1, headers=true", "ann\t3\n"),
        (AGES, "headers=true", "al\t2\nann\t3\n", 1, "headers=false", "al\t2\nann\t3\n"),
        (AGES, "headers=true", "0\t1\nann\t3\n", 1, "skip=1, headers=false", "ann\t3\n"),
        (
            "x: number, y: number",
            "headers=true",
            "y\tx\n1\t2\n",
            1,
            "skip=1, headers=false",
            "1\t2\n",
        ),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(
    run, columns, options, facts, line, settled, rows
):
    status, _, err = run(copying(columns, options), facts)
    assert (status, Path("a.csv").exists()) == (2, False)
    assert err.startswith(f"error: a.facts:{line}: ")
    assert settled in re.findall(r"\.input a\((.*?)\)", err)
    assert run(copying(columns, settled), None) == (0, "", "")
    assert Path("a.csv").read_text() == rows


@pytest.mark.parametrize(
    ("columns", "options", "facts", "rows"),
    [
        (PEOPLE, "headers=true", "\nNAME\tHome town\n" + ROWS, ROWS),
        (PEOPLE, "headers=true", "who\twhere\n" + ROWS, ROWS),
        (PEOPLE, "", "name\tOslo\n", "name\tOslo\n"),
        (PEOPLE, "", "al\t\nann\tOslo\nbob\t\n", "al\t\nann\tOslo\nbob\t\n"),
        (PEOPLE, "rfc4180=true, skip=1", '6" nails\nann,Oslo\n"",""\n', "\t\nann\tOslo\n"),
        (PEOPLE, 'delimiter=" ", headers=false', " \n", "\t\n"),
        ("x: symbol, y: symbol", "", "x\ty\ny\tz\n", "x\ty\ny\tz\n"),
        ("x: number, y: number", "skip=1", "1\t2\n3\t4\n", "3\t4\n"),
        (AGES, "headers=true", "# ages\nann\t3\n", "ann\t3\n"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_what_is_in_no_doubt_is_read(run, columns, options, facts, rows):
    assert run(copying(columns, options), facts) == (0, "", "")
    assert Path("a.csv").read_text() == rows


def test_a_second_header_is_refused_far_down(run):
    status, _, err = run(copying(PEOPLE, "headers=true"), (HEADER + ROWS * 30) * 2)
    assert status == 2 and "a.facts:62: this line repeats the header" in err


def test_a_header_in_a_pipe_is_refused(run):
    os.mkfifo("a.facts")
    threading.Thread(target=Path("a.facts").write_text, args=[HEADER + ROWS], daemon=True).start()
    status, _, err = run(copying(PEOPLE, ""), None)
    assert status == 2 and "headers=true" in err
