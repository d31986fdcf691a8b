"""Running a `target.python` module in this process."""

import gc

from srdatalog.ir.core import Op
from srdatalog.ir.dialects.target import python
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
    inputs = {name: list(rows) for name, rows in job.rows.items()}
    for file in job.files:
        inputs.setdefault(file.table.name, []).extend(file.read())
    database = Database(
        {
            name: rows if job.tables[name].kinds else [(0,)] * len(rows)
            for name, rows in inputs.items()
        },
        job.progress,
    )
    del inputs
    namespace = database.namespace()
    try:
        exec(compile(module.source(), "<datalog program>", "exec"), namespace)

        def rows_of(name: str) -> list[Row]:
            rows = database.relations[name].rows
            return sorted(rows) if job.tables[name].kinds else [()] * len(rows)

        for export in job.exports:
            with export.path.open("ab") as stream:
                stream.writelines(format_rows(rows_of(export.table.name), export.delimiter))
        sizes = {name: len(relation.rows) for name, relation in database.relations.items()}
        return Answer(sizes, {name: rows_of(name) for name in job.wanted})
    finally:
        namespace.clear()
