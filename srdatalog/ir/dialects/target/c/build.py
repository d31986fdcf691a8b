"""Compiling a module with the system's C compiler, through a cache keyed by content.

Each product is built under a name of its own and then renamed into place, so concurrent runs
can at worst do the same work twice.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from srdatalog.ir.core import SrdatalogError

from .verify import RUNTIME

_FLAGS = ("-std=gnu11", "-O2", "-pthread", "-pipe")


class BuildError(SrdatalogError):
    """There is no C compiler, or it failed."""


def find_compiler() -> list[str] | None:
    """Return the command in `CC`, or else `cc`, with the flags in `CFLAGS` last."""
    try:
        name, *given = shlex.split(os.environ.get("CC", "")) or ["cc"]
        flags = shlex.split(os.environ.get("CFLAGS", ""))
    except ValueError:
        return None
    path = shutil.which(name)
    return [path, *given, *_FLAGS, *flags] if path else None


def build(source: str, scratch: Path) -> Path:
    """Return an executable of `source`. It goes into `scratch` if the cache cannot be written."""
    if (compiler := find_compiler()) is None:
        name = os.environ.get("CC") or "cc"
        raise BuildError(f'there is no C compiler "{name}"\n  hint: set CC, or use --target python')
    files = sorted(RUNTIME.glob("*.[ch]"))
    status = Path(compiler[0]).stat()
    tools = repr((compiler, status.st_size, status.st_mtime_ns, sys.platform, os.uname().machine))
    runtime_key = _digest(tools.encode(), *(file.read_bytes() for file in files))
    key = _digest(runtime_key.encode(), source.encode())
    folder = cache_folder()
    if folder and _is_whole(folder / key) and os.access(folder / key, os.X_OK):
        return folder / key
    folder = folder if folder and _is_usable(folder) else scratch
    units = [file for file in files if file.suffix == ".c"]
    objects = {folder / f"{runtime_key}-{unit.stem}.o": unit for unit in units}
    with tempfile.TemporaryDirectory(dir=folder, prefix="building-") as work:
        program = Path(work, "program.c")
        program.write_text(source, encoding="ascii")
        missing = {path: unit for path, unit in objects.items() if not _is_whole(path)}
        missing[program.with_suffix(".o")] = program
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [
                pool.submit(_produce, path, [*compiler, "-I", RUNTIME, "-c", unit], Path(work))
                for path, unit in missing.items()
            ]
        for job in jobs:
            job.result()
        _produce(folder / key, [*compiler, program.with_suffix(".o"), *objects], Path(work))
    return folder / key


def _produce(path: Path, command: Sequence[str | Path], work: Path) -> None:
    draft = work / f"draft-{path.name}"
    try:
        done = subprocess.run(
            [*command, "-o", draft], capture_output=True, text=True, errors="replace", check=False
        )
    except OSError as error:
        raise BuildError(f"the C compiler {command[0]} cannot be run: {error.strerror}") from None
    if done.returncode or not draft.exists():
        said = "".join(f"\n  {line}" for line in done.stderr.splitlines()[:12])
        raise BuildError(
            f"the C compiler {command[0]} failed{said}\n  hint: check CC, or use --target python"
        )
    draft.replace(path)


def _is_whole(path: Path) -> bool:
    """A crash of the machine can leave a renamed file empty."""
    try:
        return path.stat().st_size > 0
    except OSError:
        return False


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]


def cache_folder() -> Path | None:
    given = Path(os.environ.get("XDG_CACHE_HOME", ""))
    try:
        usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
        return (given if given.is_absolute() else Path.home() / usual) / "srdatalog"
    except RuntimeError:  # There is no home folder.
        return None


def _is_usable(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK | os.X_OK)
