"""Fields of other libraries' types, and long data in output for people."""

import copy
import dataclasses
import pickle
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import pytest
from core_toys import driver_of, nest

from srdatalog.ir.core import (
    Dialect,
    Encoded,
    FormatError,
    Manifest,
    Op,
    Opaque,
    RegistrationError,
    dump_ir,
    format_ir,
    load_ir,
    operation,
    parse_ir,
    rewrite,
    transform,
)
from srdatalog.ir.core._ops import summarize
from srdatalog.testing import assert_ir_equal

W = Dialect("w")
ENCODED = []


def to_fields(value):
    ENCODED.append(id(value))
    return value.typecode, value.tobytes()


def from_fields(fields):
    return array(*fields)


CODER = Encoded(encode=to_fields, decode=from_fields)
Array = Annotated[array, CODER]


@dataclass(frozen=True, eq=False)
class Parameter:
    data: Array


@operation(W)
class In(Op):
    name: str | bytes | tuple[int, ...] | int


@operation(W)
class Scale(Op):
    x: Op
    by: Array | None = None
    parameter: Parameter | None = None


DRIVER = driver_of(W)


def weights(size=10_000, first=0.0):
    return array("d", [first] + [1.0] * (size - 1))


def holder(annotation, dialect=None):
    body = {"__annotations__": {"x": annotation}, "__module__": __name__}
    return operation(dialect or Dialect("d"))(type("Holder", (Op,), body))


@pytest.fixture(autouse=True)
def nothing_encoded_yet():
    ENCODED.clear()


def test_equality_and_hashes_follow_the_data_which_is_computed_once():
    one, same, other = (Scale(In("x"), weights(first=x)) for x in (0.0, 0.0, -0.0))
    assert one == same != other and len({one, same, other}) == 2
    assert dump_ir(one) == dump_ir(same) and format_ir(one) != format_ir(other)
    assert repr(one) == repr(same) and pickle.dumps(one) and {dataclasses.replace(one)} == {one}
    assert sorted(ENCODED) == sorted(id(op.by) for op in (one, same, other))


def test_a_run_encodes_nothing_that_no_rule_compares():
    dialect = Dialect("w", W.ops)
    rewrite(dialect, In)(lambda op, ctx: In("y"))
    rewrite(dialect, Scale)(lambda op, ctx: Scale(op.x, op.by))
    driver, program = driver_of(dialect), nest(200, In("x"), lambda x: Scale(x, weights(5)))
    result = driver.run(program, driver.plan(["w"]))
    assert result.by is program.by and result == transform(program, In, lambda op: In("y"))
    assert result != program != nest(200, In("z"), lambda x: Scale(x, weights(5)))
    assert ENCODED == []


@pytest.mark.parametrize(
    "again",
    [
        lambda op: load_ir(dump_ir(op), DRIVER.compiler),
        lambda op: parse_ir(format_ir(op), DRIVER.compiler),
        lambda op: pickle.loads(pickle.dumps(op)),
        copy.deepcopy,
    ],
)
def test_a_record_without_eq_may_hold_encoded_data(again):
    shared, leaf = Parameter(weights(3)), In("x")
    assert Scale(leaf, None, shared) == Scale(leaf, None, shared)
    assert Scale(leaf, None, shared) != Scale(leaf, None, Parameter(shared.data))
    back = again(Scale(Scale(leaf, None, shared), None, shared))
    assert back.parameter is back.x.parameter and back.parameter.data == shared.data


def test_a_mapping_is_frozen_around_an_encoded_dict_but_not_in_it():
    table = Annotated[dict, Encoded(encode=dict, decode=dict)]
    op = holder(Mapping[str, table], dialect := Dialect("d"))({"a": (inner := {1: 2})})
    assert op.x["a"] is inner and not isinstance(op.x, dict)
    assert load_ir(dump_ir(op), driver_of(dialect).compiler).x == {"a": {1: 2}}


def test_verification_checks_the_class_and_the_manifest_names_the_functions():
    [error] = DRIVER.verify(Scale(In("x"), [1.0])).diagnostics
    assert "declared Encoded[array, to_fields, from_fields] | None" in error.message
    assert (
        "Encoded[array, to_fields, from_fields]"
        in Manifest.from_compiler(DRIVER.compiler).to_json()
    )


