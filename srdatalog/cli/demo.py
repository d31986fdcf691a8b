"""`srdatalog demo`"""

from rich.console import Console
from rich.syntax import Syntax
from rich.table import Table

from srdatalog import datalog
from srdatalog.ir.core import Compiler, PassDriver, Stats

from .conventions import Format, FormatOption, print_json
from .registry import DATALOG, load_compiler

POINTS_TO = """\
.decl new(variable: symbol, object: symbol)
.decl assign(to: symbol, from: symbol)
.decl store(base: symbol, from: symbol)
.decl load(to: symbol, base: symbol)
.decl points_to(variable: symbol, object: symbol)
.decl holds(container: symbol, object: symbol)
.decl aliases(object: symbol, variables: number)
.output points_to, aliases

new("list", "List"). new("item", "Item").  // list = List(); item = Item()
assign("copy", "list").                    // copy = list
store("copy", "item").                     // copy.head = item
load("first", "list").                     // first = list.head

points_to(v, o) :- new(v, o).
points_to(v, o) :- assign(v, w), points_to(w, o).
points_to(v, o) :- load(v, b), points_to(b, c), holds(c, o).
holds(c, o) :- store(b, w), points_to(b, c), points_to(w, o).
aliases(o, n) :- new(_, o), n = count : points_to(_, o).
"""
BROKEN = (
    POINTS_TO.replace("assign(v, w),", "asign(v, w),")
    .replace("holds(c, o).", "!holds(c, o).")
    .replace("new(v, o).", "new(v, 1).")
)


def demo(output_format: FormatOption = Format.TEXT) -> None:
    """Show the registry and the driver at work on a small points-to analysis."""
    compiler = load_compiler(None, DATALOG)
    driver = PassDriver(compiler)
    pipeline = driver.plan(datalog.SOURCE, ("target.python",))
    stats = driver.execute(datalog.parse(POINTS_TO), pipeline).stats
    answer = datalog.run(POINTS_TO, target="python", driver=driver)
    report = datalog.check(BROKEN, file="broken.dl")
    if output_format is Format.JSON:
        print_json(
            {
                "dialects": [dialect.name for dialect in compiler.dialects],
                "stats": stats.model_dump(mode="json"),
                "answer": answer,
                "report": report.model_dump(mode="json"),
            }
        )
        return
    console = Console(markup=False, highlight=False, emoji=False)
    console.rule("1. The program")
    console.print(Syntax(POINTS_TO, "text", line_numbers=True, background_color="default"))
    console.rule("2. The registered dialects")
    console.print(_dialects(compiler))
    console.rule("3. The planned stages, and the rules that fired")
    console.print(_stages(stats))
    console.rule("4. The answer")
    for name, rows in answer.items():
        console.print(*(f"{name}({', '.join(map(str, row))})" for row in rows), sep="\n")
    console.rule("5. The report for a broken variant")
    console.print(datalog.render_report(report, BROKEN), soft_wrap=True)


def _dialects(compiler: Compiler) -> Table:
    table = Table("dialect", "ops", "lowerings", "rewrites", "verifier", box=None)
    for dialect in compiler.dialects:
        counts = (len(each) for each in (dialect.ops, dialect.lowerings, dialect.rewrites))
        table.add_row(dialect.name, *map(str, counts), "yes" if dialect.verifier else "no")
    return table


def _stages(stats: Stats) -> Table:
    table = Table("stage", "rules (firings)", box=None)
    for stage in stats.stages:
        names = sorted({rule_id.split(":")[1] for rule_id, count in stage.firings.items() if count})
        table.add_row(
            stage.name, ", ".join(f"{name} ({stage.firings[name]})" for name in names) or "none"
        )
    return table
