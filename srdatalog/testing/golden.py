"""The `golden` fixture: a rule's test as a file of IR, and the file of what it becomes."""

import hashlib
import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from srdatalog.ir.core import (
    Manifest,
    Op,
    PassDriver,
    Phase,
    Pipeline,
    Repeat,
    format_ir,
    parse_ir,
)
from srdatalog.ir.core._base import read_bytes, refuse_overwriting, with_hint, write_atomically
from srdatalog.ir.core._formats import MAX_TEXT_BYTES
from srdatalog.ir.core._planning import Catalog, named_steps, steps_alone

from .assertions import assert_ir_equal

_Step = Phase | Repeat | Callable[..., object] | str


@dataclass(frozen=True)
class Golden:
    """What the `golden` fixture gives. Files are found from `folder`, which is the test's.

    The tests of one update leave their results in the folder `results`, and fail if they want
    different IR in one file. `option` is the flag that a failure suggests.
    """

    folder: Path
    update: bool = False
    results: Path | None = None
    option: str = "--update-golden"

    def __call__(
        self,
        driver: PassDriver,
        passes: Pipeline | _Step | Sequence[_Step],
        file: str | os.PathLike[str],
        *,
        expected: str | os.PathLike[str] | None = None,
        config: Iterable[BaseModel] = (),
        state: Iterable[object] = (),
    ) -> Op:
        """Run a pipeline, phase or rewrite on `name.ir`, and compare it with `name.expected.ir`.

        Tests that share an input each name a file of their own, with `expected`.
        """
        __tracebackhide__ = True
        source = self.folder / file
        path = source.with_suffix(".expected.ir") if expected is None else self.folder / expected
        result = driver.run(
            _read(source, driver), _planned(driver, passes), config=config, state=state
        )
        if self.update and self.results:
            _claim(path, result, driver, self.results)
        if (difference := _difference(result, path, driver)) is None:
            return result
        if not self.update:
            hint = f"if the result is right, run pytest {self.option}"
            raise AssertionError(with_hint(f"{path}: {difference}", hint))
        refuse_overwriting([("the expected file", path)], [("the test's input", source)])
        write_atomically(path, _text(result, driver))
        return result


def _read(path: Path, driver: PassDriver) -> Op:
    return parse_ir(read_bytes(path, MAX_TEXT_BYTES), driver.compiler, file=str(path))


def _text(result: Op, driver: PassDriver) -> bytes:
    """Return the text of a result, unless the next run would not find the result in it."""
    __tracebackhide__ = True
    text = f"{format_ir(result)}\n".encode()
    try:
        assert_ir_equal(result, parse_ir(text, driver.compiler, file="the result"))
    except (AssertionError, ValueError) as error:
        problem = f"the result cannot be kept as text, and read back: {error}"
        raise AssertionError(with_hint(problem, "compare it with assert_ir_equal")) from None
    return text


def _difference(result: Op, path: Path, driver: PassDriver) -> str | None:
    if not path.exists():
        return f"it does not exist, and the result is\n{format_ir(result, short=True)}"
    try:
        assert_ir_equal(result, _read(path, driver))
    except (AssertionError, ValueError) as error:
        return str(error)
    return None


def _claim(path: Path, result: Op, driver: PassDriver, results: Path) -> None:
    """Fail if another test, perhaps in another process, has another result for the same file."""
    __tracebackhide__ = True
    folder = results / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    write_atomically(folder / f"{uuid.uuid4().hex}.ir", _text(result, driver))
    if any(_difference(result, other, driver) for other in folder.glob("*.ir")):
        hint = 'give each its own file, as in golden(..., expected="name.expected.ir")'
        raise AssertionError(with_hint(f"{path}: two tests expect different IR in it", hint))


def _planned(driver: PassDriver, passes: Pipeline | _Step | Sequence[_Step]) -> Pipeline:
    if isinstance(passes, Pipeline):
        return passes
    steps = passes if isinstance(passes, Sequence) and not isinstance(passes, str) else [passes]
    manifest = Manifest.from_compiler(driver.compiler)
    catalog = Catalog(manifest.dialects, manifest.phases)
    pipeline = steps_alone(catalog, named_steps(steps, driver.compiler))
    if not pipeline.stages:
        raise ValueError("no registered rule is in these steps, so the test would check nothing")
    return pipeline
