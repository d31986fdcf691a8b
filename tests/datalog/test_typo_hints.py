"""Many misspelt names among many known ones. Comparisons are counted, not timed."""

import difflib

import pytest

from srdatalog import datalog
from srdatalog.ir.core._base import suggest


@pytest.fixture
def compared(monkeypatch):
    names, original = [], difflib.SequenceMatcher.set_seq1

    def counting(matcher, name):
        names.append(name)
        original(matcher, name)

    monkeypatch.setattr(difflib.SequenceMatcher, "set_seq1", counting)
    return names


@pytest.mark.parametrize(
    ("each", "whole"),
    [
        (".decl relation{0}(x: number) relatoin{0}(1).\n", "{}"),
        (".type relation{0} <: number .type T{0} = elation{0}\n", "{}"),
        (", a(relation{0}), !a(Relation{0})", ".decl a, b(x: number) b(1) :- true{}."),
    ],
    ids=["relations", "types", "variables"],
)
@pytest.mark.slow
def test_each_typo_in_a_program_gets_its_hint_from_a_few_comparisons(compared, each, whole):
    numbers = range(200)
    report = datalog.check(whole.format("".join(map(each.format, numbers))))
    assert [x.hint for x in report.diagnostics] == [f'did you mean "relation{n}"?' for n in numbers]
    assert len(compared) < 70 * len(numbers)


@pytest.mark.parametrize("typo", ["peration_512_add", "operatoin_512_add", "operation_512_ad"])
def test_a_suggestion_among_thousands(compared, typo):
    known = [f"operation_{n}_add" for n in range(5000)]
    assert suggest(typo, known) == 'did you mean "operation_512_add"?'
    assert len(compared) < 140
