"""What the commands that question a registry share: its manifest, names in it, and a plan."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

import typer

from srdatalog.ir.core import (
    Manifest,
    PassDependencyError,
    Pipeline,
    PipelineError,
    VerificationError,
    VerificationFailed,
    VerificationReport,
)
from srdatalog.ir.core._base import suggest, with_hint
from srdatalog.ir.core._planning import rules_by_name

from .conventions import UsageError
from .registry import load_compiler

ManifestOption = Annotated[
    Path | None,
    typer.Option("--manifest", metavar="FILE", help="Read this manifest, and import nothing."),
]
SourceOption = Annotated[
    list[str] | None,
    typer.Option(metavar="DIALECTS", help="Dialects of the input. Repeat it, or use commas."),
]
TargetOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="DIALECTS",
        help="Dialects of the result; python is short for target.python. Repeat it, or use commas.",
    ),
]


def load_manifest(modules: Sequence[str] | None, file: Path | None) -> Manifest:
    if file is None:
        return Manifest.from_compiler(load_compiler(modules))
    if modules:
        raise UsageError(with_hint("both -m and a manifest file name the registry", "give one"))
    return Manifest.load(file)


def dialect_names(manifest: Manifest, option: str, given: Sequence[str] | None) -> tuple[str, ...]:
    """Split an option's lists at commas, and spell out names that are short for `target.*`."""
    known = {dialect.name for dialect in manifest.dialects}
    spellings = {name.removeprefix("target."): name for name in known} | {n: n for n in known}
    names = [name for text in given or () for name in text.replace(",", " ").split()]
    if given and not names:
        raise UsageError(f"{option} names no dialect")
    _require(option, "dialect", names, spellings)
    return tuple(spellings[name] for name in names)


def rule_ids(manifest: Manifest, given: Sequence[str] | None) -> set[str]:
    """Return the ids of the rules that `--disable` names."""
    rules = (rule for d in manifest.dialects for rule in (*d.lowerings, *d.rewrites))
    known = rules_by_name(rule.id for rule in rules) if given else {}
    _require("--disable", "rule", given or (), known)
    return {rule_id for name in given or () for rule_id in known[name]}


def _require(option: str, kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            problem = f'{option}: no {kind} is named "{name}"'
            raise UsageError(with_hint(problem, suggest(name, known)))


def make_plan(
    manifest: Manifest, source: Sequence[str], target: Sequence[str], disabled: Collection[str]
) -> Pipeline:
    """Plan a pipeline, or raise `VerificationFailed` with the reasons as a report."""
    try:
        return manifest.plan(source, target, disable=disabled)
    except (PipelineError, PassDependencyError) as error:
        reasons = re.findall(r"^(\S.*)(?:\n  hint: (.*))?", str(error), re.MULTILINE)
        unmet = isinstance(error, PassDependencyError)
    checked = manifest.check(source, target).diagnostics
    known = {d.message: d for d in checked if d.severity == "error"}
    found = [
        known.get(message) or VerificationError(code="no-route", message=message, hint=hint or None)
        for message, hint in reasons
    ]
    if unmet:
        found = [d for d in checked if d.code == "missing-dependency"]
    raise VerificationFailed(VerificationReport(diagnostics=tuple(found)))
