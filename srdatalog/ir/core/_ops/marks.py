"""What `Annotated` can say of a field: that it is opaque or encoded, or holds names."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar, final

from pydantic import ConfigDict, Field

from .._base.documents import Versioned
from .._base.errors import RegistrationError
from .._base.op import Op
from .._base.wording import brief, with_hint
from .annotations import signature_of

_ValueT = TypeVar("_ValueT")
_DataT = TypeVar("_DataT")


@final
class Opaque:
    """`Annotated[T, Opaque]` lets a field hold anything.

    The value is compared by identity, and cannot be stored in a file.
    """


@dataclass(frozen=True, kw_only=True)
class Encoded(Generic[_ValueT, _DataT]):
    """`Annotated[T, Encoded(...)]` lets a field hold a value of any library's type.

    `encode` turns the value into data that a field may hold, and `decode` turns that back.
    Equality, hashes and files go by that data. Do not change a value once an op holds it.
    """

    encode: Callable[[_ValueT], _DataT]
    decode: Callable[[_DataT], _ValueT]

    def __post_init__(self) -> None:
        for role, function in (("encode", self.encode), ("decode", self.decode)):
            if problem := _unfit(function):
                name = getattr(function, "__name__", None) or brief(function)
                problem = f"Encoded has {role}={name}, which {problem}"
                hint = "pass a plain function that takes one value and returns another"
                raise RegistrationError(with_hint(problem, hint))


def _unfit(function: object) -> str | None:
    if not callable(function):
        return "is not callable"
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        return "is async"
    if inspect.isgeneratorfunction(function):
        return "is a generator"
    try:
        signature = signature_of(function, unwrap=False)
    except (TypeError, ValueError):  # Many built-in functions do not tell theirs.
        return None
    try:
        signature.bind(None)
    except TypeError:
        return "cannot be called with one argument"
    return None


class Namespace(Versioned, frozen=True):
    """A kind of name, such as variables or labels. In an `open` one, a name may be unbound."""

    model_config = ConfigDict(strict=True, extra="forbid")

    name: str = Field(min_length=1)
    open: bool = False


@dataclass(frozen=True, slots=True)
class Binds:
    """Marks a `str` field, or a tuple of them, as binding those names.

    `over` is where they are visible: some of the op's own fields, `"following"` for the later
    items of the tuple that holds the op, or an op class for all of the nearest such ancestor.
    `value` names the field that holds the op which the name stands for.
    """

    namespace: Namespace
    over: tuple[str, ...] | Literal["following"] | type[Op] = field(kw_only=True)
    value: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _require_namespace(self.namespace, "Binds")
        over: object = self.over
        are_fields = isinstance(over, tuple) and over and all(isinstance(x, str) for x in over)
        is_class = isinstance(over, type) and issubclass(over, Op)
        if not (are_fields or is_class or over == "following"):
            example = over if isinstance(over, str) else "body"
            hint = f'write over=("{example}",), over="following" or over=AnOpClass'
            raise RegistrationError(with_hint(f"Binds has over={brief(over)}", hint))
        if not isinstance(self.value, str | None):
            problem = f"Binds has value={brief(self.value)}"
            raise RegistrationError(with_hint(problem, 'name a field, as in value="value"'))


@dataclass(frozen=True, slots=True)
class Refers:
    """Marks a `str` field, or a tuple of them, as using those names."""

    namespace: Namespace

    def __post_init__(self) -> None:
        _require_namespace(self.namespace, "Refers")


def _require_namespace(value: object, mark: str) -> None:
    if not isinstance(value, Namespace):
        problem = f"{mark} takes a Namespace, not {brief(value)}"
        raise RegistrationError(with_hint(problem, 'define one as Namespace(name="variable")'))


def name_of_namespace(value: object) -> str:
    if not isinstance(value, Namespace):
        problem = f"expected a Namespace, but got {brief(value)}"
        raise TypeError(with_hint(problem, "pass the one that the ops' marks hold"))
    return value.name
