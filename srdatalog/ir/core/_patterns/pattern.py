"""`Pattern`: a formula with holes, which can be matched, filled in and shown."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Generic, SupportsIndex, TypeAlias, TypeVar, TypeVarTuple, cast

from .._base.op import Op, display_name, require_op
from .._ops.containers import assemble
from .._ops.equality import is_same
from .._ops.layout import layout_of
from .._ops.printer import spell_value
from .holes import ANYTHING, Hole
from .matching import matches, users_under
from .terms import Blank, Compound, Constant, Ignored, Term, is_indirect

_OpT_co = TypeVar("_OpT_co", bound=Op, covariant=True)
_Holes = TypeVarTuple("_Holes")


class Pattern(Generic[_OpT_co, *_Holes]):
    """A formula with holes, as `@pattern` makes it. `str` shows the formula."""

    _name: str
    _one_use: bool
    _formula: Compound
    _holes: tuple[Hole, ...]

    def __init__(self) -> None:
        raise TypeError("a Pattern is made by decorating a function with @pattern")

    @property
    def name(self) -> str:
        """The name of the function that was decorated."""
        return self._name

    @property
    def one_use(self) -> bool:
        """Whether the nodes between the root and the holes may have no user outside the match."""
        return self._one_use

    @property
    def root(self) -> type[_OpT_co]:
        """The class of the op at the top of the formula."""
        return self._formula.cls

    @property
    def holes(self) -> tuple[str, ...]:
        """The names of the holes, in the order in which a match gives their values."""
        return tuple(hole.name for hole in self._holes)

    def matches(self, op: Op, users: Callable[[Op], int] | None = None) -> Iterator[tuple[*_Holes]]:
        """Yield the values of the holes for each way in which `op` matches.

        For `one_use`, pass `ctx.users`. Without it, `op` is taken for the whole program.
        """
        require_op(op)
        found = matches(self._formula, op, (users or users_under(op)) if self.one_use else None)
        return cast("Iterator[tuple[*_Holes]]", found)  # Each is checked against its annotation.

    def __call__(self, *holes: *_Holes) -> _OpT_co:
        """Build the formula, with these values in its holes."""
        if len(holes) != len(self._holes):
            names = ", ".join(self.holes)
            raise TypeError(f"pattern {self.name} takes ({names}), but got {len(holes)} values")
        return cast("_OpT_co", _build(self._formula, holes, {}))  # It is of the class `root`.

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        typed = [
            f"{hole.name}: {hole.type.spell(display_name)}"
            for hole in self._holes
            if hole.type != ANYTHING
        ]
        where = f" where {', '.join(typed)}" if typed else ""
        return _spell(self._formula, self.holes) + where + ("; one use" if self.one_use else "")

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        """Like a function, it is pickled by name if that leads to it from another process."""
        module = None if self.__module__ == "__main__" else sys.modules.get(self.__module__)
        return (
            self.name
            if getattr(module, self.name, None) is self
            else super().__reduce_ex__(protocol)
        )

    def __repr__(self) -> str:
        return f"<pattern {self.name}: {self}>"


SomePattern: TypeAlias = Pattern[Op, *tuple[object, ...]]


def new_pattern(path: str, one_use: bool, formula: Compound, holes: Sequence[Hole]) -> SomePattern:
    """Make the pattern of the function at `module:name`."""
    made: SomePattern = object.__new__(Pattern)
    module, _, name = path.partition(":")
    vars(made).update(__module__=module, _name=name.rpartition(".")[2], _one_use=one_use)
    vars(made).update(_formula=formula, _holes=tuple(holes))
    return made


def classes_of(pattern: SomePattern) -> set[type]:
    """Return the classes that a pattern names, in its formula or for its holes."""
    terms = [pattern._formula]
    for term in terms:
        terms += [part for part in term.parts if isinstance(part, Compound)]
    named = (cls for hole in pattern._holes for cls in hole.type.mentioned())
    return {*named, *(term.cls for term in terms)}


def _build(term: Term, holes: Sequence[object], built: dict[Term, object]) -> object:
    """An op that the formula uses twice is built once."""
    if isinstance(term, Blank):
        return holes[term.number]
    if isinstance(term, Constant | Ignored):
        return term.value
    if isinstance(term, Compound) and term not in built:
        items = [_build(part, holes, built) for part in term.parts]
        if term.kind == "op":
            built[term] = term.cls(**dict(zip(map(str, term.keys), items, strict=True)))
        else:
            built[term] = assemble(term.cls, term.keys, items)
    return built[term]


def _spell(term: Term, holes: Sequence[str]) -> str:
    if isinstance(term, Blank):
        return holes[term.number]
    if not isinstance(term, Compound):
        return spell_value(term.compared) if isinstance(term, Constant) else "..."
    if term.kind == "op":
        return f"{display_name(term.cls)}({', '.join(_arguments(term, holes))})"
    pairs = [(key, _spell(part, holes)) for key, part in zip(term.keys, term.parts, strict=True)]
    if term.kind == "record":
        return f"{term.cls.__name__}({', '.join(f'{key}={text}' for key, text in pairs)})"
    if term.kind == "mapping":
        return f"{{{', '.join(f'{spell_value(key)}: {text}' for key, text in pairs)}}}"
    return f"({', '.join(text for _, text in pairs)}{',' if len(pairs) == 1 else ''})"


def _arguments(term: Compound, holes: Sequence[str]) -> Iterator[str]:
    """Spell the fields of an op as its constructor takes them, without those left at a default."""
    layout, is_positional = layout_of(term.cls), True
    for key, part in zip(term.keys, term.parts, strict=True):
        field = layout.field(str(key))
        is_default = isinstance(part, Constant) and (
            part.value is field.spec.default
            or (not is_indirect(field) and is_same(part.value, field.spec.default))
        )
        is_left_out = is_default or isinstance(part, Ignored)
        is_positional &= field.required and not field.spec.kw_only and not is_left_out
        if not is_left_out:
            is_hidden = field.opaque and isinstance(part, Constant)
            value = part.value if isinstance(part, Constant) else None
            text = f"<{type(value).__name__}>" if is_hidden else _spell(part, holes)
            yield text if is_positional else f"{key}={text}"
