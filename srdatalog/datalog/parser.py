"""Parsing a program statement by statement, so that one mistake does not hide the next."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

from lark import Lark, Token, UnexpectedToken
from lark.lexer import Lexer

from srdatalog.ir.core import Op, VerificationError, fold
from srdatalog.ir.dialects import hir

from .builder import Builder, Built, Folder, Malformed, Source, unsupported
from .cache import cache_folder
from .lexer import INVALID, MAX_NESTING, REFUSED, STATEMENT_STARTS, TOO_DEEP, tokenize

_EXPECTED = {
    "_DOT": '"."',
    "_COMMA": '","',
    "_CLOSE": '")"',
    "_OPEN": '"("',
    "_IF": '":-"',
    "_COLON": '":"',
    "_RBRACE": '"}"',
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "a string",
    "EQUALS": '"="',
    "INFIX": "an operator",
}
_LOCK = threading.Lock()  # The parser is built once, around one builder.


class _NoLexer(Lexer):
    """Stands in for lark's own: `lexer.py` has to look ahead."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, *state: object) -> Iterator[Token]:
        return iter(())


@cache
def _grammar() -> tuple[Lark, Builder]:
    builder = Builder("")
    text = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    options = {"start": "statement", "maybe_placeholders": False, "transformer": builder}
    # Building the tables is a tenth of a short run. Lark rebuilds a stale or broken file.
    folder = cache_folder()
    tables = str(folder / "grammar.tables") if folder else False
    return Lark(text, parser="lalr", lexer=_NoLexer, cache=tables, **options), builder


@dataclass
class Parsed:
    """The statements that parsed, and the errors of those that did not."""

    items: list[hir.Item] = field(default_factory=list)
    errors: list[VerificationError] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    folders: dict[str, str] = field(default_factory=dict)  # By the name of the pragma.
    lost_names: set[str] = field(default_factory=set)  # What a broken statement may have declared.

    @property
    def program(self) -> hir.Program:
        return hir.Program(tuple(self.items))

    def add(self, part: Built) -> None:
        if isinstance(part, Source):
            self.sources.append(part)
        elif not isinstance(part, Folder):
            self.items.append(part)
        elif self.folders.setdefault(part.pragma, part.path) != part.path:
            message = f'.pragma "{part.pragma}" already names another folder'
            raise Malformed(part.location, message, "delete one of them", "redeclared")


def parse_statements(text: str, file: str) -> Parsed:
    tokens, parsed, position = tokenize(text), Parsed(), 0
    with _LOCK:
        lark, builder = _grammar()
        builder.file = file
        while position < len(tokens):
            statement = _Statement(lark, builder, tokens, position)
            try:
                for part in statement.parse():
                    parsed.add(part)
            except Malformed as error:
                parsed.errors.append(
                    VerificationError(
                        code=error.code,
                        message=error.message,
                        hint=error.hint,
                        location=error.location,
                    )
                )
                statement.skip()
                if tokens[position].type in ("_DECL", "_TYPE", REFUSED, INVALID):
                    parsed.lost_names.update(map(str, tokens[position : statement.position]))
                if (tokens[position].type, str(tokens[position])) == (REFUSED, "components"):
                    break  # What follows would be read out of its context.
            position = statement.position
    return parsed


class _Statement:
    def __init__(self, lark: Lark, builder: Builder, tokens: list[Token], start: int) -> None:
        self._lark, self._at, self._tokens = lark, builder.at, tokens
        self._start = self.position = start
        self._is_directive = tokens[start].type in STATEMENT_STARTS

    def parse(self) -> list[Built]:
        parser, tokens = self._lark.parse_interactive(), self._tokens
        items: list[Built]
        try:
            while self.position < len(tokens):
                try:
                    parser.feed_token(tokens[self.position])
                except UnexpectedToken as error:
                    # A directive has no full stop: it ends where something else begins.
                    if self._may_follow_directive() and "$END" in error.expected:
                        break
                    raise
                self.position += 1
                if tokens[self.position - 1].type == "_DOT":
                    break
            items = parser.feed_eof(tokens[self.position - 1])  # type: ignore[no-untyped-call]
        except UnexpectedToken as error:
            raise self._unexpected(error) from None
        ops = (item for item in items if isinstance(item, Op))
        if self.position - self._start > MAX_NESTING and any(map(_too_deep, ops)):
            raise self._nested_too_deeply(tokens[self._start])
        return items

    def skip(self) -> None:
        """Move past the rest of a broken statement."""
        tokens = self._tokens
        if self.position > self._start and tokens[self.position - 1].type == "_DOT":
            return
        self.position = max(self.position, self._start + 1)
        ends_with_line = self._is_directive or tokens[self._start].type in (REFUSED, INVALID)
        while self.position < len(tokens) and tokens[self.position].type not in STATEMENT_STARTS:
            token, before = tokens[self.position], tokens[self.position - 1]
            starts_line = token.line != before.line and before.type not in ("_COMMA", "_OPEN")
            is_call = token.type == "NAME" and tokens[self.position + 1 : self.position + 2] == [
                "("
            ]
            if starts_line and (token.type == REFUSED or is_call) and ends_with_line:
                return
            self.position += 1
            if token.type == "_DOT":
                return

    def _may_follow_directive(self) -> bool:
        token, before = self._tokens[self.position], self._tokens[self.position - 1]
        starts = token.type == "NAME" or token.type in STATEMENT_STARTS
        return self._is_directive and (starts or token.line != before.line)

    def _unexpected(self, error: UnexpectedToken) -> Malformed:
        token, first = error.token, self._tokens[self._start]
        at = self._at(token)
        if token.type == REFUSED:
            return unsupported(at, token)
        if token.type == INVALID:
            return Malformed(at, str(token))
        if token.type == TOO_DEEP:
            return self._nested_too_deeply(token)
        if token.type == "_LBRACE" and first.type == "_TYPE":
            return unsupported(at, "algebraic data types (ADTs)")
        if token == "<=" and "_IF" in error.expected:
            return unsupported(at, "subsumption rules")
        found = "the end of the file" if token.type == "$END" else f'"{token[:40]}"'
        expected = " or ".join(text for kind, text in _EXPECTED.items() if kind in error.expected)
        return Malformed(at, f"unexpected {found}", f"expected {expected}" if expected else None)

    def _nested_too_deeply(self, token: Token) -> Malformed:
        message = f"this is nested more than {MAX_NESTING} levels deep"
        return Malformed(self._at(token), message, "name a part of it with =", "too-complex")


def _too_deep(root: Op) -> bool:
    height: int = fold(root, lambda _, heights: 1 + max(heights, default=0))
    return height > MAX_NESTING + 3  # A rule, a literal and a leaf are no nesting.
