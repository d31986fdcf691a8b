"""`@operation`: turning a class into an op of a dialect."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import TypeVar, dataclass_transform

from .._base.errors import RegistrationError
from .._base.op import Op, freeze
from .._base.wording import brief, with_hint
from .._ops import codegen
from .._ops.annotations import own_annotations
from .._ops.values import METHODS
from .dialect import Dialect, caller, require_dialect

_OpT = TypeVar("_OpT", bound=Op)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def operation(dialect: Dialect) -> Callable[[type[_OpT]], type[_OpT]]:
    """Make an `Op` subclass a frozen, slotted dataclass, check it, and add it to `dialect`."""
    require_dialect(dialect, "@operation(dialect)")

    def decorate(cls: type[_OpT]) -> type[_OpT]:
        defined = caller()
        if not (isinstance(cls, type) and issubclass(cls, Op)):
            name = getattr(cls, "__name__", brief(cls))
            problem = f"{name}{defined} is not a subclass of Op"
            raise RegistrationError(with_hint(problem, f"write class {name}(Op)"))
        if "__dataclass_fields__" not in vars(cls):
            cls = _make_dataclass(cls, defined)
        dialect._add_op(cls, defined)
        return cls

    return decorate


def _make_dataclass(original: type[_OpT], defined: str) -> type[_OpT]:
    def refuse(problem: object, hint: str) -> RegistrationError:
        return RegistrationError(with_hint(f"op {original.__name__}{defined}: {problem}", hint))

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
    _repair_super(original, cls)
    if any("InitVar" in str(field.type) for field in cls.__dataclass_fields__.values()):
        raise refuse("an InitVar cannot be copied with the op", "make it a field")
    if "__init__" not in own:
        try:
            initializer = codegen.initializer(cls)
        except SyntaxError:
            problem = "a field without a default follows one with a default"
            raise refuse(problem, "reorder the fields, or use field(kw_only=True)") from None
        initializer.__name__, initializer.__qualname__ = "__init__", f"{cls.__name__}.__init__"
        type.__setattr__(cls, "__init__", initializer)
    for name, method in METHODS.items():
        if name not in own:
            setattr(cls, name, method)
    freeze(cls)
    return cls


def _repair_super(original: type, cls: type) -> None:
    """Adding slots makes a new class, so point zero-argument `super()` at that one."""
    for name in vars(original).keys() & vars(cls).keys() - {"__setattr__", "__delattr__"}:
        member = vars(cls)[name]
        if isinstance(member, property):
            functions = [member.fget, member.fset, member.fdel]
        elif isinstance(member, classmethod | staticmethod):
            functions = [member.__func__]
        else:
            functions = [member]
        for function in map(inspect.unwrap, filter(inspect.isfunction, functions)):
            names = function.__code__.co_freevars
            if "__class__" in names:
                cell = function.__closure__[names.index("__class__")]
                if cell.cell_contents is original:
                    cell.cell_contents = cls
