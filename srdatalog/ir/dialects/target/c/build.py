"""Compiling a module with the system's C compiler. Products are named after all they depend on."""

import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Protocol

from srdatalog.ir.core import SrdatalogError

_FLAGS = ("-std=gnu11", "-O2", "-pthread", "-pipe")


class BuildError(SrdatalogError):
    """There is no C compiler, or it gives no program that runs."""

    def __init__(self, problem: str, hint: str) -> None:
        super().__init__(problem, hint)
        self.problem, self.hint = problem, hint

    def __str__(self) -> str:
        return f"{self.problem}\n  hint: {self.hint}"


class Cache(Protocol):
    """Where products are kept between runs, under their files' names."""

    def get(self, name: str) -> Path | None: ...
    def put(self, *files: Path) -> None: ...


@functools.cache
def runtime_files() -> dict[str, bytes]:
    """Read the runtime's sources, by name. The package may be in a zip file."""
    found = files(__package__).joinpath("runtime").iterdir()
    return dict(sorted((x.name, x.read_bytes()) for x in found if x.name.endswith((".c", ".h"))))


def find_compiler() -> list[str] | None:
    """Return the command in `CC`, or else `cc`, with the flags in `CFLAGS` last."""
    name, *given = _words("CC") or ["cc"]
    path = shutil.which(name)
    return [path, *given, *_FLAGS, *_words("CFLAGS")] if path else None


def _words(variable: str) -> list[str]:
    value = os.environ.get(variable, "")
    try:
        return shlex.split(value)
    except ValueError as error:
        problem = f"{variable}={value} cannot be split into words: {str(error).lower()}"
        raise BuildError(problem, f"correct the quoting in {variable}") from None


def build(source: str, scratch: Path, cache: Cache) -> Path:
    """Return an executable of `source`: from the cache, or else built in `scratch`."""
    if (compiler := find_compiler()) is None:
        name = os.environ.get("CC") or "cc"
        raise BuildError(f'there is no C compiler "{name}"', "set CC, or use --target python")
    status = Path(compiler[0]).stat()
    tools = repr((compiler, status.st_size, status.st_mtime_ns, sys.platform, platform.machine()))
    runtime_key = _digest(tools.encode(), *runtime_files().values())
    executable = scratch / _digest(runtime_key.encode(), source.encode())
    if (kept := cache.get(executable.name)) and os.access(kept, os.X_OK):
        return kept

    program = scratch / "program.c"
    program.write_text(source, encoding="ascii")
    for name, text in runtime_files().items():
        (scratch / name).write_bytes(text)
    sources = (scratch / name for name in runtime_files() if name.endswith(".c"))
    units = {scratch / f"{runtime_key}-{source.stem}.o": source for source in sources}
    objects = [cache.get(path.name) or path for path in units]
    missing = {path: units[path] for path in objects if path in units}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [
            pool.submit(_produce, path, [*compiler, "-I", scratch, "-c", unit])
            for path, unit in (missing | {program.with_suffix(".o"): program}).items()
        ]
    for job in jobs:
        job.result()
    _produce(executable, [*compiler, program.with_suffix(".o"), *objects])
    cache.put(*missing, executable)
    # Some systems run no programs from the folder for temporary files.
    return (
        executable if os.access(executable, os.X_OK) else cache.get(executable.name) or executable
    )


def _produce(path: Path, command: Sequence[str | Path]) -> None:
    compiler, hint = f"the C compiler {command[0]}", "check CC, or use --target python"
    try:
        done = subprocess.run(
            [*command, "-o", path],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise BuildError(f"{compiler} cannot be run: {error.strerror}", hint) from None
    if done.returncode or not path.exists():
        said = "".join(f"\n  {line}" for line in done.stderr.splitlines()[:12])
        raise BuildError(f"{compiler} failed{said}", hint)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]
