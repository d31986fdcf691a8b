"""Finding values that meet some conditions: edge values and z3 in turn, with ever more effort."""

import importlib
from collections.abc import Sequence

from .edges import try_edges
from .terms import Answer, Condition, Term, Values, in_order

LIMITS = 3000, 10_000, 40_000, 200_000, 400_000, 2_000_000, 4_000_000, 10_000_000  # Edges, z3, ...
_FORMS = {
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


class Queries:
    def __init__(self, seed: int) -> None:
        self.work, self._seed = 0, seed
        self._answers: dict[tuple[frozenset[Condition], int], Answer] = {}

    def answer(self, conditions: Sequence[Condition], values: Values, level: int) -> Answer:
        """The `values` meet all but the last condition, so only those tied to it have to change."""
        variables, count = conditions[-1][0].variables, 0
        while len(variables) > count:
            tied, count = [x for x in conditions if x[0].variables & variables], len(variables)
            variables = variables.union(*(term.variables for term, _ in tied))
        if (key := (frozenset(tied), level)) not in self._answers:
            limit = LIMITS[level]
            new = ask_z3(tied, limit, self._seed) if level % 2 else try_edges(tied, values, limit)
            self._answers[key] = new
            self.work += new.work
        return self._answers[key]


def is_installed() -> bool:
    try:
        return hasattr(importlib.import_module("z3"), "SolverFor")  # Another package is called z3.
    except ImportError:
        return False


def ask_z3(conditions: Sequence[Condition], limit: int, seed: int) -> Answer:
    """`limit` counts z3's own steps which, unlike seconds, are the same on every run."""
    z3 = importlib.import_module("z3")  # It is optional, and slow to import.
    terms = in_order(term for term, _ in conditions)
    names = {term: f"t{number}" for number, term in enumerate(terms)}
    lines = [_definition(term, names) for term in terms]
    lines += (f"(assert (= {names[x]} {_bits(outcome, x.width)}))" for x, outcome in conditions)
    solver = z3.SolverFor("QF_BV", z3.Context())  # What an old context saw would sway the answer.
    solver.set(rlimit=limit, random_seed=seed % 2**32, ctrl_c=False)
    solver.from_string("\n".join(lines))
    verdict = solver.check()
    steps = solver.statistics().get_key_value("rlimit count")
    work = 4000 + min(steps, 20_000) + steps // 3  # The first steps build circuits, which is slow.
    if verdict != z3.sat:
        return Answer(None, verdict == z3.unsat, work)
    model = solver.model()
    found = {symbol.name(): model[symbol].as_signed_long() for symbol in model.decls()}
    values = {x: found.get(names[x], x.low) for x in terms if x.kind == "variable"}
    return Answer(values, True, work)


def _definition(term: Term, names: dict[Term, str]) -> str:
    name, size = names[term], term.width
    if not term.operands:
        low, high = _bits(term.low, size), _bits(term.high, size)
        if term.kind == "constant":
            return f"(define-const {name} (_ BitVec {size}) {low})"
        bounds = f"(and (bvsle {low} {name}) (bvsle {name} {high}))"
        return f"(declare-const {name} (_ BitVec {size})) (assert {bounds})"
    width = max(x.width for x in (term, *term.operands))  # So that nothing overflows.
    a, b = (f"((_ sign_extend {width - x.width}) {names[x]})" for x in term.operands)
    is_unsigned = term.kind in _UNSIGNED and all(x.low >= 0 for x in term.operands)
    form = (_UNSIGNED if is_unsigned else _FORMS)[term.kind]
    text = form.format(a=a, b=b, zero=_bits(0, width), one=_bits(1, width))
    return f"(define-const {name} (_ BitVec {size}) ((_ extract {size - 1} 0) {text}))"


def _bits(value: int, width: int) -> str:
    return f"(_ bv{value % 2**width} {width})"
