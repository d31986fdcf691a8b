"""All that needs Hypothesis. It is imported only when a strategy is made or drawn from."""

from collections.abc import Callable, Sequence

from srdatalog.ir.core import Op

try:
    import hypothesis
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError("this needs Hypothesis\n  hint: pip install hypothesis") from error

_EXAMPLES = 400
_MOST_CHANGES = 6


def examples(strategy: st.SearchStrategy[object], seed: int) -> list[object]:
    """Draw values from a strategy, the simplest first."""
    found: list[object] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=_EXAMPLES,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def collect(value: object) -> None:
        found.append(value)

    collect()
    return found


def variations(models: Sequence[Op], vary: Callable[[Op, int], Op]) -> st.SearchStrategy[Op]:
    """Hypothesis shrinks towards the first model, and towards fewer changes to it."""

    def varied(number: int, seeds: list[int]) -> Op:
        program = models[number]
        for seed in seeds:
            program = vary(program, seed)
        return program

    numbers = st.sampled_from(range(len(models)))
    return st.builds(varied, numbers, st.lists(st.integers(0, 2**32), max_size=_MOST_CHANGES))
