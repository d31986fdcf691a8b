"""Every form that a rule's function may take, when it is right and when it is wrong."""

import functools
import sys
import textwrap
import types

import pytest
from core_toys import Add, Const, fold, good
from pydantic import ValidationError

from srdatalog.ir.core import Dialect, RegistrationError, rewrite

PRELUDE = """
import functools, typing
from collections.abc import Iterable, Iterator, Sequence
from typing import *
from core_toys import Add, Const, Expr, Neg, Toys
from srdatalog.ir.core import *
import core_toys
if TYPE_CHECKING:
    from nowhere import Hidden
D = Dialect("d")
Binary = Add | Neg
Unary = Union["Neg", "Const"]
T = TypeVar("T", bound=Expr)
N = TypeVar("N", bound=Neg)

def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
"""
POSTPONED = "from __future__ import annotations\n"


@pytest.fixture(params=["evaluated", "postponed"])
def load(request, monkeypatch):
    """Run source text as a module, with annotations as Python treats them or all as strings."""

    def run(source):
        if "Hidden" in source and request.param == "evaluated" and sys.version_info < (3, 14):
            source = source.replace("Hidden", '"Hidden"')
        module = types.ModuleType("authored")
        monkeypatch.setitem(sys.modules, "authored", module)
        header = POSTPONED * (request.param == "postponed") + PRELUDE
        exec(compile(header + textwrap.dedent(source), "authored.py", "exec"), vars(module))
        return module

    return run


# Each makes `rule` out of a definition with the parts {def}, {op}, {more}, {result} and {body}.
FUNCTION = "{def} f(op{op}, ctx{more}){result}: {body}\n"
METHOD = "class C:\n    %s\n    {def} %s(%sop{op}, ctx{more}){result}: {body}\n"
FORMS = {
    "function": FUNCTION + "rule = f",
    "partial": "{def} f(n: int, op{op}, ctx{more}){result}: {body}\nrule = functools.partial(f, 1)",
    "keyword partial": FUNCTION.replace("{more}", "{more}, **options")
    + "rule = functools.partial(f, n=1)",
    "wrapped": FUNCTION + "rule = logged(logged(f))",
    "cached": FUNCTION + "rule = functools.cache(f)",
    "partial of wrapped": FUNCTION + "rule = functools.partial(logged(f))",
    "wrapped partial": FUNCTION + "rule = logged(functools.partial(f))",
    "method": METHOD % ("", "f", "self, ") + "rule = C().f",
    "wrapped method": METHOD % ("@logged", "f", "self, ") + "rule = C().f",
    "class method": METHOD % ("@classmethod", "f", "cls, ") + "rule = C.f",
    "static method": METHOD % ("@staticmethod", "f", "") + "rule = C.f",
    "object": METHOD % ("", "__call__", "self, ") + "rule = C()",
    "wrapped object": METHOD % ("@logged", "__call__", "self, ") + "rule = C()",
    "partial of object": METHOD % ("", "__call__", "self, ") + "rule = functools.partial(C())",
}
PLAIN = {"def": "def", "op": "", "more": "", "result": "", "body": "return Const(7)"}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@every_form
@pytest.mark.parametrize(
    "parts",
    [{}, {"op": ": Add", "more": ": int, k=1, *, m=2", "result": " -> Const"}, {"op": ": Hidden"}],
    ids=["bare", "annotated", "hidden"],
)
def test_valid_form_registers_and_fires(load, toys, form, parts):
    rewrite(toys.calc, Add)(load(form.format_map(PLAIN | parts)).rule)
    assert good(toys.rewrite(Add(Const(1), Const(2)))) == Const(7)


@pytest.mark.parametrize("form", [form for form in FORMS.values() if "logged" not in form])
@pytest.mark.parametrize(
    ("parts", "problem"),
    [
        ({"def": "async def"}, "is async"),
        ({"body": "yield op"}, "is a generator"),
        ({"more": ", third"}, r"takes \(op, ctx, third"),
        ({"more": ", *, key"}, "requires the keyword-only parameter key"),
        ({"op": ": Neg", "more": ": Hidden"}, "matches Add, but its parameter op is annotated Neg"),
        ({"op": ": Hidden", "result": " -> str"}, "is annotated to return str"),
    ],
)
def test_wrong_form_is_seen_through(load, form, parts, problem):
    module = load(form.format_map(PLAIN | parts))
    with pytest.raises(ValidationError, match=rf"\(authored\.py:\d+\) {problem}"):
        rewrite(module.D, Add)(module.rule)
    assert module.D.rewrites == []


def verdict(module):
    try:
        rewrite(module.D, Add)(module.f)
    except ValidationError:
        return False
    return True


COVERING = """Add; Expr; Op; object; Any; Add | Neg; Optional[Add]; Union[Neg, Add]; Binary; T;
    "Add"; core_toys.Add; Annotated[Add, 1]; Hidden; Union[Neg, Hidden]; Hashable; "not python" """
NOT_COVERING = """Neg; Neg | Const; Optional[Neg]; Unary; N; "Neg"; core_toys.Neg;
    Annotated[Neg, 1]; int; Context; list[Add]; type[Add]"""
