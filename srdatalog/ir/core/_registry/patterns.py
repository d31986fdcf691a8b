"""`@pattern`, and the joining of a pattern with the function of a rule."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar, TypeVarTuple, overload

from .._base.errors import RegistrationError
from .._base.op import Op, display_name
from .._base.wording import brief, with_hint
from .._ops.annotations import Scope, Unresolved, signature_of
from .._ops.editing import RuleResult
from .._ops.field_types import FieldType, Instance
from .._ops.parsing import Unsupported
from .._patterns.holes import ANYTHING, Hole, hole_type, is_protocol, outer_classes
from .._patterns.pattern import Pattern, SomePattern, new_pattern
from .._patterns.reading import Reader
from .._patterns.tracing import Refusal, StandIn, refuse_silent_tests, trace
from .callables import (
    Adapter,
    Problem,
    call_signature,
    classes_in,
    describe,
    import_path,
    layers,
    name_of,
)

_OpT = TypeVar("_OpT", bound=Op)
_Holes = TypeVarTuple("_Holes")
_Parameter = inspect.Parameter
_NO_FUNCTION = object()
_POSITIONAL = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)


class _PatternDecorator(Protocol):
    def __call__(self, function: Callable[[*_Holes], _OpT], /) -> Pattern[_OpT, *_Holes]: ...


@overload
def pattern(
    function: Callable[[*_Holes], _OpT], /, *, one_use: bool = False
) -> Pattern[_OpT, *_Holes]: ...
@overload
def pattern(*, one_use: bool = False) -> _PatternDecorator: ...
def pattern(function: object = _NO_FUNCTION, /, *, one_use: bool = False) -> object:
    """Make a `Pattern` of a function that builds a formula. Its parameters are the holes.

    With `one_use`, no node between the root and a hole may have a user outside the match.
    """
    if function is _NO_FUNCTION:
        return functools.partial(pattern, one_use=one_use)
    try:
        if not isinstance(one_use, bool):
            raise Refusal(f"has one_use={brief(one_use)}", "pass True or False")
        if not callable(function) or isinstance(function, Pattern):
            raise Refusal("is no function", "write @pattern or @pattern(one_use=True) above a def")
        return _read(function, one_use)
    except Refusal as refusal:
        problem, hint = refusal.args
        message = with_hint(f"pattern {describe(function)} {problem}", hint)
        raise RegistrationError(message) from refusal.__cause__


def _read(function: Callable[..., object], one_use: bool) -> SomePattern:
    written = layers(function)[-1]
    parameters, scope = _hole_parameters(function), Scope(written)
    types = [_annotated_type(parameter, scope) for parameter in parameters]
    stand_ins = [StandIn(parameter.name) for parameter in parameters]
    if inspect.isfunction(written):
        refuse_silent_tests(written.__code__, [parameter.name for parameter in parameters])
    formula, holes = Reader(stand_ins, types).read(trace(function, stand_ins))
    signature = call_signature(function)
    classes = classes_in(signature.return_annotation, scope) if signature else None
    if classes and not any(issubclass(formula.cls, cls) for cls, _ in classes):
        said = " | ".join(cls.__name__ for cls, _ in classes)
        problem = f"is annotated to return {said}, but its root is {formula.cls.__name__}"
        raise Refusal(problem, "correct the annotation, or the formula")
    return new_pattern(import_path(function), one_use, formula, holes)


def _hole_parameters(function: Callable[..., object]) -> list[_Parameter]:
    try:
        parameters = signature_of(function, unwrap=True).parameters.values()
    except (TypeError, ValueError):
        raise Refusal("has no signature", "write a function that names its holes") from None
    for each in parameters:
        has_default = each.default is not each.empty
        if each.kind in _POSITIONAL and has_default:
            hint = f"remove the default; if {each.name} is no hole, put * before it"
            raise Refusal(f"has a default for the hole {each.name}", hint)
        if each.kind not in _POSITIONAL and not has_default:
            problem = f"has the parameter {each.name}, which is not one positional hole"
            raise Refusal(problem, "give each hole a plain parameter of its own")
    return [each for each in parameters if each.kind in _POSITIONAL]


def _annotated_type(parameter: _Parameter, scope: Scope) -> FieldType:
    try:
        return hole_type(parameter.annotation, scope)
    except Unresolved as error:
        problem = f"cannot resolve the annotation of the hole {parameter.name}: {error}"
        raise Refusal(problem, "define or import that name at run time, above it") from None
    except Unsupported as error:
        problem, hint = error.args
        raise Refusal(
            f"cannot test a value for the hole {parameter.name}: {problem}", hint
        ) from None


class PatternRule(Adapter):
    """The `apply` of a rule that has a pattern: it offers each match to the rule's function."""

    __wrapped__: Callable[..., RuleResult]
    __signature__ = inspect.Signature([_Parameter(x, _POSITIONAL[1]) for x in ("op", "ctx")])

    def __init__(self, pattern: SomePattern, function: Callable[..., RuleResult]) -> None:
        self.pattern = pattern
        self.__wrapped__ = function
        self.__doc__ = function.__doc__

    def __call__(self, op: Op, ctx: object) -> RuleResult:
        users = getattr(ctx, "users", None) if self.pattern.one_use else None
        result: RuleResult = None
        for holes in self.pattern.matches(op, users):
            result = self.__wrapped__(op, ctx, *holes)
            if result is not None and result is not op:
                break
        return result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PatternRule) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.pattern, self.__wrapped__))

    def __repr__(self) -> str:
        return f"<{name_of(self.__wrapped__)}, on pattern {self.pattern.name}>"


def function_of(apply: Callable[..., RuleResult]) -> Callable[..., RuleResult]:
    """Return the function that was decorated."""
    return apply.__wrapped__ if isinstance(apply, PatternRule) else apply


def hole_problems(function: Callable[..., object], pattern: SomePattern) -> Iterator[Problem]:
    """Check the parameters after `(op, ctx)`. There are enough of them, as is known by now."""
    signature = call_signature(function)
    parameters = list(signature.parameters.values())[2:] if signature else []
    hint = f"take (op, ctx, {', '.join(pattern.holes)}), as pattern {pattern.name} gives them"
    scope = Scope(layers(function)[-1])
    for parameter, hole in zip(parameters, pattern._holes, strict=False):
        if parameter.kind not in _POSITIONAL:
            return
        is_for_another = parameter.name in pattern.holes or parameter.default is not parameter.empty
        if parameter.name != hole.name and is_for_another:
            yield f"would get the hole {hole.name} in its parameter {parameter.name}", hint
        elif not _takes(classes_in(parameter.annotation, scope), hole):
            spelled = hole.type.spell(display_name)
            yield (
                f"has a parameter {parameter.name} that does not take every {spelled}, "
                f"as the hole {hole.name} of pattern {pattern.name} does",
                "give both the same annotation",
            )


def _takes(classes: list[tuple[type, tuple[object, ...]]] | None, hole: Hole) -> bool:
    """Tell whether a parameter takes each class of a hole, as far as that can be known."""
    if not classes or hole.type == ANYTHING:
        return True
    taken = tuple(wider for cls, _ in classes for wider in Instance(cls).as_classes())
    given = outer_classes(hole.type)
    return all(is_protocol(cls) or issubclass(cls, taken) for cls in given)
