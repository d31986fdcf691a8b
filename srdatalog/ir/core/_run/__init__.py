"""Running a pipeline: the driver, the engines, and what rules and observers see of it."""

from .binding import IS_COMPILED, bind
from .collection import collection_paused
from .execution import Verify
from .observers import EVERY_RUN, Witness
from .origins import builder_of
from .sandbox import Sandbox

__all__ = [
    "EVERY_RUN",
    "IS_COMPILED",
    "Sandbox",
    "Verify",
    "Witness",
    "bind",
    "builder_of",
    "collection_paused",
]
