"""The forms that a program may take, how small each can be, and the values that `data=` gives."""

import importlib
import inspect
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import cache
from types import UnionType
from typing import Never, Protocol, TypeAlias, get_args, get_origin

from srdatalog.ir.core import Binds, Compiler, Op, walk
from srdatalog.ir.core._base import brief, display_name, suggest, with_hint
from srdatalog.ir.core._ops import field_types as types
from srdatalog.ir.core._ops import frozen, layout_of

from .. import _tuning as tuning
from .cursors import Cursor
from .scalars import Integers, samples
from .sorts import Option, Sort, any_of, fields_of, value_field

Root: TypeAlias = type[Op] | type[Never] | tuple[type[Op], ...] | UnionType
_ANY_DATA: tuple[type, ...] = (int, str, float, bool, type(None))


class Strategy(Protocol):
    """A Hypothesis strategy, named so that a program without Hypothesis still type-checks."""

    def validate(self) -> None: ...


class Data(Protocol):
    """A mapping from fields to their values. As a `Mapping`, its keys could be of one type only."""

    def items(self) -> Iterable[tuple[str | tuple[type, str], Strategy | Iterable[object]]]: ...


class Form:
    """One way to fill a place: an op class, or another option. `size` counts ops and records."""

    def __init__(self, option: Option, cls: type[Op] | None = None) -> None:
        self.option, self.cls, self.size, declared = option, cls, math.inf, option.type
        self.parts = list(fields_of(cls).values()) if cls else option.parts
        self.is_leaf = cls is not None and not layout_of(cls).operand_fields
        self.is_literal = cls is not None and len(self.parts) == 1 and bool(value_field(cls))
        self.has_words = any(part.is_text and not part.mark for part in self.parts)
        inner = tuple(x for part in self.parts for x in part.declared.mentioned())
        self.may_nest = cls is None or issubclass(cls, inner)
        # `None` as data is one value among many, and tends to swallow those that it meets.
        self.is_null = not option.sort.holds_ops and declared.accepts(None)
        self.is_integer, self.integers = declared == types.Instance(int), Integers(option.bounds)
        self.samples: Sequence[object] = declared.values if type(declared) is types.Choice else ()
        self.is_choice = bool(self.samples)
        if isinstance(declared, types.Instance) and not cls:
            self.samples = samples(declared.cls)
        # The name of a plain reference, or of a binder that has its own scope, by their marks.
        self.names = {
            type(mark): part
            for part in self.parts
            if cls and part.is_text and (mark := part.mark)
            if (isinstance(mark.over, tuple) if isinstance(mark, Binds) else self.is_leaf)
        }


class Grammar:
    """`given` has the only values that some fields may take."""

    def __init__(
        self,
        compiler: Compiler,
        root: Root,
        dialects: Iterable[str],
        data: Data,
        seeds: Collection[Op],
        seed: int,
    ) -> None:
        roots, names = root_classes(root), sorted(dialects)
        if others := [each for each in seeds if type(each) not in compiler._op_owners()]:
            raise TypeError(f"seeds= holds {brief(others[0])}, which is no op of this compiler")
        classes = [cls for name in names for cls in compiler.get_dialect(name).ops]
        if not any(issubclass(cls, roots) for cls in classes):
            wanted = " or ".join(cls.__name__ for cls in roots)
            hint = "pass the class of the input's root, or a base class"
            raise ValueError(with_hint(f"no op of {', '.join(names)} is a {wanted}", hint))
        self.classes = [cls for cls in classes if not inspect.isabstract(cls)]
        self.known = set(self.classes)
        binders = [mark for cls in self.classes for _, mark in layout_of(cls).binders]
        uses = [mark for cls in self.classes for _, mark in layout_of(cls).references]
        self.has_names = bool(binders or uses)
        self.closed = {x.namespace.name for x in uses if not x.namespace.open}
        self.is_graph = any(cls.__graph__ for cls in self.classes)
        self.kind = "linked" if self.has_names or self.is_graph else "plain"
        # The classes throughout which some names are bound.
        self.scopes = tuple({x.over: None for x in binders if isinstance(x.over, type)})
        self.roots, self.root = roots, any_of(*roots)
        self.forms: dict[Sort, list[Form]] = {}
        fields = self._explore()
        self.given = _given_values(data, fields, seed)
        inner = {(x.owner, x.field) for x in self.given if not x.is_opaque}
        for sort in (x for x in self.forms if x.is_opaque and (x.owner, x.field) not in inner):
            self.given[sort] = _opaque_values(sort, seeds, self.given.get(sort))
        for owner, x in ((cls, x) for cls in self.classes for x in layout_of(cls).fields):
            if x.spec.init and not (x.spec.compare or x.required):  # It is no part of the meaning.
                self.given.setdefault(fields_of(owner)[x.name], [x.default()])
        self.sizes, self.opcodes = dict.fromkeys(self.forms, math.inf), cache(self._opcodes)
        self._measure()
        for forms in self.forms.values():
            forms[:] = [form for form in forms if form.size < math.inf]

    def sort_of(self, cls: type[Op]) -> Sort:
        """Return a sort for the ops of a class, as far as programs may have them."""
        found = {form.cls: form for forms in self.forms.values() for form in forms if form.cls}
        sort = any_of(cls)
        self.forms[sort] = [form for each, form in found.items() if issubclass(each, cls)]
        self.sizes[sort] = min((form.size for form in self.forms[sort]), default=math.inf)
        return sort

    def admits(self, program: Op) -> bool:
        """Tell whether the result of some rules could also be an input."""
        return self.root.accepts(program) and self.known.issuperset(map(type, walk(program)))

    def _opcodes(self, sort: Sort) -> list[object]:
        """List the values of a place that has only a few."""
        own = (x for form in self.forms.get(sort, ()) for x in form.samples)
        kinds = str | Enum | bool if sort.is_choice or sort in self.given else Enum | bool
        return [x for x in self.given.get(sort, own) if isinstance(x, kinds)][: tuning.MANY]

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

    def _forms(self, option: Option) -> list[Form]:
        match option.type:
            case types.Instance(base) if issubclass(base, Op):
                return [Form(option, cls) for cls in self.classes if issubclass(cls, base)]
            case types.DATA:
                return [Form(replace(option, type=types.Instance(cls))) for cls in _ANY_DATA]
        return [Form(option)]

    def _measure(self) -> None:
        before = None
        while before != self.sizes:
            before = dict(self.sizes)
            for sort, forms in self.forms.items():
                for form in forms:
                    form.size = self._size(form)
                self.sizes[sort] = min((form.size for form in forms), default=math.inf)
                if sort in self.given:
                    self.sizes[sort] = 0 if self.given[sort] else math.inf

    def _size(self, form: Form) -> float:
        parts = sum(self.sizes[part] for part in form.parts)
        if form.cls or isinstance(form.option.type, types.Record | types.Fixed):
            return 1 + parts
        if isinstance(form.option.type, types.Many | types.Keyed):
            shortest = form.option.bounds.lengths()[0]
            return shortest * parts if shortest else 0
        return 0 if form.samples else math.inf


