"""Write the public API to stubs/, or with --check, fail if it is stale or stubtest disagrees.

A public module's stub holds the definitions of the names in its `__all__`, without their bodies
and private members. What those mention that is not public comes along, under a leading underscore.
The text comes from the source's syntax alone, so it is the same on every version of Python.
"""

import argparse
import ast
import contextlib
import copy
import difflib
import functools
import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mypy import stubtest

ROOT = Path(__file__).resolve().parent.parent
STUBS = ROOT / "stubs"
CORE = "srdatalog.ir.core"
ENGINES = f"{CORE}._run"  # Its private classes are named in the stubs, but not spelled out.
FLOW = "srdatalog.ir.flow"
TOOLS = ("srdatalog.testing", "srdatalog.datalog")
# The stubs lack the comments by which the source allows, say, a field named `index` in a tuple.
MYPY_SETTINGS = "[mypy]\ndisable_error_code = assignment, override\n"
# What pydantic and `@operation` put on a class for their own use.
MACHINERY = (
    r".*\.__(pydantic_serializer|commutative|compare|copy|delattr|dialect_name|graph|layout"
    r"|pending|source|run|successor)__"
)
DESCRIPTORS = f"{CORE}.Compiler.discover"  # stubtest compares it with what `__get__` gives.
ELLIPSIS = ast.Constant(...)


class Name(NamedTuple):
    """A name at the top level of a module or, with an empty `name`, the module itself."""

    module: str
    name: str


def source_of(module: str) -> Path | None:
    base = ROOT.joinpath(*module.split("."))
    candidates = (base / "__init__.py", base.with_suffix(".py"))
    return next((path for path in candidates if path.exists()), None)


def is_package(module: str) -> bool:
    return ROOT.joinpath(*module.split("."), "__init__.py").exists()


@functools.cache
def bindings(module: str) -> dict[str, Name | list[ast.stmt]]:
    """Map each name of one of our modules to what it imports, or to its definitions."""
    path = source_of(module)
    statements = ast.parse(path.read_text(encoding="utf-8")).body if path else []
    package = module if is_package(module) else module.rpartition(".")[0]
    imported: dict[str, Name] = {}
    defined: dict[str, list[ast.stmt]] = {}
    for node in statements:
        match node:
            case ast.If(test=ast.Name("TYPE_CHECKING")):
                statements += node.body
            case ast.Import():
                imported |= {a.asname or a.name: Name(a.name, "") for a in node.names}
            case ast.ImportFrom():
                origin = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                for alias in node.names:
                    inner = f"{origin}.{alias.name}"
                    meant = Name(inner, "") if source_of(inner) else Name(origin, alias.name)
                    imported[alias.asname or alias.name] = meant
            case (
                ast.ClassDef(name=name)
                | ast.FunctionDef(name=name)
                | ast.Assign(targets=[ast.Name(name)])
                | ast.AnnAssign(target=ast.Name(name))
            ):
                defined.setdefault(name, []).append(node)
    return {**imported, **defined}


def resolve(name: Name) -> Name:
    """Follow imports to the module that defines a name."""
    found = bindings(name.module).get(name.name)
    return resolve(found) if isinstance(found, Name) else name


def definitions(name: Name) -> list[ast.stmt]:
    found = bindings(name.module).get(name.name)
    return found if isinstance(found, list) else []


def exports(module: str) -> list[str]:
    match definitions(Name(module, "__all__")):
        case [ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value)]:
            return list(ast.literal_eval(value))
    return []


def public_modules() -> list[str]:
    """List them so that a name which several export belongs to the first."""
    packages = sorted(path.parent for path in ROOT.glob("srdatalog/ir/dialects/**/__init__.py"))
    dialects = [".".join(package.relative_to(ROOT).parts) for package in packages]
    candidates = (CORE, f"{CORE}.passes", f"{CORE}.dialect", FLOW, *dialects, *TOOLS)
    return [module for module in candidates if exports(module)]


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def field_default(value: ast.expr) -> ast.expr | None:
    """Of a call of `field`, keep only what shapes `__init__`."""
    if not (isinstance(value, ast.Call) and ast.unparse(value.func).lower().endswith("field")):
        return default(value)
    options = {
        name.removesuffix("_factory"): default(keyword.value)
        for keyword in value.keywords
        if (name := keyword.arg or "") in ("default", "default_factory", "kw_only", "init")
    }
    if options.keys() <= {"default"}:
        return options.get("default")
    return ast.Call(value.func, [], [ast.keyword(*option) for option in options.items()])


