"""Pickling between a process and its forks, which have the same objects at the same addresses."""

import io
import pickle
from collections.abc import Iterable

from srdatalog.ir.core import Op, walk
from srdatalog.ir.core._ops import layout_of


class Transport:
    """Sends by address each class and `known` object that existed before the fork.

    So an op needs no importable class. An opaque value that was made since then, and that does
    not pickle, arrives as `None`.
    """

    def __init__(self, known: Iterable[object]) -> None:
        self._known: dict[int, object] = {id(None): None}
        classes: list[type] = [object]
        for cls in classes:
            if id(cls) not in self._known:
                self._known[id(cls)] = cls
                classes += type.__subclasses__(cls)
        self._known |= {id(each): each for each in known}

    def dumps(self, value: object) -> bytes:
        _Pickler(stream := io.BytesIO(), self._known).dump(value)
        return stream.getvalue()

    def loads(self, data: bytes) -> object:
        return _Unpickler(io.BytesIO(data), self._known).load()


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, known: dict[int, object]) -> None:
        super().__init__(stream)
        self._known, self._lost = known, set[int]()

    def persistent_id(self, obj: object) -> int | None:
        if isinstance(obj, Op):
            fields = ((op, x) for op in walk(obj) for x in layout_of(type(op)).fields)
            opaque = (getattr(op, x.name) for op, x in fields if x.opaque)
            self._lost |= {id(x) for x in opaque if id(x) not in self._known and not _pickles(x)}
        return id(None) if id(obj) in self._lost else id(obj) if id(obj) in self._known else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, known: dict[int, object]) -> None:
        super().__init__(stream)
        self._known = known

    def persistent_load(self, pid: int) -> object:
        return self._known[pid]


def _pickles(value: object) -> bool:
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return False
    return True
