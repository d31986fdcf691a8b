"""`srdatalog passes`: who lowers and rewrites what."""

from typing import Annotated

import typer

from srdatalog.ir.core import Manifest, RuleEntry

from .conventions import Format, FormatOption, ModulesOption, print_json
from .queries import ManifestOption, load_manifest
from .tables import printable, table


def passes(
    op: Annotated[
        str | None,
        typer.Argument(metavar="OP", help="Only the rules of this op, such as calc.Add or Add."),
    ] = None,
    modules: ModulesOption = None,
    stored: ManifestOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List who lowers and rewrites what."""
    manifest = load_manifest(modules, stored)
    homes = {rule.id: d.name for d in manifest.dialects for rule in (*d.lowerings, *d.rewrites)}
    rules = _select(manifest, op)
    if output is Format.JSON:
        entries = [{"kind": k, "dialect": homes[r.id], **r.model_dump()} for k, r in rules]
        phases = {"phases": [phase.model_dump() for phase in manifest.phases]}
        print_json({"format_version": 1, "rules": entries, **(phases if manifest.phases else {})})
    elif rules:
        rows = [_row(kind, rule, homes[rule.id]) for kind, rule in rules]
        header = ("OP", "KIND", "RULE", "PRODUCES", "CONSUMES", "PHASE", "PRIORITY", "REQUIRED")
        shown = [n for n in range(len(header)) if n < 5 or any(row[n] != "-" for row in rows)]
        print(table([header[n] for n in shown], ([row[n] for n in shown] for row in rows)))
    else:
        print("no rule is registered" if op is None else f"no rule matches {printable(op)}")


def _select(manifest: Manifest, op: str | None) -> list[tuple[str, RuleEntry]]:
    """Return all rules by the op that they match, or one op's in the order they are tried."""
    if op is None:
        rewrites = tuple(rule for dialect in manifest.dialects for rule in dialect.rewrites)
        lowerings = tuple(rule for dialect in manifest.dialects for rule in dialect.lowerings)
    else:
        rewrites, lowerings = manifest.rewrites_for(op), manifest.lowerings_for(op)
    rules = [*(("rewrite", rule) for rule in rewrites), *(("lowering", r) for r in lowerings)]
    return sorted(rules, key=lambda pair: pair[1].matches) if op is None else rules


def _row(kind: str, rule: RuleEntry, home: str) -> tuple[str, ...]:
    produces = rule.produces or ((home,) if kind == "lowering" else ())
    declared = ", ".join(produces), ", ".join(rule.consumes), rule.phase, rule.priority
    cells = (str(cell or "-") for cell in (*declared, rule.required and "yes"))
    return rule.matches, kind, rule.id, *cells
