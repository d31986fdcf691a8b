"""Running one stage on a tree: the two engines, and what rules and observers see of them."""

from .binding import bind
from .observers import EVERY_RUN, Witness
from .origins import builder_of

__all__ = ["EVERY_RUN", "Witness", "bind", "builder_of"]
