"""`check_rules`: find the wrong rule, with no failing input given."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from pydantic import BaseModel

from srdatalog.ir.core import Op, PassDriver, Pipeline
from srdatalog.ir.core._base import brief, with_hint

from ._isolation.forking import run_forked, run_here
from ._isolation.guard import Guard
from ._programs.given import Data
from ._programs.grammar import Root, grammar_of
from ._search.reporting import report_on
from ._search.search import Progress, Search
from ._search.subject import Subject
from .findings import RuleReport

_T = TypeVar("_T")
_OpT = TypeVar("_OpT", bound=Op)
_MeaningT = TypeVar("_MeaningT")

# For tools that watch every check, such as rule coverage and the command's progress bar.
EVERY_PROGRESS: list[Callable[[Progress], None]] = []
EVERY_REPORT: list[Callable[[PassDriver, RuleReport], None]] = []


def check_rules(
    driver: PassDriver,
    pipeline: Pipeline,
    *,
    root: Root,
    meaning: Callable[[_OpT], _MeaningT] | None = None,
    agree: Callable[[_MeaningT, _MeaningT], object] | None = None,
    seeds: Iterable[Op] = (),
    data: Data | None = None,
    config: Iterable[BaseModel] = (),
    state: Iterable[object] = (),
    effort: float = 1,
    seed: int = 0,
    fork: bool = True,
) -> RuleReport:
    """Make programs whose root is a `root`, aim them at each rule, and compare their meanings.

    A program on which `meaning` raises is skipped. With no `meaning`, this still finds crashes,
    invalid IR and loops. `agree(before, after)` replaces `==`. `seeds` are programs to vary, and
    `data` gives the values of fields, as in `{"Call.name": ["min", "max"]}`. `effort` scales the
    search. It runs in a forked process, unless `fork` is false or the system has no fork.
    """
    _check_arguments(driver, meaning, agree, effort, seed)
    seeds, config, state = (
        _listed(seeds, "seeds"),
        _listed(config, "config"),
        _listed(state, "state"),
    )
    driver.execute(Op(), pipeline, state=state, config=config)  # It checks these three.
    grammar = grammar_of(driver.compiler, root, pipeline.source, data or {}, seeds, seed)
    subject = Subject(
        driver,
        pipeline,
        grammar,
        cast("Callable[[Op], object] | None", meaning),  # It may raise on an op of another class.
        cast("Callable[[object, object], object] | None", agree),
        *(seeds, config, state, effort, seed),
    )

    def search(guard: Guard, tell: Callable[[Progress], None]) -> RuleReport:
        (searching := Search(subject, guard)).run(tell)
        return report_on(searching)

    def hear(progress: Progress) -> None:
        for listener in EVERY_PROGRESS:
            listener(progress)

    known = [value for values in grammar.given.values() for value in values]
    report = run_forked(search, hear, known) if fork else run_here(search, hear)
    for listener in EVERY_REPORT:
        listener(driver, report)
    return report


def _check_arguments(
    driver: object, meaning: object, agree: object, effort: object, seed: object
) -> None:
    if not isinstance(driver, PassDriver):
        problem = f"expected a PassDriver, but got {brief(driver)}"
        raise TypeError(with_hint(problem, "pass PassDriver(compiler)"))
    for name, function in {"meaning": meaning, "agree": agree}.items():
        if function is not None and not callable(function):
            raise TypeError(f"{name}={brief(function)} is not a function")
    if agree is not None and meaning is None:
        raise ValueError(with_hint("agree= has no meanings to compare", "pass meaning= too"))
    if not (isinstance(effort, int | float) and 0 < effort < math.inf):
        raise ValueError(
            with_hint(f"effort={brief(effort)} is no positive number", "1 is the default")
        )
    if not isinstance(seed, int):
        raise TypeError(with_hint(f"seed={brief(seed)} is no integer", "programs go in seeds="))


def _listed(values: Iterable[_T], option: str) -> tuple[_T, ...]:
    if isinstance(values, BaseModel) or not isinstance(values, Iterable):
        raise TypeError(
            with_hint(f"{option}= is {brief(values)}, not a list", f"write {option}=[...]")
        )
    return tuple(values)
