import json
from pathlib import Path

import pytest

from srdatalog import datalog
from srdatalog.ir.core import VerificationFailed, VerificationReport

PRELUDE = ".decl a, b(x: number) .decl s(x: symbol)\n"


@pytest.mark.parametrize(
    ("text", "code", "says"),
    [
        ("@.decl a(y: number)", "redeclared", "declared twice"),
        (".decl c(x: number, x: @number)", "redeclared", "two columns named x"),
        (".type @number <: symbol", "redeclared", "built in"),
        (".type T <: number .type @T <: number", "redeclared", "declared twice"),
        ('.output a .output @b(filename="a.csv")', "redeclared", "already the output file of a"),
        (".decl c(x: @nmber)", "undeclared-type", 'did you mean "number"?'),
        (".type @T = number | symbol", "type-mismatch", "unites numbers and symbols"),
        (".type @T = T", "type-mismatch", "in terms of itself"),
        ("a(x) :- @B(x).", "undeclared-relation", 'did you mean "b"?'),
        (".output @nothing", "undeclared-relation", "is not declared"),
        ("@a(1, 2).", "arity", "a takes 1 argument, not 2"),
        ('s(@cat("x")).', "arity", "cat takes 2 or more arguments, not 1"),
        ("a(@x) :- s(x).", "type-mismatch", "x is a symbol, but a needs a number"),
        ('a(x) :- b(x), x < @"s".', "type-mismatch", "< needs a number"),
        ("a(n) :- n = sum @x : s(x).", "type-mismatch", "sum needs a number"),
        ("a(as(@x, number)) :- s(x).", "type-mismatch", "a cast to number"),
        ("a(@x) :- !b(x).", "ungrounded", "variable x is ungrounded"),
        ("a(@x) :- b(x + 1).", "ungrounded", "variable x is ungrounded"),
        ("a(@x) :- b(y), x + 1 = y.", "ungrounded", "variable x is ungrounded"),
        ("a(@x) :- b(x); b(y).", "ungrounded", "variable x is ungrounded"),
        ("a(@totl) :- b(total).", "ungrounded", 'did you mean "total"?'),
        ("a(@_) :- b(_).", "ungrounded", "_ has no value"),
        ("a(n) :- b(x), n = sum @x : b(_).", "ungrounded", "in the aggregate's body"),
        ("a(@x) :- n = count : b(x).", "ungrounded", "witnesses"),
        ("a(x) :- b(x). b(x) :- x = 1, !@a(x).", "unstratifiable", "b -> a -> b"),
        ("a(count : @a(_)).", "unstratifiable", "an aggregate over a"),
        ("a(@2147483648).", "number-range", "does not fit"),
        ("a(@-2147483649).", "number-range", "does not fit"),
        ("a(1) @a(2).", "syntax", 'unexpected "a"'),
        ("a(1@)", "syntax", "the end of the file"),
        ('s(@"open).', "syntax", "never closed"),
        (r's(@"\q").', "syntax", r"no escape \q"),
        ("a(@strln(1)).", "syntax", 'did you mean "strlen"?'),
        ("a(1) :- @1.", "syntax", "expected an atom or a comparison"),
        ("@.dcl c(x: number)", "syntax", "no directive .dcl"),
        (".type R = @[x: number]", "unsupported", "records"),
        (".type R = A @{x: number} | B {}", "unsupported", "ADTs"),
        ("@.comp C { .decl c(x: number) }", "unsupported", "components"),
        (".decl c(x: @float)", "unsupported", "float"),
        (".decl c(x: @unsigned)", "unsupported", "unsigned"),
        ("a(@1.5).", "unsupported", "float"),
        ("a(@1u).", "unsupported", "unsigned"),
        (".decl c(x: number, y: number) @eqrel\nc(1, 2).", "unsupported", "eqrel"),
        (".decl c(x: number) @inline", "unsupported", "inline"),
        (".decl c(x: number) @choice-domain x", "unsupported", "choice"),
        ("a(x) @<= a(y) :- x < y.", "unsupported", "subsumption"),
        ("a(count : { b(x), x < @count : b(_) }).", "unsupported", "nested aggregates"),
        ("a(@count : { b(x); b(x) }).", "unsupported", "disjunction in an aggregate"),
        ("a(@mean x : b(x)).", "unsupported", "mean"),
        ('@#include "other.dl"\na(1).', "unsupported", "preprocessor"),
        ('s("a" @+ "b" + "c").', "unsupported", "+ on symbols is not supported join them with cat"),
        ("s(z) :- s(x), z = x @+ x.", "unsupported", "+ on symbols"),
        ('a(1 + @"b").', "type-mismatch", "+ needs a number"),
        ("a(@to_number(2)).", "unsupported", "to_number of a number"),
        ("s(@to_string(x)) :- s(x).", "unsupported", "to_string of a symbol"),
        ("a(@ftoi(1)).", "unsupported", "ftoi"),
        ('a(@ord("x")).', "unsupported", "ord"),
        ('a(1) :- s(x), @match("a.*", x).', "unsupported", "match"),
        (".input a(@IO=sqlite)", "unsupported", "IO='sqlite'"),
        (".input a(@compress=true)", "unsupported", "compress"),
        (".input a(@rfc4180=yes)", "unsupported", "rfc4180='yes'"),
        ('.input a(rfc4180=true, @delimiter="::")', "unsupported", "one character"),
        (r'.output a(@delimiter="\"", rfc4180=true)', "unsupported", "other than a quote"),
        ('.pragma @"fact-dir"', "syntax", "needs the name of a folder"),
        ('.pragma "output-dir" "a" .pragma @"output-dir" "b"', "redeclared", "another folder"),
        (".output a(@skip=1)", "unsupported", "not supported on .output"),
        (".input a(@skip=some)", "unsupported", "skip='some'"),
        ("@a(1) :- " + ", ".join(["(b(1); b(2))"] * 13) + ".", "too-complex", "4096 alternatives"),
    ],
)
def test_each_mistake_is_named_and_located(text, code, says):
    """The error is expected just after the @."""
    text = text.replace("@.decl ", ".decl @")
    [error] = datalog.check(PRELUDE + text.replace("@", "")).diagnostics
    assert (error.code, error.location.line, error.location.column) == (
        code,
        2,
        text.index("@") + 1,
    )
    assert says in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    "deep",
    [
        "(" * 10_000 + "1" + ")" * 10_000,
        "-" * 10_000 + "x",
        "1" + "+1" * 10_000,
        "2" + "^2" * 10_000,
    ],
    ids=["parentheses", "prefixes", "left", "right"],
)
@pytest.mark.slow
def test_nesting_past_the_limit_is_refused(deep):
    [error] = datalog.check(f"{PRELUDE}a({deep}).").diagnostics
    assert error.message == "this is nested more than 128 levels deep"


