"""Building `hir` from the parts that the grammar recognizes. Each method is a rule of it."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from lark import Token, Transformer, v_args

from srdatalog.ir.core import Location
from srdatalog.ir.dialects import hir
from srdatalog.ir.dialects.expr import Call, Expr, Function, Number, Symbol, Var

from .layout import Layout, suits_rfc4180
from .lexer import INVALID, REFUSED

_LEVELS = (
    "lor",
    "lxor",
    "land",
    "bor",
    "bxor",
    "band",
    "bshl bshr bshru",
    "+ -",
    "* / %",
    "prefix",
    "^",
)
_PRECEDENCE = {word: level for level, words in enumerate(_LEVELS) for word in words.split()}
_FUNCTORS = ("cat", "min", "max", "strlen", "substr", "to_string", "to_number")
_OTHER_FUNCTORS = (
    *("ord", "range", "match", "autoinc", "recursive_iteration_cnt", "to_float", "to_unsigned"),
    *("itou", "itof", "utoi", "utof", "ftoi", "ftou"),
)
_ESCAPES = dict(zip(b"\"'\\?abfnrtv", b"\"'\\?\a\b\f\n\r\t\v", strict=True))


class Malformed(Exception):
    """A statement that cannot be built."""

    def __init__(
        self, at: Location | None, message: str, hint: str | None = None, code: str = "syntax"
    ) -> None:
        self.location, self.message, self.hint, self.code = at, message, hint, code


def unsupported(at: Location | None, features: str) -> Malformed:
    return Malformed(at, f"{features} are not supported", code="unsupported")


@dataclass(frozen=True)
class Source:
    """The file of an `.input`. No rule depends on how it is read, so this stays out of the IR."""

    relation: str
    filename: str
    layout: Layout


@dataclass(frozen=True)
class Folder:
    """`.pragma "fact-dir"` or `.pragma "output-dir"`."""

    pragma: str
    path: str
    location: Location


Built = hir.Item | Source | Folder


@dataclass(frozen=True)
class _Application:
    """`name(arguments)`, until its place shows whether it is an atom or a function call."""

    name: str
    arguments: tuple[Expr, ...]
    location: Location


_Part = Expr | hir.Literal | _Application


def _value(part: _Part) -> Expr:
    if isinstance(part, hir.Literal):
        raise Malformed(part.location, "a condition cannot be used as a value")
    if not isinstance(part, _Application):
        return part
    match part.name, part.arguments:
        case "as", (value, Var(type_name)):
            return hir.Cast(value, type_name, location=part.location)
        case "as", _:
            raise Malformed(part.location, "as takes a value and the name of a type")
        case name, arguments if name in _FUNCTORS:
            return Call(Function(name), arguments, location=part.location)
        case name, _ if name in _OTHER_FUNCTORS:
            raise unsupported(part.location, f"calls of {name}")
    close = get_close_matches(part.name, _FUNCTORS, n=1)
    hint = f'did you mean "{close[0]}"?' if close else "an atom cannot be used as a value"
    raise Malformed(part.location, f"there is no function {part.name}", hint)


def _literal(part: _Part) -> hir.Literal:
    at = part.location
    match part:
        case hir.Literal():
            return part
        case _Application("contains", arguments):
            return hir.Constraint(Call(Function.CONTAINS, arguments, location=at), location=at)
        case _Application("match"):
            raise unsupported(at, "calls of match")
        case _Application(name, arguments):
            return hir.Atom(name, arguments, location=at)
        case Var("true" | "false" as word):
            return hir.Constraint(Number(int(word == "true"), location=at), location=at)
    raise Malformed(at, "expected an atom or a comparison, but this is a value")


def _conjuncts(part: _Part) -> tuple[hir.Literal, ...]:
    literal = _literal(part)
    return literal.parts if isinstance(literal, hir.And) else (literal,)


@v_args(inline=True)
class Builder(Transformer[Token, object]):
    def __init__(self, file: str) -> None:
        super().__init__()
        self.file = file

    def at(self, token: Token) -> Location:
        line, column = token.line or 1, token.column or 1
        is_written = token and token.type not in (REFUSED, INVALID)  # Those hold their reasons.
        return Location(self.file, line, column, None, column + len(token) if is_written else None)

    def declaration(self, names: tuple[Token, ...], *rest: object) -> list[hir.Item]:
        columns = tuple(part for part in rest if isinstance(part, hir.Column))
        return [hir.Declaration(str(name), columns, location=self.at(name)) for name in names]

    def column(self, name: Token, type_name: Token) -> hir.Column:
        return hir.Column(str(name), str(type_name), location=self.at(type_name))

    def type_declaration(self, name: Token, *rest: Token) -> list[hir.Item]:
        members = tuple(str(token) for token in rest if token.type == "NAME") or ("symbol",)
        return [hir.TypeDeclaration(str(name), members, location=self.at(name))]

    def names(self, *names: Token) -> tuple[Token, ...]:
        return names

    def option(self, key: Token, _: Token, value: Token) -> tuple[Token, bytes]:
        return key, self.string(value).value if value.type == "STRING" else value.encode()

    def directive(
        self, word: Token, names: tuple[Token, ...], *options: tuple[Token, bytes]
    ) -> list[Built]:
        given = {str(key): self._checked(word, key, value) for key, value in options}
        if word == ".printsize":
            return [hir.PrintSize(str(name), location=self.at(name)) for name in names]
        rfc4180 = given.get("rfc4180") == b"true"
        delimiter = given.get("delimiter", b"," if rfc4180 else b"\t")
        if rfc4180 and not suits_rfc4180(delimiter):
            at = self.at(next(key for key, _ in options if key == "delimiter"))
            hint = "use one character, other than a quote, a digit or a minus"
            raise Malformed(at, "this delimiter is not supported with rfc4180", hint, "unsupported")
        headers = given["headers"] == b"true" if "headers" in given else None
        layout = Layout(delimiter, headers, rfc4180, int(given.get("skip", 0)))
        fields = delimiter, bool(headers), rfc4180
        filename = given.get("filename", b"").decode(errors="surrogateescape")
        items: list[Built] = []
        for name in names:
            at = self.at(name)
            if word == ".input":
                source = Source(str(name), filename or f"{name}.facts", layout)
                items += [hir.Input(source.relation, source.filename, *fields, location=at), source]
            else:
                file = None if given.get("IO") == b"stdout" else filename or f"{name}.csv"
                items.append(hir.Output(str(name), file, *fields, location=at))
        return items

    def _checked(self, word: Token, key: Token, value: bytes) -> bytes:
        is_valid = {
            "IO": value == b"file" or (value == b"stdout" and word != ".input"),
            "filename": bool(value) and b"\0" not in value,
            "delimiter": bool(value) and not re.search(rb"[\0\r\n]", value),
            "headers": value in (b"true", b"false"),
            "rfc4180": value in (b"true", b"false"),
            "skip": word == ".input" and value.isdigit() and len(value) < 10,
        }
        if key not in is_valid:
            message, hint = f"the option {key} is not supported", f"use {', '.join(is_valid)}"
            raise Malformed(self.at(key), message, hint, "unsupported")
        if not is_valid[key]:
            message = f"{key}={value.decode(errors='replace')!r} is not supported on {word}"
            raise Malformed(self.at(key), message, code="unsupported")
        return value

    def pragma(self, key: Token, value: Token | None = None) -> list[Folder]:
        """Only those that name a folder can change an answer. The others are ignored."""
        if key[1:-1] not in ("fact-dir", "output-dir"):
            return []
        path = self.string(value).value if value else b""
        if not path or b"\0" in path:
            raise Malformed(self.at(key), f".pragma {key} needs the name of a folder after it")
        return [Folder(key[1:-1], path.decode(errors="surrogateescape"), self.at(key))]

    def ignored(self, *_: object) -> list[hir.Item]:
        return []

    def rule(self, heads: tuple[hir.Atom, ...], body: _Part | None = None) -> list[hir.Item]:
        return [
            hir.Rule(heads, () if body is None else _conjuncts(body), location=heads[0].location)
        ]

    def heads(self, *calls: _Application) -> tuple[hir.Atom, ...]:
        return tuple(hir.Atom(call.name, call.arguments, location=call.location) for call in calls)

    def disjunction(self, *parts: _Part) -> hir.Or:
        return hir.Or(tuple(map(_literal, parts)), location=parts[0].location)

    def conjunction(self, *parts: _Part) -> hir.And:
        flat = tuple(literal for part in parts for literal in _conjuncts(part))
        return hir.And(flat, location=parts[0].location)

    def comparison(self, left: _Part, sign: Token, right: _Part) -> hir.Constraint:
        condition = Call(Function(str(sign)), (_value(left), _value(right)), location=self.at(sign))
        return hir.Constraint(condition, location=left.location)

    def negation(self, sign: Token, part: _Part) -> hir.Not:
        return hir.Not(_literal(part), location=self.at(sign))

    def value(self, *parts: Token | _Part) -> Expr:
        """Apply the precedences to a flat run of operators and operands."""
        operands: list[Expr] = []
        waiting: list[tuple[int, Token]] = []

        def apply_while_above(floor: int) -> None:
            while waiting and waiting[-1][0] > floor:
                level, sign = waiting.pop()
                count = 1 if level == _PRECEDENCE["prefix"] else 2
                operands[-count:] = [self._operation(sign, tuple(operands[-count:]))]

        after_operand = False
        for part in parts:
            if not isinstance(part, Token):
                operands.append(_value(part))
            elif after_operand:
                apply_while_above(_PRECEDENCE[part] - (part != "^"))
                waiting.append((_PRECEDENCE[part], part))
            else:
                waiting.append((_PRECEDENCE["prefix"], part))
            after_operand = not isinstance(part, Token)
        apply_while_above(-1)
        return operands[0]

    def _operation(self, sign: Token, operands: tuple[Expr, ...]) -> Expr:
        match str(sign), operands:
            case "-", (Number(value),) if value >= 0:
                return Number(-value, location=self.at(sign))
            case "-", (_,):
                return Call(Function.NEGATE, operands, location=self.at(sign))
        return Call(Function(str(sign)), operands, location=self.at(sign))

    def name(self, token: Token) -> Expr:
        at = self.at(token)
        return hir.Wildcard(location=at) if token == "_" else Var(str(token), location=at)

    def number(self, token: Token) -> Number:
        if re.fullmatch(r"(\d+|0x[\dA-Fa-f]+|0b[01]+)u", token):
            raise unsupported(self.at(token), "unsigned numbers")
        if not re.fullmatch(r"\d+|0x[\dA-Fa-f]+|0b[01]+", token):
            raise Malformed(self.at(token), f"{token[:40]} is not a number")
        # Forty digits are out of range like any more, which Python may refuse to convert.
        value = int(token.lstrip("0")[:40] or 0) if token.isdigit() else int(token, 0)
        return Number(value, location=self.at(token))

    def string(self, token: Token) -> Symbol:
        def unescape(found: re.Match[bytes]) -> bytes:
            if found[1][0] in b"01234567":
                return bytes([int(found[1], 8)])
            if len(found[1]) == 3:
                return bytes.fromhex(found[1][1:].decode())
            if found[1][0] not in _ESCAPES:
                message = f"there is no escape {found[0].decode(errors='replace')}"
                raise Malformed(self.at(token), message, "write \\\\ for a backslash")
            return bytes([_ESCAPES[found[1][0]]])

        try:
            raw = token[1:-1].encode(errors="surrogateescape")
        except UnicodeEncodeError:
            raise Malformed(self.at(token), "this string is not valid Unicode") from None
        return Symbol(
            re.sub(rb"\\(x[\dA-Fa-f]{2}|[0-3][0-7]{2}|[0-7]{1,2}|.)", unescape, raw),
            location=self.at(token),
        )

    def call(self, name: Token, *arguments: _Part) -> _Application:
        return _Application(str(name), tuple(map(_value, arguments)), self.at(name))

    def aggregate(self, word: Token, *parts: _Part) -> hir.Aggregate:
        at = self.at(word)
        if (word == "count") != (len(parts) == 1):
            needs = "takes no value" if word == "count" else "needs a value"
            raise Malformed(at, f"{word} {needs} before its colon")
        target = Number(1, location=at) if word == "count" else _value(parts[0])
        return hir.Aggregate(hir.Aggregator(str(word)), target, _conjuncts(parts[-1]), location=at)
