"""Questions, checks and comparisons on manifests that no live registry backs."""

import pickle

import pytest

from srdatalog.ir.core import (
    DialectEntry,
    FieldEntry,
    Manifest,
    ManifestDiff,
    OpEntry,
    RuleEntry,
    UnknownNameError,
)


def op(name, *bases, **fields):
    entries = tuple(FieldEntry(name=key, type=value) for key, value in fields.items())
    return OpEntry(name=name, bases=bases, fields=entries)


def rule(home, name, matches, **more):
    rule_id = f"{home}:{name}:{matches.rpartition('.')[2]}"
    return RuleEntry(id=rule_id, name=name, matches=matches, **{"apply": f"m:{name}", **more})


def manifest(**dialects):
    return Manifest(dialects=tuple(DialectEntry(name=n, **parts) for n, parts in dialects.items()))


def findings(report):
    return sorted((d.severity, d.code, d.op_name or "") for d in report.diagnostics)


def ids(rules):
    return [entry.id for entry in rules]


FAMILY = manifest(
    a={
        "ops": (op("a.Base"), op("a.Add", "a.Base", lhs="Op"), op("a.Neg", "a.Base")),
        "rewrites": (rule("a", "any", "Op"), rule("a", "two", "a.Add"), rule("a", "one", "a.Add")),
    },
    b={
        "ops": (op("b.Add"),),
        "lowerings": (rule("b", "general", "a.Base"), rule("b", "special", "a.Add")),
    },
)


def test_lookups_count_base_classes_and_keep_the_order_of_dispatch():
    assert ids(FAMILY.lowerings_for("a.Add")) == ["b:special:Add", "b:general:Base"]
    assert ids(FAMILY.lowerings_for("Neg")) == ["b:general:Base"]
    assert ids(FAMILY.rewrites_for("a.Add")) == ["a:two:Add", "a:one:Add", "a:any:Op"]


def test_producers_and_consumers_include_what_is_implied():
    assert set(ids(FAMILY.producers_of("b"))) == {"b:general:Base", "b:special:Add", "a:any:Op"}
    assert ids(FAMILY.consumers_of("b")) == ["a:any:Op"]


@pytest.mark.parametrize(("name", "text"), [("Add", "a.Add, b.Add"), ("a.Ngg", '"a.Neg"')])
def test_an_unclear_op_name_is_refused(name, text):
    with pytest.raises(UnknownNameError, match=text):
        FAMILY.lowerings_for(name)


def test_a_query_leaves_no_trace_in_the_value():
    fresh = Manifest.from_json(FAMILY.to_json())
    FAMILY.lowerings_for("Neg")
    assert fresh == FAMILY == pickle.loads(pickle.dumps(FAMILY))
    assert (hash(fresh), fresh.to_json()) == (hash(FAMILY), FAMILY.to_json())
    assert not FAMILY.model_copy(update={"dialects": FAMILY.dialects[:1]}).lowerings_for("Neg")


BROKEN = manifest(
    a={
        "ops": (op("a.X"), op("a.Lost")),
        "lowerings": (rule("a", "mine", "a.X", produces=("b",)),),
        "rewrites": (rule("a", "r", "a.X", consumes=("gone",)), rule("a", "s", "a.Nothing")),
    },
    b={"lowerings": (rule("b", "theirs", "a.X"),)},
    c={"ops": (op("c.C"),), "lowerings": (rule("c", "back", "d.D"),)},
    d={"ops": (op("d.D"),), "lowerings": (rule("d", "forth", "c.C"),)},
)


def test_check_reports_everything_at_once():
    common = [
        ("error", "ambiguous-lowering", "a.X"),
        ("error", "missing-dependency", ""),
        ("error", "unknown-name", ""),
    ]
    assert findings(BROKEN.check()) == sorted([*common, ("error", "cycle", "")])
    on_route = [*common, ("error", "not-lowered", "a.Lost"), ("warning", "cycle", "")]
    assert findings(BROKEN.check(["a"], ["b"])) == sorted(on_route)


