from srdatalog.ir.core import (
    Compiler,
    Context,
    Dialect,
    Op,
    PassDriver,
    lowering,
    operation,
    rewrite,
)

CALC, STACK = Dialect(name="calc"), Dialect(name="stack")


@operation(CALC)
class Const(Op):
    value: int


@operation(CALC)
class Add(Op):
    lhs: Op
    rhs: Op


@operation(STACK)
class Push(Op):
    value: int


@rewrite(CALC, Add)
def fold(op: Add, ctx: Context) -> Const | None:
    match op:
        case Add(Const(a), Const(b)):
            return Const(a + b)
    return None


@lowering(STACK, Const, consumes=("calc",), produces=("stack",))
def lower_const(op: Const, ctx: Context) -> Push:
    return Push(op.value)


compiler = Compiler()
compiler.register_dialect(CALC)
compiler.register_dialect(STACK)
driver = PassDriver(compiler)

if __name__ == "__main__":
    pipeline = driver.plan(source=("calc",), target=("stack",))
    result = driver.execute(Add(Const(1), Const(2)), pipeline)
    print(result.program)  # Push(value=3)
    print(result.report.model_dump_json())
