"""Tokens. Anything of Soufflé's that is not supported becomes a token that says so."""

import re
from collections.abc import Iterable, Iterator

from lark import Token

MAX_NESTING = 128
REFUSED, INVALID, TOO_DEEP = "REFUSED", "INVALID", "TOO_DEEP"  # Their values are the reasons.

_TOKEN = re.compile(
    r"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/)
      | (?P<NAME>[A-Za-z_?][\w?]*)
      | (?P<float>\d+\.\d+)
      | (?P<NUMBER>\d\w*)
      | (?P<STRING>"(?:[^"\\\n]|\\[^\n])*+")
      | (?P<directive>\.[a-z_]++(?![\w?]|\s*\())
      | (?P<preprocessor>\#[^\n]*)
      | (?P<open_comment>/\*.*)
      | (?P<open_string>"[^\n]*)
      | (?P<other>:-|<:|<=|>=|!=|.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_TYPES = {
    **dict.fromkeys(("<", "<=", ">", ">=", "!="), "COMPARISON"),
    **dict.fromkeys(("+", "*", "/", "%", "^", "band", "bor", "bxor"), "INFIX"),
    **dict.fromkeys(("bshl", "bshr", "bshru", "land", "lor", "lxor"), "INFIX"),
    **dict.fromkeys(("bnot", "lnot"), "PREFIX"),
    **dict.fromkeys(("count", "sum", "min", "max"), "AGGREGATOR"),
    **dict.fromkeys((".input", ".output", ".printsize"), "DIRECTIVE"),
    ".decl": "_DECL",
    ".type": "_TYPE",
    ".pragma": "_PRAGMA",
    ".plan": "_PLAN",
    ":-": "_IF",
    ".": "_DOT",
    ",": "_COMMA",
    ";": "_SEMICOLON",
    ":": "_COLON",
    "|": "_BAR",
    "(": "_OPEN",
    ")": "_CLOSE",
    "{": "_LBRACE",
    "}": "_RBRACE",
    "<:": "_SUBTYPE",
    "=": "EQUALS",
    "!": "BANG",
    "-": "MINUS",
}
_REFUSED_WORDS = {
    **dict.fromkeys(("[", "]", "nil"), "records"),
    **dict.fromkeys((".comp", ".init", ".override"), "components"),
    **dict.fromkeys(("@", ".functor"), "user-defined functors"),
    "$": "algebraic data types (ADTs) and the counter $",
    "mean": "mean aggregates",
    **{word: f"{word} directives" for word in (".limitsize", ".once", ".lattice")},
    **{word: f"{word} directives" for word in (".number_type", ".symbol_type", ".include")},
}
_REFUSED_KINDS = {"float": "float numbers", "preprocessor": "preprocessor lines"}
_QUALIFIERS = frozenset(
    {"btree", "brie", "eqrel", "inline", "no_inline", "magic", "no_magic", "overridable"}
    | {"btree_delete", "choice", "input", "output", "printsize"}
)
_OPERATORS = frozenset({"COMPARISON", "EQUALS", "INFIX", "PREFIX", "MINUS"})
_UNFINISHED = {
    "open_comment": "this comment is never closed",
    "open_string": "this string is never closed",
}
STATEMENT_STARTS = frozenset({"_DECL", "_TYPE", "_PRAGMA", "_PLAN", "DIRECTIVE"})


def tokenize(text: str) -> list[Token]:
    tokens = _with_dotted_names(_scan(text))
    brackets: list[int] = []
    for position, token in enumerate(tokens):
        if token.type in ("_OPEN", "_LBRACE"):
            brackets.append(position)
            if len(brackets) > MAX_NESTING:
                return [*tokens[:position], token.update(TOO_DEEP)]
        elif token.type in ("_CLOSE", "_RBRACE") and brackets:
            brackets.pop()
        elif token.type == "_DOT" or token.type in STATEMENT_STARTS:
            brackets.clear()
        elif token.type == "_COMMA" and brackets and tokens[brackets[-1]].type == "_OPEN":
            if (before := tokens[brackets[-1] - 1]).type == "AGGREGATOR" and before in (
                "min",
                "max",
            ):
                before.type = "NAME"  # `min(a, b)` is a function, and `min (a) : ...` is not.
        elif token.type == "NAME" and token in _QUALIFIERS:
            follows = position and tokens[position - 1].type in ("_CLOSE", "QUALIFIER")
            if follows and tokens[position + 1 : position + 2] != ["("]:
                token.type = "QUALIFIER"
                if token not in ("btree", "brie"):
                    feature = "choice domains" if token == "choice" else f"{token} relations"
                    tokens[position] = token.update(REFUSED, feature)
    return tokens


def _scan(text: str) -> Iterator[Token]:
    line, line_start = 1, 0
    for found in _TOKEN.finditer(text):
        kind, word, column = found.lastgroup or "", found[0], found.start() - line_start + 1
        if kind == "directive" and word not in _TYPES and word not in _REFUSED_WORDS:
            if text[line_start : found.start()].strip():  # The end of a rule, and then a name.
                yield Token("_DOT", ".", line=line, column=column)
                yield Token("NAME", word[1:], line=line, column=column + 1)
            else:
                yield Token(INVALID, f"there is no directive {word}", line=line, column=column)
        elif kind != "skip":
            yield Token(*_classify(kind, word), line=line, column=column)
        if "\n" in word:
            line += word.count("\n")
            line_start = found.start() + word.rindex("\n") + 1


def _with_dotted_names(scanned: Iterable[Token]) -> list[Token]:
    """Make one name of `a.b`, unless `a` is a value, with which a rule may end."""
    tokens: list[Token] = []
    for token in scanned:
        if token.type == "NAME" and [each.type for each in tokens[-2:]] == ["NAME", "_DOT"]:
            before, first = tokens[max(len(tokens) - 3, 0)], tokens[-2]
            touches = (token.line, token.column) == (
                first.line,
                (first.column or 0) + len(first) + 1,
            )
            if touches and before.type not in _OPERATORS and first not in ("true", "false"):
                tokens[-2:] = [first.update(value=f"{first}.{token}")]
                continue
        tokens.append(token)
    return tokens


def _classify(kind: str, word: str) -> tuple[str, str]:
    if word in _TYPES:
        return _TYPES[word], word
    if feature := _REFUSED_WORDS.get(word) or _REFUSED_KINDS.get(kind):
        return REFUSED, feature
    if kind.isupper():
        return kind, word
    return INVALID, _UNFINISHED.get(kind, f"unexpected character {word!a}")
