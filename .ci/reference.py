"""Write docs/api.md from the public names' docstrings, or with --check, fail if it is stale.

A public name, method or property without a docstring is an error. Like the stubs, the text comes
from the source's syntax alone, so it is the same on every machine.
"""

import argparse
import ast
import copy
import difflib
import re
import subprocess
import sys
import textwrap
from collections.abc import Iterator

from stubs import CORE, FLOW, ROOT, Name, attributes, definitions, exports, field_default, resolve

PAGE = ROOT / "docs/api.md"
MODULES = (CORE, FLOW, "srdatalog.testing")
PUBLIC = {resolve(Name(module, name)) for module in MODULES for name in exports(module)}
NOT_CONSTRUCTED = {resolve(Name(CORE, x)) for x in ("Binding", "Context", "Pattern", "Position")}
WRAPPERS = ("Annotated", "InstanceOf", "SkipJsonSchema")  # They say nothing to a caller.
HEADER = """\
# API reference

Every public name of the framework. `python .ci/reference.py` writes this page from the docstrings,
so edit those. The [tutorial](tutorial.md) is the place to start.

A `BaseModel` here is frozen, and takes its fields as keywords. A default of `...` is computed, and
`T`, `OpT` and the like are type variables. `Decorator` stands for a decorator's own type."""

Member = tuple[str, ast.stmt]  # With the module in which its annotations are to be read.


def class_of(name: Name) -> ast.ClassDef | None:
    return next((node for node in definitions(name) if isinstance(node, ast.ClassDef)), None)


def named(module: str, node: ast.expr) -> Name:
    """Return what an expression such as `Model`, `core.Context` or `Generic[T]` names."""
    match node:
        case ast.Subscript(value):
            return named(module, value)
        case ast.Attribute(value, attribute):
            return resolve(Name(named(module, value).module, attribute))
    return resolve(Name(module, ast.unparse(node)))


def lineage(name: Name, *, inherited: bool) -> Iterator[tuple[str, ast.ClassDef]]:
    """Yield a class after its private bases, and with `inherited` after its public ones too."""
    if cls := class_of(name):
        for base in (named(name.module, each) for each in cls.bases):
            if inherited or base not in PUBLIC:
                yield from lineage(base, inherited=inherited)
        yield name.module, cls


def methods(cls: ast.ClassDef, name: str) -> list[ast.FunctionDef]:
    return [node for node in cls.body if isinstance(node, ast.FunctionDef) and node.name == name]


def decorators(function: ast.FunctionDef) -> set[str]:
    return {ast.unparse(each).rpartition(".")[2] for each in function.decorator_list}


def signatures(functions: list[ast.FunctionDef]) -> list[ast.FunctionDef]:
    return [each for each in functions if "overload" in decorators(each)] or functions[-1:]