def test_all_errors_are_reported_at_once_without_their_consequences():
    text = ".decl a(x number)\n.decl b(x: number)\nb(1 2).\nb(x) :- a(x), c(x).\nb(y).\n"
    found = [(e.location.line, e.code) for e in datalog.check(text).diagnostics]
    assert found == [(1, "syntax"), (3, "syntax"), (4, "undeclared-relation"), (5, "ungrounded")]


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        (".output lost a(as(1, Lost)) :- lost(_). .decl c(x: Lost) .type T = Lost", []),
        (".type T = Lost | number | Other", ["type Other is not declared"]),
        (".type T <: number .decl c(x: T) c(1). other(1).", ["relation other is not declared"]),
    ],
)
def test_only_the_names_of_a_broken_declaration_are_excused(text, missing):
    broken = ".decl lost(x number)\n.type Lost <: 1\n"
    found = datalog.check(PRELUDE + broken + text).diagnostics
    assert [each.code for each in found[:2]] == ["syntax", "syntax"]
    assert [each.message for each in found[2:]] == missing


@pytest.mark.parametrize(
    "text",
    [
        ".decl @c(x: number) .decl c(y: number)",
        ".decl c(x: @number, x: symbol)",
        ".type @T <: number .type T <: number",
        '.output @a .output b(filename="a.csv")',
    ],
)
def test_a_redeclaration_points_at_the_first(text):
    [error] = datalog.check(PRELUDE + text.replace("@", "")).diagnostics
    [first] = error.related
    assert (first.location.line, first.location.column) == (2, text.index("@") + 1)


