"""Registering rules with decorators, and the driver that runs them."""

from collections.abc import Callable
from typing import Never, Protocol, TypeVar, cast

from ._base.errors import PassDependencyError
from ._base.op import Op, OpClass
from ._registry.callables import name_of, verifier_problems
from ._registry.dialect import Dialect, VerifierResult, require_dialect
from ._registry.rules import Lowering, Rewrite, RuleResult, refusal
from ._run.context import Context
from ._run.driver import PassDriver

__all__ = [
    "Lowering",
    "PassDependencyError",
    "PassDriver",
    "Rewrite",
    "lowering",
    "rewrite",
    "verifier",
]

_OpT = TypeVar("_OpT", bound=Op)
_OpT_co = TypeVar("_OpT_co", bound=Op, covariant=True)
_FunctionT = TypeVar("_FunctionT")
_VerifierT = TypeVar("_VerifierT", bound=Callable[[Never], VerifierResult])


class _KeepsType(Protocol):
    def __call__(self, function: _FunctionT, /) -> _FunctionT: ...


class _AcceptsOp(Protocol[_OpT_co]):
    def __call__(self, function: Callable[[_OpT_co, Context], RuleResult], /) -> Never: ...


class _RuleDecorator(Protocol[_OpT]):
    """Checks a function against the matched op, and yet returns it with its exact type.

    Calling a union checks the argument against both members and unites their results.
    The second result is `Never`, which leaves the first.
    """

    __call__: _KeepsType | _AcceptsOp[_OpT]


def lowering(
    dialect: Dialect,
    matches: OpClass[_OpT],
    *,
    consumes: tuple[str, ...] = (),
    produces: tuple[str, ...] = (),
    name: str = "",
) -> _RuleDecorator[_OpT]:
    """Register a function `(op, ctx)` that takes ops of the class `matches` to other dialects."""
    require_dialect(dialect, "@lowering(dialect, OpClass)")
    return _registrar(Lowering, dialect, matches, consumes, produces, name)


def rewrite(
    dialect: Dialect,
    matches: OpClass[_OpT],
    *,
    consumes: tuple[str, ...] = (),
    produces: tuple[str, ...] = (),
    name: str = "",
) -> _RuleDecorator[_OpT]:
    """Register a function `(op, ctx)` that improves ops of the class `matches`, or declines."""
    require_dialect(dialect, "@rewrite(dialect, OpClass)")
    return _registrar(Rewrite, dialect, matches, consumes, produces, name)


def verifier(dialect: Dialect) -> Callable[[_VerifierT], _VerifierT]:
    """Register the function that takes a whole program and lists what `dialect` finds wrong."""
    require_dialect(dialect, "@verifier(dialect)")

    def register(function: _VerifierT) -> _VerifierT:
        not_callable = [("is not callable", "pass a function that takes (program)")]
        if problems := list(verifier_problems(function)) if callable(function) else not_callable:
            raise refusal("verifier", function, [("verifier", problem) for problem in problems])
        dialect._set_verifier(function)
        return function

    return register


def _registrar(
    model: type[Lowering | Rewrite],
    dialect: Dialect,
    matches: type[_OpT],
    consumes: tuple[str, ...],
    produces: tuple[str, ...],
    name: str,
) -> _RuleDecorator[_OpT]:
    def register(function: Callable[..., RuleResult]) -> Callable[..., RuleResult]:
        rule = model(
            matches=matches,
            apply=function,
            name=name_of(function) if name == "" else name,
            consumes=consumes,
            produces=produces,
        )
        dialect._add_rule(rule, named=name != "")
        return function

    # No real function has a union for its `__call__`: the protocol exists for type checkers.
    return cast("_RuleDecorator[_OpT]", register)