class Reference:
    """The text of the page, and the names that lack a docstring."""

    def __init__(self) -> None:
        self.undocumented: list[str] = []
        self._mentioned: list[Name] = []  # Classes that show in signatures, but are not public.

    def text(self) -> str:
        parts = [HEADER]
        for module in MODULES:
            names = sorted(exports(module), key=lambda name: (name[0].islower(), name))
            prefix = "" if module == CORE else f"{module.rpartition('.')[2]}."
            links = (f"[`{name}`](#{(prefix + name).replace('.', '').lower()})" for name in names)
            parts += [f"## {module}", wrapped(", ".join(links))]
            for name in names:
                parts += self._entry(resolve(Name(module, name)), prefix + name)
        parts += ["## Other types", "These occur in the signatures above, and are not exported."]
        public = len(self.undocumented)
        for other in self._mentioned:
            parts += self._entry(other, other.name)
        del self.undocumented[public:]
        return "\n\n".join(parts) + "\n"

    def _entry(self, name: Name, title: str) -> Iterator[str]:
        nodes = definitions(name)
        functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
        yield f"### {title}"
        if cls := class_of(name):
            yield from self._class(name, cls, title)
        else:
            heads = [f"def {self._call(name.module, x)}: ..." for x in signatures(functions)]
            yield "\n".join(["```py", *heads, "```"])
            yield self._docstring(title, *functions)

    def _class(self, name: Name, cls: ast.ClassDef, title: str) -> Iterator[str]:
        members: dict[str, list[Member]] = {}
        for module, each in lineage(name, inherited=False):
            own: dict[str, list[Member]] = {}
            set_by_init = [x for init in methods(each, "__init__") for x in attributes(init)]
            for node in (*set_by_init, *each.body):
                match node:
                    case ast.AnnAssign(ast.Name(member)) | ast.FunctionDef(member):
                        own.setdefault(member, []).append((module, node))
            members |= own
        lines, bullets = [], []
        for member, found in members.items():
            module, node = found[-1]
            is_constructor = member == "__init__" and name not in NOT_CONSTRUCTED
            if is_constructor and isinstance(node, ast.FunctionDef):
                lines.append(f"def {self._call(module, node)}: ...")
            elif member.startswith("_") and member != "__call__":
                continue
            elif not isinstance(node, ast.AnnAssign):
                bullets.append(self._method(name, member, found, f"{title}.{member}"))
            elif descriptor := self._descriptor(module, node, f"{title}.{member}"):
                bullets.append(descriptor)
            else:
                lines.append(self._field(module, node))
        head = f"class {cls.name}({', '.join(dict.fromkeys(self._bases(name)))}):"
        yield "\n".join(["```py", head, *(f"    {x}" for x in lines or ["..."]), "```"])
        yield self._docstring(title, cls)
        if bullets:
            yield "\n".join(bullets)

    def _bases(self, name: Name) -> Iterator[str]:
        """A private base gives way to its own bases, since its members are shown in place."""
        for base in cls.bases if (cls := class_of(name)) else ():
            meant = named(name.module, base)
            if class_of(meant) and meant not in PUBLIC:
                yield from self._bases(meant)
            else:
                yield self._spell(name.module, base)

    def _field(self, module: str, node: ast.AnnAssign) -> str:
        match node.value:
            case ast.Call(ast.Name("since_version_2" | "_since_version_3"), [value]):
                default: ast.expr | None = value
            case other:
                default = other and field_default(other)
        return f"{ast.unparse(node.target)}: {self._typed(module, node.annotation, default)}"

    def _method(self, owner: Name, member: str, found: list[Member], title: str) -> str:
        module, functions = found[-1][0], [x for _, x in found if isinstance(x, ast.FunctionDef)]
        heads = []
        for function in signatures(functions):
            if function.returns and decorators(function) & {"property", "cached_property"}:
                heads.append(f"{member}: {self._spell(module, function.returns)}")
            else:
                on_class = f"{owner.name}." * ("classmethod" in decorators(function))
                heads.append(on_class + self._call(module, function, is_bound=True))
        overridden = [x for _, cls in lineage(owner, inherited=True) for x in methods(cls, member)]
        return bullet(heads, self._docstring(title, *overridden))

    def _descriptor(self, module: str, node: ast.AnnAssign, title: str) -> str | None:
        """Show an attribute whose `__get__` gives a callable protocol as the method that it is."""
        home = named(module, node.annotation)
        match (cls := class_of(home)) and methods(cls, "__get__"):
            case [ast.FunctionDef(returns=ast.expr() as returns)] if cls:
                protocol = class_of(named(home.module, returns))
                calls = methods(protocol, "__call__") if protocol else []
                heads = [self._call(home.module, call, is_bound=True) for call in calls]
                heads = [head.replace("__call__", ast.unparse(node.target)) for head in heads]
                return bullet(heads, self._docstring(title, cls))
        return None

    def _call(self, module: str, function: ast.FunctionDef, *, is_bound: bool = False) -> str:
        arguments = copy.deepcopy(function.args)
        if is_bound and "staticmethod" not in decorators(function):
            del (arguments.posonlyargs or arguments.args)[0]
        # Each default moves into its annotation, since `unparse` puts no spaces around its "=".
        defaults = dict(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))
        positional = reversed([*arguments.posonlyargs, *arguments.args])
        defaults.update(zip(positional, reversed(arguments.defaults), strict=False))
        arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
        for argument in ast.walk(arguments):
            if isinstance(argument, ast.arg) and argument.annotation:
                text = self._typed(module, argument.annotation, defaults.get(argument))
                argument.annotation = ast.Name(text)
        returns = f" -> {self._spell(module, function.returns)}" if function.returns else ""
        return f"{function.name}({ast.unparse(arguments)}){returns}"

    def _typed(self, module: str, annotation: ast.expr, default: ast.expr | None) -> str:
        return self._spell(module, annotation) + (f" = {ast.unparse(default)}" if default else "")

    def _spell(self, module: str, node: ast.expr) -> str:
        """Write a type as a caller would, with aliases expanded."""
        match node:
            case ast.Constant(str(text)):
                return self._spell(module, ast.parse(text, mode="eval").body)
            case ast.Subscript(ast.Name("Literal")) | ast.Constant():
                return ast.unparse(node)
            case ast.Subscript(ast.Name(wrapper), inner) if wrapper in WRAPPERS:
                return self._spell(module, inner.elts[0] if isinstance(inner, ast.Tuple) else inner)
            case ast.Subscript(ast.Name("OpClass"), inner):
                return f"type[{self._spell(module, inner)}]"
            case ast.Subscript(outer, inner):
                head = self._spell(module, outer)
                return head if head == "Decorator" else f"{head}[{self._spell(module, inner)}]"
            case ast.Starred(inner):
                return f"*{self._spell(module, inner)}"
            case ast.Tuple(items) | ast.List(items):
                listed = ", ".join(self._spell(module, item) for item in items)
                return f"[{listed}]" if isinstance(node, ast.List) else listed or "()"
            case ast.BinOp(left, ast.BitOr(), right):
                options = (self._spell(module, side) for side in (left, right))
                return " | ".join(each for each in options if each not in ("Never", "type[Never]"))
        meant = named(module, node)
        match definitions(meant):
            case [ast.ClassDef()] if meant.name.endswith("Decorator"):
                return "Decorator"
            case [ast.ClassDef()] if meant not in (*PUBLIC, *self._mentioned):
                self._mentioned.append(meant)
            case [ast.Assign(value=ast.Call())]:  # A type variable.
                return meant.name.lstrip("_")
            case [ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value)]:
                is_recursive = re.search(rf"\b{meant.name}\b", ast.unparse(value))
                return meant.name if is_recursive else self._spell(meant.module, value)
        return ast.unparse(node)

    def _docstring(self, title: str, *nodes: ast.ClassDef | ast.FunctionDef) -> str:
        """Return the last docstring of several definitions."""
        texts = [text for node in nodes if (text := ast.get_docstring(node))]
        self.undocumented += [] if texts else [title]
        return texts[-1] if texts else ""


def wrapped(text: str, width: int = 100) -> str:
    words = " ".join(text.split())
    return textwrap.fill(words, width, break_long_words=False, break_on_hyphens=False)


def bullet(heads: list[str], docstring: str) -> str:
    lines = [*(f"`{head}`<br>" for head in heads), wrapped(docstring, 98)]
    return "- " + textwrap.indent("\n".join(lines), "  ").strip()


def formatted(text: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "-q", "--stdin-filename=api.md"]
    return subprocess.check_output(command, input=text, encoding="utf-8", cwd=ROOT)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    reference = Reference()
    new = formatted(reference.text())
    old = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
    if not check:
        PAGE.write_text(new, encoding="utf-8", newline="\n")
    elif old != new:
        before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
        sys.stdout.writelines(difflib.unified_diff(before, after, "docs/api.md", "the source"))
        print("docs/api.md is stale: run `python .ci/reference.py`")
    for name in reference.undocumented:
        print(f"{name} has no docstring")
    return int(bool(reference.undocumented) or (check and old != new))


if __name__ == "__main__":
    sys.exit(main())
