"""Running a program: on rows from Python, or on files."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, get_args

from srdatalog.ir.core import PassDriver
from srdatalog.ir.dialects import hir

from . import backend_c, backend_python
from .compilation import compile_program
from .errors import InputError
from .facts import FactFile
from .first_rows import notes_on
from .frontend import checked
from .job import Answer, Export, Job, Progress
from .layout import Flaw, Layout
from .outputs import drafts, writing
from .tables import Row, Table, checked_rows
from .text import read_program

Target = Literal["c", "python"]
Rows = list[tuple[int | str, ...]]


@dataclass(frozen=True)
class FileResult:
    """What a run on files has to say, besides the files that it wrote."""

    sizes: dict[str, int]  # Of the `.printsize` relations.
    printed: dict[str, Rows]  # The outputs that go to no file.
    text: bytes  # Both of these, as the command line prints them.


def run(
    program: str,
    inputs: Mapping[str, Iterable[Sequence[int | str]]] | None = None,
    *,
    target: Target | None = None,
    jobs: int | None = None,
    disable: Iterable[str] = (),
    driver: PassDriver | None = None,
) -> dict[str, Rows]:
    """Run a program's text on rows, and return its `.output` and `.printsize` relations, sorted.

    `inputs` needs an entry for each `.input` relation. No file is read or written.
    """
    parsed, _ = checked(program, "<program>")
    job = _job(parsed, jobs)
    expected = {item.relation for item in parsed.items if isinstance(item, hir.Input)}
    given = inputs or {}
    for name in sorted(given.keys() - expected):
        close = get_close_matches(name, expected, n=1)
        hint = f'did you mean "{close[0]}"?' if close else f"add .input {name} to the program"
        raise InputError(f"there are rows for {name}, which is no input\n  hint: {hint}")
    for name in sorted(expected - given.keys()):
        raise InputError(f"there are no rows for .input {name}\n  hint: pass [] if it is empty")
    job.rows = {name: checked_rows(job.tables[name], rows) for name, rows in given.items()}
    results = (item for item in parsed.items if isinstance(item, hir.Output | hir.PrintSize))
    job.wanted = list(dict.fromkeys(item.relation for item in results))
    answer = _execute(parsed, job, target, disable, driver)
    return {name: _decoded(rows) for name, rows in answer.rows.items()}


def run_file(
    path: str | os.PathLike[str],
    *,
    facts: str | os.PathLike[str] = ".",
    output: str | os.PathLike[str] | None = ".",
    target: Target | None = None,
    jobs: int | None = None,
    disable: Iterable[str] = (),
    driver: PassDriver | None = None,
    progress: Progress | None = None,
) -> FileResult:
    """Run a program on the fact files in `facts`, and write its outputs into `output`.

    With no `output`, all of them are returned instead. `progress` is called now and then
    with the name of a relation and its size so far.
    """
    parsed, report = checked(read_program(Path(path)), os.fspath(path))
    for note in report.diagnostics:
        warnings.warn(f"{note.location}: {note.message}; {note.hint}", stacklevel=2)
    job = _job(parsed, jobs)
    job.progress = progress
    directives = list(dict.fromkeys(x for x in parsed.items if isinstance(x, hir.Directive)))
    for item in directives:
        if isinstance(item, hir.Input):
            table = job.tables[item.relation]
            job.files.append(FactFile(table, Path(facts, item.filename), _layout(item)))
            for doubt in notes_on(job.files[-1]):
                warnings.warn(doubt, stacklevel=2)
    outputs = [item for item in directives if isinstance(item, hir.Output)]
    printed = [item for item in outputs if output is None or item.filename is None]
    job.wanted = list(dict.fromkeys(item.relation for item in printed))
    written = {
        x: Path(output, x.filename)
        for x in outputs
        if output is not None and x.filename is not None
    }
    with drafts(list(written.values())) as files:
        for (item, destination), draft in zip(written.items(), files, strict=True):
            table, layout = job.tables[item.relation], _layout(item)
            with writing(destination):
                draft.write_bytes(layout.header(table) if layout.headers else b"")
            job.exports.append(Export(table, layout, draft, destination))
        answer = _execute(parsed, job, target, disable, driver)
    _warn_of_flaws(job, answer)
    sizes = {
        x.relation: answer.sizes[x.relation] for x in directives if isinstance(x, hir.PrintSize)
    }
    text = [_framed(job.tables[x.relation], x, answer.rows[x.relation]) for x in printed]
    text += [f"{name}\t{size}\n".encode() for name, size in sizes.items()]
    return FileResult(sizes, {n: _decoded(rows) for n, rows in answer.rows.items()}, b"".join(text))


def _job(program: hir.Program, jobs: int | None) -> Job:
    if jobs is not None and jobs < 1:
        raise ValueError(f"jobs={jobs} is not a number of threads")
    schema = hir.Schema(program)
    tables = {
        name: Table(name, tuple(column.name for column in declared.columns), schema.columns(name))
        for name, declared in schema.relations.items()
    }
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return Job(tables, threads=jobs or cores or 1)


def _execute(
    program: hir.Program,
    job: Job,
    target: Target | None,
    disable: Iterable[str],
    driver: PassDriver | None,
) -> Answer:
    if target not in (None, *get_args(Target)):
        raise ValueError(f"target={target!r} is none of {get_args(Target)}")
    disable = tuple(disable)
    if target != "python":
        try:
            if target == "c" or backend_c.find_compiler():
                return backend_c.execute(compile_program(program, "c", disable, driver), job)
            problem = "no C compiler was found"
        except backend_c.BuildError as error:
            if target == "c":
                raise
            problem = error.problem
        cause, newline, details = problem.partition("\n")
        warnings.warn(f"{cause}, so this runs on the Python target{newline}{details}", stacklevel=3)
    return backend_python.execute(compile_program(program, "python", disable, driver), job)


def _warn_of_flaws(job: Job, answer: Answer) -> None:
    for export in job.exports:
        lead = f"{export.destination} cannot be read back"
        if (export, Flaw.SPLITS) in answer.flaws:
            fix = f"to quote its symbols, write .output {export.table.name}(rfc4180=true)"
            cause = "a value holds the delimiter or a line break"
            warnings.warn(f"{lead}: {cause}; {fix}", stacklevel=3)
        if (export, Flaw.NUL) in answer.flaws:
            warnings.warn(f"{lead}: a symbol holds a NUL byte", stacklevel=3)


def _layout(item: hir.Input | hir.Output) -> Layout:
    return Layout(item.delimiter, item.headers, item.rfc4180)


def _framed(table: Table, output: hir.Output, rows: list[Row]) -> bytes:
    """Frame a printed relation as Soufflé does."""
    layout = _layout(output)
    header = layout.header(table) if layout.headers or output.filename is not None else b""
    body = b"".join(layout.lines(rows))
    rule = b"=" * 15 + b"\n"
    return b"-" * 15 + f"\n{table.name}\n".encode() + header + rule + body + rule


def _decoded(rows: list[Row]) -> Rows:
    return [
        tuple([x.decode(errors="surrogateescape") if isinstance(x, bytes) else x for x in row])
        for row in rows
    ]
