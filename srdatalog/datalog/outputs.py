"""Writing output files so that nothing is lost, also by a run that fails or is interrupted."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from srdatalog.ir.core import FormatError
from srdatalog.ir.core._base import Role, identity, refuse_overwriting, replacing

from .errors import InputError
from .facts import FactFile
from .job import Export
from .layout import Flaw, Layout, may_be_in_numbers
from .tables import Table
from .text import starts_with_mark


class Destination(NamedTuple):
    table: Table
    layout: Layout
    path: Path


def protect_inputs(
    outputs: Sequence[Destination], program: Path, inputs: Sequence[FactFile]
) -> None:
    """Let no output take the place of the program, of another output, or of other facts.

    A relation may be written back to its own file in the same layout, since it keeps every row.
    """
    updated = {(table, layout, identity(path)) for table, layout, path in outputs}
    protected: list[Role] = [("the program", program)]
    for file in inputs:
        layout = replace(file.layout, headers=bool(file.layout.headers))
        if (file.table, layout, identity(file.path)) not in updated:
            protected.append((f"the facts of .input {file.table.name} in", file.path))
    try:
        refuse_overwriting([(f".output {x.table.name} to", x.path) for x in outputs], protected)
    except FormatError as error:
        raise InputError(str(error)) from None


def refuse_flaws(exports: Sequence[Export], flaws: Collection[tuple[Export, Flaw]]) -> None:
    """Let no draft become an output if reading it would give other rows."""
    for export in exports:
        option = f".output {export.table.name}(rfc4180=true)"
        hint = f"to quote its symbols, write {option}"
        if (export, Flaw.NUL) in flaws:
            cause, hint = (
                "a symbol holds a NUL byte",
                "leave the byte out, or use --format json -D -",
            )
        elif (export, Flaw.SPLITS) in flaws:
            cause = "a value holds the delimiter or a line break"
            if may_be_in_numbers(export.layout.delimiter):
                hint = "choose a delimiter that starts with neither a digit nor a minus"
        elif starts_with_mark(export.draft):
            cause = "its first symbol starts like a byte-order mark"
        else:
            continue
        problem = f"{export.destination}: not written, since it could not be read back: {cause}"
        raise InputError(f"{problem}\n  hint: {hint}")


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Name the file in a failure to write it, which the system does not do for a full disk."""
    try:
        yield
    except BrokenPipeError:
        raise
    except FileExistsError as error:
        raise InputError(f"{error.filename}: cannot be written: it is not a folder") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with writing("the folder for temporary files"):
        folder = tempfile.TemporaryDirectory()
    with folder as name:
        yield Path(name)


@contextmanager
def drafts(destinations: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield an empty file for each destination. They get there, in order, if the block succeeds."""
    with ExitStack() as stack:
        yield [stack.enter_context(_draft(each)) for each in reversed(destinations)][::-1]


@contextmanager
def _draft(destination: Path) -> Iterator[Path]:
    if os.path.isdir(destination):  # noqa: PTH112  (`Path.is_dir` may raise.)
        raise InputError(f"{destination}: cannot be written: it is a folder")
    with ExitStack() as stack:
        with writing(destination):
            draft = stack.enter_context(replacing(destination))
        if is_stream := draft == destination:  # A pipe, too, gets all the rows or none.
            draft = stack.enter_context(scratch_folder()) / "draft"
        yield draft
        with writing(destination):
            if is_stream:
                with draft.open("rb") as source, destination.open("wb") as sink:
                    shutil.copyfileobj(source, sink)
            stack.close()
