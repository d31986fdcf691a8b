"""`parse_ir` on text that people write. Random shapes are in `ops/test_shapes.py`."""

import pytest
from core_toys import Add, Block, Const, Neg, Var, nest

from srdatalog.ir.core import FormatError, Location, format_ir, parse_ir, walk
from srdatalog.ir.core._formats import ir_text

TEXT = """\
// Twice the same.
calc.Block @ a.calc:1:1
  body:
    calc.Add  // A sum.
      lhs: %one = calc.Neg(operand=calc.Const(value=1))
      rhs: %one
    calc.Var(name="x // y")
"""
ONE = Neg(Const(1))
PROGRAM = Block((Add(ONE, ONE), Var("x // y")))


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT.rstrip(),
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        "\ufeff" + TEXT.replace("\n", "\r"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", " \t\n\n \n"),
        TEXT.replace("  ", "    "),
        "".join(f"    {line}" for line in TEXT.splitlines(keepends=True)),
    ],
)
def test_a_file_as_people_save_it(toys, text):
    program = parse_ir(text, toys.driver.compiler)
    assert program == PROGRAM and program.location == Location("a.calc", 1, 1)
    assert program.body[0].lhs is program.body[0].rhs


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "calc.Add",
            "calc.Ad",
            '4:5: no op "calc.Ad" is registered\n  hint: did you mean "calc.Add"',
        ),
        ("calc.Add", "Add", '4:5: no op or value is named "Add"\n  hint: did you mean "calc.Add"'),
        ("      rhs", "     rhs", "6:6: the indentation of this line fits none of those above"),
        ("      rhs", "\trhs", "6:1: indent with spaces, not tabs"),
        ("rhs:", "rsh:", '6:7: calc.Add has no field "rsh"\n  hint: did you mean "rhs"?'),
        ("rhs:", "lhs:", '6:7: the field "lhs" is given twice'),
        ("      rhs: %one\n", "", "4:5: "),
        ("rhs: %one", "rhs: %two", "6:12: %two is not defined"),
        ("value=1", "value='1'", "5:36: "),
        ("value=1", "value=__import__('os')", '5:53: no op or value is named "__import__"'),
        ('y")', "y)", "7:19: this string does not end on its line"),
        (TEXT, "// Nothing.", "1:1: expected an op, but the text holds none"),
        (TEXT, TEXT + "calc.Const(value=1)", "8:1: a file holds one op"),
        (TEXT, "calc.Neg(operand=" * 5000, "1:"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_gives_the_line_the_column_and_the_cause(toys, old, new, message):
    with pytest.raises(FormatError) as refusal:
        parse_ir(TEXT.replace(old, new), toys.driver.compiler, file="f.ir")
    assert str(refusal.value).startswith(f"f.ir:{message}")


def test_depth_and_sharing_have_no_limit(toys):
    program = nest(3000, Var("x"), lambda op: Add(op, op))
    text = format_ir(program)
    assert len(text) < 3000 * 400
    again = parse_ir(text, toys.driver.compiler)
    assert again == program and len(list(walk(again))) == 3001


def test_a_text_past_the_limit_is_refused(toys, monkeypatch):
    monkeypatch.setattr(ir_text, "MAX_TEXT_BYTES", 2**20)
    with pytest.raises(FormatError, match="larger than the limit of 1 MiB"):
        parse_ir(TEXT + " " * 2**20, toys.driver.compiler)


def test_a_driver_does_not_stand_for_its_compiler(toys):
    with pytest.raises(TypeError, match="expected a Compiler, but got PassDriver"):
        parse_ir(TEXT, toys.driver)
