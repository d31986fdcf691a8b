"""A compiler for a subset of Soufflé's Datalog: the framework's first consumer."""

from .errors import EvaluationError, InputError
from .frontend import SOURCE, check, parse, parse_file, render_report
from .running import FileResult, run, run_file

__all__ = [
    "SOURCE",
    "EvaluationError",
    "FileResult",
    "InputError",
    "check",
    "parse",
    "parse_file",
    "render_report",
    "run",
    "run_file",
]
