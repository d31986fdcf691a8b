"""`programs`: the generator of `check_rules`, as a Hypothesis strategy."""

import importlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Never, TypeVar

from pydantic import BaseModel

from srdatalog.ir.core import Compiler, Op, PassDriver, Pipeline, exact_key
from srdatalog.ir.core._base import with_hint

from ._programs.generator import Generator, background_of
from ._programs.given import Data
from ._programs.grammar import dialects_below, grammar_of, root_classes
from ._programs.spots import size_of

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_OpT = TypeVar("_OpT", bound=Op)
_MODELS = 200
_ATTEMPTS = 4000


def programs(
    compiler: Compiler,
    root: type[_OpT] | type[Never] | tuple[type[_OpT], ...],
    *,
    dialects: Iterable[str] | None = None,
    seeds: Iterable[Op] = (),
    data: Data | None = None,
    config: Iterable[BaseModel] = (),
) -> "SearchStrategy[_OpT]":
    """Return a strategy for programs that are well typed and well scoped, and pass the verifiers.

    Their ops are of `dialects`: by default those of `root`, and those that its fields need.
    `seeds` and `data` are as for `check_rules`.
    """
    drawing = importlib.import_module(".drawing", __package__)  # It imports Hypothesis.
    driver, seeds, config = PassDriver(compiler), tuple(seeds), tuple(config)
    if isinstance(dialects, str):
        raise TypeError(with_hint("dialects= is one string", f'write dialects=["{dialects}"]'))
    names = dialects_below(compiler, root_classes(root)) if dialects is None else list(dialects)
    grammar = grammar_of(compiler, root, names, data or {}, seeds, seed=0)
    generator = Generator(grammar, background_of(compiler.dialects, *config), seed=0)
    verifying, reasons = Pipeline(source=tuple(names), stages=()), Counter[str]()

    def is_valid(program: Op) -> bool:
        report = driver.execute(program, verifying, config=config).report
        reasons.update(each.message for each in report.diagnostics[:1])
        return report.ok

    def vary(program: Op, seed: int) -> Op:
        """Nothing is learned here, so that the same draw always gives the same program."""
        generator.random.seed(seed)
        varied = generator.make(generator.background, program)
        return varied if varied is not None and is_valid(varied) else program

    if not (models := _models(generator, seeds, is_valid)):
        why = "".join(f": {text}" for text, _ in (reasons or generator.obstacles).most_common(1))
        hint = "give valid programs as seeds=, or values for fields as data="
        raise ValueError(with_hint(f"no valid program could be made{why}", hint))
    strategy: SearchStrategy[_OpT] = drawing.variations(models, vary)
    return strategy


def _models(generator: Generator, seeds: Iterable[Op], is_valid: Callable[[Op], bool]) -> list[Op]:
    """Return valid programs of many shapes, the smallest first."""
    found: dict[Hashable, Op] = {}
    for seed in filter(is_valid, seeds):
        generator.offer(found.setdefault(exact_key(seed), seed), is_wanted=True)
    for number in range(_ATTEMPTS):
        if len(found) >= _MODELS:
            break
        model = generator.model() if number % 3 else None
        program = generator.make(generator.background, model)
        generator.judged(accepted=(accepted := program is not None and is_valid(program)))
        if program is not None and accepted:
            generator.offer(found.setdefault(exact_key(program), program))
    return sorted(found.values(), key=size_of)
