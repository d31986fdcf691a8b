"""Whatever the shape of an op's fields, every tool takes it apart and puts it together again."""

import copy
import dataclasses
import json
import pickle

import jsonschema
import pytest
from core_shapes import language, ops_in
from hypothesis import given, settings
from hypothesis import strategies as st

from srdatalog.ir.core import (
    Compiler,
    FormatError,
    Manifest,
    Op,
    PassDriver,
    Phase,
    dump_ir,
    exact_key,
    fold,
    format_ir,
    load_ir,
    map_children,
    parse_ir,
    rewrite,
    select,
    transform,
    walk,
)
from srdatalog.ir.core._formats import ir_schema
from srdatalog.testing import assert_ir_equal

seeded = settings(max_examples=40, derandomize=True, database=None, deadline=None)
randoms = st.randoms(use_true_random=True)


def outline(program):
    """What `==` leaves out: the locations, and which positions hold one op."""
    ops, numbers = ops_in(program), {}
    return [(op.location, numbers.setdefault(id(op), len(numbers))) for op in ops]


def assert_same(new, program):
    assert new == program and hash(new) == hash(program) and exact_key(new) == exact_key(program)
    assert outline(new) == outline(program)
    assert_ir_equal(new, program)


def check_round_trips(random):
    compiler, program = language(random, is_mixed=random.random() < 0.5)
    assert PassDriver(compiler).verify(program).ok
    assert_same(load_ir(dump_ir(program), compiler), program)
    assert_same(parse_ir(format_ir(program, locations=True), compiler), program)
    assert_same(pickle.loads(pickle.dumps(program)), program)
    assert_same(copy.deepcopy(program), program)
    assert repr(copy.deepcopy(program)) == repr(program) or "frozenset" in repr(program)
    manifest = Manifest.from_compiler(compiler)
    assert Manifest.from_json(manifest.to_json()) == manifest


@seeded
@given(randoms)
def test_files_text_and_pickles_give_back_the_program(random):
    check_round_trips(random)


@settings(seeded, max_examples=8)
@given(randoms)
def test_an_ir_file_fits_its_schema(random):
    jsonschema.validate(json.loads(dump_ir(language(random)[1])), ir_schema())


def check_rebuilding(random):
    compiler, program = language(random)
    [dialect] = compiler.dialects
    leaf, every = dialect.ops[0], ops_in(program)
    assert [*map(id, walk(program))] == [*dict.fromkeys(map(id, every))]
    assert fold(program, lambda op, below: 1 + sum(below)) == len(every)
    assert map_children(program, lambda op: op) is program
    for top_down in (False, True):
        assert transform(program, Op, lambda op: op, top_down=top_down) is program
        assert_same(transform(program, Op, dataclasses.replace, top_down=top_down), program)

    bumped = transform(program, leaf, lambda op: leaf(op.value + 1))
    assert [op.value for op in select(bumped, leaf)] == [x.value + 1 for x in select(program, leaf)]
    assert outline(bumped) == outline(program)
    rewrite(dialect, leaf, phase=Phase(name="p", once=True))(lambda op, ctx: leaf(op.value - 1))
    driver = PassDriver(compiler)
    assert driver.run(bumped, driver.plan(["shapes"])) == program


@seeded
@given(randoms)
def test_taking_apart_and_rebuilding_gives_back_the_program(random):
    check_rebuilding(random)


PIECES = [*"()[]{},:=@%'\"\\|.-\n\t 09e\x00é", "//", "  ", "%1", "%1 = ", "None", "shapes.Leaf"]


def check_damaged_text(random):
    compiler, program = language(random, is_mixed=random.random() < 0.5)
    clean = format_ir(program, locations=True)
    for _ in range(25):
        text = clean
        for _ in range(random.randrange(1, 4)):
            start, other = random.randrange(len(text) + 1), random.randrange(len(clean))
            new = random.choice([random.choice(PIECES), "", clean[other : other + 12]])
            text = text[:start] + new + text[start + random.choice([0, 1, 5]) :]
        try:
            assert isinstance(parse_ir(text, compiler, file="f.ir"), Op)
        except FormatError as error:
            assert str(error).startswith("f.ir:")


@seeded
@given(randoms)
def test_damaged_text_only_ever_raises_a_format_error(random):
    check_damaged_text(random)


@seeded
@given(st.text() | st.binary())
def test_so_does_any_text(text):
    with pytest.raises(FormatError):
        parse_ir(text, Compiler())
