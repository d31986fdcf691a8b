"""Checking a program: its dialects, its field types, its names, then each dialect's verifier."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, ValuesView
from contextlib import nullcontext
from typing import Final

from .._base.op import Op
from .._base.report import VerificationError
from .._ops.containers import gather
from .._ops.layout import LOCATION, Field, layout_of
from .._ops.name_checks import Cursor, name_faults
from .._ops.traversal import walk
from .._registry.dialect import Dialect
from .._run import faults
from .._run.binding import BoundRule
from .._run.locating import Finding, Locator
from .._run.memory import Memory
from .._run.origins import Origin, origin_of
from . import findings
from .collection import collection_paused
from .field_checks import Checked, FieldChecks

_MANY_FINDINGS: Final = 1000


class Inspection:
    """Gathers findings about one program. `diagnostics` then locates them all in one walk."""

    def __init__(
        self,
        program: object,
        owners: Mapping[type, str],
        unbuilt: Origin | None = None,
        stage: str | None = None,
    ) -> None:
        self._program = program
        self._owners = owners
        self._unbuilt = unbuilt or Origin(object(), None, None)
        self._stage = stage
        self._findings: list[Finding] = []
        self._classes: Collection[type] | None = None
        self.cause: BaseException | None = None
        self.culprit: BoundRule | None = None  # The rule before whose firing all was well.

    def has_errors(self) -> bool:
        return any(finding.severity == "error" for finding, *_ in self._findings)

    def diagnostics(self) -> list[VerificationError]:
        if not self._findings:
            return []
        with collection_paused() if len(self._findings) > _MANY_FINDINGS else nullcontext():
            locator = Locator(self._owners, self._stage)
            return list(locator.complete_all(self._findings, self._program))

    def check_fields(self, checked: Checked) -> None:
        """Check the ops that are not in `checked`, and add them to it."""
        checks, is_whole = FieldChecks(), not checked
        faulty = checks.faulty(self._program, checked)
        self._classes = checks.classes() if is_whole else None
        for op in walk(self._program) if faulty else ():
            for field in (*layout_of(type(op)).fields, LOCATION) if id(op) in faulty else ():
                if not field.type.accepts(getattr(op, field.name)):
                    self._add(faults.field_type(op, field), op, self._misfit_in(op, field))

    def check_dialects(self, role: str, allowed: Collection[str]) -> bool:
        """Report the ops that are of no `allowed` dialect, and tell whether there are none."""
        strangers = self._ops_of(lambda cls: self._owners.get(cls) not in allowed)
        for op in strangers:
            self._add(faults.unknown_op(type(op), self._owners.get(type(op)), role, allowed), op)
        return not strangers

    def check_registered(self) -> None:
        """Report the ops that no registered dialect owns, and so no verifier checks.

        Any object may be verified. So if no dialect at all lists it or the root, an op only warns.
        """
        for op in self._ops_of(lambda cls: cls not in self._owners):
            finding = faults.unknown_op(type(op), None, "", ())
            if not (_is_listed(op) or _is_listed(self._program)):
                finding = finding.model_copy(update={"severity": "warning"})
            self._add(finding, op)

    def _ops_of(self, is_wanted: Callable[[type], bool]) -> list[Op]:
        classes = set(map(type, walk(self._program))) if self._classes is None else self._classes
        wanted = set(filter(is_wanted, classes))
        return [op for op in walk(self._program) if type(op) in wanted] if wanted else []

    def check_names(self, dialects: Iterable[Dialect]) -> None:
        spaces = [space for dialect in dialects for space in dialect._namespaces()]
        if spaces and isinstance(self._program, Op):
            closed = {space.name for space in spaces if not space.open}
            for fault in name_faults(self._program, closed):
                self._add(findings.name_fault(fault), fault.place.op, place=fault.place)

    def run_verifiers(self, dialects: Iterable[Dialect], memory: Memory) -> None:
        for dialect in dialects:
            for finding in self._ask(dialect, memory):
                if finding.dialect is None:
                    finding = finding.model_copy(update={"dialect": dialect.name})
                self._add(finding, finding.op)

    def _ask(self, dialect: Dialect, memory: Memory) -> Iterator[VerificationError]:
        if (verifier := dialect.verifier) is None:
            return
        try:
            config = [memory.config(cls) for cls in (dialect._verifier_config,) if cls]
            result: object = verifier(self._program, *config)
            result = list(result) if isinstance(result, Iterator | ValuesView) else result
        except Exception as error:
            self.cause = self.cause or error
            yield findings.verifier_raised(verifier, error)
            return
        if not isinstance(result, list | tuple):
            yield findings.verifier_result(verifier, result)
            return
        for item in result:
            if isinstance(item, str):
                yield VerificationError(message=item)
            elif isinstance(item, VerificationError):
                yield item
            else:
                yield findings.verifier_result(verifier, [item])

    def _add(
        self,
        finding: VerificationError,
        op: Op | None,
        suspect: BoundRule | None = None,
        place: Cursor | None = None,
    ) -> None:
        """Record a finding with the rule to look at first, and what that rule did."""
        origin, is_error = origin_of(op, self._unbuilt), finding.severity == "error"
        builder = origin.builder
        rule, blame = builder, "built"
        if self.culprit is not None and is_error:
            rule, blame = self.culprit, "broke"
        elif suspect is not None or (builder is None and is_error):
            rule, blame = suspect or origin.changer, "changed"
        if rule is not None and finding.rule is None:
            other = builder.id if builder is not None and builder.id != rule.id else None
            finding = finding.model_copy(update={"blame": blame, "built_by": other})
        self._findings.append((finding, op, rule, place))

    def _misfit_in(self, op: Op, field: Field) -> BoundRule | None:
        """Return the rule that put an op of the wrong class into a field, after `op` was built."""
        if origin_of(op, self._unbuilt).is_copy:
            welcome = tuple(field.type.mentioned())
            for operand in gather(getattr(op, field.name)):
                if isinstance(operand, Op) and not isinstance(operand, welcome):
                    return origin_of(operand, self._unbuilt).builder
        return None


def _is_listed(op: object) -> bool:
    return "__dialect_name__" in vars(type(op))
