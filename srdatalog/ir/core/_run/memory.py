"""What the rules of one run share."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from .._base.wording import brief, with_hint
from .._ops.fresh import NameSupply
from .._registry.configuration import require_configuration

_T = TypeVar("_T")
_ModelT = TypeVar("_ModelT", bound=BaseModel)


class Memory:
    """What the rules of one run share: state, configuration, the names in use, and folds."""

    def __init__(self, program: object, state: Iterable[object], config: Iterable[object]) -> None:
        self._state = _by_class(state, "state") if state else {}
        self._config = _by_class(config, "config") if config else {}
        for cls in self._config:
            require_configuration(cls)
        self.names = NameSupply(program)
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
