"""The pytest plugin. It only declares its options and its fixture, unless one is used."""

from __future__ import annotations  # Before version 7, pytest does not export these types.

import importlib
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("srdatalog")
    group.addoption(
        "--rule-coverage",
        action="store_true",
        help="List the registered lowerings and rewrites that no test fired.",
    )
    group.addoption(
        "--rule-coverage-dialects",
        action="append",
        metavar="NAMES",
        help="Cover only these dialects, separated by commas. Implies --rule-coverage.",
    )
    group.addoption(
        "--rule-coverage-fail",
        action="store_true",
        help="Fail the run if a rule never fired. Implies --rule-coverage.",
    )
    group.addoption(
        "--update-golden",
        action="store_true",
        help="Rewrite the .expected.ir files that the golden fixture finds different or missing.",
    )


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> object:
    """`golden(driver, pipeline_or_phase, "name.ir")` compares the result with name.expected.ir."""
    module = importlib.import_module(".golden", __package__)  # It imports the core.
    return module.Golden(Path(request.module.__file__).parent, request.config.option.update_golden)


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    if options.rule_coverage or options.rule_coverage_dialects or options.rule_coverage_fail:
        lists = options.rule_coverage_dialects or ()
        names = [name for text in lists for name in text.replace(",", " ").split()]
        coverage = importlib.import_module(".coverage", __package__)  # It imports the core.
        config.pluginmanager.register(coverage.RuleCoverage(names, options.rule_coverage_fail))
