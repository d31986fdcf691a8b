"""IR in files."""

from .ir_json import MAX_IR_BYTES, dump_rows, from_rows, parse_ir, to_rows

__all__ = ["MAX_IR_BYTES", "dump_rows", "from_rows", "parse_ir", "to_rows"]
