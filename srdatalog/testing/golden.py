"""The `golden` fixture: a rule's test as a file of IR, and the file of what it becomes."""

import os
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
from srdatalog.ir.core._base import read_bytes, with_hint, write_atomically
from srdatalog.ir.core._formats import MAX_TEXT_BYTES
from srdatalog.ir.core._planning import Catalog, named_steps, steps_alone

from .assertions import assert_ir_equal

_Step = Phase | Repeat | Callable[..., object] | str


@dataclass(frozen=True)
class Golden:
    """What the `golden` fixture gives. Files are found from `folder`, which is the test's."""

    folder: Path
    update: bool = False

    def __call__(
        self,
        driver: PassDriver,
        passes: Pipeline | _Step | Sequence[_Step],
        file: str | os.PathLike[str],
        *,
        config: Iterable[BaseModel] = (),
        state: Iterable[object] = (),
    ) -> Op:
        """Run a pipeline, phase or rewrite on `name.ir`, and compare it with `name.expected.ir`."""
        __tracebackhide__ = True
        path = self.folder / file
        expected = path.with_suffix(".expected.ir")
        result = driver.run(
            _read(path, driver), _planned(driver, passes), config=config, state=state
        )
        try:
            if not expected.exists():
                raise AssertionError(f"it does not exist, and the result is\n{format_ir(result)}")
            assert_ir_equal(result, _read(expected, driver))
        except (AssertionError, ValueError) as error:
            if not self.update:
                hint = "if the result is right, run pytest --update-golden"
                raise AssertionError(with_hint(f"{expected}: {error}", hint)) from None
            write_atomically(expected, f"{format_ir(result)}\n".encode())
        return result


def _read(path: Path, driver: PassDriver) -> Op:
    return parse_ir(read_bytes(path, MAX_TEXT_BYTES), driver.compiler, file=str(path))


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
