"""Asking z3 for values that meet some conditions, in arithmetic or in bit-vectors."""

import importlib
import importlib.util
from collections.abc import Sequence
from typing import NamedTuple

from .terms import Condition, Term, Values, in_order

_BIT_VECTORS = {
    "+": "(bvadd {a} {b})",
    "-": "(bvsub {a} {b})",
    "*": "(bvmul {a} {b})",
    "//": "(bvsub (bvsdiv {a} {b}) (ite (= (bvsrem {a} {b}) (bvsmod {a} {b})) {zero} {one}))",
    "%": "(bvsmod {a} {b})",
    "&": "(bvand {a} {b})",
    "|": "(bvor {a} {b})",
    "^": "(bvxor {a} {b})",
    "<<": "(bvshl {a} {b})",
    ">>": "(bvashr {a} {b})",
    "<": "(ite (bvslt {a} {b}) {one} {zero})",
    "==": "(ite (= {a} {b}) {one} {zero})",
    "distance": "(ite (bvslt {a} {b}) (bvsub {b} {a}) (bvsub {a} {b}))",
}
_UNSIGNED = {"//": "(bvudiv {a} {b})", "%": "(bvurem {a} {b})"}
_ARITHMETIC = {
    "+": "(+ {a} {b})",
    "-": "(- {a} {b})",
    "*": "(* {a} {b})",
    "//": "(ite (< {b} 0) (div (- {a}) (- {b})) (div {a} {b}))",
    "%": "(ite (< {b} 0) (- (mod (- {a}) (- {b}))) (mod {a} {b}))",
    "<<": "(* {a} {b})",  # Here `b` is the power of two.
    ">>": "(div {a} {b})",
    "<": "(ite (< {a} {b}) 1 0)",
    "==": "(ite (= {a} {b}) 1 0)",
    "distance": "(abs (- {a} {b}))",
}


class Answer(NamedTuple):
    values: Values | None
    is_final: bool  # If not, more effort may find some.
    work: int


def is_installed() -> bool:
    return importlib.util.find_spec("z3") is not None


def is_arithmetic(conditions: Sequence[Condition]) -> bool:
    terms = in_order(term for term, _ in conditions)
    return all(term.kind in _ARITHMETIC for term in terms if term.operands)


def solve(conditions: Sequence[Condition], limit: int, seed: int, *, in_bits: bool) -> Answer:
    """`limit` counts z3's own steps which, unlike seconds, are the same on every run."""
    z3 = importlib.import_module("z3")  # It is optional, and slow to import.
    terms = in_order(term for term, _ in conditions)
    names = {term: f"t{number}" for number, term in enumerate(terms)}
    lines = [(_in_bits if in_bits else _in_arithmetic)(term, names) for term in terms]
    for term, outcome in conditions:
        wanted = _bits(outcome, term.width) if in_bits else int(outcome)
        lines.append(f"(assert (= {names[term]} {wanted}))")
    context = z3.Context()  # What an older one has seen would sway the answer.
    solver = z3.SolverFor("QF_BV", context) if in_bits else z3.SimpleSolver(context)
    solver.set(rlimit=limit, random_seed=seed)
    solver.from_string("\n".join(lines))
    verdict = solver.check()
    work = solver.statistics().get_key_value("rlimit count")
    if verdict != z3.sat:
        return Answer(None, verdict == z3.unsat, work)
    model = solver.model()
    found = {symbol.name(): model[symbol] for symbol in model.decls()}
    read = z3.BitVecNumRef.as_signed_long if in_bits else z3.IntNumRef.as_long
    variables = (x for x in terms if x.kind == "variable" and names[x] in found)
    return Answer({x: read(found[names[x]]) for x in variables}, True, work)


def _in_arithmetic(term: Term, names: dict[Term, str]) -> str:
    name = names[term]
    if term.kind == "variable":
        bounds = f"(<= {_integer(term.low)} {name} {_integer(term.high)})"
        return f"(declare-const {name} Int) (assert {bounds})"
    if not term.operands:
        return f"(define-const {name} Int {_integer(term.low)})"
    (a, b), last = (names[x] for x in term.operands), term.operands[1]
    if term.kind in ("<<", ">>"):
        amounts = range(max(last.low, 0), last.high)
        b = "".join(f"(ite (= {b} {k}) {2**k} " for k in amounts)
        b += f"{2**last.high}{')' * len(amounts)}"
    return f"(define-const {name} Int {_ARITHMETIC[term.kind].format(a=a, b=b)})"


def _integer(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _in_bits(term: Term, names: dict[Term, str]) -> str:
    name, size = names[term], term.width
    if term.kind == "variable":
        low, high = _bits(term.low, size), _bits(term.high, size)
        bounds = f"(and (bvsle {low} {name}) (bvsle {name} {high}))"
        return f"(declare-const {name} (_ BitVec {size})) (assert {bounds})"
    if not term.operands:
        return f"(define-const {name} (_ BitVec {size}) {_bits(term.low, size)})"
    width = max(x.width for x in (term, *term.operands))  # So nothing overflows.
    a, b = (f"((_ sign_extend {width - x.width}) {names[x]})" for x in term.operands)
    form, log2 = _BIT_VECTORS[term.kind], term.operands[1].log2
    if term.kind in _UNSIGNED and log2 is not None:
        form = _BIT_VECTORS[">>" if term.kind == "//" else "&"]
        b = _bits(log2 if term.kind == "//" else 2**log2 - 1, width)
    elif term.kind in _UNSIGNED and all(x.low >= 0 for x in term.operands):
        form = _UNSIGNED[term.kind]
    text = form.format(a=a, b=b, zero=_bits(0, width), one=_bits(1, width))
    return f"(define-const {name} (_ BitVec {size}) ((_ extract {size - 1} 0) {text}))"


def _bits(value: int, width: int) -> str:
    return f"(_ bv{value % 2**width} {width})"
