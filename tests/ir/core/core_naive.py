"""A language with every kind of field and binder, and a driver for it that keeps nothing.

The naive driver holds the whole program and a path into it. It works out each answer from those
alone, and rebuilds the program after every firing.
"""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from srdatalog.ir.core import Binds, Dialect, Namespace, Op, Refers, inherited, operation

SOURCE, TARGET = Dialect("source"), Dialect("target")
VARS, NAMES = Namespace(name="variable", open=True), "xyz"


@operation(SOURCE)
class Node(Op):
    """A random rule fires only on a rank above zero, and builds ops of a lower one."""

    rank: int


@operation(SOURCE)
class Pair(Node):
    first: Op
    second: Op | None


@operation(SOURCE)
class Row(Node):
    items: tuple[Op, ...]


@operation(SOURCE)
class Case(Node):
    arms: tuple[tuple[str, tuple[Op, ...]], ...]
    named: Mapping[str, Op]


@operation(SOURCE)
class Fun(Node):
    params: Annotated[tuple[str, ...], Binds(VARS, over=("body",))]
    body: tuple[Op, ...]


@operation(SOURCE)
class Var(Node):
    name: Annotated[str, Refers(VARS)]


@operation(SOURCE)
class Let(Node):
    name: Annotated[str, Binds(VARS, over=("body",), value="value")]
    value: Op
    body: Op


@operation(SOURCE)
class Def(Node):
    name: Annotated[str, Binds(VARS, over="following", value="value")]
    value: Op


@operation(SOURCE)
class Label(Node):
    name: Annotated[str, Binds(VARS, over=Fun, value="value")]
    value: Op


@operation(TARGET)
class Out(Op):
    rank: int
    items: tuple[Op, ...]
    note: str = ""


@inherited(root=0)
def weight(parent, field, above):
    """It depends on the operands in the other fields."""
    others = [x.rank for path, x in operands(parent) if path[0] != field]
    return (above + parent.rank + sum(others)) % 3


