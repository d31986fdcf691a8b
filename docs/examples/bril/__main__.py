"""`python -m bril` reads a program as JSON on stdin, and writes a faster one on stdout."""

import sys

from . import driver, pipeline
from .reader import Malformed, read
from .writer import write

try:
    result = driver.execute(read(sys.stdin.buffer.read()), pipeline, verify="ends")
except Malformed as error:
    sys.exit(f"error[malformed]: {error}")
if not result.report.ok:
    sys.exit(str(result.report))
print(write(result.program))
