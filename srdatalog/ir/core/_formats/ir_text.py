"""`parse_ir`: reading the text that `format_ir` prints."""

import base64
import functools
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from fractions import Fraction

from .._base.documents import decode
from .._base.errors import FormatError
from .._base.op import Location, Op
from .._base.wording import clip, printable, suggest, with_hint
from .._ops.layout import LOCATION
from .._ops.printer import DEEPEST_INDENT
from .._ops.scalars import READERS
from .._registry.compiler import Compiler
from .building import MAX_DATA_DEPTH, MAX_IR_BYTES, Builder, mapping, member
from .ir_tokens import Problem, Token, Tokens, literal
from .vocabulary import Vocabulary

MAX_TEXT_BYTES = MAX_IR_BYTES

_LINE_BREAK = re.compile(r"\r\n?|\n")
_INDENT = re.compile(r"([ \t]*+)(?:\[(\d{1,9})\] (?=\S))?")
_CONSTANTS = {"None": None, "True": True, "False": False, "Ellipsis": ...}
_NUMBERS = {"inf": float, "nan": float, "infj": complex, "nanj": complex}
_CALLS: dict[str, Callable[..., object]] = {
    **READERS,
    "base64": lambda text: base64.b64decode(text, validate=True),
    "Decimal": lambda text: Decimal(str(text)),
    "Fraction": lambda top, bottom: Fraction(top, bottom),
}


