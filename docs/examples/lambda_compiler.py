"""A compiler for a small let/lambda language, in three dialects.

`lam` is the source language. Closure conversion takes it to `flat`, where functions stand at the
top level and variables are slots. That is lowered to `stack`, the code of a machine that `run`s.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import indexOf
from typing import Annotated, TypeAlias

from srdatalog.ir.core import (
    Binds,
    Compiler,
    Context,
    Dialect,
    Namespace,
    Op,
    PassDriver,
    Phase,
    Refers,
    free_names,
    lowering,
    operation,
    rewrite,
    substitute,
)

LAM, FLAT, STACK = Dialect(name="lam"), Dialect(name="flat"), Dialect(name="stack")
VARS, LABELS = Namespace(name="variable"), Namespace(name="function")

# The source language


class Expr(Op):
    """An expression. Evaluating one has no effects."""


@operation(LAM)
class Num(Expr):
    value: int


@operation(LAM)
class Var(Expr):
    name: Annotated[str, Refers(VARS)]


@operation(LAM)
class Add(Expr):
    lhs: Expr
    rhs: Expr


@operation(LAM)
class Let(Expr):
    name: Annotated[str, Binds(VARS, over=("body",), value="value")]
    value: Expr
    body: Expr


@operation(LAM)
class Lambda(Expr):
    name: Annotated[str, Binds(VARS, over=("body",))]
    body: Expr


@operation(LAM)
class Call(Expr):
    function: Expr
    argument: Expr


@operation(LAM)
class Program(Op):
    body: Expr


Value: TypeAlias = "int | Callable[[Value], Value]"


def evaluate(op: Op, scope: Mapping[str, Value] = {}) -> Value:
    """What a `lam` program means. The compiler must agree with this."""
    match op:
        case Program(body):
            return evaluate(body)
        case Num(number):
            return number
        case Var(name):
            return scope[name]
        case Add(lhs, rhs):
            return add(evaluate(lhs, scope), evaluate(rhs, scope))
        case Let(name, value, body):
            return evaluate(body, {**scope, name: evaluate(value, scope)})
        case Lambda(name, body):
            return lambda argument: evaluate(body, {**scope, name: argument})
        case Call(function, argument):
            return call(evaluate(function, scope), evaluate(argument, scope))
    raise TypeError(f"{type(op).__name__} is not an op of lam")


def add(lhs: Value, rhs: Value) -> int:
    if not (isinstance(lhs, int) and isinstance(rhs, int)):
        raise TypeError("only numbers can be added")
    return lhs + rhs


def call(function: Value, argument: Value) -> Value:
    if isinstance(function, int):
        raise TypeError("a number cannot be called")
    return function(argument)


# Optimizations

SIMPLIFY = Phase(name="simplify")


@rewrite(LAM, Add, phase=SIMPLIFY)
def fold_add(op: Add, ctx: Context) -> Num | None:
    """The sum of two numbers is known now."""
    match op:
        case Add(Num(a), Num(b)):
            return Num(a + b)
    return None


@rewrite(LAM, Var, phase=SIMPLIFY)
def propagate_constant(op: Var, ctx: Context) -> Num | None:
    """A variable has the value that its binder gave it."""
    binding = ctx.lookup(VARS, op.name)
    if binding and isinstance(binding.value, Num):
        return Num(binding.value.value)
    return ctx.decline(f"{op.name} is not bound to a number")


@rewrite(LAM, Let, phase=SIMPLIFY)
def drop_dead_let(op: Let, ctx: Context) -> Expr | None:
    """Nothing reads the value, and computing it has no effects."""
    return ctx.decline(f"{op.name} is used") if ctx.uses(VARS, op.name) else op.body


@rewrite(LAM, Let, phase=SIMPLIFY)
def drop_alias(op: Let, ctx: Context) -> Expr | None:
    """A variable needs no second name."""
    return substitute(op.body, VARS, {op.name: op.value}) if isinstance(op.value, Var) else None


# Closure conversion


class Term(Op):
    """An expression with no names and no nested functions."""


@operation(FLAT)
class Constant(Term):
    value: int


@operation(FLAT)
class Slot(Term):
    """A function's slots are its captures, its argument, then its bindings. 0 is the last."""

    depth: int


@operation(FLAT)
class Sum(Term):
    lhs: Term
    rhs: Term


@operation(FLAT)
class Bind(Term):
    value: Term
    body: Term


@operation(FLAT)
class Closure(Term):
    label: Annotated[str, Refers(LABELS)]
    captures: tuple[Slot, ...]


@operation(FLAT)
class Apply(Term):
    closure: Term
    argument: Term


@operation(FLAT)
class Module(Op):
    functions: "tuple[Function, ...]"
    main: Term


@operation(FLAT)
class Function(Op):
    label: Annotated[str, Binds(LABELS, over=Module)]
    body: Term


@dataclass
class Hoisted:
    functions: list[Function] = field(default_factory=list[Function])


def captured_by(op: Lambda) -> list[str]:
    return sorted(free_names(op, VARS))


def slots(ctx: Context) -> Iterator[str]:
    """Name the slots where the matched op stands, from the last to the first."""
    for op, part, _ in ctx.ancestors():
        if isinstance(op, Let | Lambda) and part == "body":
            yield op.name
        if isinstance(op, Lambda):
            yield from reversed(captured_by(op))


def slot_of(name: str, ctx: Context) -> Slot:
    return Slot(indexOf(slots(ctx), name))


