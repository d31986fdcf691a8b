"""What a new op is given beside its fields: where it stands in the source, and who built it."""

from collections.abc import Callable
from contextvars import ContextVar
from inspect import isfunction
from typing import Final

from .op import Op


class Site:
    """The matched op's location, and a mark of the rule at work."""

    def __init__(
        self,
        location: object = None,  # An op that was not verified may hold anything there.
        origin: object = None,
        is_draft: Callable[[Op], bool] | None = None,
    ) -> None:
        self.location = location
        self.origin = origin
        self.is_draft = is_draft  # Tells the ops that hold holes, which skip `__post_init__`.


# Whoever calls rules sets a site of its own, and updates that. The default is never changed.
SITE: Final = ContextVar("srdatalog.site", default=Site())  # noqa: B039
_current: Final[Callable[[], Site]] = SITE.get


def fill(op: object, location: object, names: tuple[str, ...], values: tuple[object, ...]) -> Site:
    """Do a constructor's work. Compiled, this is quicker than generated code is."""
    site = _current()
    mark(op, site.origin)
    object.__setattr__(op, "location", site.location if location is None else location)
    for number, name in enumerate(names):
        object.__setattr__(op, name, values[number])
    return site


def mark(op: object, origin: object) -> None:
    """Give a new op its notes. To find one unset costs ten times as much as to read it."""
    object.__setattr__(op, "__built__", origin)
    object.__setattr__(op, "__names__", None)


IS_COMPILED: Final = not isfunction(fill)