def parse_ir(text: str | bytes, compiler: Compiler, *, file: str = "<text>") -> Op:
    """Read what `format_ir` prints, or raise a `FormatError` with the line and column.

    `//` starts a comment. Nothing is imported or evaluated.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"parse_ir takes text, not {type(text).__name__}")
    try:
        return _Reader(compiler).read(decode(text, file, MAX_TEXT_BYTES))
    except Problem as problem:
        cause = printable(clip(str(problem), 600), keep="\n")
        raise FormatError(f"{file}:{problem.line}:{problem.column}: {cause}") from None


@dataclass
class _Open:
    """An op, record, tuple or mapping whose parts may go on in the lines below."""

    token: Token
    cls: type
    local: Vocabulary
    keys: list[object] = field(default_factory=list)
    items: list[object] = field(default_factory=list)
    label: Token | None = None
    number: int | None = None  # Of a record that equals only itself.
    is_definition: bool = False
    definitions: list[Token] = field(default_factory=list)  # The labels of those below it.
    location: Location | None = None
    indent: int = 0
    inner_indent: int | None = None
    depth: int = 0  # Of containers, since the op that it is in.


class _Reader:
    def __init__(self, compiler: Compiler) -> None:
        self._builder = Builder(compiler)
        self._labels: dict[str, Op] = {}
        self._unused: dict[str, Token] = {}  # The definitions on lines of their own.

    def read(self, text: str) -> Op:
        top = _Open(Token("", "", 1, 1), tuple, Vocabulary(Op, LOCATION), indent=-1)
        stack = [top]
        for indent, tokens in _lines(text):
            while indent <= stack[-1].indent:
                self._finish(stack.pop(), stack[-1])
            parent, first = stack[-1], tokens.next
            if parent.inner_indent not in (None, indent):
                problem = "the indentation of this line fits none of those above it"
                first.fail(with_hint(problem, "line it up with its siblings"))
            if parent is top and top.items:
                first.fail(with_hint("a file holds one op", "indent this under the first"))
            parent.inner_indent = indent
            if first.kind == "label" and (parent is top or issubclass(parent.cls, Op)):
                value: object = self._definition(tokens, parent)
            else:
                value = self._line(tokens, parent, is_top=parent is top)
            if isinstance(value, _Open):
                value.indent = indent
                stack.append(value)
            else:
                parent.items.append(value)
        while len(stack) > 1:
            self._finish(stack.pop(), stack[-1])
        return self._root(top)

    def _finish(self, node: _Open, parent: _Open) -> None:
        value = self._close(node)
        if not node.is_definition:
            parent.items.append(value)
        elif node.label:
            self._unused[node.label.text] = node.label
            parent.definitions.append(node.label)

    def _root(self, top: _Open) -> Op:
        """A text that was cut off, or has an unused node, must not read as a smaller program."""
        if not top.items and len(top.definitions) == 1:
            top.items.append(self._labels[self._unused.pop(top.definitions[0].text).text])
        if not top.items and top.definitions:
            hint = "end the text with the op that is the program, without a label"
            top.definitions[-1].fail(with_hint("the text ends with a definition", hint))
        for label in self._unused.values():
            label.fail(with_hint(f"{label.text} is never used", "use it below, or delete it"))
        if not top.items or not isinstance(root := top.items[0], Op):
            raise Problem(1, 1, "expected an op, but the text holds none")
        return root

    def _definition(self, tokens: Tokens, parent: _Open) -> _Open:
        """Read `%name = OP` on a line of its own, where it is no field and no item."""
        label = tokens.next
        if not isinstance(node := self._head(tokens, parent.local, 0), _Open):
            label.fail(f"expected the name of a field, or = after {label.text}")
        node.is_definition, node.location = True, tokens.location()
        tokens.expect("end", "the end of the line")
        return node

    def _line(self, tokens: Tokens, parent: _Open, *, is_top: bool) -> object:
        local, start = parent.local, tokens.next
        if parent.cls is dict:
            parent.keys.append(self._value(tokens, local, parent.depth))
        elif parent.cls is not tuple:
            local = self._field(parent, tokens.expect("name", "the name of a field, and a colon"))
        if parent.cls is not tuple:
            tokens.expect(":")
        if tokens.next.kind == "end":
            value: object = _Open(start, tuple, local)
        elif tokens.next.text in ("tuple", "mapping") and tokens.next.text not in local.mentioned:
            value = _Open(tokens.next, tuple if tokens.take().text == "tuple" else dict, local)
        else:
            value = self._head(tokens, local, parent.depth)
        if isinstance(value, _Open) and issubclass(value.cls, Op):
            value.location = tokens.location()
        elif is_top:
            start.fail("expected an op")
        elif isinstance(value, _Open):
            value.depth = _deeper(start, parent.depth)
        tokens.expect("end", "the end of the line")
        return value

    def _field(self, node: _Open, name: Token) -> Vocabulary:
        if name.text in node.keys:
            name.fail(f'the field "{name.text}" is given twice')
        node.keys.append(name.text)
        if not issubclass(node.cls, Op):
            return node.local
        try:
            return self._builder.field(node.cls, node.token.text, name.text)
        except ValueError as error:
            name.fail(error)

    def _close(self, node: _Open) -> object:
        try:
            if node.cls is tuple:
                return tuple(node.items)
            if node.cls is dict:
                return mapping(list(zip(node.keys, node.items, strict=True)))
            values = dict(zip(map(str, node.keys), node.items, strict=True))
            if not issubclass(node.cls, Op):
                return self._builder.record(node.cls, values, node.number)
            op = self._builder.op(node.cls, node.token.text, values, node.location)
        except Exception as error:  # An op's or a record's own checks may raise anything.
            node.token.fail(error)
        if node.label and self._labels.setdefault(node.label.text, op) is not op:
            node.label.fail(f"{node.label.text} is defined twice")
        return op

    def _value(self, tokens: Tokens, local: Vocabulary, depth: int) -> object:
        value = self._head(tokens, local, depth)
        return self._close(value) if isinstance(value, _Open) else value

    def _head(self, tokens: Tokens, local: Vocabulary, depth: int) -> object:
        """Read a value. An op or record is left open, since it may have more fields below."""
        if tokens.next.kind == "shortened":
            hint = "use the whole text, as format_ir gives it without short=True, or opt with -o"
            tokens.next.fail(
                with_hint(
                    f"this text is shortened, so the {tokens.next.text[1:]} is only described", hint
                )
            )
        if tokens.next.kind not in ("name", "string", "number", "complex", "label", "(", "[", "{"):
            tokens.refuse("a value that is not opaque" if tokens.next.kind == "<" else "a value")
        token = tokens.take()
        if token.kind in ("string", "number", "complex"):
            return literal(token)
        depth = _deeper(token, depth)
        if token.kind == "label":
            return self._labelled(token, tokens, local, depth)
        if token.kind == "name":
            return self._named(token, tokens, local, depth)
        if token.kind != "{":
            close = ")" if token.kind == "(" else "]"
            return tuple([self._value(tokens, local, depth) for _ in _listed(tokens, close)])
        node = _Open(token, dict, local)
        for _ in _listed(tokens, "}"):
            node.keys.append(self._value(tokens, local, depth))
            tokens.expect(":")
            node.items.append(self._value(tokens, local, depth))
        return self._close(node)

    def _labelled(self, label: Token, tokens: Tokens, local: Vocabulary, depth: int) -> object:
        if not tokens.skip("="):
            if label.text not in self._labels:
                hint = f"write {label.text} = before its op, above its first use"
                label.fail(with_hint(f"{label.text} is not defined", hint))
            self._unused.pop(label.text, None)
            return self._labels[label.text]
        node = self._head(tokens, local, depth)
        if not isinstance(node, _Open) or not issubclass(node.cls, Op) or node.label:
            label.fail("only an op can have a label, and only one")
        node.label = label
        return node

    def _named(self, token: Token, tokens: Tokens, local: Vocabulary, depth: int) -> object:
        (name, _, number), builder = token.text.partition("#"), self._builder
        if "#" in token.text and not (number.isascii() and number.isdigit() and len(number) < 19):
            token.fail("expected the number of a record after #")
        if name in _CONSTANTS or name in _NUMBERS:
            return _CONSTANTS[name] if name in _CONSTANTS else _NUMBERS[name](name)
        owner, _, last = ("", "", "") if name.startswith("`") else name.rpartition(".")
        name = name.strip("`")
        try:
            is_op = name in builder.classes and (
                owner not in local.mentioned or tokens.next.kind == "("
            )
            cls = (
                builder.classes[name]
                if is_op
                else builder.data_class(owner or name, local, is_qualified=False)
            )
            if number and (cls is None or issubclass(cls, Op | Enum)):
                raise ValueError(f'only a record can have a number, and "{name}" is none')
            if cls is not None and issubclass(cls, Enum) and owner:
                members = [member(cls, each) for each in last.split("|")]
                return functools.reduce(operator.or_, members)
            if (cls is None and owner) or (owner and not is_op):
                builder.op_class(name)
            if cls is None or issubclass(cls, Enum):
                return self._call(token, tokens, cls, local, depth)
        except Problem:
            raise
        except Exception as error:
            token.fail(error)
        node = _Open(token, cls, local, number=int(number) if number else None)
        for _ in _listed(tokens, ")") if tokens.skip("(") else ():
            inner = self._field(node, tokens.expect("name", "the name of a field"))
            tokens.expect("=")
            node.items.append(self._value(tokens, inner, depth))
        return node

    def _call(
        self, token: Token, tokens: Tokens, enum: type[Enum] | None, local: Vocabulary, depth: int
    ) -> object:
        name = token.text
        if enum is not None and tokens.skip("["):
            key = literal(tokens.expect("string", "the name of a member"))
            tokens.expect("]")
            return member(enum, str(key))
        if enum is None and name == "frozenset":
            tokens.expect("(")
            listed = _listed(tokens, "}") if tokens.skip("{") else ()
            items = frozenset([self._value(tokens, local, depth) for _ in listed])
            tokens.expect(")")
            return items
        if enum is None and name not in _CALLS and name != "encoded":
            ops = [op for op in self._builder.classes if op.endswith(f".{name}")]
            known = [*self._builder.classes, *self._builder.data_names(), *_CALLS, *_CONSTANTS]
            hint = f'did you mean "{ops[0]}"?' if ops else suggest(name, known)
            raise ValueError(with_hint(f'no op or value is named "{name}"', hint))
        tokens.expect("(")
        arguments = [self._value(tokens, local, depth) for _ in _listed(tokens, ")")]
        if enum is None and name == "encoded":
            if len(arguments) != 2 or not isinstance(arguments[0], str):
                raise ValueError("expected the name of a type and its data, as in encoded('T', 1)")
            return self._builder.decoded(local.field, arguments[0], arguments[1])
        return (enum or _CALLS[name])(*arguments[: 1 if enum else None])


def _lines(text: str) -> Iterator[tuple[int, Tokens]]:
    """Yield each line that is not blank, with its indentation."""
    for number, line in enumerate(_LINE_BREAK.split(text), 1):
        found = _INDENT.match(line)
        assert found is not None
        spaces = len(found[1])
        is_marked = found[2] and spaces >= 2 * DEEPEST_INDENT
        tokens = Tokens(
            line.rstrip(), number, found.end() if is_marked else min(spaces, len(line.rstrip()))
        )
        if tokens.next.kind != "end":
            if "\t" in found[1]:
                raise Problem(number, found[1].index("\t") + 1, "indent with spaces, not tabs")
            yield spaces + (2 * (int(found[2]) - DEEPEST_INDENT) if is_marked else 0), tokens


def _listed(tokens: Tokens, close: str) -> Iterator[None]:
    """Yield before each item of a list with commas, up to its closing bracket."""
    while not tokens.skip(close):
        yield
        if not tokens.skip(",") and tokens.next.kind != close:
            tokens.refuse(f'"," or "{close}"')


def _deeper(token: Token, depth: int) -> int:
    if depth > MAX_DATA_DEPTH + 10:  # With room for the few ops that the printer puts on a line.
        problem = f"this nests deeper than the limit of {MAX_DATA_DEPTH} levels"
        token.fail(with_hint(problem, "only ops on lines of their own nest without limit"))
    return depth + 1
