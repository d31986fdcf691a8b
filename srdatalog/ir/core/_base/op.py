"""The base class of all ops, and where an op comes from."""

from dataclasses import FrozenInstanceError, dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Annotated, Never, NoReturn, TypeAlias, TypeVar

from pydantic import Field, PlainSerializer
from pydantic_core import CoreSchema, SchemaSerializer, core_schema


def encodable(text: str) -> str:
    """Escape lone surrogates, which JSON cannot carry and a file's name may hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


_FileName = Annotated[str, PlainSerializer(encodable, when_used="json")]
_End = Annotated[int | None, Field(exclude_if=lambda end: end is None)]


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a source file. Lines and columns count from 1.

    A range also has `end_column`, the first column after it, and `end_line` if that is another.
    """

    file: _FileName
    line: int
    column: int
    end_line: _End = None
    end_column: _End = None

    def __post_init__(self) -> None:
        if not all(map(isinstance, (self.file, self.line, self.column), (str, int, int))):
            raise TypeError(f"a location is a str and two ints, not {self!r}")
        if self.end_line is not None or self.end_column is not None:
            self._check_end()

    def _check_end(self) -> None:
        if not all(isinstance(end, int | None) for end in (self.end_line, self.end_column)):
            raise TypeError(f"the end of a location is two ints, not that of {self!r}")
        line = self.line if self.end_line is None else self.end_line
        column = self.column if self.end_column is None else self.end_column
        if (line, column) < (self.line, self.column):
            raise ValueError(f"{self!r} ends before it starts")

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def __repr__(self) -> str:
        ends = {"end_line": self.end_line, "end_column": self.end_column}
        more = "".join(f", {name}={end!r}" for name, end in ends.items() if end is not None)
        return f"Location(file={self.file!r}, line={self.line!r}, column={self.column!r}{more})"


def _restore(location: Location, state: list[object]) -> None:
    """Unpickle a location, which an older pickle holds without its end."""
    for name, value in zip_longest(Location.__match_args__, state):
        object.__setattr__(location, name, value)


type.__setattr__(Location, "__setstate__", _restore)


def _refuse_to_serialize(op: object) -> NoReturn:
    raise TypeError(
        f"pydantic cannot serialize the op {type(op).__name__}\n"
        "  hint: declare the field as Annotated[Op, PlainSerializer(dump_ir)]"
    )


_REFUSAL = core_schema.plain_serializer_function_ser_schema(_refuse_to_serialize)


class _Notes:
    """What the core keeps on an op, outside its value. Any of these may be unset."""

    __slots__ = (
        "__built__",  # Which rule built it.
        "__facts__",  # The results of analyses.
        "__hashed__",
        "__names__",  # Which names it leaves free.
    )
    __graph__ = False  # Set on each class of a graph dialect.
    if TYPE_CHECKING:
        __hashed__: int

        def __compare__(
            self, other: object, pending: list[tuple[object, object]], depth: int
        ) -> bool:
            """One step of `==`. `_ops` gives ops this, and all else that makes them values."""

    # Pydantic would write only the fields of the declared class, and not which class an op is.
    __pydantic_serializer__ = SchemaSerializer(core_schema.any_schema(serialization=_REFUSAL))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> CoreSchema:
        return core_schema.is_instance_schema(cls)


@dataclass(frozen=True, slots=True)
class Op(_Notes):
    """An immutable node of the IR. Subclass it under `@operation(dialect)`."""

    location: Location | None = field(default=None, kw_only=True, compare=False, repr=False)


_OpT = TypeVar("_OpT", bound=Op)
# Just `type[_OpT]`. Spelled as a union, because mypy refuses an abstract class for a plain one.
OpClass: TypeAlias = type[_OpT] | type[Never]


def facts_of(op: Op) -> dict[object, object]:
    """Return the table of what has been computed from `op`. It lives as long as the op."""
    facts: dict[object, object] | None = getattr(op, "__facts__", None)
    if facts is None:
        object.__setattr__(op, "__facts__", facts := {})
    return facts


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


def is_node(op: Op) -> bool:
    """Tell whether `op` is of a graph dialect: one value, however many ops hold it."""
    return op.__graph__


def require_op(root: object) -> None:
    if not isinstance(root, Op):
        raise TypeError(f"expected an op, but got {type(root).__name__}")
