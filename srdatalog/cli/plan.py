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
from .settings import ScheduleOption, schedule_of
from .tables import counted, printable


def plan(
    source: SourceOption,
    target: TargetOption = None,
    disable: DisableOption = None,
    schedule: ScheduleOption = None,
    modules: ModulesOption = None,
    stored: ManifestOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show the stages from a source to a target. With no target, only rewrites run."""
    manifest = load_manifest(modules, stored, source, target)
    start = dialect_names(manifest, "--source", source)
    end = dialect_names(manifest, "--target", target)
    try:
        pipeline = make_plan(
            manifest, start, end, rule_ids(manifest, disable), schedule_of(schedule)
        )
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
        order = ", ".join(
            x for x, is_so in (("top-down", stage.top_down), ("once", stage.once)) if is_so
        )
        lines.append(f"{number}. {stage.name}" + (f" ({order})" if order else ""))
        lines += (f"     {rule}" for rule in stage.rules)
        for loop in reversed(pipeline.loops):
            if loop.last + 1 == number:
                rounds = f"until nothing changes, at most {counted(loop.at_most, 'time')}"
                lines.append(f"   repeat from {loop.first + 1} {rounds}")
    lines += (f"note: {each.rule} is left out: {each.reason}" for each in pipeline.left_out)
    return "\n".join(map(printable, lines)) or "no stages: there is nothing to rewrite or lower"
