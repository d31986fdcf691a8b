"""The enums and records that a file may name in one field. Reading builds no others."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cached_property

from .._base.op import Op
from .._ops.annotations import Scope, Unresolved
from .._ops.layout import Field
from .._ops.parsing import Unsupported, parse
from .._ops.records import has_post_init, is_record

DataClasses = Mapping[str, list[type]]  # Enums and records, by name and by qualified name.


class Vocabulary:
    """A name means the first of these that has it.

    1. The classes that the field's annotation mentions, and their subclasses.
    2. Those that the module of the op, or of an `encode`, has a name for, unless building one
       would run its code. They are for what an annotation leaves open, as `object` does.
    3. Those that any other op mentions.
    """

    def __init__(self, owner: type[Op], field: Field) -> None:
        self._owner, self.field = owner, field

    @cached_property
    def mentioned(self) -> DataClasses:
        return mentioned_by([self.field])

    @cached_property
    def _nearby(self) -> DataClasses:
        homes = [*self._owner.__mro__, *(coded.mark.encode for coded in self.field.coders.values())]
        names = {getattr(home, "__module__", "") for home in homes if home not in Op.__mro__}
        modules = [sys.modules[name] for name in sorted(names & sys.modules.keys())]
        classes = [x for module in modules for x in vars(module).values() if isinstance(x, type)]
        return _by_name(x for x in classes if _is_named(x) and not has_post_init(x))

    def find(self, name: str, others: DataClasses, *, is_qualified: bool) -> type | None:
        """Of two classes with one import path, the first is in force."""
        found = self.mentioned.get(name) or self._nearby.get(name) or others.get(name) or []
        exact = [cls for cls in found if is_qualified and cls.__qualname__ == name] or found
        if len(paths := set(map(path_of, exact))) > 1:
            raise ValueError(f'"{name}" may be any of {", ".join(sorted(paths))}')
        return exact[0] if exact else None

    def would_find(self, cls: type) -> bool:
        """Tell whether a reader would find `cls` by its name, given all the ops that exist."""
        name = cls.__qualname__
        found = self.find(name, {}, is_qualified=True)
        everywhere = [found] if found else mentioned_by(_all_fields()).get(name, [])
        return path_of(cls) in map(path_of, everywhere)


def mentioned_by(fields: Iterable[Field]) -> DataClasses:
    """Return the enums and records that fields mention, and those that their subclasses add."""
    mentioned = (cls for field in fields for cls in field.type.mentioned())
    found = [cls for cls in dict.fromkeys(mentioned) if _is_named(cls)]
    for cls in found:
        subclasses: list[type] = type.__subclasses__(cls)
        for subclass in subclasses:
            added = [subclass]
            with suppress(Unsupported, Unresolved):
                added += parse(subclass, Scope(subclass)).mentioned()
            found += (each for each in added if each not in found and _is_named(each))
    return _by_name(found)


def path_of(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _is_named(cls: type) -> bool:
    return issubclass(cls, Enum) or is_record(cls)


def _by_name(classes: Iterable[type]) -> DataClasses:
    by_name: dict[str, list[type]] = {}
    for cls in classes:
        for name in {cls.__name__, cls.__qualname__}:
            by_name.setdefault(name, []).append(cls)
    return by_name


def _all_fields() -> list[Field]:
    classes: list[type] = [Op]
    for cls in classes:
        classes += type.__subclasses__(cls)
    return [
        f for cls in classes if "__layout__" in vars(cls) for f in vars(cls)["__layout__"].fields
    ]
