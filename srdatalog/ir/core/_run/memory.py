"""What the rules of one run share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from .._base.op import Op
from .._base.wording import brief, with_hint
from .._ops.containers import parts_of
from .._ops.layout import layout_of
from .._ops.traversal import walk
from .._registry.configuration import require_configuration

_T = TypeVar("_T")
_ModelT = TypeVar("_ModelT", bound=BaseModel)


class Memory:
    """What the rules of one run share: state, configuration, the names in use, and folds."""

    def __init__(self, program: object, state: Iterable[object], config: Iterable[object]) -> None:
        self._program = program
        self._state = _by_class(state, "state") if state else {}
        self._config = _by_class(config, "config") if config else {}
        for cls in self._config:
            require_configuration(cls)
        self._names: set[str] | None = None
        self._numbers: dict[str, int] = {}
        self.folds: dict[object, object] = {}

    def state(self, cls: type[_T]) -> _T:
        for value in (self._state.get(cls), *self._state.values()):
            if isinstance(value, cls):
                return value
        self._state[cls] = made = cls()
        return made

    def config(self, cls: type[_ModelT]) -> _ModelT:
        if isinstance(known := self._config.get(cls), cls):
            return known
        require_configuration(cls)
        found = next((value for value in self._config.values() if isinstance(value, cls)), None)
        try:
            self._config[cls] = value = cls() if found is None else found
        except ValidationError as error:
            fields = ", ".join(f"{each['loc'][0]}=..." for each in error.errors() if each["loc"])
            problem = f"the configuration {cls.__name__} was not given, and has no default"
            hint = f"pass config=[{cls.__name__}({fields})], or use --set on the command line"
            raise LookupError(with_hint(problem, hint)) from None
        return value

    def fresh(self, prefix: str) -> str:
        if self._names is None:
            self._names = set(_strings(self._program))
        number = self._numbers.get(prefix, 0)
        while (name := f"{prefix}_{number}") in self._names:
            number += 1
        self._numbers[prefix] = number + 1
        return name


def _by_class(values: Iterable[object], option: str) -> dict[type, object]:
    if isinstance(values, BaseModel) or (option == "config" and isinstance(values, Mapping | str)):
        problem = f"{option}= is a {type(values).__name__}, not a list of models"
        raise ValueError(with_hint(problem, f"write {option}=[...]"))
    found: dict[type, object] = {}
    for value in values:
        if isinstance(value, type) or type(value) in found:
            problem = f"{option}= holds {brief(value)}, a class or a second of its class"
            raise ValueError(with_hint(problem, "pass one instance of each class"))
        found[type(value)] = value
    return found


def _strings(program: object) -> Iterator[str]:
    values = [
        getattr(op, field.name)
        for op in walk(program)
        for field in layout_of(type(op)).fields
        if field.kind in ("data", "nested") and not field.opaque
    ]
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, frozenset):
            values += value
        elif not isinstance(value, int | Op) and (parts := parts_of(value)):
            values += [*parts[1], *(value if isinstance(value, Mapping) else ())]
