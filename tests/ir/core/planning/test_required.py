"""A pipeline that was planned earlier must have what the registry requires now."""

import pickle

import pytest

from srdatalog.ir.core import (
    Compiler,
    Dialect,
    Lower,
    Manifest,
    Op,
    PassDriver,
    Phase,
    Pipeline,
    PipelineError,
    lowering,
    operation,
    rewrite,
)
from srdatalog.ir.core._planning import part_of

PASS = Phase(name="pass", required=True)


class Languages:
    """`high` lowers to `low` and to `other`."""

    def __init__(self):
        self.driver = PassDriver(Compiler())
        for name in ("high", "low", "other"):
            setattr(self, name, dialect := Dialect(name=name))
            setattr(self, name.title(), operation(dialect)(type(name.title(), (Op,), {})))
            self.driver.compiler.register_dialect(dialect)
        lowering(self.low, self.High, name="to_low")(lambda op, ctx: self.Low())
        lowering(self.other, self.High, name="to_other")(lambda op, ctx: self.Other())

    def add(self, dialect, name="new", **options):
        rewrite(getattr(self, dialect), getattr(self, dialect.title()), name=name, **options)(idle)

    def plan(self, target=("low",), **options):
        return self.driver.plan(["high"], target, **options)

    def run(self, pipeline):
        return self.driver.run(self.High(), pipeline)


def idle(op, ctx):
    return None


@pytest.fixture
def languages():
    return Languages()


@pytest.mark.parametrize(
    "keep",
    [
        lambda x: x,
        lambda x: Pipeline.from_json(x.to_json()),
        lambda x: pickle.loads(pickle.dumps(x)),
    ],
    ids=["held", "json", "pickle"],
)
@pytest.mark.parametrize(
    ("dialect", "options", "culprit"),
    [
        ("high", {"required": True}, "high:new:High"),
        ("low", {"required": True}, "low:new:Low"),
        ("low", {"phase": PASS}, 'phase "pass"'),
    ],
)
def test_a_rewrite_that_has_become_required_is_missed(languages, keep, dialect, options, culprit):
    stored = keep(languages.plan())
    assert languages.run(stored) == languages.Low()
    languages.add(dialect, **options)
    with pytest.raises(PipelineError, match=f"{culprit} is required, but the pipeline lacks it"):
        languages.run(stored)
    assert languages.run(languages.plan()) == languages.Low()


def test_a_required_lowering_is_missed_only_on_its_route(languages):
    to_low, to_other = languages.plan(), languages.plan(["other"])
    lowering(languages.low, languages.High, name="new", required=True)(idle)
    assert languages.run(to_other) == languages.Other()
    for lacking in (to_low, to_low.model_copy(update={"target": ()})):
        with pytest.raises(PipelineError, match="low:new:High is required"):
            languages.run(lacking)


def test_what_a_new_plan_would_leave_out_is_not_missed(languages):
    stored = languages.plan(())
    languages.add("high", "optional")
    languages.add("other", required=True)
    languages.add("low", phase=Phase(name="late", after=(Lower("high"),), required=True))
    assert languages.run(stored) == languages.High()


def test_part_of_a_required_phase_may_be_disabled(languages):
    languages.add("high", "a", phase=PASS)
    languages.add("high", "b", phase=PASS)
    assert languages.run(languages.plan(disable=["a"])) == languages.Low()


def test_a_part_of_a_run_needs_nothing(languages):
    languages.add("low", required=True)
    assert languages.run(part_of(languages.plan(), 0, 1, ["high"])) == languages.Low()


def test_a_rule_is_disabled_by_its_function(languages):
    languages.add("high")
    manifest = Manifest.from_compiler(languages.driver.compiler)
    expected = languages.plan(disable=["new"])
    assert expected != languages.plan()
    assert expected == manifest.plan(["high"], ["low"], disable=[idle])
    assert expected == languages.plan(disable=[idle])
    with pytest.raises(PipelineError, match="cannot disable <lambda>"):
        languages.plan(disable=[lambda op, ctx: None])
