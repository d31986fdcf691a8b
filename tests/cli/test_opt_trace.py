"""`opt --trace` and its filters."""

import re
from pathlib import Path

import pytest

TWICE = "fold, tidy, fold, lower(src)"


@pytest.fixture
def trace(cli, toy):
    Path("p.txt").write_text("+(1 + 2) + 4\nx + 5\n")

    def run(options, schedule=TWICE):
        return cli(f"opt p.txt --reader toy:read --target out {options} --schedule", schedule)

    return run


def outline(outcome):
    """The headings, and each firing's step and rule."""
    found = re.findall(r"^// (.*)|^step (\d+): \w+:(\w+)", outcome.err, re.MULTILINE)
    return [heading or (int(step), rule) for heading, step, rule in found]


def test_declines_are_shown_only_on_request(trace):
    plain, full = trace("--trace"), trace("--trace-declines")
    assert "declined" not in plain.err
    assert "declined: src:fold_add:Add on" in full.err
    assert "at p.txt:2:1: an operand is no number" in full.err
    fired = [line for line in full.err.splitlines() if not line.startswith("declined: ")]
    assert fired == plain.err.splitlines()
    assert plain.out == full.out == trace("").out


def test_a_rule_is_chosen_by_name_or_id_and_keeps_its_steps(trace):
    expected = ["fold", (1, "fold_add"), "fold (2)", (3, "fold_add")]
    assert outline(trace("--trace-rule fold_add")) == expected
    assert outline(trace("--trace --trace-rule src:fold_add:Add")) == expected
    both = outline(trace("--trace-rule fold_add --trace-rule drop_plus"))
    assert both == ["fold", (1, "fold_add"), "tidy", (2, "drop_plus"), *expected[2:]]


def test_a_phase_chooses_every_stage_that_runs_it_and_a_number_one(trace):
    assert outline(trace("--trace-stage fold")) == outline(trace("--trace-rule fold_add"))
    assert outline(trace("--trace-stage 3")) == ["fold (2)", (3, "fold_add")]
    assert outline(trace("--trace-stage 3 --trace-stage tidy"))[:2] == ["tidy", (2, "drop_plus")]


def test_a_repeated_stage_is_traced_in_every_round(trace):
    rounds = trace("--trace-stage 1", "repeat(fold, tidy, at_most=9), lower(src)")
    assert outline(rounds) == ["fold", (1, "fold_add"), "fold", (3, "fold_add"), "fold"]


def test_the_filters_combine_and_hold_for_json(trace):
    options = "--trace-rule fold_add --trace-stage 3 --format json"
    assert [event["step"] for event in trace(options).json["trace"]] == [3]
    events = trace(f"{options} --trace-declines").json["trace"]
    assert [(event["event"], event["rule"]) for event in events] == [
        ("fired", "src:fold_add:Add"),
        ("declined", "src:fold_add:Add"),
    ]


@pytest.mark.parametrize(
    ("options", "problem", "hint"),
    [
        ("--trace-rule fold_ad", 'no rule of this pipeline is named "fold_ad"', '"fold_add"?'),
        ("--trace-rule resolve --trace-stage 2", "no rule of the traced stages", "drop_plus"),
        ("--trace-rule resolve --stop-after 0", "no rule of this pipeline", "there is none"),
        ("--trace-stage tidi", 'no stage is named "tidi"', 'did you mean "tidy"?'),
        ("--trace-stage 5", 'no stage is named "5"', "4. lower src"),
        ("--trace-stage 0", 'no stage is named "0"', "1. fold"),
    ],
)
def test_a_filter_that_names_nothing_is_a_wrong_call(trace, options, problem, hint):
    outcome = trace(options)
    assert (outcome.status, outcome.out) == (2, "")
    assert problem in outcome.err
    assert hint in outcome.err.partition("hint: ")[2]
