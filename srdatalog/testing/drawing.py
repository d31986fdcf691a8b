"""All that needs Hypothesis. It is imported only when a strategy is made or drawn from."""

from collections.abc import Callable, Sequence
from typing import Any

from srdatalog.ir.core import Op

try:
    import hypothesis
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError("this needs Hypothesis\n  hint: pip install hypothesis") from error

_Vary = Callable[[Op, int], Op]
_Reduce = Callable[[Op, Callable[[], bool]], Op]
_EXAMPLES, _MOST_CHANGES, _KEEP = 400, 6, 0.995


def examples(strategy: st.SearchStrategy[object], seed: int) -> list[object]:
    """Draw values from a strategy, the simplest first."""
    found: list[object] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=_EXAMPLES,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def collect(value: object) -> None:
        found.append(value)

    collect()
    return found


class Variations(st.SearchStrategy[Op]):
    """A model, some random changes, and then a choice for each part that could be smaller.

    A part is nearly always kept. Hypothesis shrinks that choice by giving the part up after all.
    """

    def __init__(self, models: Sequence[Op], vary: _Vary, reduce: _Reduce) -> None:
        super().__init__()
        self._models, self._vary, self._reduce = models, vary, reduce

    def do_draw(self, data: Any) -> Op:  # Any: its class is not public.
        program: Op = self._models[data.draw(st.sampled_from(range(len(self._models))))]
        for seed in data.draw(st.lists(st.integers(0, 255), max_size=_MOST_CHANGES)):
            program = self._vary(program, seed)
        return self._reduce(program, lambda: data.draw_boolean(_KEEP))
