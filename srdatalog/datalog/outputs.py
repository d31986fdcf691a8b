"""Writing output files so that a failed or interrupted run leaves the earlier ones whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


class Drafts:
    """Temporary files beside their destinations, which they replace together at the end."""

    def __init__(self) -> None:
        self._destinations: dict[Path, Path] = {}

    def add(self, destination: Path, scratch: Path) -> Path:
        if destination.is_dir():
            raise InputError(f"{destination}: cannot be written: it is a folder")
        if _is_special(destination):
            folder = scratch
        else:
            destination = destination.resolve()
            folder = destination.parent
            folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f".{os.urandom(6).hex()}.tmp"
        self._destinations[draft] = destination
        draft.touch()
        return draft

    def publish(self) -> None:
        for draft, destination in self._destinations.items():
            if _is_special(destination):
                with draft.open("rb") as source, destination.open("wb") as sink:
                    shutil.copyfileobj(source, sink)
                continue
            if destination.exists():
                shutil.copymode(destination, draft)
            draft.replace(destination)

    def discard(self) -> None:
        for draft in self._destinations:
            draft.unlink(missing_ok=True)


def _is_special(path: Path) -> bool:
    """A device or a pipe can be written to, but not replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def drafts() -> Iterator[Drafts]:
    pending = Drafts()
    try:
        yield pending
        pending.publish()
    except BrokenPipeError:
        raise
    except OSError as error:
        name = Path(error.filename or "an output")
        where = name.parent if name.suffix == ".tmp" else name
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"{where}: cannot be written: {reason}") from None
    finally:
        pending.discard()
