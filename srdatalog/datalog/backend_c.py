"""Running a `target.c` module in a process of its own, so that no failure can reach the caller's.

`runtime/main.c` describes the arguments and the lines that come back.
"""

import os
import signal
import struct
import subprocess
from array import array
from pathlib import Path
from typing import NamedTuple

from srdatalog.ir.core import Op
from srdatalog.ir.dialects.expr import Kind
from srdatalog.ir.dialects.target import c
from srdatalog.ir.dialects.target.c.build import BuildError, build, find_compiler

from .cache import Cache
from .errors import InputError, failure, out_of_memory
from .facts import FactFile
from .job import Answer, Export, Job
from .layout import Flaw, may_be_in_numbers
from .outputs import scratch_folder, writing
from .tables import Row, Table

__all__ = ["BuildError", "execute", "find_compiler"]

_VALUE = struct.Struct("=i")
_MOST_THREADS = 1024
_Said = dict[str, list[tuple[int, str]]]  # For each word, the numbers and relations after it.


class _Step(NamedTuple):
    verb: str
    relation: str
    path: Path
    delimiter: bytes = b""


def execute(module: Op, job: Job) -> Answer:
    """Raises `BuildError` before it has read any input."""
    assert isinstance(module, c.Module)
    with scratch_folder() as scratch:
        with writing(scratch):
            executable = build(module.source(), scratch, Cache())

        def binary(name: str, rows: "list[Row] | array[int]") -> _Step:
            with writing(path := scratch / os.urandom(8).hex()):
                path.write_bytes(_packed(rows))
            return _Step("read-binary", name, path)

        # The program reads plain text itself. Any other file it hands back to be read here,
        # so that both targets accept the same files and give the same errors.
        loads = [_load(file) for file in job.files]
        loads += [binary(name, rows) for name, rows in job.rows.items()]
        dumps = {name: scratch / f"result-{number}" for number, name in enumerate(job.wanted)}
        exports = dict(enumerate(job.exports, len(loads)))  # By the number of their step.
        stores = [_store(export) for export in job.exports]
        stores += [_Step("write-binary", name, path) for name, path in dumps.items()]
        while "irregular" in (said := _run(executable, [*loads, *stores], job, module)):
            for number, _ in said["irregular"]:
                file = job.files[number]
                loads[number] = binary(file.table.name, file.read())
        rows = {name: _unpack(path.read_bytes(), job.tables[name]) for name, path in dumps.items()}
    flaws = {(exports[number], flaw) for flaw in Flaw for number, _ in said.get(flaw.value, ())}
    return Answer({name: size for size, name in said.get("size", ())}, rows, flaws)


def _load(file: FactFile) -> _Step:
    layout = file.layout
    is_simple = len(layout.delimiter) == 1 and not may_be_in_numbers(layout.delimiter)
    is_plain = is_simple and not (layout.headers or layout.rfc4180 or layout.skip)
    is_clear = is_plain and file.table.kinds and file.is_regular and not any(file.peek().doubts())
    verb = "read-text" if is_clear else "hand-back"
    return _Step(verb, file.table.name, file.path, layout.delimiter)


def _store(export: Export) -> _Step:
    verb = "write-quoted" if export.layout.rfc4180 else "write-text"
    return _Step(verb, export.table.name, export.draft, export.layout.delimiter)


def _run(executable: Path, steps: list[_Step], job: Job, module: c.Module) -> _Said:
    options = str(min(job.threads, _MOST_THREADS)), "progress" if job.progress else "quiet"
    arguments = [executable, *options, *(part for step in steps for part in step)]
    said: _Said = {}
    try:
        process = subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )
    except OSError as error:
        problem = f"the compiled program {executable} cannot be run: {error.strerror}"
        raise BuildError(problem, "check CC, or use --target python") from None
    with process:
        try:
            for line in process.stdout or ():
                word, number, relation = (*line.split(), "")[:3]
                if word == "progress" and job.progress:
                    job.progress(relation, int(number))
                else:
                    said.setdefault(word, []).append((int(number), relation))
        except BaseException:
            process.kill()
            raise
    if "io" in said:
        raise _file_error(steps[said["step"][-1][0]], said["io"][0][0], job)
    if process.returncode and not (process.returncode == 1 and "irregular" in said):
        raise _explain(process.returncode, said, module)
    return said


def _file_error(step: _Step, errno: int, job: Job) -> InputError:
    name = next((x.destination for x in job.exports if x.draft == step.path), step.path)
    done = "read" if step.verb == "read-binary" else "written"
    return InputError(f"{name}: cannot be {done}: {os.strerror(errno)}")


def _explain(status: int, said: _Said, module: c.Module) -> BaseException:
    if "fault" in said:
        fault = module.faults[said["fault"][0][0]]
        return failure(fault.code, fault.message, location=fault.location)
    if "memory" in said or status == -signal.SIGKILL:  # The kernel's way of saying so.
        return out_of_memory()
    if status == -signal.SIGINT:
        return KeyboardInterrupt()
    how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
    return failure("crashed", f"the compiled program ended with {how}", "try --target python")


def _packed(rows: "list[Row] | array[int]") -> bytes:
    if isinstance(rows, array):
        return rows.tobytes()
    return b"".join(_pack(value) for row in rows for value in row or (0,))


def _pack(value: int | bytes) -> bytes:
    return _VALUE.pack(value) if isinstance(value, int) else _VALUE.pack(len(value)) + value


def _unpack(data: bytes, table: Table) -> list[Row]:
    if not table.kinds:
        return [()] if data else []
    if Kind.SYMBOL not in table.kinds:
        return list(struct.iter_unpack(f"={len(table.kinds)}i", data))
    rows, at = [], 0
    while at < len(data):
        row: list[int | bytes] = []
        for kind in table.kinds:
            [value] = _VALUE.unpack_from(data, at)
            size = value if kind is Kind.SYMBOL else 0
            at += _VALUE.size + size
            row.append(data[at - size : at] if kind is Kind.SYMBOL else value)
        rows.append(tuple(row))
    return rows
