"""Running a pipeline: the driver, the walker, and what rules and observers see of it."""

from .binding import bind
from .engine import ops_of
from .execution import collection_paused
from .lowerer import Lowerer
from .run import Halt, Run

__all__ = ["Halt", "Lowerer", "Run", "bind", "collection_paused", "ops_of"]
