"""Random op classes with binders of every kind, their programs, and an evaluator for those.

The evaluator works from the `Shape` that each class was made from, and calls nothing of the core.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from srdatalog.ir.core import Binds, Dialect, Namespace, Op, Refers, operation

FIXED = Dialect("fixed")
VARS, LABELS = Namespace(name="variable", open=True), Namespace(name="label", open=True)
POOL = ("x", "y", "x_0", "x_1")  # The last two are what the core would like to make up.


@operation(FIXED)
class Var(Op):
    name: Annotated[str, Refers(VARS)]


@operation(FIXED)
class Num(Op):
    value: int


@operation(FIXED)
class Unit(Op):
    body: tuple[Op, ...]


@operation(FIXED)
class Let(Op):
    """It means its body, with its value for its name."""

    name: Annotated[str, Binds(VARS, over=("body",), value="value")]
    value: Op
    body: Op


@dataclass(frozen=True)
class Shape:
    """One field. `kind` is data, op, ops, arms, binds or refers."""

    name: str
    kind: str
    space: Namespace = VARS
    over: object = None
    is_tuple: bool = False

    def annotation(self):
        plain = {"data": str, "op": Op | None, "ops": tuple[Op, ...]}
        if self.kind == "arms":
            return Mapping[str, tuple[Op, ...]]
        if self.kind in plain:
            return plain[self.kind]
        mark = Refers(self.space) if self.kind == "refers" else Binds(self.space, over=self.over)
        return Annotated[tuple[str | None, ...] if self.is_tuple else str, mark]


class Language:
    def __init__(self, random, *, graph=False):
        self.dialect = Dialect("random", graph=graph)
        self.shapes = {Unit: [Shape("body", "ops")], Num: [Shape("value", "data")]}
        self.classes = [self._some_class(random, f"Op{number}") for number in range(4)]

    def _some_class(self, random, name):
        operands = [f"part{number}" for number in range(random.randrange(4))]
        shapes = [Shape(x, random.choice(["op", "op", "ops", "arms"])) for x in operands]
        for number in range(random.randrange(4)):
            some = tuple(random.sample(operands, random.randint(bool(operands), len(operands))))
            over = random.choice([some or Unit, some or "following", "following", Unit])
            space = random.choice([VARS, VARS, VARS, LABELS])
            shapes.append(Shape(f"binder{number}", "binds", space, over, random.random() < 0.3))
        if random.random() < 0.5 or not shapes:
            space = random.choice([VARS, VARS, LABELS])
            shapes.append(Shape("use", "refers", space, is_tuple=random.random() < 0.3))
            shapes.append(Shape("note", "data"))
        random.shuffle(shapes)
        fields = {shape.name: shape.annotation() for shape in shapes}
        cls = operation(self.dialect)(type(name, (Op,), {"__annotations__": fields}))
        self.shapes[cls] = shapes
        return cls

    def program(self, random, depth=3, *, lets=False, made=None):
        """Some ops stand twice. Nothing in it binds a name outside it."""
        made = [] if made is None else made
        return Unit(self._some_ops(random, depth, lets, made))

    def _some_ops(self, random, depth, lets, made):
        return tuple(self._op(random, depth, lets, made) for _ in range(random.randint(1, 3)))

    def _op(self, random, depth, lets, made):
        choice = random.random()
        if made and choice < 0.1:
            return random.choice(made)
        if depth == 0 or choice < 0.3:
            op = Var(random.choice(POOL))
        elif lets and choice < 0.6:
            value = random.choice([Var(random.choice(POOL)), self.program(random, 0)])
            body = self.program(random, depth - 1, lets=lets, made=made)
            op = Let(random.choice(POOL), value, body)
        elif choice > 0.9:
            op = self.program(random, depth - 1, lets=lets, made=made)
        else:
            cls = random.choice(self.classes)
            op = cls(*(self._value(random, x, depth - 1, lets, made) for x in self.shapes[cls]))
        made.append(op)
        return op

    def _value(self, random, shape, *rest):
        match shape.kind:
            case "op":
                return self._op(random, *rest) if random.random() < 0.9 else None
            case "ops":
                return self._some_ops(random, *rest)
            case "arms":
                return {key: self._some_ops(random, *rest) for key in "ab"[: random.randrange(3)]}
        if shape.is_tuple:
            return tuple(random.sample([None, *POOL], random.randrange(3)))
        return random.choice(POOL)

    def meaning(self, program, values=None):
        """Return the program as a flat list, with a number for each binding in place of its name.

        A free name in `values` means its value, in which every free name means itself.
        """
        env = {(VARS, name): (value, {}) for name, value in (values or {}).items()}
        numbers = {}
        return [
            numbers.setdefault(x, len(numbers)) if type(x) is object else x
            for x in self._evaluate(program, env, {}, {})
        ]

    def _evaluate(self, op, env, labels, declared):
        """`labels` has the bindings of the `Unit` around, and `declared` those for siblings."""
        if isinstance(op, Let):
            return self._evaluate(op.body, {**env, (VARS, op.name): (op.value, env)}, labels, {})
        if isinstance(op, Var):
            return self._use((VARS, op.name), env)
        inner = labels
        if isinstance(op, Unit):
            inner = {key: object() for x in op.body for key in self._labels(x)}
            env = env | inner
        own = {at: (key, shape, object()) for at, key, shape in self.binders(op)}
        found = [type(op)]
        for shape in self.shapes[type(op)]:
            value = getattr(op, shape.name)
            if shape.kind == "data":
                found.append(value)
            elif shape.kind in ("binds", "refers"):
                for index, name in enumerate(value if shape.is_tuple else [value]):
                    key, at = (shape.space, name), (shape.name, index)
                    if name is None:
                        found.append(None)
                    elif shape.kind == "refers":
                        found += self._use(key, env)
                    elif shape.over == "following":
                        found.append(declared.get(at, key))
                    else:
                        found.append(labels[key] if shape.over is Unit else own[at][2])
            else:
                opened = {k: x for k, s, x in own.values() if _is_over(s, shape.name)}
                found += self._operands(value, env | opened, inner)
            found.append(";")
        return found

    def _operands(self, value, env, labels):
        if value is None or isinstance(value, Op):
            return [None] if value is None else self._evaluate(value, env, labels, {})
        if isinstance(value, Mapping):
            return [x for key in value for x in (key, *self._operands(value[key], env, labels))]
        found = []
        for item in value:
            keys = {at: key for at, key, shape in self.binders(item) if shape.over == "following"}
            declared = {at: object() for at in keys}
            found += [*self._evaluate(item, env, labels, declared), ","]
            env = env | {keys[at]: declared[at] for at in keys}
        return found

    def _use(self, key, env):
        match env.get(key):
            case None:
                return [("free", *key)]
            case (value, outer):
                return self._evaluate(
                    Var(value) if isinstance(value, str) else value, outer, {}, {}
                )
            case binding:
                return [binding]

    def binders(self, op):
        for shape in self.shapes.get(type(op), ()):
            value = getattr(op, shape.name)
            names = () if shape.kind != "binds" else value if shape.is_tuple else [value]
            for index, name in enumerate(names):
                if name is not None:
                    yield (shape.name, index), (shape.space, name), shape

    def _labels(self, value):
        if isinstance(value, Mapping | tuple):
            for item in value.values() if isinstance(value, Mapping) else value:
                yield from self._labels(item)
        elif type(value) in self.classes:
            yield from (key for _, key, shape in self.binders(value) if shape.over is Unit)
            for shape in self.shapes[type(value)]:
                yield from self._labels(getattr(value, shape.name))


def _is_over(shape, field):
    return isinstance(shape.over, tuple) and field in shape.over