def test_two_back_ends_are_no_ambiguity():
    both = manifest(
        a={"ops": (op("a.X"),)},
        b={"lowerings": (rule("b", "to_b", "a.X"),)},
        c={"lowerings": (rule("c", "to_c", "a.X"),)},
    )
    assert findings(both.check()) == findings(both.check(["a"], ["c"])) == []


def test_parts_and_base_classes_need_no_lowering_of_their_own():
    ops = (op("a.Base"), op("a.If", "a.Base", arms="tuple[a.Arm, ...]"), op("a.Arm"))
    report = manifest(a={"ops": ops}, b={"lowerings": (rule("b", "f", "a.If"),)}).check(
        ["a"], ["b"]
    )
    assert findings(report) == [("note", "not-lowered", "a.Arm"), ("note", "not-lowered", "a.Base")]


def test_an_op_whose_siblings_are_lowered_needs_a_lowering():
    ops = (op("a.Add", "m:Expr", lhs="m:Expr"), op("a.Mul", "m:Expr"))
    subject = manifest(a={"ops": ops}, b={"lowerings": (rule("b", "f", "a.Add"),)})
    assert findings(subject.check(["a"], ["b"])) == [("error", "not-lowered", "a.Mul")]


def test_a_dialect_that_a_rewrite_brings_in_must_be_lowered_too():
    subject = manifest(
        a={"ops": (op("a.X"),), "rewrites": (rule("a", "r", "a.X", produces=("v",)),)},
        b={"lowerings": (rule("b", "f", "a.X"),)},
        v={"ops": (op("v.Splat"),)},
    )
    assert not subject.check(["a"], ["b"]).ok
    assert subject.check(["a"], ["b", "v"]).ok


X, R = op("a.X", n="int", m="str"), rule("a", "r", "a.X")
OPTIONAL = FieldEntry(name="k", type="int", required=False)


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        ({"ops": ()}, "breaking: removed op a.X"),
        ({"ops": (X, op("a.Y"))}, "compatible: added op a.Y"),
        ({"ops": (op("a.X", n="int"),)}, "breaking: removed field a.X.m"),
        ({"ops": (op("a.X", n="str", m="str"),)}, "breaking: changed field a.X.n"),
        ({"ops": (op("a.X", m="str", n="int"),)}, "breaking: changed op a.X: order"),
        ({"ops": (op("a.X", n="int", m="str", k="int"),)}, "breaking: added field a.X.k"),
        ({"ops": (X.model_copy(update={"fields": (*X.fields, OPTIONAL)}),)}, "compatible: added"),
        ({"rewrites": ()}, "breaking: removed rewrite a:r:X"),
        ({"rewrites": (R, rule("a", "s", "a.X"))}, "compatible: added rewrite a:s:X"),
        ({"rewrites": (rule("a", "r", "a.X", apply="n:r"),)}, "compatible: changed rewrite"),
        ({"rewrites": (rule("a", "r", "a.X", produces=("a",)),)}, "breaking: changed rewrite"),
        ({"rewrites": (R, rule("a", "s", "a.X", consumes=("z",)))}, "breaking: added dependency z"),
        ({"verifier": "m:v"}, "compatible: added verifier a"),
    ],
)
def test_diff_tells_breaking_changes_from_additions(parts, text):
    old = {"ops": (X,), "rewrites": (R,)}
    changes = manifest(a=old).diff(manifest(a=old | parts))
    assert str(changes).startswith(text)
    assert changes.breaking == text.startswith("breaking")
    assert ManifestDiff.from_json(changes.to_json()) == changes


@pytest.mark.parametrize(
    ("old", "new", "breaking"),
    [("one.two:Color", "three:Color", False), ("Literal['a:b']", "Literal['c:b']", True)],
)
def test_a_class_may_move_but_a_literal_may_not_change(old, new, breaking):
    one, other = (manifest(a={"ops": (op("a.X", n=text),)}) for text in (old, new))
    assert one.diff(other).breaking is breaking


def test_only_the_order_of_rules_for_one_op_matters():
    s, t = rule("a", "s", "a.X"), rule("a", "t", "a.Y")
    old = manifest(a={"rewrites": (R, s, t)})
    assert old == manifest(a={"rewrites": (t, R, s)})
    assert old.diff(manifest(a={"rewrites": (s, R, t)})).breaking
