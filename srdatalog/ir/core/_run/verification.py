"""Checking a program: its dialects, its field types, then each dialect's own verifier."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, ValuesView

from .._base.op import Op
from .._base.report import VerificationError
from .._ops.layout import LOCATION, Field, layout_of
from .._ops.traversal import walk
from .._registry.dialect import Dialect
from . import faults
from .binding import BoundRule
from .locating import Locator
from .provenance import Provenance


class Inspection:
    """Gathers findings about one program. `diagnostics` then locates them all in one walk."""

    def __init__(
        self,
        program: object,
        owners: Mapping[type, str],
        provenance: Provenance | None = None,
        stage: str | None = None,
    ) -> None:
        self._program = program
        self._owners = owners
        self._provenance = provenance or Provenance(program)
        self._stage = stage
        self._findings: list[tuple[VerificationError, Op | None, BoundRule | None]] = []
        self._classes: Collection[type] | None = None
        self.cause: BaseException | None = None

    def diagnostics(self) -> list[VerificationError]:
        locator = Locator(self._owners, self._stage)
        return list(locator.complete_all(self._findings, self._program))

    def check_fields(self) -> None:
        checks: dict[type, Callable[[Op], tuple[object, ...] | None]] = {}
        faulty: set[int] = set()
        seen: set[int] = set()
        found = [self._program]
        for op in found:
            if not isinstance(op, Op):
                continue
            if (check := checks.get(type(op))) is None:
                check = checks[type(op)] = layout_of(type(op)).checked_operands
            if (operands := check(op)) is None:
                faulty.add(id(op))
                operands = layout_of(type(op)).operands(op)
            if operands and (key := id(op)) not in seen:
                seen.add(key)
                found += operands
        self._classes = checks.keys()
        for op in walk(self._program) if faulty else ():
            if id(op) in faulty:
                for field in (*layout_of(type(op)).fields, LOCATION):
                    if not field.type.accepts(getattr(op, field.name)):
                        self._findings.append(
                            (faults.field_type(op, field), op, self._blame(op, field))
                        )

    def check_dialects(self, role: str, allowed: Collection[str]) -> bool:
        """Report the ops that are of no `allowed` dialect, and tell whether there are none."""
        classes = self._classes or set(map(type, walk(self._program)))
        strangers = {cls for cls in classes if self._owners.get(cls) not in allowed}
        for op in walk(self._program) if strangers else ():
            if type(op) in strangers:
                self._add(
                    faults.unknown_op(type(op), self._owners.get(type(op)), role, allowed), op
                )
        return not strangers

    def run_verifiers(self, dialects: Iterable[Dialect]) -> None:
        for dialect in dialects:
            for finding in self._ask(dialect.verifier) if dialect.verifier is not None else ():
                if finding.dialect is None:
                    finding = finding.model_copy(update={"dialect": dialect.name})
                self._add(finding, finding.op)

    def _ask(self, verifier: Callable[[object], object]) -> Iterator[VerificationError]:
        try:
            result = verifier(self._program)
            result = list(result) if isinstance(result, Iterator | ValuesView) else result
        except Exception as error:
            self.cause = self.cause or error
            yield faults.verifier_raised(verifier, error)
            return
        if not isinstance(result, list | tuple):
            yield faults.verifier_result(verifier, result)
            return
        for item in result:
            if isinstance(item, str):
                yield VerificationError(message=item)
            elif isinstance(item, VerificationError):
                yield item
            else:
                yield faults.verifier_result(verifier, [item])

    def _add(self, finding: VerificationError, op: Op | None) -> None:
        rule = self._provenance.builder(op)
        if rule is None and op is not None and finding.severity == "error":
            rule = self._provenance.changer(op, self._stage)
        self._findings.append((finding, op, rule))

    def _blame(self, op: Op, field: Field) -> BoundRule | None:
        """Blame the rule that built the op, unless another put a misfit into it afterwards."""
        builder = self._provenance.builder(op)
        value = getattr(op, field.name)
        welcome = tuple(field.type.mentioned())
        for operand in value if isinstance(value, tuple) else (value,):
            if isinstance(operand, Op) and not isinstance(operand, welcome):
                other = self._provenance.builder(operand)
                if other and self._provenance.is_copy(op):
                    return other
        return builder or self._provenance.changer(op, self._stage)
