"""The driver's workloads in xDSL, tuned. A tree is one block of SSA values."""

import types
from functools import partial

from workloads import RARE_CLASSES, balanced, rare_index
from xdsl.dialects.builtin import IntAttr, ModuleOp, i64
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def, result_def
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern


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


def leaf(cls, attribute):
    return cls.create(result_types=(i64,), properties={"value": attribute})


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
        rewriter.replace(op, leaf(Const, IntAttr(value(lhs).data + value(rhs).data)))
        rewriter.erase(lhs)
        rewriter.erase(rhs)


def to_leaf(cls, op, rewriter):
    rewriter.replace(op, leaf(cls, value(op)))


def lower_add(op, rewriter):
    rewriter.replace(op, TwinAdd.create(operands=op.operands, result_types=(i64,)))


def apply(rules, module):
    PatternRewriteWalker(Dispatch(rules), apply_recursively=False).rewrite_module(module)
    return module


class Workloads:
    def __init__(self, leaves):
        self.leaves = leaves

    def build(self, sparse=False):
        ops = []

        def add_leaf(number):
            index = rare_index(number) if sparse else None
            ops.append(leaf(Const if index is None else RARE_OPS[index], IntAttr(number)))
            return ops[-1]

        def join(lhs, rhs):
            ops.append(Add.create(operands=(lhs.results[0], rhs.results[0]), result_types=(i64,)))
            return ops[-1]

        balanced(add_leaf, join, self.leaves)
        return ModuleOp(ops)

    def get(self, name):
        numbers = list(range(self.leaves))
        if name == "verify":
            return self.build, lambda module: module.verify() is None, bool
        if name == "fold":
            return (
                self.build,
                partial(apply, {Add: fold}),
                partial(holds, None, Const, [sum(numbers)]),
            )
        if name == "sparse":
            rules = dict.fromkeys(RARE_OPS, partial(to_leaf, Const))
            return (
                partial(self.build, True),
                partial(apply, rules),
                partial(holds, Add, Const, numbers),
            )
        rules = {Const: partial(to_leaf, TwinConst), Add: lower_add}
        return self.build, partial(apply, rules), partial(holds, TwinAdd, TwinConst, numbers)


def holds(inner, leaf_type, numbers, module):
    rest = [op for op in module.ops if type(op) is not inner]
    return [value(op).data if type(op) is leaf_type else None for op in rest] == numbers
