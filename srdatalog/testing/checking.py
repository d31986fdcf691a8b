"""`check_rules`: find the wrong rule, with no failing input given."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel

from srdatalog.ir.core import Op, PassDriver, Pipeline
from srdatalog.ir.core._base import brief, suggest, with_hint
from srdatalog.ir.core._planning import spellings

from ._blame.replay import Replay
from ._isolation.forking import run_forked, run_here
from ._isolation.guard import Guard
from ._programs.grammar import Data, Grammar, Root
from ._search.oracle import Subject
from ._search.reporting import report_on
from ._search.search import Progress, Search
from ._solver import is_installed
from .findings import RuleReport

_T = TypeVar("_T")
_MeaningT = TypeVar("_MeaningT")
_OpT = TypeVar("_OpT", bound=Op)

# For tools that watch every check, such as rule coverage and the command's progress bar.
EVERY_PROGRESS: list[Callable[[Progress], None]] = []
EVERY_REPORT: list[Callable[[PassDriver, RuleReport], None]] = []


def check_rules(
    driver: PassDriver,
    pipeline: Pipeline,
    *,
    root: Root,
    meaning: Callable[[_OpT], _MeaningT] | Callable[[_OpT, _T], _MeaningT] | None = None,
    inputs: Iterable[_T] | None = None,
    agree: Callable[[_MeaningT, _MeaningT], object] | None = None,
    valid: Callable[[_OpT], object] | None = None,
    seeds: Iterable[Op] = (),
    data: Data | None = None,
    unchecked: Iterable[str] = (),
    config: Iterable[BaseModel] = (),
    state: Iterable[object] = (),
    solver: bool | None = None,
    effort: float = 1,
    seed: int = 0,
    fork: bool = True,
) -> RuleReport:
    """Make programs whose root is a `root`, aim them at each rule, and compare their meanings.

    With `inputs`, `meaning(program, input)` is judged for each alone. Where it raises on a source
    program, or `valid` is false, nothing is judged. With no `meaning`, this still finds crashes,
    invalid IR and loops. `agree(before, after)` replaces `==`. `seeds` are programs to vary, and
    `data` gives the values of fields, as in `{"Call.name": ["min", "max"]}`. A rule that is never
    judged is a problem, unless `unchecked` names it. `solver` is on by default if z3 is installed.
    `effort` scales the search, which runs in a forked process where `fork` and the system allow.
    """
    given = None if inputs is None else _listed(inputs, "inputs")
    _check_functions(meaning, given, agree, valid)
    _check_settings(driver, solver, effort, seed)
    seeds, unchecked = _listed(seeds, "seeds"), _listed(unchecked, "unchecked")
    config, state = _listed(config, "config"), _listed(state, "state")
    driver.execute(Op(), pipeline, state=state, config=config)  # It checks these three.
    replay = Replay(driver, pipeline, state, config)
    grammar = Grammar(driver.compiler, root, pipeline.source, data or {}, seeds, seed)
    is_valid: Callable[..., object] | None = valid  # It gets only programs of the root's class.
    subject = Subject(
        replay,
        grammar,
        meaning=meaning,
        inputs=[()] if given is None else [(each,) for each in given],
        agree=agree,
        valid=is_valid,
        seeds=seeds,
        unchecked=_rules_named(unchecked, replay),
        solver=(is_installed() or None) if solver is None else solver,
        effort=effort,
        seed=seed,
    )

    def search(guard: Guard, tell: Callable[[Progress], None]) -> RuleReport:
        (searching := Search(subject, guard, tell)).run()
        return report_on(searching)

    def hear(progress: Progress) -> None:
        for listener in EVERY_PROGRESS:
            listener(progress)

    known = [value for values in grammar.given.values() for value in values]
    report = run_forked(search, hear, known) if fork else run_here(search, hear)
    for listener in EVERY_REPORT:
        listener(driver, report)
    return report


def _rules_named(names: Sequence[str], replay: Replay) -> set[str]:
    known = {name for rule in replay.rules for name in spellings(rule)}
    if unknown := [name for name in names if name not in known]:
        problem = f"unchecked= names {brief(unknown[0])}, which is no rule of the pipeline"
        raise ValueError(with_hint(problem, suggest(str(unknown[0]), known)))
    return {rule for rule in replay.rules if spellings(rule).intersection(names)}


def _check_functions(meaning: object, inputs: Sized | None, agree: object, valid: object) -> None:
    """One that cannot be called would only raise, and so have every program skipped."""
    taken = "program" if inputs is None else "program, input"
    calls = [("meaning", meaning, taken), ("agree", agree, "before, after")]
    for name, function, parameters in [*calls, ("valid", valid, "program")]:
        if function is None:
            continue
        if not callable(function):
            raise TypeError(f"{name}={brief(function)} is not a function")
        try:
            with suppress(ValueError):  # Some built-ins keep their signatures to themselves.
                inspect.signature(function).bind(*parameters.split())
        except TypeError:
            problem = f"{name}= cannot be called as ({parameters})"
            if name == "meaning":
                hint = "it takes a second argument exactly if inputs= is given"
                problem = with_hint(problem, hint)
            raise TypeError(problem) from None
    if agree is not None and meaning is None:
        raise ValueError(with_hint("agree= has no meanings to compare", "pass meaning= too"))
    if inputs is not None and not (inputs and meaning):
        problem = "inputs= has no evaluator to go to" if inputs else "inputs= is empty"
        raise ValueError(with_hint(problem, "pass some inputs, and meaning(program, input)"))


def _check_settings(driver: object, solver: object, effort: object, seed: object) -> None:
    if not isinstance(driver, PassDriver):
        problem = f"expected a PassDriver, but got {brief(driver)}"
        raise TypeError(with_hint(problem, "pass PassDriver(compiler)"))
    if not isinstance(solver, bool | None):
        raise TypeError(f"solver={brief(solver)} is neither true nor false")
    if solver and not is_installed():
        raise ImportError(with_hint("the solver needs z3", "pip install z3-solver"))
    if not (isinstance(effort, int | float) and 0 < effort < math.inf):
        problem = f"effort={brief(effort)} is no positive number"
        raise ValueError(with_hint(problem, "1 is the default"))
    if not isinstance(seed, int):
        raise TypeError(with_hint(f"seed={brief(seed)} is no integer", "programs go in seeds="))


def _listed(values: Iterable[_T], option: str) -> tuple[_T, ...]:
    if isinstance(values, BaseModel | str | Mapping) or not isinstance(values, Iterable):
        problem = f"{option}= is {brief(values)}, not a list"
        raise TypeError(with_hint(problem, f"write {option}=[...]"))
    return tuple(values)
