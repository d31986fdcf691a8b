"""Running a `target.c` module in a process of its own, so that no failure can reach the caller's.

`runtime/main.c` describes the arguments and the lines that come back.
"""

import os
import signal
import struct
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from srdatalog.ir.core import Op
from srdatalog.ir.dialects.expr import Kind
from srdatalog.ir.dialects.target import c
from srdatalog.ir.dialects.target.c.build import BuildError, build
from srdatalog.ir.dialects.target.python.columns import to_rows

from .errors import failure, out_of_memory
from .facts import FactFile, Row, Table
from .job import Answer, Job

_VALUE = struct.Struct("=i")
_MOST_THREADS = 1024
_Step = tuple[str, str, Path, bytes]  # A verb, a relation, a file and a delimiter.
_Said = dict[str, list[tuple[int, str]]]  # For each word, the numbers and relations after it.


def execute(module: Op, job: Job) -> Answer:
    assert isinstance(module, c.Module)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        executable = build(module.source(), scratch)

        def binary(name: str, rows: Iterable[Row]) -> _Step:
            path = scratch / os.urandom(8).hex()
            path.write_bytes(b"".join(_pack(value) for row in rows for value in row or (0,)))
            return "read-binary", name, path, b""

        # The program reads plain text itself. Any other file it hands back to be read here,
        # so that both targets accept the same files and give the same errors.
        loads = [_as_text(file) for file in job.files]
        loads += [binary(name, rows) for name, rows in job.rows.items()]
        dumps = {name: scratch / f"result-{number}" for number, name in enumerate(job.wanted)}
        stores: list[_Step] = [("write-binary", name, path, b"") for name, path in dumps.items()]
        stores += [("write-text", x.table.name, x.path, x.delimiter) for x in job.exports]
        while "irregular" in (said := _run(executable, [*loads, *stores], job, module)):
            for number, _ in said["irregular"]:
                file = job.files[number]
                loads[number] = binary(file.table.name, to_rows(file.read()))
        rows = {name: _unpack(path.read_bytes(), job.tables[name]) for name, path in dumps.items()}
    return Answer({name: size for size, name in said.get("size", ())}, rows)


def _as_text(file: FactFile) -> _Step:
    is_simple = (
        file.table.kinds and len(file.delimiter) == 1 and file.delimiter not in b"-0123456789"
    )
    verb = "read-text" if is_simple and not file.headers and file.is_regular else "hand-back"
    return verb, file.table.name, file.path, file.delimiter


def _run(executable: Path, steps: list[_Step], job: Job, module: c.Module) -> _Said:
    options = str(min(job.threads, _MOST_THREADS)), "progress" if job.progress else "quiet"
    arguments = [executable, *options, *(part for step in steps for part in step)]
    said: _Said = {}
    try:
        process = subprocess.Popen(
            arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        )
    except OSError as error:
        hint = "delete it to have it built again, or set XDG_CACHE_HOME to another folder"
        raise BuildError(f"{executable} cannot be run: {error.strerror}\n  hint: {hint}") from None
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
    if process.returncode and not (process.returncode == 1 and "irregular" in said):
        raise _explain(process.returncode, said, module)
    return said


def _explain(status: int, said: _Said, module: c.Module) -> BaseException:
    if "fault" in said:
        fault = module.faults[said["fault"][0][0]]
        return failure(fault.code, fault.message, location=fault.location)
    if "io" in said:
        return OSError(said["io"][0][0], os.strerror(said["io"][0][0]))
    if "memory" in said or status == -signal.SIGKILL:  # The kernel's way of saying so.
        return out_of_memory()
    if status == -signal.SIGINT:
        return KeyboardInterrupt()
    how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
    return failure("crashed", f"the compiled program ended with {how}", "try --target python")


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
