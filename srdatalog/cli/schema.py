"""`srdatalog schema`: the JSON Schema of a format."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from srdatalog.ir.core import Manifest, ManifestDiff, Pipeline, VerificationReport
from srdatalog.ir.core._formats import ir_schema, reproducer_schema
from srdatalog.testing import RuleReport

from .conventions import Format, FormatOption, print_json


class Kind(StrEnum):
    MANIFEST = "manifest"
    REPORT = "report"
    PIPELINE = "pipeline"
    DIFF = "diff"
    IR = "ir"
    REPRODUCER = "reproducer"
    RULE_REPORT = "rule-report"


_SCHEMAS: dict[Kind, Callable[[], dict[str, object]]] = {
    Kind.MANIFEST: Manifest.model_json_schema,
    Kind.REPORT: VerificationReport.model_json_schema,
    Kind.PIPELINE: Pipeline.model_json_schema,
    Kind.DIFF: ManifestDiff.model_json_schema,
    Kind.IR: ir_schema,
    Kind.REPRODUCER: reproducer_schema,
    Kind.RULE_REPORT: RuleReport.model_json_schema,
}


def schema(
    kind: Annotated[Kind, typer.Argument(help="The format to describe.")],
    # No schema depends on these. They are taken so that a script can give them to every command.
    modules: Annotated[list[str] | None, typer.Option("--module", "-m", hidden=True)] = None,
    stored: Annotated[str | None, typer.Option("--manifest", hidden=True)] = None,
    output: FormatOption = Format.JSON,
) -> None:
    """Print the JSON Schema of a format."""
    print_json(_SCHEMAS[kind]())
