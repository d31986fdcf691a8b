"""`srdatalog manifest`: export, check and compare manifests."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from srdatalog.ir.core import Change, Manifest, ManifestDiff
from srdatalog.ir.core._base import STDOUT, refuse_overwriting

from .conventions import (
    FINDING,
    Format,
    FormatOption,
    ModulesOption,
    ReportFormat,
    ReportFormatOption,
    UsageError,
    finish,
    print_json,
)
from .queries import ManifestOption, SourceOption, TargetOption, dialect_names, load_manifest
from .tables import printable

manifest = typer.Typer(no_args_is_help=True, help="Export, check and compare manifests.")
DialectsOption = Annotated[
    list[str] | None,
    typer.Option("--dialect", metavar="DIALECTS", help="Only these. Repeat it, or use commas."),
]


@manifest.command()
def export(
    file: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it to this file.")
    ] = None,
    check: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write nothing; exit 1 if this file is out of date."),
    ] = None,
    only: DialectsOption = None,
    modules: ModulesOption = None,
    stored: ManifestOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Print the registry as JSON."""
    if file and check:
        raise UsageError("--check writes nothing, so it cannot be given with --output")
    current = _limited(load_manifest(modules, stored, only, by_default_all=True), only)
    if check:
        changes = (earlier := Manifest.load(check)).diff(current)
        _show(changes, output)
        _note_age(check, earlier, current)
        if any(not _still_holds(earlier, current, change) for change in changes.changes):
            print(f"{check} is out of date: export it again with --output", file=sys.stderr)
            raise typer.Exit(FINDING)
        return
    to_file = file is not None and file != Path("-")
    if file and to_file:
        outputs = [("--output", file), *([STDOUT] if output is Format.JSON else [])]
        refuse_overwriting(outputs, [("--manifest", stored if only else None)])
        current.save(file)
    if not to_file or output is Format.JSON:
        print_json(current.to_json())


@manifest.command()
def check(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="By default, the live registry.")
    ] = None,
    source: SourceOption = None,
    target: TargetOption = None,
    modules: ModulesOption = None,
    stored: ManifestOption = None,
    output: ReportFormatOption = ReportFormat.TEXT,
) -> None:
    """Report every problem; with a source and a target, also the ops that no rule lowers."""
    if bool(source) != bool(target):
        raise UsageError("--source and --target go together: give both, or neither")
    file = _one_file(file, stored)
    subject = load_manifest(modules, file, source, target, keep_faulty=True, by_default_all=True)
    source_names = dialect_names(subject, "--source", source)
    finish(
        subject.check(source_names, dialect_names(subject, "--target", target)), output, file=file
    )


@manifest.command()
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier manifest.")],
    new: Annotated[
        Path | None, typer.Argument(metavar="NEW", help="By default, the live registry.")
    ] = None,
    only: DialectsOption = None,
    modules: ModulesOption = None,
    stored: ManifestOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List what changed, and exit 1 if any change is breaking."""
    new = _one_file(new, stored)
    current = _limited(load_manifest(modules, new, only, by_default_all=True), only)
    earlier = Manifest.load(old)
    changes = (earlier._only([d.name for d in current.dialects]) if only else earlier).diff(current)
    _show(changes, output)
    _note_age(old, earlier, current)
    if changes.breaking:
        raise typer.Exit(FINDING)


def _limited(whole: Manifest, only: list[str] | None) -> Manifest:
    return whole._only(dialect_names(whole, "--dialect", only)) if only else whole


def _still_holds(earlier: Manifest, current: Manifest, change: Change) -> bool:
    """A file from before a shipped op gained an optional field is not its owner's to renew."""
    is_optional = change.kind == "added" and change.subject == "field" and not change.breaking
    verifiers = {dialect.name: dialect.verifier or "" for dialect in current.dialects}
    is_shipped = verifiers.get(change.name.rsplit(".", 2)[0], "").startswith("srdatalog.")
    return is_optional and is_shipped and earlier.format_version < current.format_version


def _note_age(file: Path, earlier: Manifest, current: Manifest) -> None:
    if earlier.format_version < 3 and any(entry.values for entry in current.types):
        age = f"{file} is of version {earlier.format_version}"
        print(f"note: {age}, so the values of enums were not compared", file=sys.stderr)


def _one_file(argument: Path | None, option: Path | None) -> Path | None:
    if argument and option:
        raise UsageError(f"both {argument} and --manifest {option} name the registry: give one")
    return argument or option


def _show(changes: ManifestDiff, output: Format) -> None:
    if output is Format.JSON:
        print_json(changes.to_json())
    else:
        print("\n".join(printable(str(change)) for change in changes.changes) or changes)
