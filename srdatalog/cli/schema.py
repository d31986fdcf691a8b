"""`srdatalog schema`: the JSON Schema of a format."""

from enum import StrEnum
from typing import Annotated

import typer

from srdatalog.ir.core import Manifest, ManifestDiff, Pipeline, VerificationReport
from srdatalog.ir.core._base import Document

from .conventions import Format, FormatOption, print_json


class Kind(StrEnum):
    MANIFEST = "manifest"
    REPORT = "report"
    PIPELINE = "pipeline"
    DIFF = "diff"


_MODELS: dict[Kind, type[Document]] = {
    Kind.MANIFEST: Manifest,
    Kind.REPORT: VerificationReport,
    Kind.PIPELINE: Pipeline,
    Kind.DIFF: ManifestDiff,
}


def schema(
    kind: Annotated[Kind, typer.Argument(help="The format to describe.")],
    # No schema depends on these. They are taken so that a script can give them to every command.
    modules: Annotated[list[str] | None, typer.Option("--module", "-m", hidden=True)] = None,
    stored: Annotated[str | None, typer.Option("--manifest", hidden=True)] = None,
    output: FormatOption = Format.JSON,
) -> None:
    """Print the JSON Schema of a format."""
    print_json(_MODELS[kind].model_json_schema())
