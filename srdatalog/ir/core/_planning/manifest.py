"""`Manifest`: a registry as pure data."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from pydantic import field_validator

from .._base.documents import Document
from .._base.errors import PipelineError, UnknownNameError
from .._base.report import VerificationReport
from .._base.wording import suggest, with_hint
from .._registry.dialect import Compiler
from . import manifest_check, planner
from .catalog import Catalog, Use, every
from .entries import DialectEntry, RuleEntry, describe_dialects
from .manifest_diff import ManifestDiff, compare
from .pipeline import Pipeline


class Manifest(Document, frozen=True):
    """Every dialect with its ops and rules. Nothing here imports or runs a compiler."""

    dialects: tuple[DialectEntry, ...]

    @field_validator("dialects")
    @classmethod
    def _sort_and_check(cls, dialects: tuple[DialectEntry, ...]) -> tuple[DialectEntry, ...]:
        for kind, names in (
            ("dialect", [d.name for d in dialects]),
            ("op", [op.name for d in dialects for op in d.ops]),
            ("rule", [rule.id for d in dialects for rule in (*d.lowerings, *d.rewrites)]),
        ):
            for name, count in Counter(names).most_common(1):
                if count > 1:
                    raise ValueError(f'the {kind} "{name}" is listed {count} times')
        return tuple(sorted(dialects, key=lambda dialect: dialect.name))

    @classmethod
    def from_compiler(cls, compiler: Compiler) -> Self:
        return cls(dialects=describe_dialects(compiler))

    def lowerings_for(self, op: str) -> tuple[RuleEntry, ...]:
        """Return the lowerings of an op and of its base classes, in the order they are tried."""
        catalog = self._catalog()
        return catalog.rules_for(catalog.find_op(op), catalog.lowerings)

    def rewrites_for(self, op: str) -> tuple[RuleEntry, ...]:
        """Return the rewrites of an op and of its base classes, in the order they are tried."""
        catalog = self._catalog()
        return catalog.rules_for(catalog.find_op(op), catalog.rewrites)

    def producers_of(self, dialect: str) -> tuple[RuleEntry, ...]:
        """Return the rules that may build ops of a dialect, whether they say so or imply it."""
        return _rules(use for use in self._uses(dialect) if dialect in use.produces)

    def consumers_of(self, dialect: str) -> tuple[RuleEntry, ...]:
        """Return the rules that match or read ops of a dialect."""
        return _rules(use for use in self._uses(dialect) if dialect in use.consumes)

    def plan(
        self, source: Iterable[str], target: Iterable[str] = (), *, disable: Iterable[str] = ()
    ) -> Pipeline:
        """Order the rules that take `source` to `target`. With no target, only rewrites run."""
        return planner.plan(self._catalog(), source, target, disable)

    def check(self, source: Iterable[str] = (), target: Iterable[str] = ()) -> VerificationReport:
        """Report every problem. Given a source and a target, that includes ops no rule lowers."""
        source, target = planner.names(source, "source"), planner.names(target, "target")
        if target and not source:
            raise PipelineError(with_hint("a target needs a source", "name both, or neither"))
        found = manifest_check.problems(self._catalog(), source, target)
        return VerificationReport(diagnostics=tuple(dict.fromkeys(found)))

    def diff(self, new: "Manifest") -> ManifestDiff:
        """Return what changed from this manifest to `new`."""
        return compare(self.dialects, new.dialects)

    def __getstate__(self) -> dict[str, object]:
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return {**super().__getstate__(), "__dict__": fields}

    def _catalog(self) -> Catalog:
        """Index the entries once. `model_copy` hands the index on, perhaps with other entries."""
        index: tuple[object, Catalog] | None = vars(self).get("_index")
        if index is None or index[0] is not self.dialects:
            index = vars(self)["_index"] = self.dialects, Catalog(self.dialects)
        return index[1]

    def _uses(self, dialect: str) -> list[Use]:
        catalog = self._catalog()
        if dialect not in catalog.dialects:
            problem = f'no dialect is named "{dialect}"'
            raise UnknownNameError(with_hint(problem, suggest(dialect, catalog.dialects)))
        return [*every(catalog.lowerings), *every(catalog.rewrites)]


def _rules(uses: Iterable[Use]) -> tuple[RuleEntry, ...]:
    return tuple({use.rule.id: use.rule for use in uses}.values())
