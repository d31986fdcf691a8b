"""Which lowerings lead from a source to a target, and all that can be wrong with that."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from .._base.errors import PipelineError
from .._base.report import VerificationError
from .._base.wording import quoted, suggest, with_hint
from .catalog import Catalog, Use, Uses, cycles, every, lowerable, products, reachable, rivals
from .entries import RuleEntry
from .pipeline import spellings


class PlanError(PipelineError):
    """A `PipelineError` that has its reasons as diagnostics too."""

    def __init__(self, *problems: VerificationError) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(with_hint(p.message, p.hint or "") for p in self.problems[:10])


class Route:
    """The rules that may run on the way from `source` to `target`."""

    def __init__(
        self,
        catalog: Catalog,
        source: Sequence[str],
        target: Sequence[str],
        disabled: Collection[str] = (),
    ) -> None:
        def enabled(uses: Uses) -> Uses:
            return {s: [u for u in us if u.rule.id not in disabled] for s, us in uses.items()}

        self.source, self.target = source, target
        self.rewrites = self.enabled = enabled(catalog.rewrites)
        self.offered = {s: us for s, us in enabled(catalog.lowerings).items() if s not in target}
        viable = lowerable(self.offered, target)
        usable = {
            name: [use for use in uses if use.produces <= viable]
            for name, uses in self.offered.items()
            if name in viable
        }
        # A rewrite may also build ops for other rewrites to take away again.
        ways_out = {s: [*self.offered.get(s, ()), *_leaving(us)] for s, us in self.enabled.items()}
        passable = lowerable(ways_out, target) | set(source) if target else set(self.enabled)
        stuck = catalog.dialects.keys() - passable
        self.rewrites = {
            name: [use for use in uses if stuck.isdisjoint(use.produces)]
            for name, uses in self.enabled.items()
        }
        made, by_rewrites = products(usable), products(self.rewrites)
        edges = {name: made.get(name, set()) | by_rewrites[name] for name in by_rewrites}
        self.met = reachable(edges, source)  # The dialects that may be present at some point.
        self.lowerings = {name: uses for name, uses in usable.items() if name in self.met}
        self.left_out = {
            use.rule.id: f"it produces {quoted(sorted(use.produces & stuck))}, "
            f"from which no route leads to {quoted(target)}"
            for use in every(self.enabled)
            if use.consumes <= self.met and use.produces & stuck
        }

    def problems(self) -> Iterator[VerificationError]:
        for name in self.source if self.target else ():
            if name in self.offered and name not in self.lowerings:
                yield from self._no_route(name)
        yield from map(cycle_error, cycles(self.lowerings))
        yield from (ambiguity(*pair) for pair in rivals(every(self.lowerings)))

    def _no_route(self, name: str) -> Iterator[VerificationError]:
        made = products(self.offered)
        met = reachable(made, [name]) & made.keys()
        yield from map(cycle_error, cycles({each: self.offered[each] for each in met}))
        ends = ", ".join(f'"{each}"' for each in sorted(met) if not made[each])
        yield VerificationError(
            code="no-route",
            dialect=name,
            message=f'no route from "{name}" to {quoted(self.target)}'
            + (f": no lowering leads out of {ends}" if ends else ""),
            hint="register a lowering whose produces= leads there, or widen the target"
            + (f": add {ends} to it, if those ops are to stay in the result" if ends else ""),
        )


def _leaving(rewrites: list[Use]) -> Iterator[Use]:
    return (use for use in rewrites if use.produces != {use.source})


def cycle_error(cycle: tuple[str, str]) -> VerificationError:
    return VerificationError(
        code="cycle",
        rule=cycle[1],
        message=f"lowerings form a cycle: {cycle[0]}",
        hint="remove or disable one of these lowerings, or make one of the dialects a target",
    )


def ambiguity(one: Use, other: Use) -> VerificationError:
    return VerificationError(
        code="ambiguous-lowering",
        op_name=one.rule.matches,
        rule=other.rule.id,
        message=f'"{one.home}" and "{other.home}" both offer to lower {one.rule.matches}: '
        f"{one.rule.id} and {other.rule.id}",
        hint="give one a higher priority=, disable one, or register both on one dialect",
    )


def unknown_dialects(
    catalog: Catalog, source: Iterable[str], target: Iterable[str]
) -> Iterator[VerificationError]:
    for role, names in (("source", source), ("target", target)):
        for name in names:
            if name not in catalog.dialects:
                message = f'the {role} dialect "{name}" is not registered'
                hint = suggest(name, catalog.dialects)
                yield VerificationError(code="unknown-name", message=message, hint=hint)


def unknown_products(
    catalog: Catalog, rules: Iterable[tuple[str, RuleEntry]]
) -> Iterator[VerificationError]:
    for home, rule in rules:
        for name in rule.produces:
            if name not in catalog.dialects:
                yield VerificationError(
                    code="unknown-name",
                    dialect=home,
                    rule=rule.id,
                    message=f'{rule.id} produces "{name}", which is not registered',
                    hint=suggest(name, catalog.dialects),
                )


def rules_by_name(rule_ids: Iterable[str]) -> dict[str, list[str]]:
    """Map each way of naming rules to the ids that it selects."""
    found: dict[str, list[str]] = {}
    for rule_id in rule_ids:
        for name in spellings(rule_id):
            found.setdefault(name, []).append(rule_id)
    return found
