"""The tokens of one line of IR text."""

import ast
import re
from typing import NamedTuple, NoReturn

from .._base.op import Location
from .._base.wording import brief

_STRING = r"""(?:'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")"""
_REAL = r"(?:\d++(?:\.\d*+)?(?:e[+-]?\d++)?|inf|nan)"
_TOKEN = re.compile(
    rf"""[ \t]*+(?:
      (?P<end>//|$)
    | (?P<string>b?{_STRING})
    | (?P<complex>\(-?{_REAL}[+-]{_REAL}j\))
    | (?P<number>(?=[-\d])-?(?:0x[0-9a-fA-F]++|{_REAL}j?)(?![\w.]))
    | (?P<label>%\w++)
    | (?P<name>`[^`]++`(?:\#\d++)?|[^\s\d()\[\]{{}},:=@%'"<>/|.+-][^\s()\[\]{{}},:=@%'"<>/]*+)
    | (?P<shortened><\w++(?=[ ]))
    | (?P<mark>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_BAD_ESCAPE = re.compile(r"""(?:[^\\]++|\\[\\'"abfnrtv0xuU])*+\\""")
_PLACE = re.compile(
    rf"""[ \t]*+(?:(?P<quoted>{_STRING})|(?P<file>[^'" \t].*?))
    :(?P<line>-?\d{{1,18}}):(?P<column>-?\d{{1,18}})
    (?:-(?:(?P<end_line>-?\d{{1,18}}):)?(?P<end_column>-?\d{{1,18}})?)?(?=[ \t]*+(?://|$))""",
    re.VERBOSE | re.ASCII,
)


class Problem(Exception):
    """What is wrong with the text, at a line and a column."""

    def __init__(self, line: int, column: int, cause: str) -> None:
        super().__init__(cause)
        self.line, self.column = line, column


class Token(NamedTuple):
    kind: str  # A mark, such as a bracket, is its own kind.
    text: str
    line: int
    column: int

    def fail(self, cause: object) -> NoReturn:
        raise Problem(self.line, self.column, str(cause)) from None


class Tokens:
    """Reads a line from left to right. `next` is the token that is yet to be taken."""

    def __init__(self, text: str, line: int, start: int) -> None:
        self._text, self._line, self._end = text, line, start
        self.next = self._read()

    def _read(self) -> Token:
        found = _TOKEN.match(self._text, self._end)
        assert found is not None and found.lastgroup is not None
        kind, self._end = found.lastgroup, found.end()
        text = found[kind]
        return Token(text if kind == "mark" else kind, text, self._line, found.start(kind) + 1)

    def take(self) -> Token:
        token = self.next
        if token.kind != "end":
            self.next = self._read()
        return token

    def skip(self, kind: str) -> bool:
        return self.next.kind == kind and bool(self.take())

    def expect(self, kind: str, what: str = "") -> Token:
        if self.next.kind != kind:
            self.refuse(what or f'"{kind}"')
        return self.take()

    def refuse(self, expected: str) -> NoReturn:
        token = self.next
        if token.kind in ("'", '"'):
            token.fail("this string does not end on its line")
        found = "the end of the line" if token.kind == "end" else brief(token.text)
        token.fail(f"expected {expected}, but found {found}")

    def location(self) -> Location | None:
        """Read `@ file:line:column`, perhaps with `-column` or `-line:column`, if it comes next."""
        if (at := self.next).kind != "@":
            return None
        if (found := _PLACE.match(self._text, self._end)) is None:
            at.fail("expected a location such as file:3:14")
        file = found["file"] or literal(at._replace(kind="string", text=found["quoted"]))
        ends = [int(x) if x else None for x in (found["end_line"], found["end_column"])]
        self._end = found.end()
        self.next = self._read()
        try:
            return Location(str(file), int(found["line"]), int(found["column"]), ends[0], ends[1])
        except ValueError as error:
            at.fail(error)


def literal(token: Token) -> object:
    """Return the value of a string or a number."""
    text = token.text
    if token.kind == "string" and _BAD_ESCAPE.match(text):
        token.fail("this string has a backslash that starts no escape")
    try:
        if token.kind == "string":
            return text[1:-1] if text[0] != "b" and "\\" not in text else ast.literal_eval(text)
        if text[-1] in "j)":
            return complex(text)
        if "0x" in text:
            return int(text, 16)
        return int(text) if text.lstrip("-").isdigit() else float(text)
    except (SyntaxError, ValueError) as error:
        token.fail(error.msg if isinstance(error, SyntaxError) else error)
