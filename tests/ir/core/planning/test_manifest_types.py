"""What version 2 of a manifest adds to `diff`: types, defaults, marks and phases."""

import pytest

from srdatalog.ir.core import Manifest

MODULE = """
import dataclasses, enum
from typing import Annotated
from srdatalog.ir.core import *
D = Dialect(name="d")
VARS, EARLY = Namespace(name="v"), Phase(name="early")
class Color(enum.Enum):
    RED = 1
    GREEN = 2
@dataclasses.dataclass(frozen=True)
class Span:
    start: int
@operation(D)
class A(Op):
    name: Annotated[str, Refers(VARS)]
    color: Color
    spans: tuple[Span, ...]
    width: int = 8
@rewrite(D, A, phase=EARLY, priority=0)
def rule(op, ctx): pass
compiler = Compiler()
compiler.register_dialect(D)
"""


def manifest(text):
    exec(text, scope := {"__name__": "builtins"})
    return Manifest.from_json(Manifest.from_compiler(scope["compiler"]).to_json())


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("    GREEN = 2\n", "", "breaking: removed member Color.GREEN"),
        ("GREEN = 2", "GREEN = 2; BLUE = 3", "compatible: added member Color.BLUE"),
        ("start: int", "begin: int", "breaking: removed field Span.start"),
        ("int = 8", "int = 16", "breaking: changed field d.A.width: default was 8, is 16"),
        ("int = 8", "int | None = 8", "compatible: changed field d.A.width: type was int"),
        ("tuple[Span, ...]", "tuple[Span]", "breaking: changed field d.A.spans: type was"),
        ("Annotated[str, Refers(VARS)]", "str", "breaking: changed field d.A.name"),
        ('"early"', '"early", once=True', "breaking: changed phase early: once was False"),
        ("priority=0", "priority=2", "breaking: changed rewrite d:rule:A: priority was 0, is 2"),
    ],
)
def test_diff_sees_the_change(old, new, line):
    assert MODULE.count(old) == 1
    assert str(manifest(MODULE).diff(manifest(MODULE.replace(old, new)))).startswith(line)


def test_equal_registries_have_no_changes():
    assert manifest(MODULE).diff(manifest(MODULE)).changes == ()
