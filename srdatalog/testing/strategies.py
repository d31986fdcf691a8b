"""`programs`: the generator of `check_rules`, as a Hypothesis strategy."""

import importlib
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Never, TypeVar

from pydantic import BaseModel

from srdatalog.ir.core import Compiler, Op, PassDriver, Pipeline, children
from srdatalog.ir.core._base import with_hint
from srdatalog.ir.core._planning import excerpt

from . import _tuning as tuning
from ._programs.building import traits_of
from ._programs.cursors import Cursor, Unfit, identity_of, size_of
from ._programs.dictionary import background_of
from ._programs.generator import Generator
from ._programs.grammar import Data, Grammar, dialects_below, root_classes
from .shrinking import items_of, near_parts, simpler_values, without

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_OpT = TypeVar("_OpT", bound=Op)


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
    `seeds` and `data` are as for `check_rules`. Hypothesis shrinks a program by its structure.
    """
    drawing = importlib.import_module(".drawing", __package__)  # It imports Hypothesis.
    driver, seeds, config = PassDriver(compiler), tuple(seeds), tuple(config)
    if isinstance(dialects, str):
        raise TypeError(with_hint("dialects= is one string", f'write dialects=["{dialects}"]'))
    names = dialects_below(compiler, root_classes(root)) if dialects is None else list(dialects)
    grammar = Grammar(compiler, root, names, data or {}, seeds, seed=0)
    generator = Generator(grammar, background_of(compiler.dialects, *config), seed=0)
    reasons: Counter[str] = Counter()
    verifying = excerpt(Pipeline(source=tuple(names), stages=()))

    def is_valid(program: Op) -> bool:
        report = driver.execute(program, verifying, config=config).report
        reasons.update(each.message for each in report.diagnostics[:1])
        return report.ok

    def vary(program: Op, seed: int) -> Op:
        """Nothing is learned here, so that the same draw always gives the same program."""
        generator.random.seed(seed)
        varied = generator.make(generator.background, program)
        return varied if varied is not None and is_valid(varied) else program

    def reduce(program: Op, keeps: Callable[[], bool]) -> Op:
        at, choices = 0, tuning.SMALL_PROGRAM
        while choices > 0 and at < len(cursors := generator.cursors(program)):
            cursor, at = cursors[at], at + 1
            for new in _smaller(generator, cursor):
                choices -= 1
                with suppress(Unfit):
                    if not keeps() and is_valid(other := cursor.put(new)):
                        program, at = other, at - 1
                        break
        return program

    if not (models := _models(generator, seeds, is_valid)):
        why = "".join(f": {text}" for text, _ in (reasons or generator.obstacles).most_common(1))
        hint = "give valid programs as seeds=, or values for fields as data="
        raise ValueError(with_hint(f"no valid program could be made{why}", hint))
    strategy: SearchStrategy[_OpT] = drawing.Variations(models, vary, reduce)
    return strategy


def _smaller(generator: Generator, cursor: Cursor) -> list[object]:
    """List a few replacements: an operand or a known leaf, one item fewer, or a simpler value."""
    found: Iterable[object] = islice(simpler_values(cursor), 4)
    if isinstance(op := cursor.value, Op):
        known = generator.corpus.values[cursor.sort] if children(op) else ()
        leaves = (x for x in known if isinstance(x, Op) and not children(x))
        found = [*islice(leaves, 1), *near_parts(op, 2)[: tuning.FEW]]
    elif items := items_of(cursor):
        found = [without(cursor, n, n + 1) for n in range(len(items))][: tuning.FEW]
    return [new for new in found if generator.fits(cursor.sort, new)]


def _models(generator: Generator, seeds: Iterable[Op], is_valid: Callable[[Op], bool]) -> list[Op]:
    """Return valid programs of many shapes, the smallest first."""
    found = {identity_of(seed): seed for seed in seeds if is_valid(seed)}
    for seed in found.values():
        generator.corpus.add(generator.cursors(seed))
    for number in range(tuning.FRUITLESS["barren"]):
        model = generator.corpus.model() if number % 3 else None
        if (program := generator.make(generator.background, model)) and is_valid(program):
            found.setdefault(identity_of(program), program)
            if not generator.corpus.traits[True].issuperset(traits_of(generator.cursors(program))):
                generator.corpus.add(generator.cursors(program))
        if len(found) >= 2 * tuning.MANY:
            break
    return sorted(found.values(), key=size_of)
