"""`srdatalog plan`: the stages that lead from a source to a target."""

from srdatalog.ir.core import Pipeline, VerificationFailed

from .conventions import DisableOption, Format, FormatOption, ModulesOption, finish, print_json
from .queries import (
    ManifestOption,
    SourceOption,
    TargetOption,
    dialect_names,
    load_manifest,
    make_plan,
    rule_ids,
)
from .tables import printable


def plan(
    source: SourceOption,
    target: TargetOption = None,
    disable: DisableOption = None,
    modules: ModulesOption = None,
    stored: ManifestOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show the stages from a source to a target. With no target, only rewrites run."""
    manifest = load_manifest(modules, stored)
    start = dialect_names(manifest, "--source", source)
    end = dialect_names(manifest, "--target", target)
    try:
        pipeline = make_plan(manifest, start, end, rule_ids(manifest, disable))
    except VerificationFailed as failure:
        finish(failure.report, output)
        return
    if output is Format.JSON:
        print_json(pipeline.to_json())
    else:
        print(_outline(pipeline))


def _outline(pipeline: Pipeline) -> str:
    lines = []
    for number, stage in enumerate(pipeline.stages, 1):
        lines += [f"{number}. {stage.name}", *(f"     {rule}" for rule in stage.rules)]
    return "\n".join(map(printable, lines)) or "no stages: there is nothing to rewrite or lower"
