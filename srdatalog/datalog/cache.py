"""The user's cache, for the parser's tables and the C target's products. It is never needed."""

import hashlib
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from srdatalog.ir.core import FormatError
from srdatalog.ir.core._base import write_atomically

MAX_BYTES = 64 * 2**20


def cache_folder() -> Path | None:
    """Return a folder that only this user can enter, or `None` if there can be none.

    What is kept there is run, so a folder that someone else could have written to is not used.
    """
    with suppress(OSError, RuntimeError):  # The latter, if there is no home folder.
        folder = platformdirs.user_cache_path("srdatalog", appauthor=False)
        if not folder.is_absolute():
            return None
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if sys.platform != "win32":  # There, the folder is inside the user's private profile.
            status = folder.stat()
            if status.st_uid != os.geteuid() or status.st_mode & 0o022:
                return None
            if status.st_mode & 0o077:
                folder.chmod(0o700)
        return folder
    return None


class Cache:
    """Files by name. Each has its checksum beside it, so a damaged one counts as missing."""

    def __init__(self) -> None:
        self._folder = cache_folder()

    def get(self, name: str) -> Path | None:
        if self._folder is None:
            return None
        path = self._folder / name
        try:
            if _checksum_file(path).read_bytes() != _checksum(path.read_bytes()):
                return None
        except OSError:
            return None
        with suppress(OSError):  # Many file systems do not record a use by themselves.
            for each in (path, _checksum_file(path)):
                os.utime(each, ns=(time.time_ns(), each.stat().st_mtime_ns))
        return path

    def put(self, *files: Path) -> None:
        """Keep copies under the same names, as far as the disk allows."""
        if self._folder is None:
            return
        with suppress(OSError, FormatError):
            for file in files:
                path, data = self._folder / file.name, file.read_bytes()
                write_atomically(path, data)
                shutil.copymode(file, path)
                _checksum_file(path).write_bytes(_checksum(data))
        with suppress(OSError):  # Another run may be trimming, too.
            _trim(self._folder)


def _trim(folder: Path) -> None:
    """Delete the files that were used longest ago, until the rest fit."""
    files = {path: path.stat() for path in folder.iterdir() if path.is_file()}
    total = 0
    for path in sorted(files, key=lambda each: files[each].st_atime_ns, reverse=True):
        total += files[path].st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)


def _checksum_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()
