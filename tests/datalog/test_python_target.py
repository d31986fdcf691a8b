"""The bulk paths of the Python target give what the plain ones would."""

import random

import pytest

from srdatalog import datalog
from srdatalog.ir.dialects.target.python.columns import sort, to_columns, to_rows

PACKABLE = [0, 1, 255, 256, 2**20, 2**24 - 1, 2**29 - 1]


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("stray", [7, -1, 2**29, 2**31 - 1, -(2**31)])
def test_many_rows_sort_as_tuples_do(width, stray):
    rng = random.Random(width)
    values = [*PACKABLE, *rng.sample(range(2**29), 30)]
    for column in range(width):
        rows = [tuple(rng.choices(values, k=width)) for _ in range(900)]
        rows.append(tuple(stray if each == column else 1 for each in range(width)))
        assert list(to_rows(sort(to_columns(rows, width), may_repeat=True))) == sorted(set(rows))


@pytest.mark.slow
def test_a_relation_too_large_for_lists_grows_and_is_searched():
    text = """
        .decl e(x: number, y: number) .decl r(x: number) .input e .output r
        e(x + 1, y) :- e(x, y), e(_, x), x < 3.
        r(x) :- e(x, 69999).
    """
    rows = [(n % 2, n) for n in range(70_000)]
    assert datalog.run(text, {"e": rows}, target="python") == {"r": [(1,), (2,), (3,)]}


@pytest.mark.parametrize("odd", ["5\t-0", "007\t8", "+3\t 4", "", "2147483647\t-2147483648"])
def test_a_large_file_of_numbers_with_one_odd_line(tmp_path, odd):
    lines = [f"{n}\t{n % 9 - 4}" for n in range(20_000)]
    lines.insert(15_000, odd)
    (tmp_path / "e.facts").write_text("\n".join(lines))
    (tmp_path / "p.dl").write_text(".decl e(x: number, y: number) .input e .output e e(1, 99).")
    result = datalog.run_file(tmp_path / "p.dl", facts=tmp_path, output=None, target="python")
    rows = {tuple(map(int, line.split("\t"))) for line in lines if line}
    assert result.printed["e"] == sorted({*rows, (1, 99)})


@pytest.mark.parametrize("bad", ["1\t2147483648", "1\t2\t3\n4", "1\t-", "1\t1e3", "1,2\t3"])
def test_a_bad_line_far_into_a_file_of_numbers(tmp_path, bad):
    (tmp_path / "e.facts").write_text("10\t20\n" * 30_000 + bad + "\n1\t2\n")
    (tmp_path / "p.dl").write_text(".decl e(x: number, y: number) .input e .printsize e")
    with pytest.raises(datalog.InputError, match=r"e\.facts:30001: "):
        datalog.run_file(tmp_path / "p.dl", facts=tmp_path, output=None, target="python")
