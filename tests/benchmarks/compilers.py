"""Time whole compilers: python tests/benchmarks/compilers.py.

Each example compiler runs at its defaults on generated programs. Then one stage of Bril's, as
three small rules, runs beside a pass written by hand. Times are CPU time, on the installed build.
"""

# ruff: noqa: E402
import json
import random
import sys
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "docs/examples"), str(ROOT / "tests/examples")]

import bril
import lambda_compiler as lam
import query_optimizer as query
from bril import reader, simplify
from bril.ops import Apply, Branch, Const, Jump, Let, Return, Var
from bril.primitives import is_pure
from bril_programs import parse, random_program
from timing import compare
from workloads import driver_for

from srdatalog.datalog import parse as parse_datalog
from srdatalog.datalog.compilation import installed_driver
from srdatalog.ir.core import Dialect, Observer, rewrite, walk


def bril_programs():
    rng = random.Random(0)
    return [reader.read(json.dumps(random_program(rng)).encode()) for _ in range(20)]


def lambda_programs():
    def term(rng, names, size):
        if size < 2:
            return lam.Var(rng.choice(names)) if rng.random() < 0.7 else lam.Num(size)
        name, first = f"v{len(names)}", term(rng, names, size // 2)
        if rng.random() < 0.4:
            return lam.Add(first, term(rng, names, size // 2))
        body = term(rng, [*names, name], size // 2)
        is_let = rng.random() < 0.7
        return lam.Let(name, first, body) if is_let else lam.Call(lam.Lambda(name, body), first)

    return [lam.Program(lam.Lambda("x", term(random.Random(n), ["x"], 256))) for n in range(20)]


def queries():
    def scan(n):
        return query.Scan(f"t{n}", tuple(f"{column}{n}" for column in "abcd"))

    def one(rng):
        plan, tests = scan(0), []
        for n in range(1, 8):
            plan = query.Join("inner", (), plan, scan(n))
            key, limit = query.Col(f"b{rng.randrange(n)}"), query.Add(query.Lit(n), query.Lit(1))
            tests.append(query.Compare("=", query.Col(f"a{n}"), key))
            tests.append(query.Compare("<", query.Col(f"c{n}"), limit))
        return query.Project({"total": query.Col("d3")}, query.Filter(tuple(tests), plan))

    return [one(random.Random(n)) for n in range(50)]


def datalog_programs():
    files = sorted(Path(__file__).with_name("programs").glob("*.dl"))
    return [parse_datalog(file.read_text(encoding="utf-8")) for file in files]


def whole_compilers():
    datalog = installed_driver()
    print(f"{'':16}{'programs':>9}{'ops':>8}{'ms each':>9}{'/ unverified':>13}")
    for name, driver, pipeline, build in (
        ("Bril", bril.driver, bril.pipeline, bril_programs),
        ("tutorial", lam.driver, lam.pipeline, lambda_programs),
        ("queries", query.driver, query.pipeline, queries),
        ("Datalog to C", datalog, datalog.plan(("hir", "expr"), ("target.c",)), datalog_programs),
    ):
        contenders = [(build, running(driver, pipeline, x), all_ok) for x in ("each", "none")]
        seconds, ratio = compare(*contenders, rounds=3)
        programs = build()
        size = sum(len(list(walk(program))) for program in programs)
        print(
            f"{name:16}{len(programs):9}{size:8}{1e3 * seconds / len(programs):9.1f}{ratio:13.2f}"
        )


def running(driver, pipeline, verify):
    return lambda programs: [driver.execute(x, pipeline, verify=verify) for x in programs]


def all_ok(results):
    return all(result.report.ok for result in results)


class FirstStage(Observer):
    is_over = False

    def after_stage(self, stage, program):
        self.is_over = True

    def should_stop(self):
        return self.is_over


def long_function():
    """Arithmetic on eight variables, of which some is constant and some is never read."""
    rng, names = random.Random(0), "abcdefgh"
    lines = [f"{name} = const 3;" for name in names[1:]]
    for number in range(6000):
        result, x, y = (rng.choice(names) for _ in range(3))
        operation = rng.choice(["const 7", f"id {x}", f"add {x} a", f"mul {x} {y}", f"sub a {y}"])
        lines.append(f"{result} = {operation};")
        if number % 20 == 19:
            lines.append(f"print {x}; p: bool = lt a {y}; br p .t{number} .f{number};")
            lines.append(f".t{number}: print {y}; .f{number}:")
    program = reader.read(json.dumps(parse(f"@main(a) {{ {' '.join(lines)} }}")).encode())
    return bril.driver.execute(program, bril.pipeline, observers=[FirstStage()]).program


def simplify_by_hand(function):
    """Propagate, fold and drop what is unused, in two passes. It assumes that names are unique."""
    lets = {x.name: x for block in function.blocks for x in block.body if isinstance(x, Let)}
    values = {}

    def atom(op):
        if (
            type(op) is Var
            and op.name in lets
            and isinstance(new := value_of(op.name), Var | Const)
        ):
            return new
        return op

    def value_of(name):
        if name not in values:
            values[name] = expression(lets[name].value)
        return values[name]

    def expression(op):
        if isinstance(op, Var | Const):
            return atom(op)
        args = tuple([atom(arg) for arg in op.args])
        op = op if args == op.args else replace(op, args=args)
        return (isinstance(op, Apply) and simplify.fold_constants(op, None)) or op

    def exit_of(op):
        match op:
            case Jump(label, args):
                return Jump(label, {name: atom(arg) for name, arg in args.items()})
            case Branch(condition, then, otherwise):
                return Branch(atom(condition), exit_of(then), exit_of(otherwise))
        return Return(op.value and atom(op.value))

    def statement(op):
        value = value_of(op.name) if isinstance(op, Let) else expression(op.value)
        return op if value is op.value else replace(op, value=value)

    blocks = [(x, [statement(y) for y in x.body], exit_of(x.exit)) for x in function.blocks]
    work = [end for _, _, end in blocks]
    work += [x.value for _, body, _ in blocks for x in body if not is_removable(x)]
    live = set()
    for op in work:
        match op:
            case Var(name) if name in lets and name not in live:
                live.add(name)
                work.append(values[name])
            case Apply(_, args):
                work += args
            case Jump(_, args):
                work += args.values()
            case Branch(condition, then, otherwise):
                work += condition, then, otherwise
            case Return(value):
                work.append(value)
    return replace(
        function,
        blocks=tuple(
            replace(
                x, body=tuple(y for y in body if not is_removable(y) or y.name in live), exit=end
            )
            for x, body, end in blocks
        ),
    )


def is_removable(op):
    return isinstance(op, Let) and is_pure(op.value)


def one_stage():
    dialect = Dialect("bril", bril.BRIL.ops)
    rewrite(dialect, Var)(simplify.propagate)
    rewrite(dialect, Apply)(simplify.fold_constants)
    rewrite(dialect, Let)(simplify.drop_unused)
    driver = driver_for(dialect)
    stage = driver.plan(["bril"])
    expected = simplify_by_hand(long_function().functions[0])

    def ours(program):
        return driver.execute(program, stage, verify="none").program.functions[0]

    def by_hand(program):
        return simplify_by_hand(program.functions[0])

    contenders = [(long_function, run, expected.__eq__) for run in (ours, by_hand)]
    seconds, ratio = compare(*contenders, rounds=5)
    print(
        f"Bril's simplify on 6,000 statements: {seconds:.2f} s, {ratio:.1f} times the pass by hand"
    )


if __name__ == "__main__":
    whole_compilers()
    one_stage()
