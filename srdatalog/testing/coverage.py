"""`pytest --rule-coverage`: the registered rules that no test fired."""

import sys
import weakref
from collections.abc import Iterator, Sequence
from importlib.metadata import entry_points
from types import CodeType, FrameType, ModuleType
from typing import Any

import pytest

from srdatalog.ir.core import Compiler, Dialect, Firing, Observer, Op, PassDriver
from srdatalog.ir.core._base import suggest
from srdatalog.ir.core._registry import defined_at, layers
from srdatalog.ir.core._run import EVERY_RUN

from ._isolation.forking import IN_JOB
from .checking import EVERY_REPORT
from .context import EVERY_CONTEXT, Context
from .findings import RuleReport

# xdist's nodes have no types, and the terminal reporter's is not public in every pytest.
_Anything = Any
_KEY = "srdatalog_rule_coverage"


class RuleCoverage(Observer):
    """Observes each run of a driver, rule called with a testing `Context`, and `check_rules`."""

    def __init__(self, names: Sequence[str], fail: bool) -> None:
        self._names, self._fail = names, fail
        self._dialects: set[Dialect] = set()
        self._rules: dict[str, dict[str, str]] = {}  # By dialect: each rule's id and place.
        self._fired: set[str] = set()
        self._called: set[tuple[CodeType, type[Op]]] = set()
        self._contexts: weakref.WeakSet[Context] = weakref.WeakSet()
        EVERY_RUN.append(self._observe_run)
        EVERY_CONTEXT.append(self._notice)
        EVERY_REPORT.append(self._read_report)

    def fired(self, firing: Firing) -> None:
        if not IN_JOB.get():  # Only the report counts, so that forking makes no difference.
            self._fired.add(firing.rule)

    def _read_report(self, driver: PassDriver, report: RuleReport) -> None:
        self._dialects.update(driver.compiler.dialects)
        self._fired.update(report.checked.keys() - report.never_fired)
        self._watch_calls()

    def _observe_run(self, compiler: Compiler) -> Observer:
        self._dialects.update(compiler.dialects)
        return self

    def _notice(self, context: Context) -> None:
        if not IN_JOB.get():
            self._contexts.add(context)
            self._watch_calls()

    def _watch_calls(self) -> None:
        """A direct call passes no driver, so returns are watched while a `Context` is about."""
        if self._contexts and sys.getprofile() is None:
            sys.setprofile(self._returned)

    def _returned(self, frame: FrameType, event: str, result: object) -> None:
        """This sees every value, so it asks `type`: `isinstance` would run a proxy's own code."""
        if IN_JOB.get():  # A search is far faster unwatched. Its report starts this again.
            sys.setprofile(None)
        elif event == "return" and issubclass(type(result), (Op, list, tuple)):
            values = list(frame.f_locals.values()) if frame.f_code.co_argcount > 1 else []
            if any(issubclass(type(value), Context) for value in values):
                op = next((value for value in values if issubclass(type(value), Op)), None)
                if op is not None and result is not op:
                    self._called.add((frame.f_code, type(op)))

    def pytest_runtest_setup(self) -> None:
        self._watch_calls()

    def pytest_runtest_teardown(self) -> None:
        if sys.getprofile() == self._returned:
            sys.setprofile(None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: _Anything) -> None:
        """Gather the findings of a pytest-xdist worker."""
        rules, fired = getattr(node, "workeroutput", {}).get(_KEY, ({}, []))
        for dialect, places in rules.items():
            self._rules.setdefault(dialect, {}).update(places)
        self._fired.update(fired)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.pytest_runtest_teardown()
        self._collect()
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output[_KEY] = self._rules, sorted(self._fired)
        elif session.exitstatus == pytest.ExitCode.OK:
            if self._unknown():
                session.exitstatus = pytest.ExitCode.USAGE_ERROR
            elif self._fail and (self._unfired() or not self._chosen()):
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: _Anything) -> None:
        write, chosen, unfired = terminalreporter.write_line, self._chosen(), self._unfired()
        terminalreporter.section("rule coverage")
        for name in self._unknown():
            write(f'error: no dialect is named "{name}"; {suggest(name, self._rules)}', red=True)
        for rule_id in unfired:
            write(f"never fired: {rule_id}{chosen[rule_id]}", red=self._fail, yellow=not self._fail)
        if chosen:
            write(f"{len(chosen) - len(unfired)} of {len(chosen)} rules fired")
        else:
            write("no rules were found: the tests import no dialect that has any")
        if self._fail and (unfired or not chosen):
            write("--rule-coverage-fail makes this a failure", red=True)

    def pytest_unconfigure(self) -> None:
        EVERY_RUN.remove(self._observe_run)
        EVERY_CONTEXT.remove(self._notice)
        EVERY_REPORT.remove(self._read_report)

    def _collect(self) -> None:
        dialects = {*self._dialects, *_imported_dialects()}
        for entry in entry_points(group="srdatalog.dialects"):
            if entry.name in set(self._names) - {dialect.name for dialect in dialects}:
                entry.load()
                dialects.update(_imported_dialects())
        for dialect in dialects:
            places = self._rules.setdefault(dialect.name, {})
            for rule_id, rule in dialect._rules.items():
                place = defined_at(rule.apply)
                places[rule_id] = f" ({place.file}:{place.line})" if place else ""
                code = getattr(layers(rule.apply)[-1], "__code__", None)
                if any(seen is code and issubclass(op, rule.matches) for seen, op in self._called):
                    self._fired.add(rule_id)

    def _unknown(self) -> list[str]:
        return [name for name in self._names if name not in self._rules]

    def _chosen(self) -> dict[str, str]:
        tables = (self._rules.get(name, {}) for name in self._names or self._rules)
        return {rule_id: place for table in tables for rule_id, place in table.items()}

    def _unfired(self) -> list[str]:
        return sorted(self._chosen().keys() - self._fired)


def _imported_dialects() -> Iterator[Dialect]:
    for module in list(sys.modules.values()):
        for value in list(vars(module).values()) if type(module) is ModuleType else ():
            if type(value) is Dialect:
                yield value
            elif type(value) is Compiler:
                yield from value.dialects
