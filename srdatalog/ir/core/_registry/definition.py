"""`@operation`: turning a class into an op of a dialect."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar, dataclass_transform

from .._base.errors import RegistrationError
from .._base.op import Op, freeze
from .._base.wording import brief, with_hint
from .._ops import codegen
from .._ops.annotations import own_annotations
from .._ops.commuting import declare_commutative
from .._ops.records import init_vars
from .._ops.reloading import note_run
from .._ops.values import METHODS
from .dialect import Dialect, caller, require_dialect

_OpT = TypeVar("_OpT", bound=Op)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def operation(
    dialect: Dialect, *, commutative: tuple[str, ...] | None = None
) -> Callable[[type[_OpT]], type[_OpT]]:
    """Make an `Op` subclass a frozen, slotted dataclass, check it, and add it to `dialect`.

    `commutative` names the fields that a pattern matches in any order. A subclass inherits them.
    """
    require_dialect(dialect, "@operation(dialect)")

    def decorate(cls: type[_OpT]) -> type[_OpT]:
        defined = caller()
        if not (isinstance(cls, type) and issubclass(cls, Op)):
            name = getattr(cls, "__name__", brief(cls))
            problem = f"{name}{defined} is not a subclass of Op"
            raise RegistrationError(with_hint(problem, f"write class {name}(Op)"))
        if "__dataclass_fields__" not in vars(cls):
            cls = _make_dataclass(cls, defined)
        declare_commutative(cls, commutative, defined)
        dialect._add_op(cls, defined)
        return cls

    return decorate


def _make_dataclass(original: type[_OpT], defined: str) -> type[_OpT]:
    def refuse(problem: object, hint: str) -> RegistrationError:
        return RegistrationError(with_hint(f"op {original.__name__}{defined}: {problem}", hint))

    note_run(original)
    if "location" in own_annotations(original):
        raise refuse("every op already has a field named location", "give yours another name")
    own = set(vars(original))
    original.__doc__ = original.__doc__ or original.__name__  # Spares `dataclass` a slow default.
    try:
        cls = dataclasses.dataclass(frozen=True, slots=True, init=False, eq=False, repr=False)(
            original
        )
    except (TypeError, ValueError) as error:
        raise refuse(error, "declare immutable fields, as on a frozen dataclass") from None
    if not cls.__dictoffset__ and _has_cached_property(cls):
        cls = _with_dict(cls)
    _repair_super(original, cls)
    if init_vars(cls):
        raise refuse("an InitVar cannot be copied with the op", "make it a field")
    if "__init__" not in own:
        try:  # The layout replaces this, once it knows which fields hold mappings.
            type.__setattr__(cls, "__init__", codegen.constructor(cls, {}))
        except SyntaxError:
            problem = "a field without a default follows one with a default"
            raise refuse(problem, "reorder the fields, or use field(kw_only=True)") from None
    for name, method in METHODS.items():
        if name not in own:
            setattr(cls, name, method)
    freeze(cls)
    return cls


def _has_cached_property(cls: type) -> bool:
    members = (member for base in cls.__mro__ for member in vars(base).values())
    return any(isinstance(member, functools.cached_property) for member in members)


def _with_dict(cls: type[_OpT]) -> type[_OpT]:
    """Make the class again with a `__dict__`, where a `cached_property` keeps its value."""
    slots = tuple(vars(cls)["__slots__"])
    members = {name: member for name, member in vars(cls).items() if name not in slots}
    members |= {"__slots__": (*slots, "__dict__"), "__qualname__": cls.__qualname__}
    metaclass: Callable[..., type[_OpT]] = type(cls)
    return metaclass(cls.__name__, cls.__bases__, members)


def _repair_super(original: type, cls: type) -> None:
    """Adding slots makes a new class, so point zero-argument `super()` at that one.

    All methods of a class share one cell for it, which a decorator may hold behind others.
    """
    found, seen = list(vars(original).values()), set()
    for member in found:
        if id(member) in seen or isinstance(member, type | ModuleType):
            continue
        seen.add(id(member))
        if inspect.isfunction(member):
            for name, cell in zip(
                member.__code__.co_freevars, member.__closure__ or (), strict=True
            ):
                with contextlib.suppress(ValueError):  # The cell is still empty.
                    if name != "__class__":
                        found.append(cell.cell_contents)
                    elif _is_draft(cell.cell_contents, original):
                        cell.cell_contents = cls
        if callable(member) or hasattr(type(member), "__get__"):
            found += getattr(member, "__dict__", {}).values()
            found += [
                getattr(member, name, None) for name in ("fget", "fset", "fdel", "__func__", "func")
            ]


def _is_draft(value: object, original: type) -> bool:
    """Tell whether this is the class as it was written, or a copy that `dataclass` has made."""
    return isinstance(value, type) and vars(value).get("__run__") is vars(original)["__run__"]
