"""IR in files."""

from .ir_json import Table, from_rows
from .ir_text import MAX_TEXT_BYTES
from .pickles import publish
from .reproducers import Reproducer, configuration, configuration_class
from .schemas import ir_schema, reproducer_schema

__all__ = [
    "MAX_TEXT_BYTES",
    "Reproducer",
    "Table",
    "configuration",
    "configuration_class",
    "from_rows",
    "ir_schema",
    "publish",
    "reproducer_schema",
]
