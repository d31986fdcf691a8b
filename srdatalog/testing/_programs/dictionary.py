"""A fuzzer's dictionary: the constants, op classes and helpers that some code mentions.

These only steer the search, so to miss one, or to take in one too many, costs no correctness.
"""

import dis
import functools
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType

from srdatalog.ir.core import Compiler, Dialect, Op, PassDriver, Phase, Pipeline, walk
from srdatalog.ir.core._ops import exact, field_types, is_record, layout_of, record_values

_MOST_OBJECTS, _MOST_ITEMS, _LONGEST_TEXT = 5000, 300, 40
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_INNER = ("__", "model_")  # The attributes of Python, and of pydantic.
_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT", "RETURN_CONST")
_REGISTRY = (Compiler, Dialect, PassDriver, Phase, Pipeline)


class Dictionary:
    """What can be reached from some functions or values, in an order that never varies."""

    def __init__(self, *sources: object) -> None:
        self.classes: list[type[Op]] = []
        self.ops: list[Op] = []
        self.codes: list[CodeType] = []
        self.names: set[str] = set()
        self._values: dict[type, dict[object, object]] = {}
        self._packages = set(map(_package, sources)) - sys.stdlib_module_names
        found, seen = list(sources), {id(None)}
        for each in found:
            if id(each) not in seen and len(seen) < _MOST_OBJECTS:
                seen.add(id(each))
                found += self._take(each)

    def values(self, cls: type) -> list[object]:
        return list(self._values.get(cls, {}).values())

    def appeal(self, op: Op) -> int:
        """Count the words of an op, such as its opcode, that are mentioned."""
        words = (x for x in _contents(op) if isinstance(x, str | Enum))
        return sum(exact(x) in self._values.get(type(x), ()) for x in words)

    def _take(self, found: object) -> Iterable[object]:
        """Note one object, and return those that it leads to."""
        match found:
            case str() | bytes() if len(found) > _LONGEST_TEXT:
                pass  # It is a message.
            case _ if isinstance(found, field_types.SCALARS):
                self._values.setdefault(type(found), {}).setdefault(exact(found), found)
            case Op():
                self.ops.append(found)
                return [x for op in islice(walk(found), _MOST_ITEMS) for x in _contents(op)]
            case type() if issubclass(found, Op):
                self.classes.append(found)
            case type() if not issubclass(found, Enum):
                return _public(vars(found)) if self._is_users(found) else ()
            case FunctionType():
                return self._function(found)
            case MethodType():
                return found.__func__, found.__self__
            case functools.partial():
                return found.func, *found.args, *found.keywords.values()
            case Mapping():
                return [x for pair in islice(found.items(), _MOST_ITEMS) for x in pair]
            case tuple() | list():
                return found[:_MOST_ITEMS]
            case set() | frozenset() if len(found) <= _MOST_ITEMS:
                return sorted(found, key=repr)
            case _ if not isinstance(found, (type, ModuleType, *_REGISTRY)):
                return self._instance(found)
        return ()

    def _instance(self, found: object) -> Iterator[object]:
        if is_record(type(found)):
            yield from record_values(found).values()
        attributes = getattr(found, "__dict__", {})
        yield attributes.get("__wrapped__")
        if self._is_users(type(found)):
            yield from (type(found), *_public(attributes))

    def _function(self, function: FunctionType) -> Iterator[object]:
        yield getattr(function, "__wrapped__", None)
        if not self._is_users(function):
            return
        codes = [function.__code__]
        for code in codes:
            codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        self.codes += codes
        names = list(dict.fromkeys(name for code in codes for name in code.co_names))
        self.names.update(names)
        steps = (step for code in codes for step in dis.get_instructions(code))
        yield from (x.argval for x in steps if x.opname in _LOADS)  # That leaves out a docstring.
        outer = [function.__globals__[name] for name in names if name in function.__globals__]
        outer += [function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # The variable is not assigned yet.
                outer.append(cell.cell_contents)
        for each in outer:  # It grows, as `module.Enum.MEMBER` is followed.
            if isinstance(each, ModuleType | type) and len(outer) < _MOST_ITEMS:
                scope = {**vars(each), **getattr(each, "_member_map_", {})}
                outer += [scope[name] for name in names if name in scope]
        yield from outer

    def _is_users(self, found: object) -> bool:
        if not isinstance(found, FunctionType):
            members = vars(found).values() if isinstance(found, type) else ()
            return any(isinstance(x, FunctionType) and self._is_users(x) for x in members)
        module = str(found.__globals__.get("__name__"))  # A wrapper has a borrowed `__module__`.
        is_library = found.__code__.co_filename.startswith((*_LIBRARIES, "<frozen"))
        is_ours = module.startswith(("srdatalog.ir.core", "srdatalog.testing"))
        return not is_ours and (not is_library or _package(found) in self._packages)


def background_of(dialects: Sequence[Dialect], *others: object) -> Dictionary:
    """Gather what the verifiers, the ops' own methods and the rules mention, and `others`."""
    members = (x for dialect in dialects for cls in dialect.ops for x in vars(cls).values())
    methods = [x for x in members if isinstance(x, FunctionType)]
    rules = [rule.apply for d in dialects for rule in (*d.rewrites, *d.lowerings)]
    found = Dictionary(*others, *(dialect.verifier for dialect in dialects), *rules, *methods)
    found.classes.clear()  # No class is to be preferred to another.
    return found


def _package(found: object) -> str:
    return str(getattr(found, "__module__", "")).partition(".")[0]


def _public(attributes: Mapping[str, object]) -> list[object]:
    return [x for key, x in attributes.items() if key == "__call__" or not key.startswith(_INNER)]


def _contents(op: Op) -> list[object]:
    fields = (field for field in layout_of(type(op)).data_fields if not field.opaque)
    return [type(op), *(getattr(op, field.name) for field in fields)]
