"""Running a `target.python` module in this process."""

import gc
from array import array
from collections.abc import Iterable

from srdatalog.ir.core import Op
from srdatalog.ir.dialects.target import python
from srdatalog.ir.dialects.target.python.columns import Columns, extend, to_columns, to_rows
from srdatalog.ir.dialects.target.python.runtime import Database, Faulted

from .errors import failure, out_of_memory
from .job import Answer, Job
from .outputs import writing
from .tables import Row, Table


def execute(module: Op, job: Job) -> Answer:
    assert isinstance(module, python.Module)
    collecting = gc.isenabled()
    gc.disable()  # Rows hold no cycles, and there are millions of them.
    try:
        return _execute(module, job)
    except Faulted as stop:
        fault = module.faults[stop.args[0]]
        error = failure(fault.code, fault.message, location=fault.location)
    except MemoryError:
        error = None
    finally:
        if collecting:
            gc.enable()
    raise error or out_of_memory()  # Only now, when the rows have been released.


def _execute(module: python.Module, job: Job) -> Answer:
    database = Database(_inputs(job), job.progress)
    namespace = database.namespace()
    try:
        exec(compile(module.source(), "<datalog program>", "exec"), namespace)

        def rows_of(name: str) -> Iterable[Row]:
            columns, _, size = database.relations[name].whole()
            return to_rows(columns) if job.tables[name].kinds else [()] * size

        flaws = set()
        for export in job.exports:
            with writing(export.destination), export.draft.open("ab") as stream:
                stream.writelines(export.layout.lines(rows_of(export.table.name)))
            if export.table.kinds:
                columns, _, _ = database.relations[export.table.name].whole()
                flaws |= {(export, x) for column in columns for x in export.layout.flaws(column)}
        sizes = {name: relation.size for name, relation in database.relations.items()}
        return Answer(sizes, {name: list(rows_of(name)) for name in job.wanted}, flaws)
    finally:
        namespace.clear()


def _inputs(job: Job) -> dict[str, Columns]:
    inputs = {name: _by_column(job.tables[name], rows) for name, rows in job.rows.items()}
    for file in job.files:
        columns = _by_column(file.table, file.read())
        if earlier := inputs.get(file.table.name):
            extend(columns, earlier)
        inputs[file.table.name] = columns
    return inputs


def _by_column(table: Table, rows: "list[Row] | array[int]") -> Columns:
    """Transpose rows. One of no columns is stored as a 0."""
    width = len(table.kinds)
    if isinstance(rows, array):
        return [rows[column::width] for column in range(width)]
    return to_columns(rows, width) if width else [[0] * len(rows)]
