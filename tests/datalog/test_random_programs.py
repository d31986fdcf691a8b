import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_datalog import RandomProgram

from srdatalog import datalog
from srdatalog.cli.demo import POINTS_TO
from srdatalog.datalog.compilation import installed_driver

pytestmark = pytest.mark.slow

SEEDS = st.integers(0, 2**32)
REWRITES = [rule.name for d in installed_driver().compiler.dialects for rule in d.rewrites]


@pytest.mark.thorough
@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=SEEDS, disable=st.sets(st.sampled_from(REWRITES)))
def test_each_target_agrees_with_the_naive_evaluator(target, seed, disable):
    program = RandomProgram(seed)
    answer = datalog.run(program.text(), program.facts, target=target, disable=disable)
    assert answer == program.answer()


@pytest.mark.thorough
@settings(max_examples=30, deadline=None, derandomize=True)
@given(seed=SEEDS)
def test_rewrites_never_change_an_answer(seed):
    program = RandomProgram(seed)
    for disable in ((), REWRITES):
        answer = datalog.run(program.text(), program.facts, target="python", disable=disable)
        assert answer == program.answer()


SAMPLE = POINTS_TO + (
    '.type T <: number .decl q(x: T) .output q(IO=stdout, delimiter=",")\n'
    "q(min(1, 2) / x) :- (x = 2; x = max y : { aliases(_, y), y > 0x1 }), !(x < -1, true).\n"
)
WORDS = re.findall(r'"[^"]*"|\.?\w+|:-|<:|\n|\S', re.sub("//.*", "", SAMPLE))
JUNK = ["[", "$", "#", "1.5", '"', "/*", "\\", "\0", "\ud800", "é", "9" * 5000, "sum", "0", "nil"]
EDITS = st.tuples(st.integers(0, len(WORDS) - 1), st.sampled_from(["", *WORDS, *JUNK]))


@pytest.mark.thorough
@settings(max_examples=250, deadline=None, derandomize=True)
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_mutated_text_gives_a_diagnostic_or_a_result(edits):
    words = list(WORDS)
    for position, word in edits:
        words[position] = word
    text = " ".join(words)
    report = datalog.check(text)
    assert all(each.location and each.code != "verifier-raised" for each in report.diagnostics)
    assert datalog.render_report(report, text).encode()
    assert report.from_json(report.to_json()) == report
    if report.ok:
        with contextlib.suppress(datalog.EvaluationError):
            datalog.run(text, target="python")
