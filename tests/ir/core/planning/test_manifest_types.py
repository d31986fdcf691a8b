"""What versions 2 and 3 of a manifest record, and `diff` sees."""

import json
from pathlib import Path

import jsonschema
import pytest

from srdatalog.ir.core import Dialect, Manifest, RegistrationError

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


SAMPLES = Path(__file__).resolve().parents[3] / "formats"
GRAPH = (SAMPLES / "sample_graph.py").read_text()


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("WRITE = 2", "WRITE = 4", "breaking: changed member Access.WRITE: value was 2, is 4"),
        ("graph=True", "graph=False", "breaking: changed dialect net: graph was True, is False"),
        (', commutative=("a", "b")', "", "breaking: changed op net.Join: commutative was"),
        ('("a", "b")', '("b", "a")', "no changes"),
        ("to_bounds", "to_pair", "breaking: changed field net.Slice.span"),
        ("compare=False, ", "", "breaking: changed field net.Slice.note: compare was False"),
        (", kw_only=True", "", "compatible: changed field net.Slice.note: kw_only was True"),
        ("one_use=True", "one_use=False", "breaking: changed rewrite net:once:Join: pattern was"),
        ("part), part)", "part), x)", "breaking: changed rewrite net:once:Join: pattern was"),
        ("part: Slice", "part", "breaking: changed rewrite net:once:Join: pattern was"),
        ("part", "piece", "compatible: changed rewrite net:once:Join: pattern was"),
    ],
)
def test_diff_sees_what_version_3_records(old, new, line):
    assert old in GRAPH
    assert str(manifest(GRAPH).diff(manifest(GRAPH.replace(old, new)))).startswith(line)


@pytest.mark.parametrize("value", ["object()", "[1, object()]", "{'k': (len, object())}"])
def test_a_member_that_is_no_data_is_recorded_the_same_each_time(value):
    text = MODULE.replace("GREEN = 2", f"GREEN = {value}")
    assert manifest(text).to_json() == manifest(text).to_json() != manifest(MODULE).to_json()


def test_an_older_manifest_had_no_graph_but_may_have_had_any_values():
    stored = json.loads(manifest(MODULE).to_json()) | {"format_version": 2}
    del stored["types"][0]["values"]
    older = Manifest.from_json(json.dumps(stored))
    assert older.format_version == 2
    later = manifest(MODULE.replace('name="d"', 'name="d", graph=True').replace("= 2", "= 5"))
    assert str(older.diff(later)) == "breaking: changed dialect d: graph was False, is True"


def test_the_sample_of_version_3_opens_and_is_current(cli):
    path = SAMPLES / "manifest-v3.json"
    assert Manifest.load(path).to_json() == path.read_text()
    jsonschema.validate(json.loads(path.read_text()), cli("schema manifest").json)
    Path("sample_graph.py").write_text(GRAPH)
    assert cli("manifest export -m sample_graph --check", str(path)).status == 0


def test_passes_shows_patterns_and_what_bears_on_them(cli):
    stored = ["--manifest", str(SAMPLES / "manifest-v3.json")]
    formula = "net.Join(net.Join(x, part), part) where x: Op, part: net.Slice; one use"
    table, declared = cli("passes", *stored).out.split("\n\n")
    assert table.endswith(formula)
    assert declared == "graph: net\ncommutative: net.Join(a, b)\nencoded: net.Slice.span\n"
    assert "encoded" not in cli("passes Join", *stored).out
    listed = cli("passes --format json", *stored).json
    assert (listed["rules"][0]["pattern"], listed["graph"]) == (formula, ["net"])


@pytest.mark.parametrize("graph", [1, "yes", None])
def test_graph_is_true_or_false(graph):
    with pytest.raises(RegistrationError, match=f"has graph={graph!r}"):
        Dialect(name="d", graph=graph)


def test_the_arguments_of_a_generic_op_count_since_version_3():
    generic = """
import typing
T = typing.TypeVar("T", bound=Op)
@operation(D)
class Block(Op, typing.Generic[T]):
    items: tuple[T, ...]
@operation(D)
class Holder(Op):
    bodies: tuple[Block[A], ...] | None
"""
    narrow, wide = manifest(MODULE + generic), manifest(MODULE + generic.replace("[A]", ""))
    assert (narrow.diff(wide).breaking, wide.diff(narrow).breaking) == (False, True)
    older = wide.model_copy(update={"format_version": 2})
    assert older.diff(narrow).changes == ()
