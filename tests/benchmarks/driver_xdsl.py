"""The driver's workloads in xDSL, tuned. A tree is one block of SSA values."""

import types
from functools import partial

from workloads import LINES, RARE_CLASSES, balanced, rare_index
from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr, i64
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern
from xdsl.traits import Pure
from xdsl.transforms.dead_code_elimination import RemoveUnusedOperations


def define(name, **members):
    members = {"name": name, "result": result_def(i64), **members}
    cls = types.new_class(name.title(), (IRDLOperation,), {}, lambda ns: ns.update(members))
    return irdl_op_definition(cls)


def leaf_class(name):
    return define(name, value=prop_def(IntAttr))


def inner_class(name):
    return define(name, lhs=operand_def(i64), rhs=operand_def(i64))


Const, TwinConst = leaf_class("calc.const"), leaf_class("twin.const")
Add, TwinAdd = inner_class("calc.add"), inner_class("twin.add")
RARE_OPS = [leaf_class(f"rare.op{number}") for number in range(RARE_CLASSES)]


Start = define("calc.start", value=prop_def(IntAttr), traits=traits_def(Pure()))
Copy = define("calc.copy", source=operand_def(i64), traits=traits_def(Pure()))
FILE = StringAttr("input")


def place():
    return FileLineColLoc(FILE, IntAttr(next(LINES)), IntAttr(1))


def leaf(cls, attribute, location):
    return cls.create(result_types=(i64,), properties={"value": attribute}, location=location)


def inner(cls, operands, location):
    return cls.create(operands=operands, result_types=(i64,), location=location)


def value(op):
    return op.properties["value"]


class Dispatch(RewritePattern):
    def __init__(self, rules):
        self.rules = rules

    def match_and_rewrite(self, op, rewriter):
        if rule := self.rules.get(type(op)):
            rule(op, rewriter)


def fold(op, rewriter):
    lhs, rhs = op.operands[0].owner, op.operands[1].owner
    if type(lhs) is Const and type(rhs) is Const:
        rewriter.replace(op, leaf(Const, IntAttr(value(lhs).data + value(rhs).data), op.location))
        rewriter.erase(lhs)
        rewriter.erase(rhs)


def to_leaf(cls, op, rewriter):
    rewriter.replace(op, leaf(cls, value(op), op.location))


def lower_add(op, rewriter):
    rewriter.replace(op, inner(TwinAdd, op.operands, op.location))


def apply(rules, module):
    PatternRewriteWalker(Dispatch(rules), apply_recursively=False).rewrite_module(module)
    return module


def tree(leaves, sparse=False):
    ops = []

    def add_leaf(number):
        index = rare_index(number) if sparse else None
        ops.append(leaf(Const if index is None else RARE_OPS[index], IntAttr(number), place()))
        return ops[-1]

    def join(lhs, rhs):
        ops.append(inner(Add, (lhs.results[0], rhs.results[0]), place()))
        return ops[-1]

    balanced(add_leaf, join, leaves)
    return ModuleOp(ops)


def with_xdsl(name, leaves):
    numbers, build = list(range(leaves)), partial(tree, leaves, name == "sparse")
    if name == "verify":
        return build, lambda module: module.verify() is None, bool
    if name == "fold":
        return build, partial(apply, {Add: fold}), partial(holds, None, Const, [sum(numbers)])
    if name == "sparse":
        rules = dict.fromkeys(RARE_OPS, partial(to_leaf, Const))
        return build, partial(apply, rules), partial(holds, Add, Const, numbers)
    rules = {Const: partial(to_leaf, TwinConst), Add: lower_add}
    return build, partial(apply, rules), partial(holds, TwinAdd, TwinConst, numbers)


def holds(inner_type, leaf_type, numbers, module):
    rest = [op for op in module.ops if type(op) is not inner_type]
    return [value(op).data if type(op) is leaf_type else None for op in rest] == numbers


def drop_unused(op, rewriter):
    if op.results[0].first_use is None:
        rewriter.erase(op)


def dead_chain(length, *, is_tuned):
    """By xDSL's own pattern for dead code, or by one that knows these ops to have no effects."""
    tuned = Dispatch({Start: drop_unused, Copy: drop_unused})

    def build():
        ops = [leaf(Start, IntAttr(0), place())]
        for _ in range(1, length):
            ops.append(inner(Copy, ops[-1].results, place()))
        return ModuleOp(ops)

    def run(module):
        PatternRewriteWalker(tuned if is_tuned else RemoveUnusedOperations()).rewrite_module(module)
        return module

    return build, run, lambda module: not list(module.ops)
