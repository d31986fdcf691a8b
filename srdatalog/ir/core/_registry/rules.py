"""`Lowering` and `Rewrite`: rules that are checked as they are made."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Self

from pydantic import (
    ConfigDict,
    InstanceOf,
    PlainValidator,
    ValidationError,
    field_serializer,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

from .._base.documents import Versioned, since_version_2
from .._base.op import Op
from .._base.wording import brief, quoted, with_hint
from .._ops.editing import RuleResult
from .._patterns.pattern import Pattern, SomePattern
from .callables import Problem, describe, import_path, rule_problems
from .patterns import PatternRule, function_of, hole_problems
from .phases import Phase, is_dialect_name


def refusal(title: str, function: object, problems: Iterable[tuple[str, Problem]]) -> Exception:
    """Build the error for a function's problems, each given with the field that it is about."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError(
                f"invalid_{field}",
                "{text}",
                {"text": with_hint(f"{describe(function)} {what}", fix)},
            ),
            loc=(field,),
            input=brief(function),
        )
        for field, (what, fix) in problems
    ]
    return ValidationError.from_exception_data(title, details, hide_input=True)


def _as_given(value: object) -> object:
    return value  # `_problems` has checked it, with a better message than pydantic's.


class Rule(Versioned, frozen=True):
    """What lowerings and rewrites have in common.

    With a `pattern`, the function that is given as `apply` takes the holes after `(op, ctx)`.
    The model's own `apply` then matches the pattern, and calls that function.
    """

    model_config = ConfigDict(
        strict=True, extra="forbid", defer_build=True, hide_input_in_errors=True
    )

    matches: type[Op]
    apply: Callable[..., RuleResult]
    name: str = ""
    consumes: tuple[str, ...] = ()
    produces: tuple[str, ...] = ()
    priority: int = since_version_2(0)
    required: bool = since_version_2(False)
    pattern: Annotated[SomePattern | None, PlainValidator(_as_given)] = since_version_2(None)

    @model_validator(mode="before")
    @classmethod
    def _check(cls, data: object) -> object:
        if not isinstance(data, dict) or "matches" not in data or "apply" not in data:
            return data  # Pydantic says what is missing.
        pattern, function = data.get("pattern"), data["apply"]
        function = function if pattern is None else function_of(function)
        if problems := list(_problems(data, function)):
            raise refusal(cls.__name__, function, problems)
        return data if pattern is None else {**data, "apply": PatternRule(pattern, function)}

    @field_serializer("pattern", when_used="json")
    def _as_formula(self, pattern: object) -> str | None:
        return None if pattern is None else str(pattern)

    @field_serializer("matches", "apply", when_used="json")
    def _as_import_path(self, value: object) -> str:
        return import_path(value)

    def __getstate__(self) -> dict[str, object]:
        """A pickle has the user's function, and not what wraps it."""
        state = super().__getstate__()
        return {**state, "__dict__": {**state["__dict__"], "apply": function_of(self.apply)}}

    def __setstate__(self, state: dict[str, dict[str, object]]) -> None:
        super().__setstate__(state)
        if self.pattern is not None:
            vars(self)["apply"] = PatternRule(self.pattern, self.apply)

    def model_copy(self, *, update: Mapping[str, object] | None = None, deep: bool = False) -> Self:
        """Copy the rule. Unlike pydantic's own method, this checks the updated fields."""
        copy = super().model_copy(deep=deep)
        given = {name: getattr(copy, name) for name in copy.model_fields_set}
        return self.model_validate({**given, **update}) if update else copy


class Lowering(Rule, frozen=True):
    """A rule that takes the ops it matches to other dialects."""


class Rewrite(Rule, frozen=True):
    """A rule that stays in its dialect, though it may read and build the siblings it declares."""

    phase: InstanceOf[Phase] | None = since_version_2(None)

    @field_serializer("phase", when_used="json")
    def _as_name(self, phase: Phase | None) -> str | None:
        return phase.name if phase else None


def _problems(fields: Mapping[str, object], apply: object) -> Iterator[tuple[str, Problem]]:
    matches, name, pattern = fields["matches"], fields.get("name", ""), fields.get("pattern")
    op_class = matches if isinstance(matches, type) and issubclass(matches, Op) else None
    if isinstance(matches, Op):
        fix = f"pass the class itself: {type(matches).__name__}"
        yield "matches", (f"matches an instance of {type(matches).__name__}", fix)
    elif isinstance(matches, Pattern):
        fix = f"pass matches={matches.root.__name__} and pattern={matches.name}"
        yield "matches", (f"has the pattern {matches.name} for its class", fix)
    elif inspect.isfunction(matches):
        fix = f"decorate {matches.__name__} with @pattern"
        yield "matches", (f"matches the function {matches.__name__}", fix)
    elif op_class is None:
        shown = matches.__name__ if isinstance(matches, type) else brief(matches)
        fix = "pass one op class; stack the decorator to match several"
        yield "matches", (f"matches {shown}, which is not a subclass of Op", fix)
    if not callable(apply):
        yield "apply", ("is not callable", "pass a function that takes (op, ctx)")
    elif isinstance(pattern, Pattern):
        found = list(rule_problems(apply, pattern.root, pattern.holes))
        yield from (("apply", problem) for problem in found or hole_problems(apply, pattern))
    else:
        yield from (("apply", problem) for problem in rule_problems(apply, op_class))
    if isinstance(pattern, Pattern) and op_class not in (pattern.root, None):
        root = pattern.root.__name__
        yield "pattern", (f"has a pattern whose root is {root}", f"pass matches={root}")
    if not isinstance(name, str) or ":" in name or not name.isprintable():
        fix = 'use one line of text without ":", which separates the parts of a rule id'
        yield "name", (f"has the name {brief(name)}", fix)
    for field, cls, fix in (
        ("phase", Phase | None, 'pass a Phase, such as Phase(name="simplify")'),
        ("pattern", Pattern | None, "pass a function that is decorated with @pattern"),
        ("priority", int, "pass a whole number; the highest is tried first"),
        ("required", bool, "pass True or False"),
    ):
        if field in fields and not isinstance(fields[field], cls):
            yield field, (f"has {field}={brief(fields[field])}", fix)
    for field in ("consumes", "produces"):
        yield from ((field, problem) for problem in _name_problems(field, fields.get(field, ())))


def _name_problems(field: str, names: object) -> Iterator[Problem]:
    if not isinstance(names, tuple):
        meant = map(str, names) if isinstance(names, list | set | frozenset) else [str(names)]
        example = quoted(meant) if isinstance(names, str | list) else '("name",)'
        yield f"has {field}={brief(names)}, which is not a tuple", f"write {field}={example}"
        return
    for position, name in enumerate(names):
        if not is_dialect_name(name):
            fix = 'a dialect name is a string of dot-separated identifiers, such as "iir.cf"'
            yield f"has {brief(name)} in {field}, which is no dialect name", fix
        elif name in names[:position]:
            yield f'has "{name}" twice in {field}', "name each dialect once"
