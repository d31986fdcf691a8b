"""Finding a pattern's formula, by calling its function with a stand-in for each hole."""

import dis
import inspect
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from types import CodeType
from typing import NoReturn

from pydantic import ValidationError

from .._base.op import Op
from .._base.sites import SITE, Site
from .._base.wording import describe_exception, is_core
from .._ops.containers import parts_of

_IN_THE_RULE = "put the hole in the formula as it is, and work with its value in the rule"
_BINARY = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_OTHERS = """eq ne lt le gt ge hash neg pos abs invert int float complex index round trunc floor
    ceil str bytes format len iter reversed contains getitem call"""


class Refusal(BaseException):
    """What is wrong with a pattern, and the fix. No `except Exception` in the pattern hides it."""


def _forbid_computing(cls: "type[StandIn]") -> "type[StandIn]":
    def compute(stand_in: "StandIn", *arguments: object, **named: object) -> NoReturn:
        raise Refusal(f"computes with the hole {stand_in.__hole__}", _IN_THE_RULE)

    for name in (*_OTHERS.split(), *(side + x for x in _BINARY.split() for side in ("", "r"))):
        setattr(cls, f"__{name}__", compute)
    return cls


@_forbid_computing
class StandIn:
    """Takes the place of a hole's value. All that can be done with it is to put it in an op."""

    __slots__ = ("__hole__",)

    def __init__(self, name: str) -> None:
        self.__hole__ = name

    def __bool__(self) -> NoReturn:
        raise Refusal(f"branches on the hole {self.__hole__}", _IN_THE_RULE)

    def __repr__(self) -> str:
        if _is_tracing():
            raise Refusal(f"computes with the hole {self.__hole__}", _IN_THE_RULE)
        return f"<hole {self.__hole__}>"

    def __getattribute__(self, name: str) -> object:
        if not _is_tracing():  # A debugger may look at the frames of a pattern that has failed.
            return object.__getattribute__(self, name)
        # `isinstance` and `match` ask for `__class__`, once the real class has not fitted.
        if name == "__class__" and not _is_asked_by_core():
            hint = "annotate the hole with a class, and write a pattern for each case"
            raise Refusal(f"branches on the class of the hole {self.__hole__}", hint)
        if not name.startswith("__"):
            raise Refusal(f"computes with the hole {self.__hole__}: it reads .{name}", _IN_THE_RULE)
        return object.__getattribute__(self, name)


def _is_tracing() -> bool:
    return SITE.get().is_draft is not None


def _is_asked_by_core() -> bool:
    frame = inspect.currentframe()
    while frame is not None and (
        frame.f_code.co_name in ("_is_asked_by_core", "__getattribute__", "__instancecheck__")
    ):
        frame = frame.f_back
    return frame is None or is_core(frame)


def trace(function: Callable[..., object], stand_ins: Sequence[StandIn]) -> object:
    """Return what a pattern's function builds from its stand-ins."""
    token = SITE.set(Site(is_draft=_is_draft))
    try:
        return function(*stand_ins)
    except Refusal as refusal:
        for frame, _ in reversed([*traceback.walk_tb(refusal.__traceback__)]):
            if frame.f_code.co_name in ("__init__", "__post_init__") and not is_core(frame):
                problem = f"calls {frame.f_code.co_qualname}, which {refusal.args[0]}"
                raise Refusal(problem, "make the whole value that it builds one hole") from None
        raise
    except ValidationError as error:
        hint = f"build it with {error.title}.model_construct, or make all of it one hole"
        raise Refusal(f"builds a {error.title}, which rejects what it is given", hint) from error
    except Exception as error:
        hint = "call only the constructors of ops; where one rejects a hole, make all of it a hole"
        raise Refusal(f"cannot be built from holes: {describe_exception(error)}", hint) from error
    finally:
        SITE.reset(token)


def _is_draft(op: Op) -> bool:
    """If an op holds a stand-in, let its `__post_init__` get as far as it can, and say so."""
    if not holds_stand_in(op):
        return False
    with suppress(Exception, Refusal):
        getattr(op, "__post_init__")()  # noqa: B009  (Only some subclasses have it.)
    return True


def holds_stand_in(value: object) -> bool:
    found, seen = [value], set()
    for each in found:
        if type(each) is StandIn:
            return True
        if id(each) not in seen:
            seen.add(id(each))
            if isinstance(each, Op):
                found += [getattr(each, name, None) for name in each.__dataclass_fields__]
            elif parts := parts_of(each):
                found += parts[1]
    return False


def refuse_silent_tests(code: CodeType, holes: Collection[str]) -> None:
    """Refuse `is` and `case (a, b)` on a hole. Python does not tell a stand-in of those."""
    for name in _silently_tested(code):
        if name in holes:
            raise Refusal(f"branches on the hole {name}", _IN_THE_RULE)


def _silently_tested(code: CodeType) -> Iterator[str]:
    loaded: list[object] = []  # For each value that was loaded, the name of its local, if any.
    for step in dis.get_instructions(code):
        name = step.opname
        if "LOAD_FAST" in name or name == "LOAD_DEREF":
            loaded += step.argval if isinstance(step.argval, tuple) else [step.argval]
        elif name.startswith("LOAD_") and name not in ("LOAD_ATTR", "LOAD_METHOD"):
            loaded.append(None)
        elif name in ("IS_OP", "MATCH_SEQUENCE", "MATCH_MAPPING") or name.endswith("_NONE"):
            tested = loaded[-2:] if name == "IS_OP" else loaded[-1:]
            yield from (each for each in tested if isinstance(each, str))
