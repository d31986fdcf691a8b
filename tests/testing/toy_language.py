"""A small language with names, its stack machine, and an evaluator of both, for `check_rules`."""

from typing import Annotated

from annotated_types import Interval

from srdatalog.ir.core import (
    Binds,
    Compiler,
    Dialect,
    Namespace,
    Op,
    PassDriver,
    Refers,
    lowering,
    operation,
    rewrite,
)
from srdatalog.testing import check_rules

VARS = Namespace(name="variable")


class Toy:
    """Each instance has dialects of its own, with no rules yet."""

    def __init__(self):
        self.source, self.target = source, target = Dialect(name="toy"), Dialect(name="vm")

        class Expr(Op):
            pass

        @operation(source)
        class Num(Expr):
            value: Annotated[int, Interval(ge=-128, le=127)]

        @operation(source)
        class Var(Expr):
            name: Annotated[str, Refers(VARS)]

        @operation(source)
        class Let(Expr):
            name: Annotated[str, Binds(VARS, over=("body",), value="value")]
            value: Expr
            body: Expr

        @operation(source)
        class Add(Expr):
            lhs: Expr
            rhs: Expr

        @operation(source)
        class Sub(Expr):
            lhs: Expr
            rhs: Expr

        @operation(source)
        class Div(Expr):
            lhs: Expr
            rhs: Expr

        @operation(source)
        class Main(Op):
            body: Expr

        @operation(target)
        class Step(Op):
            opcode: str
            argument: int | str | None = None

        @operation(target)
        class Code(Op):
            steps: tuple[Step, ...]

        vars(self).update({cls.__name__: cls for cls in (Expr, *source.ops, *target.ops)})
        self.compiler = Compiler()
        self.compiler.register_dialect(source)
        self.compiler.register_dialect(target)
        self.driver = PassDriver(self.compiler)

    def rewrite(self, cls, **options):
        return rewrite(self.source, cls, **options)

    def add_lowerings(self, **others):
        """Register a right lowering for each op, unless `others` has one by its class name."""
        step = self.Step
        rules = {
            "Num": lambda op, ctx: [step("push", op.value)],
            "Var": lambda op, ctx: [step("load", op.name)],
            "Let": lambda op, ctx: [op.value, step("bind", op.name), op.body, step("unbind")],
            "Add": lambda op, ctx: [op.lhs, op.rhs, step("add")],
            "Sub": lambda op, ctx: [op.lhs, op.rhs, step("sub")],
            "Div": lambda op, ctx: [op.lhs, op.rhs, step("div")],
            "Main": lambda op, ctx: self.Code(ctx.lower_all(op.body, step)),
        }
        for name, rule in (rules | others).items():
            lowering(self.target, getattr(self, name), name=f"lower_{name.lower()}")(rule)

    def meaning(self, op, scope=()):
        match op:
            case self.Code(steps):
                return run(steps)
            case self.Main(body):
                return self.meaning(body)
            case self.Num(value):
                return value
            case self.Var(name):
                return dict(scope)[name]
            case self.Let(name, value, body):
                return self.meaning(body, (*scope, (name, self.meaning(value, scope))))
        compute = COMPUTE[type(op).__name__.lower()]
        return compute(self.meaning(op.lhs, scope), self.meaning(op.rhs, scope))

    def check(self, **options):
        """Check the rules, by default with little effort."""
        pipeline = self.driver.plan(["toy"], ["vm"] if self.target.lowerings else [])
        defaults = {"root": self.Main, "meaning": self.meaning, "effort": 0.03, "solver": False}
        return check_rules(self.driver, pipeline, **defaults | options)


def wrap(number):
    return (number + 128) % 256 - 128


COMPUTE = {
    "add": lambda a, b: wrap(a + b),
    "sub": lambda a, b: wrap(a - b),
    "div": lambda a, b: wrap(int(a / b)),
}


def run(steps):
    stack, scope = [], []
    for step in steps:
        match step.opcode:
            case "push":
                stack.append(step.argument)
            case "load":
                stack.append(dict(scope)[step.argument])
            case "pick":
                stack.append(scope[-1 - step.argument][1])
            case "bind":
                scope.append((step.argument, stack.pop()))
            case "unbind":
                scope.pop()
            case opcode:
                stack.append(COMPUTE[opcode](stack.pop(-2), stack.pop()))
    [result] = stack
    return result


def accused(report):
    """Return the kind of each finding, by the name of its rule."""
    return {finding.rule.split(":")[1]: finding.kind for finding in report.findings}