@lowering(FLAT, Num)
def convert_num(op: Num, ctx: Context) -> Constant:
    return Constant(op.value)


@lowering(FLAT, Var)
def convert_var(op: Var, ctx: Context) -> Slot:
    return slot_of(op.name, ctx)


@lowering(FLAT, Add)
def convert_add(op: Add, ctx: Context) -> Sum:
    return Sum(ctx.lower(op.lhs, Term), ctx.lower(op.rhs, Term))


@lowering(FLAT, Let)
def convert_let(op: Let, ctx: Context) -> Bind:
    return Bind(ctx.lower(op.value, Term), ctx.lower(op.body, Term))


@lowering(FLAT, Call)
def convert_call(op: Call, ctx: Context) -> Apply:
    return Apply(ctx.lower(op.function, Term), ctx.lower(op.argument, Term))


@lowering(FLAT, Lambda)
def convert_lambda(op: Lambda, ctx: Context) -> Closure:
    """The code moves to the top level; the values of its free names stay here."""
    function = Function(ctx.fresh("lambda"), ctx.lower(op.body, Term))
    ctx.state(Hoisted).functions.append(function)
    return Closure(function.label, tuple(slot_of(name, ctx) for name in captured_by(op)))


@lowering(FLAT, Program)
def convert_program(op: Program, ctx: Context) -> Module:
    """Lowering the body first is what fills `Hoisted`."""
    main = ctx.lower(op.body, Term)
    return Module(tuple(ctx.state(Hoisted).functions), main)


# The stack machine


class Instruction(Op):
    """A step of a machine with a stack of values and a list of slots."""


@operation(STACK)
class Push(Instruction):
    value: int


@operation(STACK)
class Load(Instruction):
    depth: int


@operation(STACK)
class Plus(Instruction):
    """Pop two numbers and push their sum."""


@operation(STACK)
class Enter(Instruction):
    """Pop a value into a new slot."""


@operation(STACK)
class Leave(Instruction):
    """Drop the last slot."""


@operation(STACK)
class Close(Instruction):
    """Pop `count` values, and push a closure over them."""

    label: str
    count: int


@operation(STACK)
class Invoke(Instruction):
    """Pop an argument and a closure, and push the result."""


@operation(STACK)
class Routine(Op):
    label: str
    code: tuple[Instruction, ...]


@operation(STACK)
class Executable(Op):
    routines: tuple[Routine, ...]
    main: tuple[Instruction, ...]


@lowering(STACK, Term)
def emit_term(op: Term, ctx: Context) -> list[Op] | None:
    """Operands come first. The driver lowers those in turn, and splices their code in."""
    match op:
        case Constant(value):
            return [Push(value)]
        case Slot(depth):
            return [Load(depth)]
        case Sum(lhs, rhs):
            return [lhs, rhs, Plus()]
        case Bind(value, body):
            return [value, Enter(), body, Leave()]
        case Closure(label, captures):
            return [*captures, Close(label, len(captures))]
        case Apply(closure, argument):
            return [closure, argument, Invoke()]
    return None


@lowering(STACK, Function)
def emit_function(op: Function, ctx: Context) -> Routine:
    return Routine(op.label, ctx.lower_all(op.body, Instruction))


@lowering(STACK, Module)
def emit_module(op: Module, ctx: Context) -> Executable:
    return Executable(ctx.lower_all(op.functions, Routine), ctx.lower_all(op.main, Instruction))


def run(executable: Op) -> Value:
    """Run a `stack` program."""
    if not isinstance(executable, Executable):
        raise TypeError(f"{type(executable).__name__} is not an Executable")
    routines = {routine.label: routine.code for routine in executable.routines}

    def close(label: str, captures: list[Value]) -> Value:
        return lambda argument: execute(routines[label], [*captures, argument])

    def execute(code: tuple[Instruction, ...], slots: list[Value]) -> Value:
        stack: list[Value] = []
        for instruction in code:
            match instruction:
                case Push(value):
                    stack.append(value)
                case Load(depth):
                    stack.append(slots[-1 - depth])
                case Plus():
                    stack.append(add(stack.pop(-2), stack.pop()))
                case Enter():
                    slots.append(stack.pop())
                case Leave():
                    slots.pop()
                case Close(label, count):
                    stack.append(close(label, [stack.pop(-n) for n in range(count, 0, -1)]))
                case Invoke():
                    stack.append(call(stack.pop(-2), stack.pop()))
        return stack.pop()

    return execute(executable.main, [])


# The compiler

compiler = Compiler()
for dialect in (LAM, FLAT, STACK):
    compiler.register_dialect(dialect)
driver = PassDriver(compiler)
pipeline = driver.plan(source=("lam",), target=("stack",))

# let one = 1 in let adder = \x. \y. x + y in let unused = adder 0 in adder (one + 2) 4
ADDER = Lambda("x", Lambda("y", Add(Var("x"), Var("y"))))
SEVEN = Call(Call(Var("adder"), Add(Var("one"), Num(2))), Num(4))
UNUSED = Call(Var("adder"), Num(0))
EXAMPLE = Program(Let("one", Num(1), Let("adder", ADDER, Let("unused", UNUSED, SEVEN))))

if __name__ == "__main__":
    print("stages:", ", ".join(stage.name for stage in pipeline.stages))
    print("evaluated:", evaluate(EXAMPLE))
    print("compiled:", run(driver.run(EXAMPLE, pipeline)))
