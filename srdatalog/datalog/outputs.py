"""Writing output files so that a failed or interrupted run leaves the earlier ones whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from srdatalog.ir.core._base import replacing

from .errors import InputError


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
