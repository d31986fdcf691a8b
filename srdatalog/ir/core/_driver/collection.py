"""Keeping the garbage collector from work that finds nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 100


@contextmanager
def collection_paused() -> Iterator[None]:
    """For work that makes many objects and no garbage, or that is timed."""
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()


def collect_less_often() -> tuple[int, int, int] | None:
    """Have older objects searched more rarely, and return the thresholds that are to be set again.

    Ops hold no cycles, yet searching them again and again takes a fifth of a large run. The
    youngest generation is collected as ever, so what rules leave behind does not pile up.
    """
    young, middle, old = gc.get_threshold()
    if not (old and middle < _RARELY):
        return None
    gc.set_threshold(young, _RARELY, old)
    return young, middle, old
