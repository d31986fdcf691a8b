"""Registering rules with decorators, and the driver that runs them."""

from collections.abc import Callable, Mapping
from typing import Never, Protocol, TypeVar, TypeVarTuple, overload

from pydantic import BaseModel

from ._base.errors import PassDependencyError
from ._base.op import Op, OpClass
from ._driver.driver import PassDriver
from ._ops.editing import RuleResult
from ._patterns.pattern import Pattern
from ._registry.callables import name_of, verifier_problems
from ._registry.configuration import require_configuration
from ._registry.dialect import Dialect, VerifierResult, require_dialect
from ._registry.phases import Phase
from ._registry.rules import Lowering, Rewrite, refusal
from ._run.context import Context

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
_Holes = TypeVarTuple("_Holes")
_ModelT = TypeVar("_ModelT", bound=BaseModel)
_ModelT_co = TypeVar("_ModelT_co", bound=BaseModel, covariant=True)
_FunctionT = TypeVar("_FunctionT")
_VerifierT = TypeVar("_VerifierT", bound=Callable[[Never], VerifierResult])


class _KeepsType(Protocol):
    def __call__(self, function: _FunctionT, /) -> _FunctionT: ...


class _AcceptsOp(Protocol[_OpT_co, *_Holes]):
    def __call__(self, function: Callable[[_OpT_co, Context, *_Holes], RuleResult], /) -> Never: ...


class _RuleDecorator(Protocol[_OpT, *_Holes]):
    """Checks a function against the op and the holes, and yet returns it with its exact type.

    Calling a union checks the argument against both members and unites their results.
    The second result is `Never`, which leaves the first.
    """

    __call__: _KeepsType | _AcceptsOp[_OpT, *_Holes]


class _AcceptsConfig(Protocol[_ModelT_co]):
    def __call__(self, function: Callable[[Never, _ModelT_co], VerifierResult], /) -> Never: ...


class _VerifierDecorator(Protocol[_ModelT]):
    """Likewise, for a verifier and its configuration."""

    __call__: _KeepsType | _AcceptsConfig[_ModelT]


@overload
def lowering(
    dialect: Dialect,
    matches: OpClass[_OpT],
    *,
    consumes: tuple[str, ...] = (),
    produces: tuple[str, ...] = (),
    name: str = "",
    priority: int = 0,
    required: bool = False,
) -> _RuleDecorator[_OpT]: ...
@overload
def lowering(
    dialect: Dialect,
    matches: Pattern[_OpT, *_Holes],
    *,
    consumes: tuple[str, ...] = (),
    produces: tuple[str, ...] = (),
    name: str = "",
    priority: int = 0,
    required: bool = False,
) -> _RuleDecorator[_OpT, *_Holes]: ...
def lowering(
    dialect: Dialect,
    matches: object,
    *,
    consumes: tuple[str, ...] = (),
    produces: tuple[str, ...] = (),
    name: str = "",
    priority: int = 0,
    required: bool = False,
) -> object:
    """Register a function `(op, ctx)` that takes ops of the class `matches` to other dialects.

    With a pattern for `matches`, the function gets its holes after `(op, ctx)`.
    `consumes` names the other dialects that it reads, and `produces` those that it builds, by
    default `dialect`. A higher `priority` is tried first, and a `required` rule cannot be disabled.
    """
    require_dialect(dialect, "@lowering(dialect, OpClass)")
    fields = {
        "consumes": consumes,
        "produces": produces,
        "priority": priority,
        "required": required,
    }
    return _registrar(Lowering, dialect, matches, name, fields)


@overload
def rewrite(
    dialect: Dialect,
    matches: OpClass[_OpT],
    *,
    consumes: tuple[str, ...] = (),
    produces: tuple[str, ...] = (),
    name: str = "",
    phase: Phase | None = None,
    priority: int = 0,
    required: bool = False,
) -> _RuleDecorator[_OpT]: ...
@overload
def rewrite(
    dialect: Dialect,
    matches: Pattern[_OpT, *_Holes],
    *,
    consumes: tuple[str, ...] = (),
    produces: tuple[str, ...] = (),
    name: str = "",
    phase: Phase | None = None,
    priority: int = 0,
    required: bool = False,
) -> _RuleDecorator[_OpT, *_Holes]: ...
def rewrite(
    dialect: Dialect,
    matches: object,
    *,
    consumes: tuple[str, ...] = (),
    produces: tuple[str, ...] = (),
    name: str = "",
    phase: Phase | None = None,
    priority: int = 0,
    required: bool = False,
) -> object:
    """Register a function `(op, ctx)` that improves ops of the class `matches`, or declines.

    With a `phase`, it runs there and nowhere else. `consumes` and `produces` name the dialects,
    beside the matched op's, that it reads and builds. A pattern for `matches`, `priority` and
    `required` are as for `lowering`.
    """
    require_dialect(dialect, "@rewrite(dialect, OpClass)")
    fields = {
        "consumes": consumes,
        "produces": produces,
        "priority": priority,
        "required": required,
    }
    return _registrar(Rewrite, dialect, matches, name, {**fields, "phase": phase})


@overload
def verifier(dialect: Dialect, *, config: None = None) -> Callable[[_VerifierT], _VerifierT]: ...
@overload
def verifier(dialect: Dialect, *, config: type[_ModelT]) -> _VerifierDecorator[_ModelT]: ...
def verifier(dialect: Dialect, *, config: type[BaseModel] | None = None) -> object:
    """Register the function that takes a whole program and lists what `dialect` finds wrong.

    With `config`, it also takes the run's configuration of that class.
    """
    require_dialect(dialect, "@verifier(dialect)")
    if config is not None:
        require_configuration(config)
    arguments = ("program",) if config is None else ("program", "config")

    def register(function: _VerifierT) -> _VerifierT:
        problems = [("is not callable", f"pass a function that takes ({', '.join(arguments)})")]
        if (
            problems := list(verifier_problems(function, arguments))
            if callable(function)
            else problems
        ):
            raise refusal("verifier", function, [("verifier", problem) for problem in problems])
        dialect._set_verifier(function, config)
        return function

    return register


def _registrar(
    model: type[Lowering | Rewrite],
    dialect: Dialect,
    matches: object,
    name: str,
    fields: Mapping[str, object],
) -> Callable[[_FunctionT], _FunctionT]:
    if isinstance(matches, Pattern):
        matches, fields = matches.root, {**fields, "pattern": matches}

    def register(function: _FunctionT) -> _FunctionT:
        own = {
            "matches": matches,
            "apply": function,
            "name": name_of(function) if name == "" else name,
        }
        rule = model.model_validate({**own, **fields})
        dialect._add_rule(rule, named=name != "")
        return function

    return register
