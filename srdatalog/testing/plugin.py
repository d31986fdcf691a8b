"""The pytest plugin. It only declares its options, unless one of them is given."""

from __future__ import annotations  # Before version 7, pytest does not export these types.

import importlib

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


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    if options.rule_coverage or options.rule_coverage_dialects or options.rule_coverage_fail:
        lists = options.rule_coverage_dialects or ()
        names = [name for text in lists for name in text.replace(",", " ").split()]
        coverage = importlib.import_module(".coverage", __package__)  # It imports the core.
        config.pluginmanager.register(coverage.RuleCoverage(names, options.rule_coverage_fail))
