"""The base class of all ops."""

from dataclasses import FrozenInstanceError, dataclass, field
from typing import Never, NoReturn, TypeAlias, TypeVar


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a source file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __post_init__(self) -> None:
        if not all(map(isinstance, (self.file, self.line, self.column), (str, int, int))):
            raise TypeError(f"a location is a str and two ints, not {self!r}")

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True)
class Op:
    """An immutable node of the IR. Subclass it under `@operation(dialect)`."""

    location: Location | None = field(default=None, kw_only=True, compare=False, repr=False)


_OpT = TypeVar("_OpT", bound=Op)
# Just `type[_OpT]`. Spelled as a union, because mypy refuses an abstract class for a plain one.
OpClass: TypeAlias = type[_OpT] | type[Never]


def _refuse_change(op: Op, name: str, value: object = None) -> NoReturn:
    raise FrozenInstanceError(
        f"cannot change {type(op).__name__}.{name}: ops are immutable\n"
        f"  hint: build a new op, as with dataclasses.replace(op, {name}=...)"
    )


def freeze(cls: type[Op]) -> None:
    """Replace a slotted dataclass's guards, which raise `TypeError` for a name that is no field."""
    for guard in ("__setattr__", "__delattr__"):
        setattr(cls, guard, _refuse_change)


freeze(Op)


def display_name(cls: type) -> str:
    """Return `dialect.Class`, or the bare name of a class that no dialect lists."""
    dialect = vars(cls).get("__dialect_name__")
    return f"{dialect}.{cls.__name__}" if dialect else cls.__name__
