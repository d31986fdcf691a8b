"""Running a pipeline: the driver, the walker, and what rules and observers see of it."""

from .binding import bind
from .collection import collection_paused
from .observers import EVERY_RUN
from .sandbox import lower_for_real, sandbox

__all__ = ["EVERY_RUN", "bind", "collection_paused", "lower_for_real", "sandbox"]