RESULTS = """Op; None; Const | None; list[Op]; tuple[Const, Neg]; tuple[Op, ...]; tuple[()]; list;
    Any; Sequence[Expr]; Iterable[Op]; List["Const"]; object; T; NoReturn; Hidden; list[Hidden];
    Op | list[Op] | None; Literal[None]"""
NOT_RESULTS = """int; bool; str | None; Op | int; list[int]; tuple[Op, bool]; tuple[str, ...];
    set[Op]; dict[str, Op]; Iterator[Op]; list[list[Op]]; type[Op]; Literal[False]; "int"; bytes"""


def cases(right, wrong):
    return [(each.strip(), group is right) for group in (right, wrong) for each in group.split(";")]


@pytest.mark.parametrize(("annotation", "valid"), cases(COVERING, NOT_COVERING))
def test_annotation_of_the_op(load, annotation, valid):
    assert verdict(load(f"def f(op: {annotation}, ctx): ...")) is valid


@pytest.mark.parametrize(("annotation", "valid"), cases(RESULTS, NOT_RESULTS))
def test_annotation_of_the_result(load, annotation, valid):
    assert verdict(load(f"def f(op, ctx) -> {annotation}: ...")) is valid


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs the syntax for type parameters")
@pytest.mark.parametrize("cls", ["Add", "Neg"])
@pytest.mark.parametrize(
    "source", ["def f[X: {}](op: X, ctx) -> X: ...", "type A = {} | Const\ndef f(op: A, ctx): ..."]
)
def test_type_parameters_and_aliases(load, source, cls):
    assert verdict(load(source.format(cls))) is (cls == "Add")


LOCAL = """
def build():
    @operation(D)
    class Add(Op): ...  # Hides the global.
    @operation(D)
    class Other(Op):
        inner: Add
    @rewrite(D, Add)
    def rule(op: {}, ctx: Hidden) -> Other: ...
    return Add, Other
Mine, Other = build()
"""


def test_local_classes(load):
    module = load(LOCAL.format("Add"))
    compiler = module.Compiler()
    compiler.register_dialect(module.D)
    driver = module.PassDriver(compiler)
    assert driver.verify(module.Other(module.Mine())).ok
    assert not driver.verify(module.Other(Add(Const(1), Const(2)))).ok
    with pytest.raises(
        ValidationError, match="matches Add, but its parameter op is annotated Other"
    ):
        load(LOCAL.format("Other"))


def test_a_local_that_is_gone_is_not_taken_for_a_global(load):
    module = load("""
        def build():
            class Neg(Op): ...
            def rule(op: Neg, ctx): ...
            return Neg, rule
        cls, rule = build()
    """)
    rewrite(module.D, module.cls)(module.rule)
    assert len(module.D.rewrites) == 1


def test_field_that_names_a_later_class_is_resolved_at_registration(load):
    module = load("""
        @operation(D)
        class Tree(Op):
            rest: "tuple[Tree | Later, ...]"
        @operation(D)
        class Later(Op): ...
        compiler = Compiler()
        compiler.register_dialect(D)
        program = Tree((Later(), Tree(())))
    """)
    assert module.children(module.program) == module.program.rest


@pytest.mark.parametrize(
    ("annotation", "problem"),
    [("Hidden", "cannot resolve 'Hidden'"), ('"Later"', "Later is not known to be immutable")],
)
def test_field_that_stays_unresolved_is_refused_at_registration(load, annotation, problem):
    module = load(f"@operation(D)\nclass Bad(Op):\n    x: {annotation}\nclass Later: ...")
    with pytest.raises(RegistrationError, match=rf"field Bad.x \(authored.py:\d+\): {problem}"):
        module.Compiler().register_dialect(module.D)


@pytest.mark.parametrize(
    "wrapper",
    [
        lambda f: lambda op, ctx: [*f(op, ctx)],
        lambda f: lambda *args, **kwargs: [new for new in f(*args, **kwargs) if new],
    ],
)
def test_what_a_wrapper_does_with_its_function_is_not_guessed(toys, wrapper):
    def left(op, ctx):
        yield op.lhs

    rewrite(toys.calc, Add)(functools.wraps(left)(wrapper(left)))
    assert good(toys.rewrite(Add(Const(5), Const(0)))) == Const(5)


def test_a_wrapper_is_judged_by_its_own_signature(toys):
    with pytest.raises(ValidationError, match=r"takes \(op\), but is called as \(op, ctx\)"):
        rewrite(toys.calc, Add)(functools.wraps(fold)(lambda op: None))


def test_a_wrapper_may_change_what_it_wraps(toys):
    def collected(function):
        return functools.wraps(function)(lambda op, ctx: list(function(op, ctx)))

    def without_context(function):
        return functools.wraps(function)(lambda op, ctx: function(op))

    @rewrite(toys.calc, Add)
    @collected
    def left(op, ctx):
        yield op.lhs

    @rewrite(toys.calc, Const)
    @without_context
    def clamp(op):
        return Const(min(op.value, 1))

    assert good(toys.rewrite(Add(Const(5), Const(0)))) == Const(1)


@pytest.mark.parametrize("function", [lambda *args: None, lambda op, ctx, /: None, max, fold])
def test_other_callables(function):
    assert rewrite(Dialect("d"), Add)(function) is function
