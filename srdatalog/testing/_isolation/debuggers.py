"""Tracing and interrupting a user's code without upsetting a debugger, or coverage.py."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

_T = TypeVar("_T")
Tracer = Callable[[FrameType, str, Any], Any]  # Any: it returns itself.
_DEBUGGERS = ("bdb", "pydevd", "_pydevd_bundle", "_pydevd_sys_monitoring")  # The IDEs use pydevd.


def is_debugging() -> bool:
    """Tell whether a debugger may stop in this thread."""
    tracer, monitoring = sys.gettrace(), getattr(sys, "monitoring", None)
    classes = type(getattr(tracer, "__self__", tracer)).__mro__
    is_monitored = monitoring is not None and monitoring.get_tool(monitoring.DEBUGGER_ID)
    return bool(is_monitored) or any(_is_debugger(cls.__module__) for cls in classes)


def is_paused(frame: FrameType | None, caller: FrameType) -> bool:
    """Tell whether a debugger has stopped the code that `caller` called, now at `frame`."""
    while frame is not None and frame is not caller:
        if _is_debugger(frame.f_globals.get("__name__")):
            return True
        frame = frame.f_back
    return False


def _is_debugger(module: object) -> bool:
    return str(module).partition(".")[0] in _DEBUGGERS


def traced(tracer: Tracer, function: Callable[[], _T]) -> _T:
    """Call a function under a tracer, unless a debugger needs the thread's only one.

    Tracers are swapped within one frame, since coverage.py must see each call that it saw return.
    """
    if (outer := sys.gettrace()) is not None and is_debugging():
        return function()
    sys._getframe().f_trace_opcodes = sys.version_info[:2] == (3, 12)  # Else it gives no opcodes.
    try:
        sys.settrace(tracer)
        return function()
    finally:
        if sys.gettrace() in (tracer, None):  # If not, a `breakpoint()` has taken over.
            sys.settrace(outer)
