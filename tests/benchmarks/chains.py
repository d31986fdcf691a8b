"""Chains of definitions, with small rules that ask the driver about names."""

from typing import Annotated

from workloads import CALC, Add, Const, driver_for, fold, located

from srdatalog.ir.core import Binds, Dialect, Namespace, Op, Refers, operation, rewrite

NAMES, VARS = Dialect("names"), Namespace(name="variable")


@operation(NAMES)
class Var(Op):
    name: Annotated[str, Refers(VARS)]


@operation(NAMES)
class Let(Op):
    name: Annotated[str, Binds(VARS, over=("body",), value="value")]
    value: Op
    body: Op


@operation(NAMES)
class Define(Op):
    name: Annotated[str, Binds(VARS, over="following")]
    value: Op


@operation(NAMES)
class Copy(Op):
    """A definition in one op, as xDSL has it."""

    name: Annotated[str, Binds(VARS, over="following")]
    source: Annotated[str, Refers(VARS)]


@operation(NAMES)
class Block(Op):
    body: tuple[Op, ...]


@rewrite(NAMES, Var, produces=("calc",))
def propagate(op, ctx):
    value = ctx.lookup(VARS, op.name).value
    return value if isinstance(value, Const) else None


@rewrite(NAMES, Let)
def drop_let(op, ctx):
    return None if ctx.uses(VARS, op.name) else op.body


@rewrite(NAMES, Copy)
@rewrite(NAMES, Define)
def drop_definition(op, ctx):
    return None if ctx.uses(VARS, op.name) else []


rewrite(NAMES, Add)(fold)
DRIVER = driver_for(CALC, NAMES)


def lets(length):
    program = located(Var)(f"x{length}")
    for number in range(length, 0, -1):
        value = located(Add)(located(Var)(f"x{number - 1}"), located(Const)(1))
        program = located(Let)(f"x{number}", value, program)
    return located(Let)("x0", located(Const)(0), program)


def definitions(length, is_nested):
    def define(name, source):
        return located(Define)(name, located(Var)(source))

    make = define if is_nested else located(Copy)
    rest = [make(f"x{n}", f"x{n - 1}") for n in range(1, length)]
    return located(Block)((located(Define)("x0", located(Const)(0)), *rest))


def chain(name, length):
    is_dead = "dead" in name
    pipeline = DRIVER.plan(("calc", "names"), disable=["propagate"] * is_dead)
    return (
        lambda: definitions(length, "nested" in name) if is_dead else lets(length),
        lambda program: DRIVER.execute(program, pipeline, verify="none").program,
        (Block(()) if is_dead else Const(length)).__eq__,
    )
