"""Folding and lowering with `ast.NodeTransformer` and with sqlglot. Both change a tree in place."""

import ast
from functools import partial

from sqlglot import exp
from workloads import LINES, balanced, expected_leaves


class Fold(ast.NodeTransformer):
    def visit_BinOp(self, node):
        node.left, node.right = self.visit(node.left), self.visit(node.right)
        if isinstance(node.left, ast.Constant) and isinstance(node.right, ast.Constant):
            return ast.copy_location(ast.Constant(node.left.value + node.right.value), node)
        return node

    def visit_Constant(self, node):
        return node


class Lower(ast.NodeTransformer):
    def visit_BinOp(self, node):
        return ast.copy_location(ast.Tuple([self.visit(node.left), self.visit(node.right)]), node)

    def visit_Constant(self, node):
        return ast.copy_location(ast.MatchSingleton(node.value), node)


def with_ast(name, leaves):
    def leaf(number):
        return ast.Constant(number, lineno=next(LINES), col_offset=0)

    def join(left, right):
        return ast.BinOp(left, plus, right, lineno=next(LINES), col_offset=0)

    def values(node):
        return [x for part in node.elts for x in values(part)] if "elts" in node._fields else [node]

    def check(root):
        return [node.value for node in values(root)] == expected_leaves(name, leaves)

    plus = ast.Add()
    return (
        partial(balanced, leaf, join, leaves),
        {"fold": Fold, "lower": Lower}[name]().visit,
        check,
    )


def placed(node, line):
    node.meta["line"] = line
    return node


def number(value, line):
    return placed(exp.Literal(this=value, is_string=False), line)


def fold(node):
    if type(node) is exp.Add and type(node.this) is type(node.expression) is exp.Literal:
        return number(node.this.this + node.expression.this, node.meta["line"])
    return node


def lower(node):
    if type(node) is exp.Add:
        return placed(exp.Sub(this=node.this, expression=node.expression), node.meta["line"])
    if type(node) is exp.Literal:
        return placed(exp.Var(this=node.this), node.meta["line"])
    return node


def with_sqlglot(name, leaves):
    def join(left, right):
        return placed(exp.Add(this=left, expression=right), next(LINES))

    def check(root):
        nodes = root.find_all(exp.Literal if name == "fold" else exp.Var, bfs=False)
        return [node.this for node in nodes] == expected_leaves(name, leaves)

    build = partial(balanced, lambda value: number(value, next(LINES)), join, leaves)
    return build, lambda root: exp.replace_tree(root, fold if name == "fold" else lower), check
