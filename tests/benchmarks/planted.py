"""Plant faults one at a time, and see whether `check_rules` names them with its default settings.

    python tests/benchmarks/planted.py [--with-seeds] [--quick] [PART OF A FAULT'S NAME ...]

Each fault is planted in a copy of the sources, and checked in a process of its own.
"""

import argparse
import importlib
import multiprocessing
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import planted_faults
import planted_onnx

from srdatalog.ir import dialects
from srdatalog.ir.core import Compiler, PassDriver, walk
from srdatalog.testing import check_rules
from srdatalog.testing._search.search import Search

ROOT = Path(__file__).resolve().parents[2]
EXPR = "srdatalog.ir.dialects.expr"
EXPR_FOLDER = Path(dialects.__path__[0], "expr")
SECONDS = 60
FAULTS = [*planted_faults.FAULTS, *planted_onnx.FAULTS]


def arguments_for(compiler, with_seeds=False):
    """Return what `check_rules` is told about "lam", "query", "bril", "expr" or "onnx"."""
    load = importlib.import_module
    if compiler == "onnx":
        return planted_onnx.arguments(with_seeds)
    if compiler == "expr":
        (registry := Compiler()).register_dialect(load(EXPR).DIALECT)
        driver, meaning = PassDriver(registry), load("expr_meaning").meaning
        pipeline = driver.plan(["expr"])
        return {"driver": driver, "pipeline": pipeline, "root": load(EXPR).Expr, "meaning": meaning}
    if compiler == "bril":
        module, opcodes = load("bril"), list(load("bril.primitives").PRIMITIVES)
        own = {"root": module.ops.Program, "data": {"Apply.opcode": opcodes}}
        meaning = load("bril.meaning").meaning
    elif compiler == "query":
        module, meaning = load("query_optimizer"), load("query_meaning").meaning
        own = {"root": module.Plan}
    else:
        module, meaning = load("lambda_compiler"), load("lambda_meaning").meaning
        own = {"root": module.Program}
    if with_seeds:
        own["seeds"] = getattr(load("planted_seeds"), compiler)()
    return {"driver": module.driver, "pipeline": module.pipeline, "meaning": meaning, **own}


def plant(fault, folder):
    """Make the faulty copy the one that this process imports."""
    shutil.copytree(ROOT / "docs/examples", folder, dirs_exist_ok=True)
    shutil.copytree(EXPR_FOLDER, folder / "expr", ignore=shutil.ignore_patterns("__pycache__"))
    text = (folder / fault.file).read_text()
    assert text.count(fault.old) == 1, f"{fault.name}: {fault.file} has changed"
    (folder / fault.file).write_text(text.replace(fault.old, fault.new))
    sys.path.insert(0, str(folder))
    dialects.__path__.insert(0, str(folder))


def check(fault, options):
    """Return the ops in the program of each rule that is named, any doubt, and the CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        plant(fault, Path(folder))
        arguments = arguments_for(fault.name.partition(":")[0], options.with_seeds)
        if options.quick:
            end_at_the_first_finding()
        started = sum(os.times()[:4])
        report = check_rules(**arguments, seed=options.seed, effort=options.effort, fork=False)
        seconds = sum(os.times()[:4]) - started
    sizes = {x.rule.split(":")[1]: len(list(walk(x.program))) for x in report.findings}
    return sizes, bool(report.unexplained), seconds


def end_at_the_first_finding():
    """A failure that only elimination can explain is decided at the end, as ever."""
    still_open = Search._open
    Search._open = lambda search, x: [] if search.triage.findings else still_open(search, x)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[""])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--with-seeds", action="store_true", help="give the examples' programs")
    parser.add_argument("--quick", action="store_true", help="end each check at its first finding")
    options = parser.parse_args()
    faults = [fault for fault in FAULTS if any(part in fault.name for part in options.parts)]
    named = accused = 0
    for fault in faults:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            sizes, is_unexplained, seconds = process.submit(check, fault, options).result()
        wrongly = sizes.keys() - set(fault.guilty.split())
        found = [size for rule, size in sizes.items() if rule not in wrongly]
        named += bool(found) and seconds <= SECONDS
        accused += len(wrongly)
        missed = "unexplained" if is_unexplained else "MISSED"
        outcome = f"named, {max(found):2} ops" if found else missed
        print(f"{fault.name:52} {outcome:14} {seconds:5.1f} s", *sorted(wrongly), flush=True)
    print(f"{named} of {len(faults)} named within {SECONDS} s; {accused} right rules accused")


if __name__ == "__main__":
    main()
