"""Running a pipeline: the driver, the walker, and what rules and observers see of it."""

import inspect

from .binding import bind
from .collection import collection_paused
from .execution import Verify
from .observers import EVERY_RUN, Witness
from .origins import builder_of
from .sandbox import lower_for_real, walker_at
from .walker import Walker

IS_COMPILED = not inspect.isfunction(Walker.walk)

__all__ = [
    "EVERY_RUN",
    "IS_COMPILED",
    "Verify",
    "Witness",
    "bind",
    "builder_of",
    "collection_paused",
    "lower_for_real",
    "walker_at",
]
