"""The forms that a program may take, and how small each can be."""

import inspect
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from types import UnionType
from typing import Never, TypeAlias, get_args, get_origin

from srdatalog.ir.core import Compiler, Op
from srdatalog.ir.core._base import brief, display_name, with_hint
from srdatalog.ir.core._ops import field_types as types
from srdatalog.ir.core._ops import layout_of

from .given import Data, given_values
from .scalars import Integers, samples
from .sorts import Option, Sort, any_of, fields_of, is_opaque
from .spots import spots

Root: TypeAlias = type[Op] | type[Never] | tuple[type[Op], ...] | UnionType
_ANY_DATA: tuple[type, ...] = (int, str, float, bool, type(None))


@dataclass(eq=False)
class Form:
    """One way to fill a place: an op class, or another option. `size` counts ops and records."""

    option: Option
    cls: type[Op] | None
    size: float = math.inf

    @cached_property
    def parts(self) -> list[Sort]:
        return list(fields_of(self.cls).values()) if self.cls else self.option.parts

    @cached_property
    def is_leaf(self) -> bool:
        return self.cls is not None and not layout_of(self.cls).operand_fields

    @cached_property
    def is_null(self) -> bool:
        """`None` as data is one value among many, and tends to swallow those that it meets."""
        return not self.option.sort.holds_ops and self.option.type.accepts(None)

    @cached_property
    def is_choice(self) -> bool:
        """Tell whether the `samples` are all that there is."""
        is_listed = any(isinstance(x, Enum | bool) for x in self.samples[:1])
        return is_listed or isinstance(self.option.type, types.Choice)

    @cached_property
    def integers(self) -> Integers:
        return Integers(self.option.bounds)

    @cached_property
    def samples(self) -> Sequence[object]:
        if isinstance(declared := self.option.type, types.Choice):
            return declared.values
        return samples(declared.cls) if isinstance(declared, types.Instance) else ()


class Grammar:
    """`given` has the only values that some fields may take."""

    def __init__(
        self,
        classes: Sequence[type[Op]],
        roots: Sequence[type[Op]],
        data: Data,
        seeds: Collection[Op],
        seed: int,
    ) -> None:
        self.classes = [cls for cls in classes if not inspect.isabstract(cls)]
        self._known = set(self.classes)
        binders = [mark for cls in self.classes for _, mark in layout_of(cls).binders]
        self.has_binders = bool(binders)
        self.has_references = any(layout_of(cls).references for cls in self.classes)
        # The classes throughout which some names are bound.
        self.scopes = tuple({x.over: None for x in binders if isinstance(x.over, type)})
        self.root = any_of(*roots)
        self.forms: dict[Sort, list[Form]] = {}
        fields = self._explore()
        self.given = given_values(data, fields, seed)
        for sort in fields:
            if is_opaque(sort) and sort not in self.given:
                self.given[sort] = _opaque_values(sort, seeds)
        self.sizes = dict.fromkeys(self.forms, math.inf)
        self._measure()
        for forms in self.forms.values():
            forms[:] = [form for form in forms if form.size < math.inf]

    def has(self, op: Op) -> bool:
        """Tell whether an op is of a class that programs may have."""
        return type(op) in self._known

    def sort_of(self, cls: type[Op]) -> Sort:
        """Return a sort for the ops of a class, as far as programs may have them."""
        found = {form.cls: form for forms in self.forms.values() for form in forms if form.cls}
        sort = any_of(cls)
        self.forms[sort] = [form for each, form in found.items() if issubclass(each, cls)]
        self.sizes[sort] = min((form.size for form in self.forms[sort]), default=math.inf)
        return sort

    def allows(self, sort: Sort, op: Op) -> bool:
        return self.has(op) and sort not in self.given and sort.accepts(op)

    def _explore(self) -> list[Sort]:
        """Find the forms of each sort that a program may have, and return those that are fields."""
        found, fields = [self.root], dict[Sort, None]()
        for sort in found:
            if sort not in self.forms:
                self.forms[sort] = [form for each in sort.options for form in self._forms(each)]
                for form in self.forms[sort]:
                    found += form.parts
                    if form.cls or isinstance(form.option.type, types.Record):
                        fields |= dict.fromkeys(form.parts)
        return list(fields)

    def _forms(self, option: Option) -> Iterator[Form]:
        match option.type:
            case types.Instance(base) if issubclass(base, Op):
                yield from (Form(option, cls) for cls in self.classes if issubclass(cls, base))
            case types.DATA:
                for plain in map(types.Instance, _ANY_DATA):
                    yield Form(Option(option.sort, plain, option.bounds), None)
            case _:
                yield Form(option, None)

    def _measure(self) -> None:
        is_settled = False
        while not is_settled:
            before = dict(self.sizes)
            for sort, forms in self.forms.items():
                for form in forms:
                    form.size = self._size(form)
                self.sizes[sort] = min((form.size for form in forms), default=math.inf)
                if sort in self.given:
                    self.sizes[sort] = 0 if self.given[sort] else math.inf
            is_settled = before == self.sizes

    def _size(self, form: Form) -> float:
        parts = sum(self.sizes[part] for part in form.parts)
        if form.cls or isinstance(form.option.type, types.Record | types.Fixed):
            return 1 + parts
        if isinstance(form.option.type, types.Many | types.Keyed):
            shortest = form.option.bounds.shortest()
            return shortest * parts if shortest else 0
        return 0 if form.samples else math.inf


