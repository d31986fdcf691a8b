"""The pytest plugin. It only declares its options and its fixture, unless one is used.

pytest loads it in every project, so it claims only names that have `srdatalog` in them. Their short
forms, such as `--update-golden` and `golden`, work wherever nobody else has taken them.
"""

from __future__ import annotations  # Before version 7, pytest does not export these types.

import importlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pytest

_DIALECTS = "rule-coverage-dialects"  # The only option that takes a value.
_OPTIONS = {
    "rule-coverage": "List the registered lowerings and rewrites that no test fired.",
    _DIALECTS: "Cover only these dialects, separated by commas. Implies --rule-coverage.",
    "rule-coverage-fail": "Fail the run if a rule never fired. Implies --rule-coverage.",
    "update-golden": "Rewrite the .expected.ir files that are different or missing.",
}


def _add_option(parser: pytest.Parser, flag: str, name: str) -> None:
    add, dest = parser.getgroup("srdatalog").addoption, f"srdatalog_{name.replace('-', '_')}"
    text = f"{_OPTIONS[name]} Or write --{name}, unless another plugin has that."
    if name == _DIALECTS:
        add(flag, dest=dest, help=text, action="append", metavar="NAMES")
    else:
        add(flag, dest=dest, help=text, action="store_true")


def pytest_addoption(parser: pytest.Parser) -> None:
    for name in _OPTIONS:
        _add_option(parser, f"--srdatalog-{name}", name)


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Iterator[None]:
    """Once the project has declared its options, add each short form that is used but unknown."""
    paths = early_config.known_args_namespace.file_or_dir
    for flag, value in pairwise(args):
        if flag == f"--{_DIALECTS}" and value in paths:
            paths.remove(value)  # pytest does not know the option yet, and took this for a path.
    yield
    unknown = {word.partition("=")[0] for word in parser.parse_known_and_unknown_args(args)[1]}
    for name in _OPTIONS:
        if f"--{name}" in unknown:
            _add_option(parser, f"--{name}", name)


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    lists, fail = options.srdatalog_rule_coverage_dialects, options.srdatalog_rule_coverage_fail
    if options.srdatalog_rule_coverage or lists or fail:
        names = [name for text in lists or () for name in text.replace(",", " ").split()]
        coverage = importlib.import_module(".coverage", __package__)  # It imports the core.
        config.pluginmanager.register(coverage.RuleCoverage(names, fail))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Add `golden`, unless a plugin has it. A conftest's own overrides ours in the usual way."""
    manager = session.config.pluginmanager
    plugins = [x for name, x in manager.list_name_plugin() if not name.endswith("conftest.py")]
    if not any("golden" in _fixtures_of(plugin) for plugin in plugins):
        manager.register(_ShortName(), "srdatalog-golden")


def _fixtures_of(plugin: object) -> Iterator[str]:
    for holder in (plugin, *type(plugin).__mro__):
        for key, value in list(getattr(holder, "__dict__", {}).items()):
            if type(value) is type(srdatalog_golden):
                yield getattr(value, "name", key)


@pytest.fixture
def srdatalog_golden(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> object:
    """`golden(driver, pipeline_or_phase, "name.ir")` compares the result with name.expected.ir."""
    module = importlib.import_module(".golden", __package__)  # It imports the core.
    config, folder = request.config, Path(request.module.__file__).parent
    if config.option.srdatalog_update_golden:
        base = tmp_path_factory.getbasetemp()
        shared = base.parent if hasattr(config, "workerinput") else base  # By all xdist's workers.
        return module.Golden(folder, update=True, results=shared / "srdatalog-golden")
    is_taken = config.getoption("--update-golden", ...) is not ...
    return module.Golden(folder, option=f"--{'srdatalog-' * is_taken}update-golden")


class _ShortName:
    @pytest.fixture
    def golden(self, srdatalog_golden: object) -> object:
        """The short name of `srdatalog_golden`."""
        return srdatalog_golden
