"""Reproducers: IR files that also hold a pipeline, how it was run, and the report that it gave."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from .._base.documents import explain, read_bytes, write_atomically
from .._base.errors import FormatError
from .._base.op import Op
from .._base.report import VerificationReport
from .._base.wording import brief, suggest, with_hint
from .._driver.collection import collection_paused
from .._driver.execution import VERIFY, Verify
from .._planning.pipeline import Pipeline, excerpt
from .._registry.callables import import_path
from .._registry.compiler import Compiler
from .building import MAX_IR_BYTES
from .ir_json import Table, from_rows, parse_table


@dataclass(frozen=True)
class Reproducer:
    """A program and how to run it. A plain IR file reads as one with no pipeline."""

    program: Op
    pipeline: Pipeline | None = None
    config: Sequence[BaseModel] = ()
    verify: Verify = "each"

    @classmethod
    def load(cls, path: str | os.PathLike[str], compiler: Compiler) -> "Reproducer":
        file = os.fspath(path)
        with collection_paused():
            also = ("pipeline", "report", "config", "verify")
            document = parse_table(read_bytes(path, MAX_IR_BYTES), file, also)
            program = from_rows(document["ops"], compiler, file)
        if "pipeline" not in document:
            return cls(program)
        pipeline = Pipeline.from_json(json.dumps(document["pipeline"]), file=f"{file}: pipeline")
        verify = next((x for x in VERIFY if x == document.get("verify", "each")), None)
        if verify is None:
            raise FormatError(f"{file}: at verify: expected one of {', '.join(VERIFY)}")
        config = list(_configs(document.get("config", []), file))
        return cls(program, excerpt(pipeline), config, verify)

    def save(self, path: str | os.PathLike[str], report: VerificationReport) -> None:
        assert self.pipeline is not None
        table, more = Table(self.program), dict[str, object]()
        if self.config:
            more["config"] = [
                {"class": import_path(type(x)), "value": _stored(x)} for x in self.config
            ]
        if self.verify != "each":
            more["verify"] = self.verify
        versions = table.version, self.pipeline.format_version, report.format_version
        fields = {
            "format_version": str(max(2 if more else 1, *versions)),
            "pipeline": self.pipeline.to_json().rstrip(),
            **{name: json.dumps(value, indent=2) for name, value in more.items()},
            "report": report.to_json().rstrip(),
        }
        parts = [f'"{name}": {text}'.replace("\n", "\n  ") for name, text in fields.items()]
        body = ",\n  ".join([*parts, f'"ops": {table.text()}'])
        data = f"{{\n  {body}\n}}\n".encode()
        if len(data) > MAX_IR_BYTES:
            limit = f"the limit of {MAX_IR_BYTES // 2**20} MiB"
            raise FormatError(f"{path}: not written, since it would be larger than {limit}")
        write_atomically(path, data)


def _stored(config: BaseModel) -> object:
    """A secret or an excluded field is not written, so a replay would run with other values."""
    try:
        value = json.loads(config.model_dump_json(round_trip=True, by_alias=False))
        again = configuration(type(config), value)
        for name in type(config).model_fields:
            old, new = getattr(config, name), getattr(again, name)
            if old != new and old == old:  # A NaN equals nothing.
                raise ValueError(f"its field {name} would be read back as another value")
    except ValueError as error:
        raise FormatError(
            f"cannot store the configuration {type(config).__name__}: {error}"
        ) from None
    return value


def _configs(entries: object, file: str) -> Iterator[BaseModel]:
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries]):
        try:
            match entry:
                case {"class": str(name), "value": dict(value)}:
                    yield configuration(configuration_class(name), value)
                case _:
                    raise ValueError(f"expected a class and a value, not {brief(entry)}")
        except ValueError as error:
            raise FormatError(f"{file}: at config[{number}]: {error}") from None


def configuration(cls: type[BaseModel], values: dict[str, object]) -> BaseModel:
    """Build a configuration from values as JSON has them, or raise `ValueError`."""
    try:
        return cls.model_validate_json(json.dumps(values), by_name=True)
    except ValidationError as error:
        raise ValueError(f"not a valid {cls.__name__}\n{explain(error)}") from None


def configuration_class(name: str) -> type[BaseModel]:
    """Find a frozen model that is loaded already, by `Class` or `module:Class`."""
    found: list[type[BaseModel]] = [BaseModel]
    for cls in found:
        found += cls.__subclasses__()
    loaded = {
        import_path(cls): cls  # Of two with one path, the later has replaced the other.
        for cls in found
        if cls.model_config.get("frozen") and not cls.__module__.startswith("srdatalog.ir.core")
    }
    bare = name.rpartition(":")[2].rpartition(".")[2]
    paths = [name] if name in loaded else sorted(x for x in loaded if loaded[x].__name__ == bare)
    if len(paths) == 1:
        return loaded[paths[0]]
    if paths:
        raise ValueError(
            with_hint(f'several classes are named "{bare}"', f"choose from {', '.join(paths)}")
        )
    hint = suggest(bare, [cls.__name__ for cls in loaded.values()])
    raise ValueError(with_hint(f'no frozen pydantic model named "{bare}" is loaded', hint))
