"""What every command shares: help, the version, and how errors reach the terminal."""

import json
from importlib.metadata import version
from pathlib import Path

import pytest

from srdatalog.ir.core._base import IS_COMPILED


def test_version(cli):
    done = cli("--version")
    build = "compiled" if IS_COMPILED else "pure Python"
    assert (done.status, done.err) == (0, "")
    assert done.out == f"srdatalog {version('srdatalog')} ({build})\n"


@pytest.mark.parametrize("command", ["", "opt", "run", "manifest", "manifest export"])
def test_help_shows_no_value_for_a_flag_and_cuts_no_summary(cli, command):
    done = cli(f"{command} --help")
    assert (done.status, "--help" in done.out) == (0, True)
    assert "bool" not in done.out.lower()
    assert "..." not in done.out.partition("Commands:")[2]


@pytest.mark.parametrize("command", ["run", "opt", "manifest diff"])
def test_a_missing_argument_is_a_wrong_call(cli, command):
    done = cli(command)
    assert (done.status, "Missing argument" in done.err) == (2, True)


@pytest.mark.parametrize(
    "row",
    [{"op": "\x1b[2Jx.y", "fields": {}}, {"op": "expr.Var", "fields": {"\x1b[2J": 1}}],
)
def test_terminal_controls_in_an_error_are_escaped(cli, row):
    Path("p.json").write_text(json.dumps({"format_version": 1, "ops": [row]}))
    done = cli("opt p.json")
    assert done.status == 2
    assert "\x1b" not in done.err and r"\x1b[2J" in done.err and "\n  hint: " in done.err