@pytest.mark.parametrize(
    ("function", "problem"),
    [(1, "is not callable"), (lambda: 0, "one argument"), (lambda x: (yield), "a generator")],
)
def test_an_unfit_function_is_refused(function, problem):
    with pytest.raises(RegistrationError, match=f"Encoded has decode=.*{problem}"):
        Encoded(encode=str, decode=function)


@pytest.mark.parametrize(
    ("annotation", "problem"),
    [
        (Annotated[array, Encoded], "has no functions"),
        (Annotated[Array, Opaque], "both Encoded and Opaque"),
        (Annotated[Array, Encoded(encode=str, decode=str)], "another Encoded"),
        (Array | Annotated[array, Encoded(encode=str, decode=str)], "two ways to encode"),
        (Annotated[list[Op], CODER], "an op cannot be encoded"),
    ],
)
def test_an_unfit_annotation_is_refused(annotation, problem):
    with pytest.raises(RegistrationError, match=rf"field Holder\.x.*{problem}"):
        holder(annotation)


@pytest.mark.parametrize(
    ("encode", "problem"),
    [
        (lambda x: ("b", [1]), r"gave \[1\], and no field may hold a list"),
        (lambda x: (In("x"),), "no field may hold a In"),
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_an_encode_that_fails_is_named(encode, problem):
    op = holder(Annotated[array, Encoded(encode=encode, decode=from_fields)])(weights(1))
    for error, use in ((TypeError, hash), (FormatError, dump_ir), (TypeError, format_ir)):
        with pytest.raises(error, match=rf"the encode of d\.Holder\.x .*{problem}"):
            use(op)
    assert repr(op) == "Holder(x=<array that cannot be encoded>)"
    assert "cannot be encoded" in format_ir(op, short=True) and "cannot be" in summarize(op)


def test_a_decode_that_fails_gives_the_place_in_the_file():
    program, problem = Scale(In("x"), weights(1)), 'the decode of the field "by" raised ValueError'
    with pytest.raises(FormatError, match=rf"m\.json: at ops\[1\]: {problem}"):
        load_ir(dump_ir(program).replace('"d"', '"?"'), DRIVER.compiler, file="m.json")
    with pytest.raises(FormatError, match=rf"m\.ir:1:\d+: {problem}"):
        parse_ir(format_ir(program).replace("'d'", "'?'"), DRIVER.compiler, file="m.ir")
    with pytest.raises(FormatError, match="has no encoded 'list'"):
        parse_ir(format_ir(program).replace("'array'", "'list'"), DRIVER.compiler)


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda n: Scale(In("x"), weights(first=n)), "<array of 80.0 kB, #"),
        (lambda n: In(bytes([n]) * 50_000), "<bytes of 50.0 kB, #"),
        (lambda n: In(str(n) * 50_000), "<str of 50,000 characters, #"),
        (lambda n: In((n,) * 2000), "<tuple of 2,000 items, #"),
        (lambda n: In(2**50_000 + n), "<int of 50,001 bits, #"),
    ],
)
def test_people_get_long_data_shortened_and_files_get_it_whole(make, shown):
    op, other = make(1), make(2)
    with pytest.raises(AssertionError) as failure:
        assert_ir_equal(op, other)
    short = format_ir(op, short=True)
    assert all(shown in text and len(text) < 600 for text in (repr(op), short, str(failure.value)))
    assert len(summarize(op)) < 100 and short != format_ir(other, short=True)
    assert parse_ir(format_ir(op), DRIVER.compiler) == op == load_ir(dump_ir(op), DRIVER.compiler)
    with pytest.raises(FormatError, match="this text is shortened"):
        parse_ir(short, DRIVER.compiler)


def test_a_small_value_shows_its_own_repr():
    op = Scale(In("x"), array("b", [1]))
    assert repr(op) == "Scale(x=In(name='x'), by=array('b', [1]), parameter=None)"
    assert "by=<array array('b', [1]), #" in format_ir(op, short=True)
