"""Faults for `planted.py`, each an edit to the source of one compiler. Model-labelled."""

from typing import NamedTuple


class Fault(NamedTuple):
    """`new` takes the place of `old` in `file`, which makes the `guilty` rules wrong."""

    name: str
    file: str
    guilty: str  # Names, separated by spaces.
    old: str
    new: str


LAM, QUERY, EXPR = "lambda_compiler.py", "query_optimizer.py", "expr/rewrites.py"
SIMPLIFY = "bril/simplify.py"

FLOAT_LET = """@rewrite(LAM, Add, phase=SIMPLIFY)
def float_let(op, ctx):
    if isinstance(let := op.lhs, Let):
        return Let(let.name, let.value, Add(let.body, op.rhs))


# Closure conversion"""

DOUBLING = """@rewrite(DIALECT, Call)
def double_by_adding(op, ctx):
    match op:
        case Call(Function.MULTIPLY, (Call() as value, Number(2))):
            return Call(Function.ADD, (value, value))


@rewrite(DIALECT, Call)
def gather_terms(op, ctx):
    match op:
        case Call(Function.ADD, (a, b)) if a == b:
            return Call(Function.MULTIPLY, (a, Number(2)))


@rewrite(DIALECT, Call)
def drop_identity"""


def identity(name, case, result):
    """Return the fault of one more case in `drop_identity`."""
    new = f"    match op:\n        case {case}:\n            return {result}\n"
    return Fault(name, EXPR, "drop_identity", "    match op:\n", new)


