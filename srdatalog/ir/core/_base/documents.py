"""Versioned JSON files: reading them as they really arrive, and writing them atomically."""

import errno
import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.config import JsonDict

from .errors import FormatError
from .op import Location
from .wording import brief, clip, with_hint

# The newest version of most formats. A file states the oldest version that has all it uses.
FORMAT_VERSION = 2
MAX_BYTES = 128 * 2**20
MAX_NESTING = 100

_PROBLEMS_SHOWN = 10
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


class _DeferredSignature:
    """Builds a model when `help` asks for its signature, which replaces this with the real one."""

    def __get__(self, instance: object, owner: type[BaseModel]) -> object:
        if instance is None and owner.model_rebuild(raise_errors=False):
            return owner.__signature__
        raise AttributeError("__signature__")


class Versioned(BaseModel, frozen=True):
    """A model that is built at first use, and may have fields which its first release lacked."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: object) -> None:
        if not cls.__pydantic_complete__:
            setattr(cls, "__signature__", _DeferredSignature())  # noqa: B010  (It is no `Signature`.)

    def __setstate__(self, state: dict[str, dict[str, object]]) -> None:
        """Unpickle a model, perhaps one from before it had some of its fields."""
        fields = type(self).model_fields.items()
        later = {name: field.default for name, field in fields if field.exclude_if}
        super().__setstate__({**state, "__dict__": later | state["__dict__"]})


class Model(Versioned, frozen=True):
    """Frozen data with a closed set of fields."""

    model_config = ConfigDict(extra="forbid")

    def _is_of_version_2(self) -> bool:
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if field.exclude_if and not field.exclude_if(value):
                return True
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Model) and item._is_of_version_2():
                    return True
                if isinstance(item, Location) and (item.end_line or item.end_column):
                    return True
        return False


def since_version_2(default: object) -> Any:  # As `Field`, it stands for a value of any type.
    """Declare a field that version 1 lacks. It is written only where it is not its default."""
    return Field(default=default, exclude_if=lambda value: value == default)


def _complete_schema(schema: JsonDict) -> None:
    """Name the draft, and require the version, which only the constructor lets one leave out."""
    required = schema.get("required")
    schema["required"] = ["format_version", *(required if isinstance(required, list) else ())]
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"


class Document(Model, frozen=True):
    """A model that users keep in files. One with further versions lists them in its own field."""

    model_config = ConfigDict(json_schema_extra=_complete_schema)

    format_version: Literal[1, 2] = 1

    def _needed_version(self) -> int:
        return 2 if self._is_of_version_2() else 1

    @model_validator(mode="after")
    def _state_version(self) -> Self:
        if self.format_version < max(self._versions()):
            vars(self)["format_version"] = max(self.format_version, self._needed_version())
        return self

    @classmethod
    def _versions(cls) -> tuple[int, ...]:
        return get_args(cls.model_fields["format_version"].annotation)

    def model_copy(self, *, update: Mapping[str, object] | None = None, deep: bool = False) -> Self:
        """Copy a document, perhaps with changes. The copy states the version that they need."""
        copy = super().model_copy(update=update, deep=deep)
        if update and "format_version" not in update:
            vars(copy)["format_version"] = copy._needed_version()
        return copy

    @classmethod
    def from_json(cls, data: str | bytes, *, file: str = "<json>") -> Self:
        """Parse a document, or raise a `FormatError` that gives `file`, the place and the cause."""
        text = decode(data, file)
        parse_versioned(text, file, newest=max(cls._versions()))
        try:
            return cls.model_validate_json(text, strict=True)
        except ValidationError as error:
            raise FormatError(f"{file}: not a valid {cls.__name__}\n{explain(error)}") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file, as `from_json` does."""
        return cls.from_json(read_bytes(path), file=os.fspath(path))

    def to_json(self) -> str:
        """Return the canonical text: equal documents give equal bytes everywhere."""
        return self.model_dump_json(indent=2) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the canonical text. The file is replaced whole or not at all."""
        write_atomically(path, self.to_json().encode())


def explain(error: ValidationError) -> str:
    lines = []
    for problem in error.errors(include_url=False)[:_PROBLEMS_SHOWN]:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "default_factory_not_called":
            continue  # Only a consequence of the others.
        if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            cause = "no such field"
        elif problem["type"] == "missing":
            cause = "this field is missing"
        elif problem["type"].endswith(("_type", "literal_error")):
            cause += f", not {brief(problem['input'])}"
        lines.append(f"  at {clip(''.join(steps).lstrip('.'), 200) or 'the top level'}: {cause}")
    if error.error_count() > _PROBLEMS_SHOWN:
        lines.append(f"  and {error.error_count() - _PROBLEMS_SHOWN} more")
    return "\n".join(lines)


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            too_large = os.fstat(stream.fileno()).st_size > limit
            data = b"" if too_large else stream.read(limit + 1)
    except OSError as error:
        raise FormatError(f"{path}: cannot be read: {error.strerror}") from None
    if too_large or len(data) > limit:
        raise FormatError(f"{path}: larger than the limit of {limit // 2**20} MiB")
    return data


def decode(data: str | bytes, file: str, limit: int = MAX_BYTES) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    if len(data) > limit:
        raise FormatError(f"{file}: larger than the limit of {limit // 2**20} MiB")
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        problem = f"{file}: byte {error.start} is not valid {error.encoding.upper()}"
        raise FormatError(with_hint(problem, "save the file as UTF-8")) from None
    return text.removeprefix("\ufeff")


def parse_versioned(
    text: str, file: str, nesting: int = MAX_NESTING, newest: int = FORMAT_VERSION
) -> dict[str, object]:
    """Parse a JSON object of a format version that this release knows."""

    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(found := dict(pairs)) < len(pairs):
            keys = sorted(key for key, _ in pairs)
            twice = next(a for a, b in pairwise(keys) if a == b)
            raise ValueError(f"the key {brief(twice)} appears twice in one object")
        return found

    brackets = _STRING.sub("", text).encode(errors="ignore").translate(None, _NOT_BRACKETS)
    if nesting + 1 in accumulate(map(_STEPS.__getitem__, brackets)):
        raise FormatError(f"{file}: nested deeper than the limit of {nesting} levels")
    try:
        document = json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        cause = _syntax_problem(error)
        raise FormatError(f"{file}:{error.lineno}:{error.colno}: not JSON: {cause}") from None
    except ValueError as error:
        raise FormatError(f"{file}: {error}") from None
    if not isinstance(document, dict):
        raise FormatError(f"{file}: at the top level: expected an object, not {brief(document)}")
    version = document.get("format_version")
    if type(version) is int and version > newest:
        problem = f"{file}: at format_version: {version} is newer than {newest}"
        raise FormatError(with_hint(problem, "upgrade srdatalog to read this file"))
    if type(version) is not int or version < 1:
        found = brief(version) if "format_version" in document else "nothing"
        known = f"{', '.join(map(str, range(1, newest)))} or {newest}"
        raise FormatError(f"{file}: at format_version: expected {known}, found {found}")
    return document


def _syntax_problem(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "the file is empty"
    rest = error.doc[error.pos :]
    if rest.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "a merge conflict is unresolved"
    if not rest.strip():
        return "the file ends too early"
    return f"{error.msg.removesuffix(' at')}, at {brief(rest[:80].splitlines()[0])}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty draft, which replaces a file if the block succeeds.

    The file keeps its permissions and any link that leads to it, and until then its draft is
    private. A device or a pipe cannot be replaced, so for those `path` itself is yielded.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):  # A rename would not ask.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield draft
        if target.exists():
            _copy_permissions(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    """Let nobody read `new` who could not read `old`."""
    status = old.stat()
    if sys.platform != "win32":
        for owner in (-1, status.st_uid):  # Only root may give a file away.
            with suppress(OSError):
                os.chown(new, owner, status.st_gid)
    if new.stat().st_gid == status.st_gid:
        shutil.copystat(old, new)  # With the access control list, and with the old times.
        os.utime(new)
    else:
        new.chmod(status.st_mode & ~stat.S_IRWXG | (status.st_mode & stat.S_IRWXO) << 3)


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file whole, and only once its new content is on the disk."""
    try:
        with replacing(Path(path)) as draft, draft.open("wb") as stream:
            stream.write(data)
            stream.flush()
            if draft != Path(path):
                os.fsync(stream.fileno())
    except OSError as error:
        raise FormatError(f"{path}: cannot be written: {error.strerror}") from None