def test_a_word_is_underlined_and_a_refused_construct_is_pointed_at():
    text = ".decl edge(x: number)\n.decl edge(y: number)\nedge(nil).\n"
    assert datalog.render_report(datalog.check(text, file="p.dl"), text) == (
        "p.dl:2:7: error[redeclared]: relation edge is declared twice\n"
        "    2 | .decl edge(y: number)\n"
        "      |       ^^^^\n"
        "  p.dl:1:7: note: the first is here\n"
        "    1 | .decl edge(x: number)\n"
        "      |       ^^^^\n"
        "p.dl:3:6: error[unsupported]: records are not supported\n"
        "    3 | edge(nil).\n"
        "      |      ^\n"
        "2 errors"
    )


@pytest.mark.parametrize("divisor", ['"a" * 2000000000', "min()", 'substr(1, "a")', "cat(1, 2)"])
def test_an_ill_typed_constant_is_reported_and_not_evaluated(divisor):
    text = PRELUDE + f"a(x) :- b(x), !(x > 0, x / ({divisor}) > 1)."
    codes = {each.code for each in datalog.check(text).diagnostics}
    assert codes
    assert codes <= {"type-mismatch", "arity", "syntax"}


def test_a_constant_out_of_range_is_reported_and_not_evaluated():
    text = PRELUDE + f"a(x) :- b(x), !(x > 0, x / strlen(to_string(0x{'f' * 5000})) > 1)."
    assert [each.code for each in datalog.check(text).diagnostics] == ["number-range"]


def test_parse_raises_with_the_report():
    with pytest.raises(VerificationFailed, match=r"p\.dl:1:3: error\[syntax\]"):
        datalog.parse("a(,).", file="p.dl")


@pytest.mark.parametrize("command", ["check", "run"])
def test_the_command_line_shows_the_line_and_a_caret(cli, command):
    Path("p.dl").write_text(PRELUDE + "a(x) :-\tb(x), !a(x).\n")
    status, out, err = cli(command, "p.dl")
    assert status == 1
    assert (out if command == "check" else err) == (
        "p.dl:2:16: error[unstratifiable]: a depends on itself through the negation of a: a -> a\n"
        "    2 | a(x) :-\tb(x), !a(x).\n"
        "      |        \t       ^\n"
        "  hint: a must be complete first, so it cannot use a\n"
        "1 error\n"
    )
    status, out, _ = cli(command, "p.dl", "--format", "json")
    [error] = VerificationReport.from_json(out).diagnostics
    assert (status, error.code, str(error.location)) == (1, "unstratifiable", "p.dl:2:16")


def test_a_missing_program_is_a_wrong_call(cli):
    assert cli("check", "p.dl") == (
        2,
        "",
        "error: p.dl: cannot be read: No such file or directory\n",
    )


def test_the_shipped_registry_is_sound(cli):
    assert cli("check") == (0, "ok\n", "")
    for target in ("target.c", "target.python"):
        assert cli("manifest", "check", "--source", "hir,expr", "--target", target)[0] == 0


def test_demo(cli):
    status, out, _ = cli("demo")
    assert status == 0
    for shown in (
        "relation.sorted_array",
        "hint_introduction",
        "points_to(first, Item)",
        "5 errors",
    ):
        assert shown in out
    assert json.loads(cli("demo", "--format", "json")[1])["answer"]["aliases"][0] == ["Item", 2]
