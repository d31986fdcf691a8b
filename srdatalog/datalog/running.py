"""Running a program: on rows from Python, or on files."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, get_args

from srdatalog.ir.core import PassDriver
from srdatalog.ir.dialects import hir

from . import backend_c, backend_python
from .compilation import compile_program
from .errors import InputError
from .facts import FactFile
from .frontend import checked
from .job import Answer, Export, Job, Progress
from .layout import Flaw, Layout
from .outputs import Destination, drafts, protect_inputs, refuse_flaws, writing
from .parser import Parsed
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
    parsed = checked(program, "<program>").program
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
    facts: str | os.PathLike[str] = "",
    output: str | os.PathLike[str] | None = "",
    target: Target | None = None,
    jobs: int | None = None,
    disable: Iterable[str] = (),
    driver: PassDriver | None = None,
    progress: Progress | None = None,
) -> FileResult:
    """Run a program on the fact files in `facts`, and write its outputs into `output`.

    By default each is the folder that a `.pragma` names, or else the current one. With
    `output=None`, all outputs are returned instead. `progress` is called now and then with the
    name of a relation and its size so far.
    """
    parsed = checked(read_program(Path(path)), os.fspath(path))
    job = _job(parsed.program, jobs)
    job.progress = progress
    job.files = _fact_files(parsed, job, Path(facts or parsed.folders.get("fact-dir", ".")))
    if output == "":
        folder = parsed.folders.get("output-dir", ".")
        output = None if folder == "-" else folder
    outputs = list(dict.fromkeys(x for x in parsed.items if isinstance(x, hir.Output)))
    printed = [item for item in outputs if output is None or item.filename is None]
    job.wanted = list(dict.fromkeys(item.relation for item in printed))
    written = [
        Destination(job.tables[x.relation], _layout(x), Path(output, x.filename))
        for x in outputs
        if output is not None and x.filename is not None
    ]
    protect_inputs(written, Path(path), job.files)
    with drafts([each.path for each in written]) as files:
        for (table, layout, destination), draft in zip(written, files, strict=True):
            with writing(destination):
                draft.write_bytes(layout.header(table) if layout.headers else b"")
            job.exports.append(Export(table, layout, draft, destination))
        answer = _execute(parsed.program, job, target, disable, driver)
        refuse_flaws(job.exports, answer.flaws)
    sizes = {
        x.relation: answer.sizes[x.relation] for x in parsed.items if isinstance(x, hir.PrintSize)
    }
    text = [_printed(job.tables[x.relation], x, answer.rows[x.relation]) for x in printed]
    text += [f"{name}\t{size}\n".encode() for name, size in sizes.items()]
    return FileResult(sizes, {n: _decoded(rows) for n, rows in answer.rows.items()}, b"".join(text))


def _fact_files(parsed: Parsed, job: Job, folder: Path) -> list[FactFile]:
    files = [
        FactFile(job.tables[source.relation], folder / source.filename, source.layout)
        for source in dict.fromkeys(parsed.sources)
    ]
    for file in files:
        if file.peek().is_quoted():
            fix = f"to remove them, write {file.table.option('rfc4180=true')}"
            warnings.warn(
                f"{file.path}: the quotes are read as parts of the symbols; {fix}", stacklevel=3
            )
    return files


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


def _layout(item: hir.Output) -> Layout:
    return Layout(item.delimiter, item.headers, item.rfc4180)


def _printed(table: Table, output: hir.Output, rows: list[Row]) -> bytes:
    """Frame a relation as Soufflé does, with quotes if its rows would run together without."""
    layout = _layout(output)
    if any(Flaw.SPLITS in layout.flaws(column) for column in zip(*rows, strict=True)):
        layout = replace(layout, rfc4180=True)
        cause = "a value holds the delimiter or a line break"
        warnings.warn(f"the symbols of {table.name} are printed in quotes: {cause}", stacklevel=3)
    header = layout.header(table) if layout.headers or output.filename is not None else b""
    body = b"".join(layout.lines(rows))
    rule = b"=" * 15 + b"\n"
    return b"-" * 15 + f"\n{table.name}\n".encode() + header + rule + body + rule


def _decoded(rows: list[Row]) -> Rows:
    return [
        tuple([x.decode(errors="surrogateescape") if isinstance(x, bytes) else x for x in row])
        for row in rows
    ]
