"""`substitute`, `rename_binders` and `alpha_equal`, which rebuild a program under its scopes."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import cached_property
from itertools import count as numbers
from typing import TypeVar, cast

from .._base.op import SITE, Op, display_name, require_op
from .._base.wording import brief, with_hint
from .containers import gather
from .counts import Key, count, items
from .layout import layout_of, replaced
from .marks import Namespace, name_of_namespace
from .names import Bound, bound_by, names_in, references, summary
from .scoping import events
from .traversal import children, walk

_OpT = TypeVar("_OpT", bound=Op)
_Task = Generator[Op, Op, Op]  # It yields each operand, and is sent what that has become.
_FEW_NAMES = 8


def free_names(op: Op, namespace: Namespace) -> frozenset[str]:
    """Return the names of a namespace that `op` refers to, and does not bind itself."""
    require_op(op)
    space = name_of_namespace(namespace)
    return frozenset(name for (each, name), _ in items(summary(op).free) if each == space)


def substitute(op: _OpT, namespace: Namespace, values: Mapping[str, Op | str]) -> _OpT:
    """Put an op in the place of each free reference to some names. A `str` only renames those.

    A binder that would capture a name of what is put in is renamed.
    """
    require_op(op)
    # As in any field, the caller answers for what takes the place of the root.
    return cast("_OpT", _Substitution(op, namespace, values).run())


def rename_binders(op: _OpT, namespace: Namespace, fresh: Callable[[str], str]) -> _OpT:
    """Give each binding whose scope lies within `op`, and its references, the name `fresh(old)`."""
    require_op(op)
    return cast("_OpT", _Freshening(op, namespace, fresh).run())  # A copy is of the same class.


def alpha_equal(left: Op, right: Op) -> bool:
    """Tell whether two ops are equal, but for the names of the bindings within them."""
    require_op(left)
    require_op(right)
    taken, prefix = _names(left) | _names(right), "v"
    while any(name.startswith(prefix) for name in taken):
        prefix += "_"
    return _Numbering(left, prefix).run() == _Numbering(right, prefix).run()


def _names(root: Op) -> set[str]:
    return {
        key[1] for op in walk(root) for key in (*references(op), *(x.key for x in bound_by(op)))
    }


def _shared(root: Op, is_untouched: Callable[[Op], bool]) -> set[int]:
    """Return the ids of the ops that stand twice, outside the parts that stay as they are."""
    uses: Counter[int] = Counter()
    found = [root]
    for op in found:
        for child in children(op):
            uses[id(child)] += 1
            if uses[id(child)] == 1 and (summary(child).following or not is_untouched(child)):
                found.append(child)
    return {key for key, number in uses.items() if number > 1}


class _Renaming:
    """Rebuilds a program with the names that `choose` gives to its bindings."""

    def __init__(self, root: Op) -> None:
        self.root = root
        self.visible: dict[Key, list[str]] = {}  # The new names of the bindings that are open.
        self.depth = 0  # How many those are.
        self.unrepeatable = 0  # How many choices could not be made the same way twice.
        self.shared: set[int] = set()  # Of the ops that may have to be rebuilt.
        self._wide: dict[tuple[Key, object], list[str]] = {}

    def choose(self, bound: Bound, scope: Op) -> str:
        raise NotImplementedError

    def is_untouched(self, op: Op) -> bool:
        return False

    def free(self, op: Op, key: Key) -> Op | str:
        """Return what a free reference becomes: a name, or an op to take the place of `op`."""
        return key[1]

    def run(self) -> Op:
        known: dict[object, Op] = {}
        stack: list[tuple[_Task, object, int]] = [(self._rebuild(self.root, {}), None, 0)]
        self.shared = _shared(self.root, self.is_untouched)
        result: Op | None = None
        while stack:
            task, key, choices = stack[-1]
            try:
                op = next(task) if result is None else task.send(result)
            except StopIteration as stop:
                result = stop.value
                stack.pop()
                if key is not None and choices == self.unrepeatable and result is not None:
                    known[key] = result
                continue
            own, self._chosen = self._chosen, {}
            key = self._context(op, own) if id(op) in self.shared else None
            if (result := known.get(key)) is None:
                stack.append((self._rebuild(op, own), key, self.unrepeatable))
        assert result is not None
        return result

    _chosen: dict[tuple[str, int], str]  # The names that the next operand binds for its siblings.

    def _context(self, op: Op, own: dict[tuple[str, int], str]) -> object:
        """Return all that the rebuilding of a shared op depends on."""
        seen = (self.visible.get(key, [])[-1:] for key, _ in items(summary(op).free))
        exported = summary(op).exported
        wide = (
            self._wide.get((key, cls), [])[-1:]
            for cls in exported
            for key, _ in items(exported[cls])
        )
        return id(op), self.depth, *own.values(), *map(tuple, seen), *map(tuple, wide)

    def _rebuild(self, op: Op, names: dict[tuple[str, int], str]) -> _Task:
        """`names` has the new names of what the op binds, by field and number."""
        chosen: dict[tuple[int, str, int], str] = {}
        siblings: dict[tuple[str, int], str] = {}
        values: dict[str, object] = {}
        new: list[Op] = []
        for event in events(op):
            if event[0] == "operand":
                child = event[1]
                following = (x for x in bound_by(child) if x.mark.over == "following")
                siblings = {(x.field.name, x.number): self.choose(x, op) for x in following}
                self._chosen = dict(siblings)
                new.append(child if not siblings and self.is_untouched(child) else (yield child))
            elif event[0] == "self":
                if isinstance(whole := self._references(op, values), Op):
                    return whole
            elif event[0] == "open":
                bound, place = event[1], (event[1].field.name, event[1].number)
                if bound.mark.over != "following" and (id(bound.op), *place) not in chosen:
                    chosen[id(bound.op), *place] = self.choose(bound, op)
                name = (
                    siblings[place]
                    if bound.mark.over == "following"
                    else chosen[id(bound.op), *place]
                )
                self._open(bound, name)
                if isinstance(bound.mark.over, tuple):
                    names[place] = name
            else:
                self._close(event[1])
        for bound in bound_by(op):
            outer = self._wide.get((bound.key, bound.mark.over))
            name = outer[-1] if outer else names.get((bound.field.name, bound.number), bound.key[1])
            _put(values, op, bound.field.name, bound.number, name)
        return _copy(op, new, values)

    def _open(self, bound: Bound, name: str) -> None:
        self.depth += 1
        self.visible.setdefault(bound.key, []).append(name)
        if isinstance(bound.mark.over, type):
            self._wide.setdefault((bound.key, bound.mark.over), []).append(name)

    def _close(self, bound: Bound) -> None:
        self.depth -= 1
        self.visible[bound.key].pop()
        if isinstance(bound.mark.over, type):
            self._wide[bound.key, bound.mark.over].pop()

    def _references(self, op: Op, values: dict[str, object]) -> Op | None:
        for field, mark in layout_of(type(op)).references:
            for number, name in enumerate(names_in(op, field)):
                key = mark.namespace.name, name
                new = self.visible[key][-1] if self.visible.get(key) else self.free(op, key)
                if isinstance(new, Op):
                    return new
                _put(values, op, field.name, number, new)
        return None


def _put(values: dict[str, object], op: Op, field: str, number: int, name: str) -> None:
    """Change one name of a field. `number` counts the names, and not any `None` among them."""
    old = getattr(op, field)
    if not isinstance(old, tuple):
        if name != old:
            values[field] = name
        return
    index = number if None not in old else [n for n, x in enumerate(old) if x is not None][number]
    if name != old[index]:
        cast("list[object]", values.setdefault(field, list(old)))[index] = name


def _copy(op: Op, new: list[Op], values: dict[str, object]) -> Op:
    layout, origin = layout_of(type(op)), SITE.get().origin
    if any(a is not b for a, b in zip(children(op), new, strict=True)):
        rest = iter(new)
        operands = [next(rest) if isinstance(x, Op) else x for x in layout.operands(op)]
        op = layout.rebuild(op, operands, origin)
    fields = {name: tuple(x) if isinstance(x, list) else x for name, x in values.items()}
    return replaced(op, fields, origin) if fields else op


class _Freshening(_Renaming):
    def __init__(self, root: Op, namespace: Namespace, fresh: Callable[[str], str]) -> None:
        super().__init__(root)
        self._space, self._fresh = name_of_namespace(namespace), fresh

    def choose(self, bound: Bound, scope: Op) -> str:
        space, name = bound.key
        if space != self._space:
            return name
        self.unrepeatable += 1
        if not isinstance(new := self._fresh(name), str):
            raise TypeError(f"fresh({name!r}) returned {brief(new)}, which is no name")
        return new


class _Numbering(_Renaming):
    """Names each binding after the number of those around it."""

    def __init__(self, root: Op, prefix: str) -> None:
        super().__init__(root)
        self._prefix = prefix

    def choose(self, bound: Bound, scope: Op) -> str:
        return f"{self._prefix}{self.depth}_{bound.field.name}_{bound.number}"


class _Substitution(_Renaming):
    def __init__(self, root: Op, namespace: Namespace, values: Mapping[str, Op | str]) -> None:
        super().__init__(root)
        free, space = summary(root).free, name_of_namespace(namespace)
        self._values: dict[Key, Op | str] = {
            (space, name): x for name, x in values.items() if count(free, (space, name))
        }
        self._carriers: dict[Key, list[Key]] = {}  # For each name put in, what it comes in with.
        for key, value in self._values.items():
            if not isinstance(value, Op | str):
                raise TypeError(f'the value for "{key[1]}" is {brief(value)}, not an op or a name')
            inside = items(summary(value).free) if isinstance(value, Op) else [((space, value), 1)]
            for other, _ in inside:
                self._carriers.setdefault(other, []).append(key)
        self._renamed: set[Key] = set()

    def choose(self, bound: Bound, scope: Op) -> str:
        over = bound.mark.over
        fields = [getattr(scope, name) for name in over] if isinstance(over, tuple) else None
        region = (
            [x for value in fields for x in gather(value) if isinstance(x, Op)]
            if fields
            else [scope]
        )
        for key in self._carriers.get(bound.key, ()):
            is_live = not self.visible.get(key) and (key != bound.key or over == "following")
            if is_live and any(count(summary(op).free, key) for op in region):
                if not self._renamed:  # From now on, any part may be touched.
                    self.shared = _shared(self.root, lambda op: False)
                self._renamed.add(bound.key)
                candidates = (bound.key[1] + f"_{number}" for number in self._numbers)
                return next(name for name in candidates if name not in self._taken)
        return bound.key[1]

    @cached_property
    def _taken(self) -> set[str]:
        given = (_names(x) if isinstance(x, Op) else {x} for x in self._values.values())
        return _names(self.root).union(*given)

    @cached_property
    def _numbers(self) -> Iterator[int]:
        return numbers(1)

    def is_untouched(self, op: Op) -> bool:
        found = summary(op)
        if found.exported and self._renamed:
            return False
        if len(self._values) + len(self._renamed) > _FEW_NAMES:
            return not found.free
        return not any(count(found.free, key) for key in (*self._values, *self._renamed))

    def free(self, op: Op, key: Key) -> Op | str:
        value = self._values.get(key, key[1])
        if isinstance(value, str) or _is_variable(op):
            return value
        if _is_variable(value) and references(value)[0][0] == key[0]:
            return references(value)[0][1]
        problem = f'{display_name(type(op))} holds "{key[1]}" as a name, so no op can stand there'
        raise ValueError(with_hint(problem, "substitute another name for it"))


def _is_variable(op: Op) -> bool:
    """Tell whether an op is nothing but one reference, and perhaps some data."""
    layout = layout_of(type(op))
    names = [getattr(op, field.name) for field, _ in layout.references]
    return not (layout.operand_fields or layout.binders) and [*map(type, names)] == [str]
