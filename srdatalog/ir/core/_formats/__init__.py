"""IR in files."""

from .building import MAX_IR_BYTES
from .ir_json import Table, from_rows, parse_table

__all__ = ["MAX_IR_BYTES", "Table", "from_rows", "parse_table"]
