"""The built-in functions and their types."""

from enum import Enum


class Kind(Enum):
    """The base type of a value."""

    NUMBER = "number"
    SYMBOL = "symbol"


_N, _S = Kind.NUMBER, Kind.SYMBOL


class Function(Enum):
    """A built-in function. Its value is how a program spells it; `semantics` has its meaning."""

    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    REMAINDER = "%"
    POWER = "^"
    NEGATE = "unary -"
    BIT_AND = "band"
    BIT_OR = "bor"
    BIT_XOR = "bxor"
    BIT_NOT = "bnot"
    SHIFT_LEFT = "bshl"
    SHIFT_RIGHT = "bshr"
    SHIFT_RIGHT_UNSIGNED = "bshru"
    LOGICAL_AND = "land"
    LOGICAL_OR = "lor"
    LOGICAL_XOR = "lxor"
    LOGICAL_NOT = "lnot"
    EQUAL = "="
    NOT_EQUAL = "!="
    # In `hir` these six take either kind. Below it they take numbers, and the next three symbols.
    LESS = "<"
    LESS_EQUAL = "<="
    GREATER = ">"
    GREATER_EQUAL = ">="
    MINIMUM = "min"
    MAXIMUM = "max"
    SYMBOL_ORDER = "symbol order"
    SYMBOL_MINIMUM = "symbol min"
    SYMBOL_MAXIMUM = "symbol max"
    CAT = "cat"
    STRLEN = "strlen"
    SUBSTR = "substr"
    CONTAINS = "contains"
    TO_STRING = "to_string"
    TO_NUMBER = "to_number"

    @property
    def parameters(self) -> tuple[Kind | None, ...]:
        """The kind of each argument. `None` is either kind, the same one throughout the call."""
        return _SIGNATURES.get(self, (_N, _N, _N))[:-1]

    @property
    def result(self) -> Kind | None:
        return _SIGNATURES.get(self, (_N, _N, _N))[-1]

    @property
    def is_variadic(self) -> bool:
        """Whether it takes any number of further arguments, of the same kind."""
        return self in _VARIADIC

    @property
    def is_partial(self) -> bool:
        """Whether some arguments make it fail."""
        return self in (Function.DIVIDE, Function.REMAINDER, Function.TO_NUMBER)


_F = Function
_COMPARISONS = (_F.EQUAL, _F.NOT_EQUAL, _F.LESS, _F.LESS_EQUAL, _F.GREATER, _F.GREATER_EQUAL)
_VARIADIC = (_F.CAT, _F.MINIMUM, _F.MAXIMUM, _F.SYMBOL_MINIMUM, _F.SYMBOL_MAXIMUM)

# The parameters, then the result. All others take two numbers and give a number.
_SIGNATURES: dict[Function, tuple[Kind | None, ...]] = {
    **dict.fromkeys((_F.NEGATE, _F.BIT_NOT, _F.LOGICAL_NOT), (_N, _N)),
    **dict.fromkeys(_COMPARISONS, (None, None, _N)),
    **dict.fromkeys((_F.MINIMUM, _F.MAXIMUM), (None, None, None)),
    **dict.fromkeys((_F.CAT, _F.SYMBOL_MINIMUM, _F.SYMBOL_MAXIMUM), (_S, _S, _S)),
    **dict.fromkeys((_F.SYMBOL_ORDER, _F.CONTAINS), (_S, _S, _N)),
    **dict.fromkeys((_F.STRLEN, _F.TO_NUMBER), (_S, _N)),
    _F.SUBSTR: (_S, _N, _N, _S),
    _F.TO_STRING: (_N, _S),
}
