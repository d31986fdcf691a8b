"""What `check_rules` returns."""

import textwrap
from collections.abc import Iterator
from typing import Literal, Self, TypeAlias

from pydantic import ConfigDict, Field, PrivateAttr, model_validator

from srdatalog.ir.core import FormatError, Location, Op, Pipeline
from srdatalog.ir.core._base import Document, Model, clip, printable, since_version_2, with_hint

Kind: TypeAlias = Literal["changes-meaning", "raises", "invalid-ir", "loops"]
_LINES_SHOWN = 60


class Unknown(Exception):
    """Raised by an evaluator that cannot tell, say for lack of fuel. It is never a finding."""


class Finding(Model, frozen=True):
    """A faulty rule, and a small program on which `pipeline` shows the fault.

    The `input` and the meanings are text. `others` has the rules that share the blame for a loop
    or, in an unexplained failure, the other suspects.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    rule: str
    kind: Kind
    message: str
    hint: str | None
    others: tuple[str, ...]
    stage: str
    rule_location: Location | None
    program_text: str = Field(alias="program")
    result_text: str | None = Field(alias="result")
    input: str | None = since_version_2(None)
    meaning_before: str | None
    meaning_after: str | None
    pipeline: Pipeline
    _ops: tuple[Op, Op | None] | None = PrivateAttr(default=None)

    @property
    def program(self) -> Op:
        """The shrunk input on which the rule goes wrong."""
        return self._live()[0]

    @property
    def result(self) -> Op | None:
        """What the program has become, unless the rule raised or never came to an end."""
        return self._live()[1]

    def _with_ops(self, program: Op, result: Op | None) -> Self:
        self._ops = program, result  # type: ignore[misc]  # What is private is not frozen.
        return self

    def _live(self) -> tuple[Op, Op | None]:
        if self._ops is None:
            hint = "read the text with parse_ir(finding.program_text, compiler)"
            raise FormatError(with_hint("a finding from a file holds its programs as text", hint))
        return self._ops

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Finding) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.rule, self.program_text))

    def __str__(self) -> str:
        place = self.rule_location
        defined = f" ({place.file}:{place.line})" if place else ""
        return self._told(f"error[{self.kind}]: {self.rule}{defined} {self.message}")

    def _told(self, headline: str) -> str:
        parts = {
            "program": self.program_text,
            "input": self.input,
            "means": self.meaning_before,
            "becomes": self.result_text,
            "which means": self.meaning_after,
            "hint": self.hint,
        }
        lines = [_labelled(label, text) for label, text in parts.items() if text is not None]
        return printable("\n".join([headline, *lines]), keep="\n")


def _labelled(label: str, text: str) -> str:
    lines = [clip(line, 400) for line in text.split("\n")]
    shown = "\n".join(lines[:_LINES_SHOWN] + ["..."] * (len(lines) > _LINES_SHOWN))
    return f"  {label + ':':13}{textwrap.indent(shown, ' ' * 15).lstrip()}"


class RuleReport(Document, frozen=True):
    """What a search has found. It is `ok` if every rule was judged and none was found wrong.

    That is no proof that they are right. `unexplained` has the failures that could not be put down
    to one rule, and `problems` says what could not be judged. `checked` counts, for each rule, the
    programs on which it fired and whose result was judged. `unchecked` has the rules that were not
    judged, with the caller's leave. `solver` tells whether z3 took part.
    """

    findings: tuple[Finding, ...] = ()
    unexplained: tuple[Finding, ...] = ()
    never_fired: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    checked: dict[str, int]
    unchecked: tuple[str, ...] = since_version_2(())
    programs: int
    seed: int
    effort: float
    solver: bool | None = since_version_2(None)
    ok: bool

    @model_validator(mode="after")
    def _check_ok(self) -> Self:
        if self.ok == bool(self.findings or self.unexplained or self.problems):
            raise ValueError("ok must be true exactly when there is no failure and no problem")
        return self

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def __repr__(self) -> str:
        """This is what pytest shows for `assert report.ok, report`, and a notebook for `report`."""
        return str(self)

    def _lines(self) -> Iterator[str]:
        yield from map(str, self.findings)
        for each in self.unexplained:
            suspects = ", ".join((each.rule, *each.others))
            headline = f"error[{each.kind}]: a rule {each.message}"
            yield each._told(f"{headline}\n  suspects:    {suspects}")
        yield from (printable(f"error: {text}", keep="\n") for text in self.problems)
        yield from (printable(f"warning: {text}", keep="\n") for text in self.warnings)
        if self.unchecked:
            yield f"note: left unchecked: {', '.join(self.unchecked)}"
        if self.never_fired and self.format_version == 1 and not self.problems:
            yield f"warning: never fired, so not checked: {', '.join(self.never_fired)}"
        faulty, rules = len(self.findings), len(self.checked)
        outcome = f"{faulty} faulty rule{'s' * (faulty > 1)}" if faulty else "no faulty rule found"
        outcome += f", {len(self.unexplained)} unexplained" if self.unexplained else ""
        outcome += ", but the check is incomplete" if self.problems else ""
        fired = f"{rules - len(self.never_fired)} of {rules} rules fired"
        how = f"seed {self.seed}" + ", no solver" * (self.solver is False)
        yield f"{outcome}; {fired} on {self.programs:,} programs ({how})"
