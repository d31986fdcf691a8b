"""The mapping that an op holds."""

from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")


class FrozenMapping(Mapping[_K, _V]):
    """What an op holds where it was given a mapping. It keeps the order.

    By itself it compares as a dict does. Between two ops that hold one, the order counts.
    """

    __slots__ = ("_items",)

    def __init__(self, items: Iterable[tuple[_K, _V]]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: _K) -> _V:
        return self._items[key]

    def __iter__(self) -> Iterator[_K]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    # `Mapping` would provide these, but several times slower.

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def keys(self) -> KeysView[_K]:
        return self._items.keys()

    def values(self) -> ValuesView[_V]:
        return self._items.values()

    def items(self) -> ItemsView[_K, _V]:
        return self._items.items()

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return FrozenMapping, (list(self._items.items()),)
