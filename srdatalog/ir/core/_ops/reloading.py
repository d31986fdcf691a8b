"""Telling a module or notebook cell that runs again from one that repeats a name."""

import dis
import inspect
import sys
from importlib.machinery import ModuleSpec
from types import FrameType


class ModuleRun:
    """The top-level code under which something is being defined, if there is any."""

    def __init__(self, frame: FrameType | None) -> None:
        names = frame.f_globals if frame else {}
        self.frame = frame
        self.line = frame.f_lineno if frame else 0
        self.name = str(names.get("__name__"))
        self.spec: ModuleSpec | None = names.get("__spec__") if self.name != "__main__" else None
        # Whether it runs all of a file, unlike a notebook's cell.
        self.is_whole = frame is not None and names.get("__file__") == frame.f_code.co_filename
        self.has_leftovers = False
        self._has_returned = False

    def __reduce__(self) -> tuple[type, tuple[None]]:
        return ModuleRun, (None,)

    @classmethod
    def current(cls) -> "ModuleRun":
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        return cls(frame)

    def reloads(self, earlier: "ModuleRun") -> bool:
        """Tell whether this runs anew all of the file that `earlier` ran."""
        if not (self.frame and earlier.frame and self._same_module(earlier)):
            return False
        if self.spec and earlier.spec:
            return self.spec is not earlier.spec and self.spec.origin == earlier.spec.origin
        is_same_file = self.frame.f_code.co_filename == earlier.frame.f_code.co_filename
        return self.is_whole and earlier.is_whole and is_same_file and self.frame != earlier.frame

    def is_void(self) -> bool:
        """Tell whether this import has failed, or its module has been loaded again since."""
        if self.frame is None or self.spec is None:
            return False
        origin = self.spec.origin
        if self.frame.f_globals.get("__spec__") is not self.spec:
            return True
        latest: ModuleSpec | None = getattr(sys.modules.get(self.name), "__spec__", None)
        if latest and latest is not self.spec and latest.origin == origin:
            return True
        if not self._has_returned:
            last = dis.opname[self.frame.f_code.co_code[self.frame.f_lasti]]
            self._has_returned = last.startswith("RETURN")
        return not self._has_returned and not _is_running(self.frame)

    def repeats(self, earlier: "ModuleRun") -> bool:
        """Tell whether this is a later run of the module or notebook that `earlier` was."""
        if not (self.frame and earlier.frame and self._same_module(earlier)):
            return False
        if self.reloads(earlier):
            return True
        if self.frame is earlier.frame:
            return False
        code, before = self.frame.f_code, earlier.frame.f_code
        # A notebook runs each statement of a cell as a module of its own, at the cell's lines.
        start = min((line for *_, line in code.co_lines() if line), default=0)
        return code.co_filename != before.co_filename or start <= earlier.line

    def _same_module(self, other: "ModuleRun") -> bool:
        return self.frame is not None and other.frame is not None and self.name == other.name


def _is_running(frame: FrameType) -> bool:
    try:
        frame.clear()  # Python has no other test that holds for every thread.
    except RuntimeError:
        return True
    return False


def run_of(cls: object) -> ModuleRun | None:
    """Return the run that defined an op class."""
    return vars(cls).get("__run__") if isinstance(cls, type) else None


def note_run(cls: type) -> None:
    """Record the run that is defining an op class, and whether an earlier one left ops behind."""
    run = ModuleRun.current()
    known = (run_of(value) for value in (run.frame.f_globals.values() if run.frame else ()))
    earlier = next((other for other in known if other and run._same_module(other)), None)
    run.has_leftovers = earlier is not None and (earlier.has_leftovers or run.repeats(earlier))
    type.__setattr__(cls, "__run__", run)


def may_see_leftovers(cls: type) -> bool:
    """Tell whether a name in an annotation of `cls` may still mean what an earlier run defined."""
    return (run := run_of(cls)) is not None and run.has_leftovers


def successor(cls: type) -> type | None:
    """Return the op class that has last replaced one, if any has."""
    later: type | None = vars(cls).get("__successor__")
    return later and (successor(later) or later)
