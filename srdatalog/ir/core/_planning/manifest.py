"""`Manifest`: a registry as pure data."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal, Self

from pydantic import field_validator

from .._base.documents import Document, Model, since_version_2
from .._base.errors import PipelineError, UnknownNameError
from .._base.report import VerificationError, VerificationReport
from .._base.wording import suggest, with_hint
from .._registry.compiler import Compiler, phases_of
from .._registry.phases import Disabled, Step
from . import manifest_check, planner
from .catalog import Catalog, Use, every, reachable
from .describing import Describer
from .entries import (
    DialectEntry,
    FieldEntry,
    PhaseEntry,
    RuleEntry,
    TypeEntry,
    describe_phase,
    version_of,
)
from .manifest_diff import Contents, ManifestDiff, compare
from .pipeline import Pipeline
from .spelled_types import mentioned


class Manifest(Document, frozen=True):
    """Every dialect with its ops and rules. Nothing here imports or runs a compiler."""

    format_version: Literal[1, 2, 3] = 1  # type: ignore[assignment]  # It has a version more.
    dialects: tuple[DialectEntry, ...]
    phases: tuple[PhaseEntry, ...] = since_version_2(())
    types: tuple[TypeEntry, ...] = since_version_2(())

    @field_validator("phases")
    @classmethod
    def _sort_phases(cls, phases: tuple[PhaseEntry, ...]) -> tuple[PhaseEntry, ...]:
        _require_distinct("phase", [phase.name for phase in phases])
        return tuple(sorted(phases, key=lambda phase: phase.name))

    @field_validator("types")
    @classmethod
    def _sort_types(cls, types: tuple[TypeEntry, ...]) -> tuple[TypeEntry, ...]:
        return tuple(sorted(types, key=lambda entry: (entry.name, repr(entry))))

    @field_validator("dialects")
    @classmethod
    def _sort_and_check(cls, dialects: tuple[DialectEntry, ...]) -> tuple[DialectEntry, ...]:
        for kind, names in (
            ("dialect", [d.name for d in dialects]),
            ("op", [op.name for d in dialects for op in d.ops]),
            ("rule", [rule.id for d in dialects for rule in (*d.lowerings, *d.rewrites)]),
        ):
            _require_distinct(kind, names)
        return tuple(sorted(dialects, key=lambda dialect: dialect.name))

    @classmethod
    def from_compiler(cls, compiler: Compiler) -> Self:
        """Describe the dialects that a compiler has now."""
        describer = Describer(compiler)
        manifest = cls(
            format_version=3,  # An older one would not say that every field is compared, for one.
            dialects=tuple(map(describer.dialect, compiler.dialects)),
            phases=tuple(map(describe_phase, phases_of(compiler.dialects).values())),
            types=tuple(describer.types.values()),
        )
        vars(manifest)["_live"] = tuple(compiler.dialects)  # For findings to point at.
        return manifest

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
        self,
        source: Iterable[str],
        target: Iterable[str] = (),
        *,
        disable: Iterable[Disabled] = (),
        schedule: Iterable[Step] | None = None,
    ) -> Pipeline:
        """Plan what `PassDriver.plan` would, from the manifest alone."""
        return planner.plan(self._catalog(), source, target, disable, schedule)

    def check(self, source: Iterable[str] = (), target: Iterable[str] = ()) -> VerificationReport:
        """Report every problem. Given a source and a target, that includes ops no rule lowers."""
        source, target = planner.names(source, "source"), planner.names(target, "target")
        if target and not source:
            raise PipelineError(with_hint("a target needs a source", "name both, or neither"))
        found = manifest_check.problems(self._catalog(), source, target)
        return VerificationReport(diagnostics=tuple(self._located(dict.fromkeys(found))))

    def _located(self, found: Iterable[VerificationError]) -> Iterable[VerificationError]:
        return manifest_check.at_definitions(found, vars(self).get("_live", ()))

    def _only(self, names: Collection[str]) -> Self:
        """Keep some dialects, with the phases and the types that those mention."""
        dialects = tuple(dialect for dialect in self.dialects if dialect.name in names)
        phases = {phase.name: phase for phase in self.phases}
        joined = [rule.phase for dialect in dialects for rule in dialect.rewrites if rule.phase]
        edges = {name: {*phase.after, *phase.before} for name, phase in phases.items()}
        kept = reachable(edges, joined)
        edges = {entry.name: _mentioned(entry.fields) for entry in self.types}
        used = reachable(edges, _mentioned(f for d in dialects for op in d.ops for f in op.fields))
        return type(self)(
            format_version=self.format_version,
            dialects=dialects,
            phases=tuple(phase for phase in self.phases if phase.name in kept),
            types=tuple(entry for entry in self.types if entry.name in used),
        )

    def diff(self, new: "Manifest") -> ManifestDiff:
        """Return what changed from this manifest to `new`."""
        version = min(self.format_version, new.format_version)
        return compare(self._contents(), new._contents(), version)

    def __eq__(self, other: object) -> bool:
        """Two that say the same are equal, in whichever version of the format."""
        return isinstance(other, Manifest) and self._contents() == other._contents()

    def __hash__(self) -> int:
        return hash(self._contents())

    def _needed_version(self) -> int:
        """A version also says what a manifest would have recorded, so it is never lowered."""
        return max(self.format_version, super()._needed_version(), _latest_version(self))

    def _contents(self) -> Contents:
        return Contents(self.dialects, self.phases, self.types)

    def __deepcopy__(self, memo: object = None) -> Self:
        return self.__copy__()  # It is immutable, and its live dialects are not to be copied.

    def __getstate__(self) -> dict[str, object]:
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return {**super().__getstate__(), "__dict__": fields}

    def _catalog(self) -> Catalog:
        """Index the entries once. `model_copy` hands the index on, perhaps with other entries."""
        index: tuple[object, object, Catalog] | None = vars(self).get("_index")
        if index is None or index[0] is not self.dialects or index[1] is not self.phases:
            index = self.dialects, self.phases, Catalog(self.dialects, self.phases)
            vars(self)["_index"] = index
        return index[2]

    def _uses(self, dialect: str) -> list[Use]:
        catalog = self._catalog()
        if dialect not in catalog.dialects:
            problem = f'no dialect is named "{dialect}"'
            raise UnknownNameError(with_hint(problem, suggest(dialect, catalog.dialects)))
        return [*every(catalog.lowerings), *every(catalog.rewrites)]


def _latest_version(model: Model) -> int:
    """Return the latest version of the format to have added a field that a model uses."""
    versions = [1]
    for name, field in type(model).model_fields.items():
        if (value := getattr(model, name)) != field.default:
            inner = value if isinstance(value, tuple) else ()
            versions += [
                version_of(field),
                *(_latest_version(x) for x in inner if isinstance(x, Model)),
            ]
    return max(versions)


def _mentioned(fields: Iterable[FieldEntry]) -> set[str]:
    """A `Literal` mentions an enum by way of a member."""
    words = {word for field in fields for word in mentioned(field.type)}
    return words | {word.rpartition(".")[0] for word in words}


def _require_distinct(kind: str, names: list[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f'the {kind} "{name}" is listed {count} times')


def _rules(uses: Iterable[Use]) -> tuple[RuleEntry, ...]:
    return tuple({use.rule.id: use.rule for use in uses}.values())