FAULTS = [
    Fault(
        "lam: substitution captures a variable",
        LAM,
        "drop_alias",
        "    return substitute(op.body, VARS, {op.name: op.value}) if",
        """    def put(x):
        if x == Var(op.name):
            return op.value
        if isinstance(x, Let | Lambda) and x.name == op.name:
            return Let(x.name, put(x.value), x.body) if isinstance(x, Let) else x
        return map_children(x, put)

    from srdatalog.ir.core import map_children
    return put(op.body) if""",
    ),
    Fault("lam: a floated let captures", LAM, "float_let", "# Closure conversion", FLOAT_LET),
    Fault(
        "lam: a sum overflows",
        LAM,
        "fold_add",
        "Num(a + b)",
        "Num((a + b + 2**63) % 2**64 - 2**63)",
    ),
    Fault(
        "lam: a constant passes a lambda that shadows it",
        LAM,
        "propagate_constant",
        "ctx.lookup(VARS, op.name)",
        "next((x for x, part, _ in ctx.ancestors()"
        " if isinstance(x, Let) and part == 'body' and x.name == op.name), None)",
    ),
    Fault(
        "lam: a let that is used once is dropped",
        LAM,
        "drop_dead_let",
        "if ctx.uses(VARS, op.name) else",
        "if ctx.uses(VARS, op.name) > 1 else",
    ),
    Fault(
        "lam: a call's operands are swapped",
        LAM,
        "convert_call",
        "ctx.lower(op.function, Term), ctx.lower(op.argument, Term)",
        "ctx.lower(op.argument, Term), ctx.lower(op.function, Term)",
    ),
    Fault(
        "lam: a let's operands are swapped",
        LAM,
        "convert_let",
        "ctx.lower(op.value, Term), ctx.lower(op.body, Term)",
        "ctx.lower(op.body, Term), ctx.lower(op.value, Term)",
    ),
    Fault(
        "lam: captures are in the wrong order",
        LAM,
        "convert_lambda",
        "for name in captured_by(op))",
        "for name in captured_by(op)[::-1])",
    ),
    Fault(
        "lam: a variable takes the outermost slot",
        LAM,
        "convert_var",
        "return slot_of(op.name, ctx)",
        "return Slot(max(n for n, name in enumerate(slots(ctx)) if name == op.name))",
    ),
    Fault("lam: a slot is never left", LAM, "emit_term", "body, Leave()]", "body]"),
    Fault(
        "query: a filter is pushed through an outer join",
        QUERY,
        "push_filter",
        'return where(above, Join("left", tests, where(below, left), right))',
        "inside, above = split(above, schema(right))\n            "
        'return where(above, Join("left", tests, where(below, left), where(inside, right)))',
    ),
    Fault(
        "query: x = x is true for NULL",
        QUERY,
        "equal_to_itself",
        "Not(IsNull(op.lhs))",
        "IsNull(Lit(None))",
    ),
    Fault(
        "query: unknown is false under a not",
        QUERY,
        "equal_to_itself",
        " and isinstance(ctx.parent, Plan)",
        "",
    ),
    Fault(
        "query: an outer join's test filters its left side",
        QUERY,
        "push_join_tests",
        ' if op.kind == "inner" else ([], rest)',
        "",
    ),
    Fault(
        "query: outer joins are reordered",
        QUERY,
        "order_joins",
        ' and plan.kind == "inner"',
        ' and op.kind == "inner"',
    ),
    Fault(
        "query: NULL is neutral in a sum",
        QUERY,
        "fold_add",
        "case Add(Lit(None), _) | Add(_, Lit(None)):\n            return Lit(None)",
        "case Add(Lit(None), x) | Add(x, Lit(None)):\n            return x",
    ),
    Fault(
        "query: a column that a test reads is pruned",
        QUERY,
        "prune_columns",
        "above | reads(*parent.tests)",
        "above",
    ),
    Fault(
        "query: a join's keys are swapped",
        QUERY,
        "lower_join",
        "keys.append((a, b))\n            case _",
        "keys.append((b, a))\n            case _",
    ),
    Fault(
        "query: any comparison is a key",
        QUERY,
        "lower_join",
        'Compare("=", a, b)',
        "Compare(_, a, b)",
    ),
    Fault(
        "query: a filter loses tests", QUERY, "lower_filter", "Keep(op.tests,", "Keep(op.tests[:2],"
    ),
    Fault(
        "bril: a division is hoisted",
        "bril/loops.py",
        "hoist_invariants",
        "and is_pure(statement.value):",
        "and (is_pure(statement.value) or getattr(statement.value, 'opcode', '') == 'div'):",
    ),
    Fault(
        "bril: a product overflows", "bril/primitives.py", "fold_constants", "wrap(a * b)", "a * b"
    ),
    Fault(
        "bril: a quotient is rounded down",
        "bril/primitives.py",
        "fold_constants",
        "a // b if a * b >= 0 else -(-a // b)",
        "a // b",
    ),
    Fault(
        "bril: sub commutes", SIMPLIFY, "apply_identity", '{"add", "mul",', '{"add", "sub", "mul",'
    ),
    Fault(
        "bril: x < x is true",
        SIMPLIFY,
        "apply_identity",
        'opcode not in ("lt", "gt")',
        'opcode != "gt"',
    ),
    Fault(
        "bril: a negated branch keeps its sides",
        SIMPLIFY,
        "fold_branch",
        "op.otherwise, op.then)",
        "op.then, op.otherwise)",
    ),
    Fault("bril: an unused call is dropped", SIMPLIFY, "drop_unused", "is_pure(op.value) and ", ""),
    Fault(
        "bril: 1, 1.0 and true share a name",
        "bril/out_of_ssa.py",
        "name_constants",
        "exact_key(operand)",
        "operand.value",
    ),
    Fault(
        "bril: merged blocks are out of order",
        "bril/control.py",
        "merge_blocks",
        "body += left[exit.label].body",
        "body[:0] = left[exit.label].body",
    ),
    identity("expr: 0 - x is x", "Call(Function.SUBTRACT, (Number(0), x))", "x"),
    identity(
        "expr: doubling overflows",
        "Call(Function.DIVIDE, (Call(Function.MULTIPLY, (x, Number(2))), Number(2)))",
        "x",
    ),
    identity(
        "expr: a successor overflows",
        "Call(Function.GREATER, (Call(Function.ADD, (x, Number(1))), y)) if x == y",
        "Number(1)",
    ),
    identity(
        "expr: a negative quotient is shifted",
        "Call(Function.DIVIDE, (x, Number(n))) if n > 1 and n & (n - 1) == 0",
        "Call(Function.SHIFT_RIGHT, (x, Number(n.bit_length() - 1)))",
    ),
    identity(
        "expr: times 0 drops an error", "Call(Function.MULTIPLY, (_, Number(0)))", "Number(0)"
    ),
    Fault(
        "expr: a negation overflows",
        EXPR,
        "fold_constants",
        "    if (value :=",
        "    if op.function is Function.NEGATE and isinstance(op.arguments[0], Number):\n"
        "        return Number(-op.arguments[0].value)\n    if (value :=",
    ),
    Fault(
        "expr: two rules undo each other",
        EXPR,
        "double_by_adding gather_terms",
        "@rewrite(DIALECT, Call)\ndef drop_identity",
        DOUBLING,
    ),
]
