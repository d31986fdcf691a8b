"""What the commands that question a registry share: its manifest, names in it, and a plan."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

import typer

from srdatalog.ir.core import (
    Lower,
    Manifest,
    PassDependencyError,
    Pipeline,
    Repeat,
    VerificationFailed,
    VerificationReport,
)
from srdatalog.ir.core._base import suggest, with_hint
from srdatalog.ir.core._planning import Catalog, PlanError, disabled_rules, rules_by_name, spellings

from .conventions import UsageError
from .registry import load_compiler

ManifestOption = Annotated[
    Path | None,
    typer.Option("--manifest", metavar="FILE", help="Read this manifest, and import nothing."),
]
PipelineOption = Annotated[
    Path | None, typer.Option("--pipeline", metavar="FILE", help="Run this stored pipeline.")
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


def load_manifest(
    modules: Sequence[str] | None,
    file: Path | None,
    *wanted: Sequence[str] | None,
    keep_faulty: bool = False,
    by_default_all: bool = False,
) -> Manifest:
    """`wanted` has the options that name dialects. Without any, a command may need them all."""
    if file is None:
        names = listed_names([text for option in wanted for text in option or ()])
        needs_all = by_default_all and not names
        options = {"keep_faulty": keep_faulty or needs_all, "needs_all": needs_all}
        return Manifest.from_compiler(load_compiler(modules, names, **options))
    if modules:
        raise UsageError(with_hint("both -m and a manifest file name the registry", "give one"))
    return Manifest.load(file)


def listed_names(given: Sequence[str] | None) -> list[str]:
    return [name for text in given or () for name in text.replace(",", " ").split()]


def dialect_names(manifest: Manifest, option: str, given: Sequence[str] | None) -> tuple[str, ...]:
    """Split an option's lists at commas, and spell out names that are short for `target.*`."""
    known = {dialect.name for dialect in manifest.dialects}
    spelled = {name.removeprefix("target."): name for name in known} | {n: n for n in known}
    names = listed_names(given)
    if given and not names:
        raise UsageError(f"{option} names no dialect")
    _require(option, "dialect", names, spelled)
    return tuple(spelled[name] for name in names)


def rule_ids(manifest: Manifest, given: Sequence[str] | None) -> set[str]:
    """Return the ids of the rules that `--disable` names, or raise if one is required."""
    if not given:
        return set()
    catalog = Catalog(manifest.dialects, manifest.phases)
    known = rules_by_name(rule.id for _, rule in catalog.rules())
    _require("--disable", "rule", given, [*known, *catalog.phases])
    return disabled_rules(catalog, given)


def _require(option: str, kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            problem = f'{option}: no {kind} is named "{name}"'
            raise UsageError(with_hint(problem, suggest(name, known)))


def make_plan(
    manifest: Manifest,
    source: Sequence[str],
    target: Sequence[str],
    disabled: Collection[str],
    schedule: Sequence[str | Lower | Repeat] | None = None,
) -> Pipeline:
    """Plan a pipeline, or raise `VerificationFailed` with the reasons as a report."""
    try:
        return manifest.plan(source, target, disable=disabled, schedule=schedule)
    except PlanError as error:
        found = list(manifest._located(error.problems))
    except PassDependencyError:
        found = [d for d in manifest.check().diagnostics if d.code == "missing-dependency"]
    raise VerificationFailed(VerificationReport(diagnostics=tuple(found)))


def refuse_both(stored: Path | None, *planning: object) -> None:
    """A pipeline is either stored, or planned from options."""
    if stored and any(planning):
        problem = "--pipeline holds its own source and target, so give neither"
        raise UsageError(f"{problem}, and no schedule")


def without_rules(pipeline: Pipeline, disabled: Collection[str]) -> Pipeline:
    names = {name for rule_id in disabled for name in spellings(rule_id)}
    stages = tuple(
        stage.model_copy(update={"rules": tuple(r for r in stage.rules if r not in names)})
        for stage in pipeline.stages
    )
    return pipeline.model_copy(update={"stages": stages})
