"""Diagnostics, and the report that gathers them."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, JsonValue, PlainSerializer, model_validator
from pydantic.json_schema import SkipJsonSchema

from .documents import Document, Model, since_version_2
from .errors import SrdatalogError
from .op import Location, Op, encodable
from .rendering import Excerpts, Sources
from .sarif import Result, to_sarif
from .wording import clip, printable

_SHOWN_IN_EXCEPTION = 10


_Text = Annotated[str, BeforeValidator(lambda text: encodable(text) if type(text) is str else text)]
_Output = Annotated[str, PlainSerializer(encodable, when_used="json")]
_RULE_FAULTS = (
    *("rule-raised", "bad-result", "undeclared-dialect", "no-fixpoint", "too-deep"),
    *("too-many-positions", "ambiguous-position"),
)
_ROLES = {"built": "built by ", "changed": "operands changed by ", "broke": "broken by "}


class Related(Model, frozen=True):
    """A further place that bears on a finding, such as an earlier definition."""

    message: _Text = ""
    location: Location | None = None

    def __str__(self) -> str:
        prefix = f"{self.location}: " if self.location else ""
        return f"{prefix}note: {clip(self.message, 1000)}"


class VerificationError(Model, frozen=True):
    """One finding about a program. It is a value, not an exception.

    A verifier gives `message`, and `op` if it can; the driver fills in where the op stands and
    which `rule` to look at, and `blame` says what that rule did to it.
    The live `op` is neither serialized nor compared.
    """

    message: _Text
    code: str = "invalid"
    severity: Literal["error", "warning", "note"] = "error"
    hint: _Text | None = None
    dialect: str | None = None
    op_name: str | None = None
    path: _Output | None = None
    location: Location | None = None
    stage: str | None = None
    rule: str | None = None
    rule_location: Location | None = None
    blame: Literal["built", "changed", "broke"] | None = since_version_2(None)
    built_by: str | None = since_version_2(None)
    related: tuple[Related, ...] = since_version_2(())
    op: SkipJsonSchema[InstanceOf[Op] | None] = Field(default=None, exclude=True, repr=False)

    def _data(self) -> dict[str, object]:
        return {**self.__dict__, "op": None}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VerificationError) and self._data() == other._data()

    def __hash__(self) -> int:
        return hash(frozenset(self._data().items()))

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "__dict__": self._data()}

    def __str__(self) -> str:
        where = []
        if self.path is not None:
            op_name = f" ({self.op_name})" if self.op_name else ""
            where.append(f"at {clip(self.path, 120) or 'the root'}{op_name}")
        if self.stage:
            where.append(f'in stage "{self.stage}"')
        notes = [*filter(None, [", ".join(where)]), *self._rules(), *map(str, self.related)]
        return "\n  ".join([self._headline(), *notes, *self._hint()])

    def _headline(self) -> str:
        prefix = f"{self.location}: " if self.location else ""
        return f"{prefix}{self.severity}[{self.code}]: {clip(self.message, 1000)}"

    def _rules(self) -> Iterator[str]:
        if self.rule:
            place = self.rule_location
            defined = f" defined at {place.file}:{place.line}" if place else ""
            yield f"{_ROLES[self.blame] if self.blame else ''}rule {self.rule}{defined}"
        if self.built_by:
            yield f"built by rule {self.built_by}"

    def _hint(self) -> list[str]:
        return [f"hint: {clip(self.hint, 1000)}"] if self.hint else []

    def _with_source(self, excerpts: Excerpts) -> Iterator[str]:
        yield self._headline()
        yield from excerpts.at(self.location)
        for related in self.related:
            yield f"  {related}"
            yield from excerpts.at(related.location)
        # A rule is named if it is at fault, and not if it only has something to say.
        is_fault = self.severity == "error" and (self.blame or self.code in _RULE_FAULTS)
        yield from (f"  {line}" for line in (*(self._rules() if is_fault else ()), *self._hint()))

    def _as_result(self, default: Location) -> Result:
        related = [(each.location, each.message) for each in self.related]
        places = self.location, self.rule_location, *(at for at, _ in related)
        place = next(filter(None, places), default)
        if self.rule_location not in (None, place):
            related.append((self.rule_location, f"rule {self.rule}"))
        names = {"dialect", "op_name", "path", "stage", "rule"}
        facts = self.model_dump(include=names, exclude_none=True)
        return Result(self.code, self.severity, self.message, self.hint, place, related, facts)


def _is_none(value: object) -> bool:
    return value is None


def _no_errors(diagnostics: tuple[VerificationError, ...]) -> bool:
    return all(diagnostic.severity != "error" for diagnostic in diagnostics)


class VerificationReport(Document, frozen=True):
    """All findings about a program, in a stable order. `ok` means that none is an error.

    Only the report of `srdatalog run` has `sizes` and `printed`.
    """

    diagnostics: tuple[VerificationError, ...] = ()
    ok: bool = Field(default_factory=lambda data: _no_errors(data.get("diagnostics", ())))
    # What a command that has succeeded prints beside its report: `run` gives these two.
    sizes: dict[str, int] | None = Field(default=None, exclude_if=_is_none, repr=False)
    printed: JsonValue = Field(default=None, exclude_if=_is_none, repr=False)

    def _is_of_version_2(self) -> bool:
        return any(diagnostic._is_of_version_2() for diagnostic in self.diagnostics)

    @model_validator(mode="after")
    def _check_ok(self) -> Self:
        if self.ok != _no_errors(self.diagnostics):
            raise ValueError("ok must be true exactly when no diagnostic is an error")
        return self

    def model_copy(self, *, update: Mapping[str, object] | None = None, deep: bool = False) -> Self:
        """Copy a report, perhaps with other diagnostics. The copy's `ok` follows them."""
        copy = super().model_copy(update=update, deep=deep)
        vars(copy)["ok"] = _no_errors(copy.diagnostics)
        return copy

    def render(self, sources: Sources = "") -> str:
        """Show each finding under its source line, with carets and without paths in the IR.

        `sources` maps the names of files to their text. It may also be a function, or one text.
        """
        excerpts = Excerpts(sources)
        lines = [line for found in self.diagnostics for line in found._with_source(excerpts)]
        return printable("\n".join([*lines, _summary(self)]), keep="\n\t")

    def to_sarif(self, file: str | os.PathLike[str] = ".") -> str:
        """Return the findings as SARIF 2.1.0, in JSON text. One with no place is put in `file`."""
        default = Location(os.fspath(file), 1, 1)
        return to_sarif([found._as_result(default) for found in self.diagnostics])

    def __str__(self) -> str:
        return _render(self, len(self.diagnostics))


def _summary(report: VerificationReport) -> str:
    counts = sorted(Counter(diagnostic.severity for diagnostic in report.diagnostics).items())
    return ", ".join(f"{n} {kind}{'' if n == 1 else 's'}" for kind, n in counts) or "ok"


def _render(report: VerificationReport, limit: int) -> str:
    summary = _summary(report)
    if len(report.diagnostics) > limit:
        summary += f"; the first {limit} are shown, and .report has all"
    return "\n".join([*map(str, report.diagnostics[:limit]), summary])


class VerificationFailed(SrdatalogError, RuntimeError):
    """A program failed verification, or a stage failed on it. `report` says why."""

    def __init__(self, report: VerificationReport) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"verification failed\n{_render(self.report, _SHOWN_IN_EXCEPTION)}"
