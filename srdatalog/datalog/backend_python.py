"""Running a `target.python` module in this process."""

import gc
from collections.abc import Iterable

from srdatalog.ir.core import Op
from srdatalog.ir.dialects.target import python
from srdatalog.ir.dialects.target.python.columns import Columns, extend, to_rows
from srdatalog.ir.dialects.target.python.runtime import Database, Faulted

from .errors import failure, out_of_memory
from .facts import Row, format_rows
from .job import Answer, Job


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

        for export in job.exports:
            with export.path.open("ab") as stream:
                stream.writelines(format_rows(rows_of(export.table.name), export.delimiter))
        sizes = {name: relation.size for name, relation in database.relations.items()}
        return Answer(sizes, {name: list(rows_of(name)) for name in job.wanted})
    finally:
        namespace.clear()


def _inputs(job: Job) -> dict[str, Columns]:
    inputs = {name: job.tables[name].by_column(rows) for name, rows in job.rows.items()}
    for file in job.files:
        columns = file.read()
        if earlier := inputs.get(file.table.name):
            extend(columns, earlier)
        inputs[file.table.name] = columns
    return inputs