def program(random, size, *, shared):
    """Each op takes its operands from the last few, so with `shared` some stand twice."""
    made = []

    def make(size):
        if shared and made and random.random() < 0.25:
            return random.choice(made[-5:])
        rank, name = random.randrange(3), random.choice(NAMES)

        def one():
            return make(size // 2)

        def many():
            return tuple(make(size // 3) for _ in range(random.randrange(5)))

        leaves = [lambda: Node(rank), lambda: Var(rank, name), lambda: Var(rank, name)]
        inner = [
            lambda: Pair(rank, one(), one() if random.randrange(3) else None),
            lambda: Row(rank, many()),
            lambda: Row(rank, many()),
            lambda: Case(rank, (("a", many()), ("b", many()[:1])), {"k": make(size // 4)}),
            lambda: Fun(rank, tuple(name[: random.randrange(2)]), many()),
            lambda: Let(rank, name, one(), one()),
            lambda: Def(rank, name, make(size // 4)),
            lambda: Def(rank, name, make(size // 4)),
            lambda: Label(rank, name, make(size // 4)),
        ]
        made.append(random.choice(inner if size > 1 else leaves + inner[6:] * size)())
        return made[-1]

    return Row(0, tuple(make(size) for _ in range(random.randrange(1, 4))))


def dense_program(random):
    """Wide blocks in one function, in which many binders shadow one another."""
    names = NAMES if random.random() < 0.7 else [*NAMES, *(f"n{n}" for n in range(30))]
    labels = random.sample(names, len(names))

    def statement(depth):
        rank, name, kind = random.randrange(3), random.choice(names), random.random()
        value = random.choice([Node(random.randrange(3)), Var(rank, random.choice(names))])
        if kind < 0.1 and depth:
            return block(depth - 1, 5)
        if kind < 0.25 and labels:
            return Label(rank, labels.pop(), value)
        if kind < 0.35:
            return Let(rank, name, value, statement(0))
        return Def(rank, name, value) if kind < 0.7 else Var(rank, name)

    def block(depth, most):
        return Row(random.randrange(2), tuple(statement(depth) for _ in range(most)))

    return Row(0, (Fun(0, ("x",), (block(1, random.choice([4, 8, 34])), statement(1))),))


def operands(op):
    """List each operand with its path in `op`: a field, then keys."""

    def inside(value, path):
        if isinstance(value, Op):
            yield path, value
        elif isinstance(value, tuple | Mapping):
            for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from inside(item, (*path, key))

    return [x for f in dataclasses.fields(op) for x in inside(getattr(op, f.name), (f.name,))]


def positions(op, way=()):
    """List each op with the way to it, which is a path for each ancestor."""
    below = (positions(x, (*way, path)) for path, x in operands(op))
    return [(way, op), *(found for each in below for found in each)]


def as_tree(op):
    for path, operand in operands(op):
        op = replaced(op, path, [as_tree(operand)])
    return dataclasses.replace(op)


class Misfit(Exception):
    pass


def replaced(value, path, new):
    key, rest = path[0], path[1:]
    old = getattr(value, key) if isinstance(value, Op) else value[key]
    new = [replaced(old, rest, new)] if rest else new
    if isinstance(value, tuple):
        return (*value[:key], *new, *value[key + 1 :])
    if len(new) != 1 and (new or key != "second"):
        raise Misfit
    item = new[0] if new else None
    return (
        dataclasses.replace(value, **{key: item}) if isinstance(value, Op) else {**value, key: item}
    )


class Binding(NamedTuple):
    op: Op
    value: Op | None
    way: tuple
    owner: tuple  # The way to the op at which its scope ends.


class Naive:
    """The context of the op at the end of `way`."""

    def __init__(self, root, way):
        self.root, self.way, self.line = root, way, [root]
        for path in way:
            self.line.append(dict(operands(self.line[-1]))[path])
        self.op = self.line[-1]

    def fired(self, new):
        """Return the program with some ops in the place of this one."""
        for parent, path in zip(self.line[-2::-1], self.way[::-1], strict=True):
            new = [replaced(parent, path, new)]
        return new[0]

    def ancestors(self):
        for parent, path in zip(self.line[-2::-1], self.way[::-1], strict=True):
            yield parent, path[0], path[1] if path[1:] and isinstance(path[1], int) else None

    @property
    def parent(self):
        return self.enclosing(Op)

    def enclosing(self, cls):
        return next((op for op in self.line[-2::-1] if isinstance(op, cls)), None)

    def inherited(self, function):
        value = function.root
        for parent, path in zip(self.line, self.way, strict=False):
            value = function(parent, path[0], value)
        return value

    def labels(self, depth):
        """List the labels that are for all of the function at a depth."""
        found = positions(self.line[depth], self.way[:depth])
        inner = [way for way, op in found[1:] if isinstance(op, Fun)]
        return [
            Binding(op, op.value, way, self.way[:depth])
            for way, op in found
            if isinstance(op, Label) and not any(way[: len(fun)] == fun for fun in inner)
        ]

    def lookup(self, namespace, name):
        """Offer the value only if each of its references keeps its binder when it is moved here."""
        found = self.resolve(name)
        if found is None or found.value is None:
            return found
        home = (*found.way, ("value",))
        for way, op in positions(found.value, home):
            if isinstance(op, Var):
                there, here = Naive(self.root, way).resolve(op.name), self.resolve(op.name)
                is_inner = there and there.owner[: len(home)] == home
                if not is_inner and (there and there.way) != (here and here.way):
                    return found._replace(value=None)
        return found

    def resolve(self, name):
        for depth in reversed(range(len(self.line))):
            op, way = self.line[depth], self.way[:depth]
            path = self.way[depth] if depth < len(self.way) else (None,)
            for at, sibling in reversed(operands(op)) if isinstance(path[-1], int) else ():
                is_earlier = at[:-1] == path[:-1] and at[-1] < path[-1]
                if is_earlier and isinstance(sibling, Def) and sibling.name == name:
                    return Binding(sibling, sibling.value, (*way, at), way)
            for label in self.labels(depth) if isinstance(op, Fun) else ():
                if label.op.name == name:
                    return label
            if path[0] == "body" and name in (op.params if isinstance(op, Fun) else [op.name]):
                return Binding(op, getattr(op, "value", None), way, way)
        return None

    def uses(self, namespace, name):
        binds = not isinstance(self.op, Var) and name == getattr(self.op, "name", "")
        seen = self.resolve(name)
        way = self.way if binds or name in getattr(self.op, "params", ()) else seen and seen.way
        found = [at for at, op in positions(self.root) if isinstance(op, Var) and op.name == name]
        bindings = [Naive(self.root, at).resolve(name) for at in found]
        return sum(binding is not None and binding.way == way for binding in bindings)


def has_duplicates(root):
    for way, op in positions(root):
        names = (
            [x.op.name for x in Naive(root, way).labels(len(way))] if isinstance(op, Fun) else []
        )
        if len(set(names)) < len(names):
            return True
    return False