def grammar_of(
    compiler: Compiler,
    root: Root,
    dialects: Iterable[str] | None,
    data: Data,
    seeds: Sequence[Op],
    seed: int,
) -> Grammar:
    """With no `dialects`, take those that the root belongs to, and those that their fields name."""
    roots = root_classes(root)
    for program in seeds:
        if not isinstance(program, Op):
            raise TypeError(f"seeds= holds {brief(program)}, which is no op")
    names = dialects_below(compiler, roots) if dialects is None else sorted(dialects)
    classes = [cls for name in names for cls in compiler.get_dialect(name).ops]
    if not any(issubclass(cls, roots) for cls in classes):
        wanted = " or ".join(cls.__name__ for cls in roots)
        problem = f"no op of {', '.join(names) or 'any dialect'} is a {wanted}"
        raise ValueError(with_hint(problem, "pass the class of the input's root, or a base class"))
    return Grammar(classes, roots, data, seeds, seed)


def root_classes(root: Root) -> tuple[type[Op], ...]:
    members = (
        root
        if isinstance(root, tuple)
        else get_args(root)
        if isinstance(root, UnionType)
        else (root,)
    )
    classes = tuple(get_origin(member) or member for member in members)
    if not classes or not all(isinstance(cls, type) and issubclass(cls, Op) for cls in classes):
        hint = "pass the class of the root" + (", and programs as seeds=" * isinstance(root, Op))
        raise TypeError(with_hint(f"root={brief(root)} is no op class", hint))
    return classes


def dialects_below(compiler: Compiler, roots: Sequence[type[Op]]) -> list[str]:
    """A field that takes an op of the dialects found so far brings in no other."""
    owners = compiler._op_owners()
    names = {name for cls, name in owners.items() if issubclass(cls, tuple(roots))}
    classes = [cls for cls in owners if owners[cls] in names]
    for cls in classes:
        for base in (x for field in layout_of(cls).operand_fields for x in field.type.mentioned()):
            if issubclass(base, Op) and not any(issubclass(known, base) for known in classes):
                new = {name for other, name in owners.items() if issubclass(other, base)}
                classes += [other for other in owners if owners[other] in new]
                names |= new
    return sorted(names)


def _opaque_values(sort: Sort, seeds: Collection[Op]) -> list[object]:
    """Nothing can be made up for an opaque field, but its default and the seeds may have values."""
    found = [x.value for seed in seeds for x in spots(seed, once=True) if x.sort is sort]
    if (
        issubclass(sort.owner, Op)
        and not (field := layout_of(sort.owner).field(sort.field)).required
    ):
        found.append(field.default())
    if not found:
        name = f"{sort.owner.__name__}.{sort.field}"
        problem = f"{display_name(sort.owner)}.{sort.field} is Opaque, so no value can be made up"
        hint = f'pass data={{"{name}": [...]}} with some values, or with none to leave the op out'
        raise ValueError(with_hint(problem, hint))
    return list({id(value): value for value in found}.values())
