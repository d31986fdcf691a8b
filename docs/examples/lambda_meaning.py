"""What a program of `lambda_compiler` evaluates to, in any of its three dialects."""

from lambda_compiler import (
    Apply,
    Bind,
    Closure,
    Constant,
    Executable,
    Module,
    Slot,
    Sum,
    Term,
    Value,
    add,
    call,
    evaluate,
    run,
)

from srdatalog.ir.core import Op


def meaning(program: Op) -> Value:
    """Evaluate a program or a term. One that is half lowered raises `TypeError`."""
    if isinstance(program, Executable):
        return run(program)
    if isinstance(program, Term):
        return evaluate_flat(Module((), program))
    return evaluate_flat(program) if isinstance(program, Module) else evaluate(program)


def evaluate_flat(module: Module) -> Value:
    bodies = {function.label: function.body for function in module.functions}

    def value(term: Term, slots: list[Value]) -> Value:
        match term:
            case Constant(number):
                return number
            case Slot(depth):
                return slots[-1 - depth]
            case Sum(lhs, rhs):
                return add(value(lhs, slots), value(rhs, slots))
            case Bind(bound, body):
                return value(body, [*slots, value(bound, slots)])
            case Closure(label, captures):
                kept = [value(slot, slots) for slot in captures]
                return lambda argument: value(bodies[label], [*kept, argument])
            case Apply(closure, argument):
                return call(value(closure, slots), value(argument, slots))
        raise TypeError(f"{type(term).__name__} is not an op of flat")

    return value(module.main, [])