def default(value: ast.expr) -> ast.expr:
    """Keep a default only if it is a short literal."""
    try:
        ast.literal_eval(value)
    except ValueError:
        return ELLIPSIS
    return value if len(ast.unparse(value)) <= 50 else ELLIPSIS


def declaration(name: str, annotation: ast.expr, value: ast.expr | None = None) -> ast.stmt:
    return ast.AnnAssign(ast.Name(name), annotation, value, simple=1)


def attributes(initializer: ast.FunctionDef) -> Iterator[ast.stmt]:
    """Declare the public attributes that `__init__` sets."""
    parameters = {p.arg: p.annotation for p in ast.walk(initializer.args) if isinstance(p, ast.arg)}
    for node in ast.walk(initializer):
        match node:
            case ast.AnnAssign(ast.Attribute(ast.Name("self"), name), annotation):
                yield declaration(name, annotation)
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], value):
                yield declaration(name, parameters.get(ast.unparse(value)) or ast.Name("object"))


def members(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    overloaded = set()
    for node in body:
        match node:
            case ast.FunctionDef(name=name) if not is_private(name):
                if "overload" in map(ast.unparse, node.decorator_list):
                    overloaded.add(name)
                elif name in overloaded:
                    continue
                if name == "__init__":
                    yield from members(list(attributes(node)))
                node.args.defaults = list(map(default, node.args.defaults))
                node.args.kw_defaults = [each and default(each) for each in node.args.kw_defaults]
                node.body = [ast.Expr(ELLIPSIS)]
                yield node
            case ast.AnnAssign(ast.Name(name), annotation, value) if not is_private(name):
                yield declaration(name, annotation, value and field_default(value))
            case ast.Assign([ast.Name(name)]) if name[0] != "_" and name != "model_config":
                node.value = default(node.value)
                yield node


def outline(name: Name, public_as: str) -> list[ast.stmt]:
    """Return a definition without its implementation."""
    nodes = copy.deepcopy(definitions(name))
    match nodes[-1]:
        case ast.ClassDef() if is_private(public_as) and name.module.startswith(ENGINES):
            return [*ast.parse(f"class {public_as}: ...").body]
        case ast.ClassDef() as cls:
            cls.name, cls.body = public_as, list(members(cls.body)) or [ast.Expr(ELLIPSIS)]
            return [cls]
        case ast.FunctionDef():
            return list(members(nodes))
        case ast.Assign(value=ast.Call(ast.Name("TypeVar" | "TypeVarTuple" | "NewType")) as call):
            call.args[0] = ast.Constant(public_as)
            return [ast.Assign([ast.Name(public_as)], call, lineno=0)]
        case ast.AnnAssign(annotation=annotation, value=value):
            is_alias = ast.unparse(annotation) in ("TypeAlias", "Final")
            return [declaration(public_as, annotation, value if is_alias else None)]
        case ast.Assign(value=value):
            kind = type(getattr(importlib.import_module(name.module), name.name))
            if kind is type or kind.__module__ in ("typing", "types", "collections.abc"):
                return [declaration(public_as, ast.Name("TypeAlias"), value)]
            return [declaration(public_as, ast.Name(kind.__name__))]
    raise SystemExit(f"cannot write a stub for {name.module}.{name.name}")


class Stub(ast.NodeTransformer):
    """The stub of one public module. Visiting a definition brings in all that it mentions."""

    def __init__(self, module: str, homes: dict[Name, Name]) -> None:
        self._module, self._homes, self._scope = module, homes, module
        self._spelled: dict[Name, str] = {}
        self._imports: set[str] = set()
        self._queue: list[Name] = []

    def text(self) -> str:
        public = exports(self._module)
        for name in public:
            self._bring(resolve(Name(self._module, name)), name)
        parts: dict[str, None] = {}
        for each in self._queue:
            self._scope = each.module
            for node in outline(each, self._spelled[each]):
                parts[ast.unparse(ast.fix_missing_locations(self.visit(node)))] = None
        header = "# Generated by `python .ci/stubs.py`. Do not edit."
        return "\n".join([header, *sorted(self._imports), f"__all__ = {public}", *parts, ""])

    def _bring(self, name: Name, spelling: str) -> None:
        self._spelled[name] = spelling
        home = self._homes.get(name, Name(self._module, "") if definitions(name) else name)
        if home.module == self._module:
            self._queue.append(name)
        elif home.name:
            renamed = f" as {spelling}" * (spelling != home.name)
            self._imports.add(f"from {home.module} import {home.name}{renamed}")
        else:
            self._imports.add(f"import {home.module}")

    def _spell(self, name: Name) -> str:
        if name not in self._spelled:
            hidden = definitions(name) and name not in self._homes
            spelling = f"_{name.name.lstrip('_')}" if hidden else name.name or name.module
            for other, taken in self._spelled.items():
                if taken == spelling:
                    if [*map(ast.dump, definitions(other))] == [*map(ast.dump, definitions(name))]:
                        return spelling  # Such as a type variable that two modules declare.
                    spelling = f"_{name.module.rpartition('.')[2].title()}{name.name}"
            self._bring(name, spelling)
        return self._spelled[name]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == "TypeAlias":
            return ast.Name(self._spell(Name("typing", node.id)))
        if node.id not in bindings(self._scope):
            return node
        return ast.Name(self._spell(resolve(Name(self._scope, node.id))))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = resolve(Name(self._scope, ast.unparse(node.value)))
        if not owner.name and source_of(owner.module):
            return ast.Name(self._spell(resolve(Name(owner.module, node.attr))))
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        match node:
            case ast.Subscript(ast.Name("Annotated"), ast.Tuple([inner, *_])):
                return self._annotation(inner)
            case ast.Subscript(ast.Name("Literal")):
                return self.generic_visit(node)
        return ast.Subscript(self.visit(node.value), self._annotation(node.slice))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        is_alias = ast.unparse(node.annotation) == "TypeAlias"
        node.annotation = self._annotation(node.annotation)
        node.value = node.value and (self._annotation if is_alias else self.visit)(node.value)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        node.value = self.visit(node.value)
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg, node.annotation and self._annotation(node.annotation))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        returns, node.returns = node.returns, None
        self.generic_visit(node)
        node.returns = returns and self._annotation(returns)
        return node

    def _annotation(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Constant(str(text)):
                return self._annotation(ast.parse(text, mode="eval").body)
            case ast.Tuple(items):
                return ast.Tuple(list(map(self._annotation, items)))
        visited: ast.expr = self.visit(node)
        return visited


def tidy(text: str) -> str:
    for action in (["check", "--select=I", "--fix"], ["format"]):
        command = [sys.executable, "-m", "ruff", *action, "-q", "--stdin-filename=stub.pyi"]
        text = subprocess.check_output(command, input=text, encoding="utf-8", cwd=ROOT)
    return text


def generate(modules: list[str]) -> dict[Path, str]:
    homes: dict[Name, Name] = {}
    for module in modules:
        for name in exports(module):
            homes.setdefault(resolve(Name(module, name)), Name(module, name))
    files: dict[Path, str] = {}
    for module in modules:
        parts = module.split(".")
        for length in range(1, len(parts)):
            files.setdefault(STUBS.joinpath(*parts[:length], "__init__.pyi"), "")
        path = STUBS.joinpath(*parts, *["__init__"] * is_package(module)).with_suffix(".pyi")
        files[path] = tidy(Stub(module, homes).text())
    return files


def agrees_with_runtime(modules: list[str]) -> bool:
    loaded = list(map(importlib.import_module, modules))
    for module in loaded:
        for name in module.__all__:
            getattr(module, name)
    for module in loaded:  # Or stubtest would ask for a stub of each private module.
        vars(module).get("__path__", []).clear()
    os.environ["MYPYPATH"] = str(STUBS)
    outermost = [m for m in modules if not any(m.startswith(f"{other}.") for other in modules)]
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        Path("mypy.ini").write_text(MYPY_SETTINGS)
        Path("allowed").write_text(f"{MACHINERY}\n{DESCRIPTORS}")
        options = ["--mypy-config-file=mypy.ini", "--allowlist=allowed", "--ignore-disjoint-bases"]
        return not stubtest.test_stubs(stubtest.parse_options([*outermost, *options]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    modules = public_modules()
    new = generate(modules)
    old = {path: path.read_text(encoding="utf-8") for path in STUBS.rglob("*.pyi")}
    stale = sorted(path for path in old | new if old.get(path) != new.get(path))
    for path in stale:
        if check:
            before, after = (files.get(path, "").splitlines(keepends=True) for files in (old, new))
            sys.stdout.writelines(difflib.unified_diff(before, after, str(path), "the source"))
        elif path in new:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(new[path], encoding="utf-8", newline="\n")
        else:
            path.unlink()
    if check and stale:
        print("stubs/ is stale: run `python .ci/stubs.py`")
        return 1
    return int(check and not agrees_with_runtime(modules))


if __name__ == "__main__":
    sys.exit(main())
