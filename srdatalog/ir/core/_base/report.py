"""Diagnostics, and the report that gathers them."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, model_validator
from pydantic.json_schema import SkipJsonSchema

from .documents import Document, Model, since_version_2
from .errors import SrdatalogError
from .op import Location, Op, encodable
from .wording import clip

_SHOWN_IN_EXCEPTION = 10


_Text = Annotated[str, BeforeValidator(lambda text: encodable(text) if type(text) is str else text)]
_ROLES = {"built": "built by ", "changed": "operands changed by ", "broke": "broken by "}


class Related(Model, frozen=True):
    """A further place that bears on a finding, such as an earlier definition."""

    message: _Text = ""
    location: Location | None = None


class VerificationError(Model, frozen=True):
    """One finding about a program. It is a value, not an exception.

    A verifier gives `message`, and `op` if it can; the driver fills in where the op stands and
    which rule built it. The live `op` is neither serialized nor compared.
    """

    message: _Text
    code: str = "invalid"
    severity: Literal["error", "warning", "note"] = "error"
    hint: _Text | None = None
    dialect: str | None = None
    op_name: str | None = None
    path: str | None = None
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
        prefix = f"{self.location}: " if self.location else ""
        lines = [f"{prefix}{self.severity}[{self.code}]: {clip(self.message, 1000)}"]
        where = []
        if self.path is not None:
            op_name = f" ({self.op_name})" if self.op_name else ""
            where.append(f"at {clip(self.path, 120) or 'the root'}{op_name}")
        if self.stage:
            where.append(f'in stage "{self.stage}"')
        if where:
            lines.append(", ".join(where))
        if self.rule:
            place = self.rule_location
            defined = f" defined at {place.file}:{place.line}" if place else ""
            lines.append(f"{_ROLES[self.blame] if self.blame else ''}rule {self.rule}{defined}")
        if self.built_by:
            lines.append(f"built by rule {self.built_by}")
        lines += [f"{x.location or 'note'}: {clip(x.message, 1000)}" for x in self.related]
        if self.hint:
            lines.append(f"hint: {clip(self.hint, 1000)}")
        return "\n  ".join(lines)


def _no_errors(diagnostics: tuple[VerificationError, ...]) -> bool:
    return all(diagnostic.severity != "error" for diagnostic in diagnostics)


class VerificationReport(Document, frozen=True):
    """All findings about a program, in a stable order. `ok` means that none is an error."""

    diagnostics: tuple[VerificationError, ...] = ()
    ok: bool = Field(default_factory=lambda data: _no_errors(data.get("diagnostics", ())))

    @model_validator(mode="after")
    def _check_ok(self) -> Self:
        if self.ok != _no_errors(self.diagnostics):
            raise ValueError("ok must be true exactly when no diagnostic is an error")
        return self

    def __str__(self) -> str:
        return _render(self, len(self.diagnostics))


def _render(report: VerificationReport, limit: int) -> str:
    counts = Counter(diagnostic.severity for diagnostic in report.diagnostics)
    summary = ", ".join(f"{n} {kind}{'s' * (n != 1)}" for kind, n in sorted(counts.items()))
    if len(report.diagnostics) > limit:
        summary += f"; the first {limit} are shown, and .report has all"
    return "\n".join([*map(str, report.diagnostics[:limit]), summary or "ok"])


class VerificationFailed(SrdatalogError, RuntimeError):
    """A program failed verification, or a stage failed on it. `report` says why."""

    def __init__(self, report: VerificationReport) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"verification failed\n{_render(self.report, _SHOWN_IN_EXCEPTION)}"
