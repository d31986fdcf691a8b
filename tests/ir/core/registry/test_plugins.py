"""Dialects that installed packages offer as entry points."""

import importlib
import sys
import warnings
from pathlib import Path

import pytest

from srdatalog.ir.core import Compiler, RegistrationError, UnknownNameError

GOOD = """
from srdatalog.ir.core import *
D = Dialect(name={name!r})
@operation(D)
class Mine(Op):
    n: int
@rewrite(D, Mine)
def zero(op, ctx):
    return Mine(0)
"""
HALF = "from good import *\nrewrite(D, Mine, priority=1)(lambda op, ctx: Mine(1))\nraise SystemExit"


@pytest.fixture
def install(folder):
    def write(group, **modules):
        Path("some-1.0.dist-info").mkdir()
        Path("some-1.0.dist-info/METADATA").write_text("Name: some\nVersion: 1.0\n")
        entries = "".join(f"{name} = {name}:D\n" for name in modules)
        Path("some-1.0.dist-info/entry_points.txt").write_text(f"[{group}]\n{entries}")
        for name, text in modules.items():
            Path(f"{name}.py").write_text(text)
        sys.path.insert(0, str(folder))

    return write


def test_discover_registers_a_group_and_warns_of_what_fails(install):
    install("mine", good=GOOD.format(name="good"), bad="import no_such_module")
    with pytest.warns(UserWarning, match='"bad = bad:D" of some: ModuleNotFoundError'):
        compiler = Compiler.discover("mine")
    assert [dialect.name for dialect in compiler.dialects] == ["good"]
    with pytest.raises(UnknownNameError, match="no_such_module"):
        compiler.get_dialect("bad")
    with pytest.raises(RegistrationError, match="no_such_module"):
        Compiler.discover("mine", needed=["bad"])


def test_a_needed_plugin_must_be_installed(install):
    install("mine", good=GOOD.format(name="good"))
    assert len(Compiler.discover("mine", needed=["good"]).dialects) == 1
    with pytest.raises(RegistrationError, match=r'no entry point "god"\n.*did you mean "good"'):
        Compiler.discover("mine", needed=["god"])


def test_discover_adds_to_a_compiler_and_may_be_called_again(install):
    install("mine", good=GOOD.format(name="good"))
    compiler = Compiler()
    assert compiler.discover("mine").discover("mine") is compiler
    assert len(compiler.dialects) == 1


def test_a_plugin_that_fails_halfway_leaves_no_rule_behind(install):
    install("mine", good=GOOD.format(name="good"), half=HALF)
    with pytest.warns(UserWarning, match="half"):
        [dialect] = Compiler.discover("mine").dialects
    assert [rule.name for rule in dialect.rewrites] == ["zero"]


def test_a_broken_plugin_stops_only_what_needs_it(install, cli):
    install("srdatalog.dialects", stale="import no_such_module")
    done = cli("plan --source hir,expr --target python")
    assert (done.status, done.err.startswith("warning: cannot load")) == (0, True)
    for command in ("plan --source stale", "manifest export"):
        done = cli(command)
        assert (done.status, "no_such_module" in done.err) == (2, True)


def test_a_dialect_named_expr_does_not_meet_ours(install, cli):
    install("srdatalog.dialects", mine=GOOD.format(name="expr"))
    Path("p.ir").write_text("expr.Mine(n=3)")
    Path("p.dl").write_text(".decl a(x: number) .output a a(1).")
    assert cli("opt p.ir").out == cli("opt p.ir -m mine").out == "expr.Mine(n=0)\n"
    assert "expr:zero:Mine" in cli("plan --source expr").out
    assert cli("check p.dl").status == 0


HOST = GOOD.format(name="host") + "compiler = Compiler()\ncompiler.register_dialect(D)\n"


def adding(name):
    return f"from host import *\nrewrite(D, Mine, name={name!r})(lambda op, ctx: None)\n"


@pytest.fixture
def host(install):
    def write(plugins, **modules):
        install("mine", **plugins)
        for name, text in {"host": HOST, **modules}.items():
            Path(f"{name}.py").write_text(text)
        return importlib.import_module("host")

    return write


def discovered(host):
    importlib.invalidate_caches()
    with warnings.catch_warnings(action="ignore"):
        host.compiler.discover("mine")
    return [rule.name for rule in host.D.rewrites]


def test_a_failed_plugin_leaves_nothing_of_any_of_its_modules(host):
    more = """
@operation(D)
class Extra(Op): ...
verifier(D)(lambda program: ["no"])
compiler.register_dialect(Dialect(name="stray"))
"""
    host = host({"bad": "import part\nimport missing"}, part=adding("part") + more)
    assert discovered(host) == ["zero"]
    assert (host.D.ops, host.D.verifier, host.compiler.dialects) == ([host.Mine], None, [host.D])


def test_a_repaired_plugin_brings_all_its_rules(host):
    host = host({"bad": "from part import D\nimport missing"}, part=adding("part"))
    assert discovered(host) == ["zero"]
    Path("missing.py").write_text(adding("missing"))
    assert discovered(host) == ["zero", "part", "missing"]


def test_a_sound_plugin_keeps_what_a_failed_one_imported_first(host):
    plugins = {"bad": "import own, shared, middle, missing", "good": "from middle import D"}
    host = host(plugins, own=adding("own"), shared=adding("shared"), middle="from shared import D")
    assert discovered(host) == ["zero", "shared"]


def test_a_module_that_registers_nothing_is_not_imported_twice(host):
    host = host({"bad": "import part, library, missing"}, part=adding("part"), library="")
    discovered(host)
    assert ("library" in sys.modules, "part" in sys.modules) == (True, False)


def test_a_plugin_whose_dialect_is_refused_leaves_no_rule_on_others(host):
    twin = "import shared\n" + adding("twin") + "D = [Dialect(name='new'), Dialect(name='host')]"
    host = host({"clash": twin, "good": "from shared import D"}, shared=adding("shared"))
    assert discovered(host) == ["zero", "shared"]
    assert host.compiler.dialects == [host.D]


def test_a_plugin_that_lacks_a_dependency_leaves_no_rule_on_shipped_dialects(install, cli):
    text = """
from srdatalog.ir.dialects import expr
rewrite(expr.DIALECT, Mine, name="stray")(lambda op, ctx: None)
rewrite(D, Mine, name="needy", consumes=("absent",))(lambda op, ctx: None)
"""
    assert cli("passes").status == 0
    install("srdatalog.dialects", needy=GOOD.format(name="needy") + text)
    done = cli("passes")
    assert ('needs the dialect "absent"' in done.err, "stray" in done.out) == (True, False)