def root_classes(root: Root) -> tuple[type[Op], ...]:
    united = get_args(root) if isinstance(root, UnionType) else (root,)
    members = root if isinstance(root, tuple) else united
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


def _opaque_values(sort: Sort, seeds: Collection[Op], given: list[object] | None) -> list[object]:
    """Nothing can be made up for an opaque or encoded field, so take what the caller has given."""
    is_encoded = any(isinstance(option.type, types.Coded) for option in sort.options)
    if given is not None and not (given and is_encoded):
        return given
    found = [x.value for seed in seeds for x in Cursor(seed).walk(once=True) if x.sort is sort]
    found += given or ()
    if issubclass(sort.owner, Op) and sort is fields_of(sort.owner)[sort.field]:
        field = layout_of(sort.owner).field(sort.field)
        found += [] if field.required else [field.default()]
    if not found and not (is_encoded and seeds):
        name, mark = f"{sort.owner.__name__}.{sort.field}", "Encoded" if is_encoded else "Opaque"
        problem = f"{display_name(sort.owner)}.{sort.field} is {mark}, so no value can be made up"
        hint = f'pass data={{"{name}": [...]}} with some values, or with none to leave the op out'
        raise ValueError(with_hint(problem, hint))
    return list({id(value): value for value in found}.values())


def _given_values(data: Data, fields: Sequence[Sort], seed: int) -> dict[Sort, list[object]]:
    """Return the values for each of `fields` that `data` names."""
    if not isinstance(data, Mapping):
        hint = 'write data={"Class.field": [...]}'
        raise TypeError(with_hint(f"data= is {brief(data)}, not a mapping", hint))
    found: dict[Sort, list[object]] = {}
    for name, source in data.items():
        named = [sort for sort in fields if name in _spellings(sort)]
        if not named:
            shown = name if isinstance(name, str) else brief(name)
            hint = suggest(shown, (f"{x.owner.__name__}.{x.field}" for x in fields))
            problem = f'data= names "{shown}", which is no field of the programs\' ops'
            raise ValueError(with_hint(problem, hint))
        values = _listed(source, seed)
        found |= {sort: _fitting(values, sort) for sort in named}
    return found


def _spellings(sort: Sort) -> list[object]:
    """A field may also be named by a base class of its owner."""
    owners = sort.owner.__mro__
    names = [name for cls in owners for name in (cls.__name__, display_name(cls))]
    return [*((cls, sort.field) for cls in owners), *(f"{name}.{sort.field}" for name in names)]


def _listed(source: object, seed: int) -> list[object]:
    if type(source).__module__.startswith("hypothesis."):
        drawing = importlib.import_module("..drawing", __package__)  # It imports Hypothesis.
        return list(drawing.examples(source, seed))
    if isinstance(source, str | bytes) or not isinstance(source, Iterable):
        problem = f"data= holds {brief(source)} for a field"
        raise TypeError(with_hint(problem, "give a list of values, or a Hypothesis strategy"))
    return sorted(source, key=repr) if isinstance(source, set | frozenset) else list(source)


def _fitting(values: list[object], sort: Sort) -> list[object]:
    is_foreign = any(isinstance(x, types.Coded | types.Anything) for x in sort.declared.nested())
    held = values if is_foreign else list(map(frozen, values))
    for value in held:
        if not sort.declared.accepts(value):
            problem = f"data= gives {brief(value)} for {sort.owner.__name__}.{sort.field}"
            raise TypeError(f"{problem}, which is declared {sort.declared.spell(display_name)}")
    return [value for value in held if sort.accepts(value)]
