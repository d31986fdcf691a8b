"""`srdatalog passes`: who lowers and rewrites what."""

from typing import Annotated

import typer

from srdatalog.ir.core import Manifest, RuleEntry

from .conventions import Format, FormatOption, ModulesOption, print_json
from .queries import ManifestOption, load_manifest
from .tables import printable, table

_HEADER = ("OP", "KIND", "RULE", "PRODUCES", "CONSUMES", "PHASE", "PRIORITY", "REQUIRED", "PATTERN")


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
    rules, declared = _select(manifest, op), _declarations(manifest, op)
    if output is Format.JSON:
        entries = [{"kind": k, "dialect": homes[r.id], **r.model_dump()} for k, r in rules]
        phases = [phase.model_dump() for phase in manifest.phases]
        more = {key: found for key, found in {"phases": phases, **declared}.items() if found}
        is_newer = any(declared.values()) or any(rule.pattern for _, rule in rules)
        print_json({"format_version": 2 if is_newer else 1, "rules": entries, **more})
        return
    if rules:
        rows = [_row(kind, rule, homes[rule.id]) for kind, rule in rules]
        shown = [n for n in range(len(_HEADER)) if n < 5 or any(row[n] != "-" for row in rows)]
        print(table([_HEADER[n] for n in shown], ([row[n] for n in shown] for row in rows)))
    else:
        print("no rule is registered" if op is None else f"no rule matches {printable(op)}")
    lines = [f"{kind}: {', '.join(names)}" for kind, names in declared.items() if names]
    if lines:
        print("", *map(printable, lines), sep="\n")


def _declarations(manifest: Manifest, op: str | None) -> dict[str, list[str]]:
    """List what the dialects declare that bears on how rules match: of all ops, or of one."""
    chosen = None if op is None else manifest._catalog().find_op(op)
    ops = [(d, x) for d in manifest.dialects for x in d.ops if chosen in (None, x.name)]
    return {
        "graph": sorted({dialect.name for dialect, _ in ops if dialect.graph}),
        "commutative": [f"{x.name}({', '.join(x.commutative)})" for _, x in ops if x.commutative],
        "encoded": [f"{x.name}.{f.name}" for _, x in ops for f in x.fields if f.encoded],
    }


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
    cells = (str(cell or "-") for cell in (*declared, rule.required and "yes", rule.pattern))
    return rule.matches, kind, rule.id, *cells
