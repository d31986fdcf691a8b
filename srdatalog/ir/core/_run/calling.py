"""Asking many rules about one op. This stays uncompiled: Python calls its own functions sooner."""

from collections.abc import Callable, Sequence

from .._base.op import Op, Site

Call = tuple[object, Callable[[Op, object], object]]  # A rule's origin, and its function.


def first_result(calls: Sequence[Call], op: Op, context: object, site: Site) -> object:
    """Return the first answer that is not `None`. `site` then says whose it is."""
    for site.origin, apply in calls:
        if (result := apply(op, context)) is not None:
            return result
    return None
