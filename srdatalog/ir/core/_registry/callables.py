"""Seeing through partials, methods, callable objects and wrappers to check a rule's function."""

import functools
import inspect
import typing
from collections.abc import Callable, Iterable, Iterator
from types import NoneType

from .._base.op import Location, Op, display_name
from .._base.wording import brief, source_location
from .._ops.annotations import Scope, Unresolved, signature_of

Function = Callable[..., object]
Problem = tuple[str, str]  # What is wrong, and the fix.


class Adapter:
    """A wrapper of the core's own. It goes by the name of the function in it."""

    __wrapped__: Function


def layers(function: object) -> list[object]:
    """List `function` and all that it stands for, down to the code that the user wrote."""
    found = [function]
    while len(found) < 100:
        last = found[-1]
        if isinstance(last, functools.partial):
            found.append(last.func)
        elif inspect.ismethod(last):
            found.append(last.__func__)
        elif hasattr(last, "__wrapped__"):
            found.append(last.__wrapped__)
        elif callable(last) and inspect.isfunction(type(last).__call__):
            found.append(type(last).__call__)
        else:
            break
    return found


def _named(function: object) -> object:
    """Return what gives `function` its name: itself, a partial's function or an object's class."""
    while not hasattr(function, "__name__"):
        if isinstance(function, functools.partial):
            function = function.func
        elif isinstance(function, Adapter):
            function = function.__wrapped__
        else:
            return type(function)
    return function


def name_of(function: object) -> str:
    return str(getattr(_named(function), "__name__", ""))


def is_anonymous(function: object) -> bool:
    return getattr(function, "__name__", "<lambda>") == "<lambda>"


def is_same_code(one: object, other: object) -> bool:
    """Tell whether two callables have the same code, and equal values bound to it."""

    def outline(layer: object) -> object:
        if isinstance(layer, functools.partial):
            return layer.args, layer.keywords
        if inspect.isfunction(layer):
            code = layer.__code__
            return (
                code.co_code,
                code.co_consts,
                code.co_names,
                layer.__defaults__,
                layer.__closure__,
            )
        return getattr(getattr(layer, "__self__", layer), "__dict__", None)

    try:
        return [*map(outline, layers(one))] == [*map(outline, layers(other))]
    except Exception:  # Some values, such as arrays, do not compare.
        return False


def import_path(value: object) -> str:
    named = _named(value)
    module = getattr(named, "__module__", None) or "builtins"
    return f"{module}:{getattr(named, '__qualname__', name_of(value))}"


def defined_at(function: object) -> Location | None:
    code = getattr(layers(function)[-1], "__code__", None)
    return source_location(code.co_filename, code.co_firstlineno) if code else None


def describe(function: object) -> str:
    """Name a function, with its file and line."""
    if not callable(function):
        return brief(function)
    place = defined_at(function)
    return name_of(function) + (f" ({place.file}:{place.line})" if place else "")


def verifier_problems(function: Function, arguments: tuple[str, ...]) -> Iterator[Problem]:
    if _runs_as(function, inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        yield "is async, but the driver calls it directly", "use a plain def"
    yield from _call_problems(call_signature(function), arguments)


def rule_problems(
    function: Function, matches: type[Op] | None, holes: tuple[str, ...] = ()
) -> Iterator[Problem]:
    signature = call_signature(function)
    if _runs_as(function, inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        yield "is async, but the driver calls it directly", "use a plain def"
    elif _runs_as(function, inspect.CO_GENERATOR):
        yield "is a generator", "return a list of ops instead of yielding them"
    elif problems := list(_call_problems(signature, ("op", "ctx", *holes))):
        yield from problems
    elif signature is not None and not _is_wrapper(written := _own_layers(function)[-1]):
        family = {cls.__name__: cls for cls in matches.__mro__} if matches else {}
        scope = Scope(written, family)
        if matches:
            yield from _parameter_problems(
                next(iter(signature.parameters.values())), matches, scope
            )
        if not isinstance(written, type):
            yield from _result_problems(signature.return_annotation, scope)


def _is_wrapper(layer: object) -> bool:
    """Tell whether code stands in front of a function. What it does with that cannot be known."""
    return hasattr(layer, "__wrapped__") and not inspect.ismethod(layer) and not _is_cache(layer)


def _is_cache(layer: object) -> bool:
    return type(layer).__module__ == "functools" and hasattr(layer, "cache_info")


def _own_layers(function: object) -> list[object]:
    """List the layers of a function down to the first wrapper, which alone is judged."""
    stack = layers(function)
    return stack[: next((n for n, layer in enumerate(stack) if _is_wrapper(layer)), len(stack)) + 1]


def _runs_as(function: object, flags: int) -> bool:
    return any(inspect.isfunction(x) and x.__code__.co_flags & flags for x in _own_layers(function))


def call_signature(function: Function) -> inspect.Signature | None:
    """Return the signature that a call meets."""
    try:
        return signature_of(function, unwrap=not any(map(_is_wrapper, layers(function))))
    except (TypeError, ValueError):
        return None  # Some built-ins keep their signatures to themselves.


def _call_problems(
    signature: inspect.Signature | None, arguments: tuple[str, ...]
) -> Iterator[Problem]:
    if signature is None:
        return
    call, parameters = f"({', '.join(arguments)})", signature.parameters.values()
    for p in parameters:
        if p.kind is p.KEYWORD_ONLY and p.default is p.empty:
            yield (
                f"requires the keyword-only parameter {p.name}, but is called as {call}",
                f"give {p.name} a default, or bind it with functools.partial",
            )
            return
    try:
        signature.bind(*arguments)
    except TypeError:
        names = ", ".join(p.name for p in parameters)
        hint = f"take exactly {call}, and give any further parameter a default"
        yield f"takes ({names}), but is called as {call}", hint


def classes_in(annotation: object, scope: Scope) -> list[tuple[type, tuple[object, ...]]] | None:
    """Return the classes of a union with their arguments, or `None` if that cannot be known."""
    if annotation is inspect.Signature.empty:
        return None
    try:
        options = list(scope.alternatives(annotation))
    except Unresolved:
        return None
    found: list[tuple[type, tuple[object, ...]]] = []
    for option in options:
        cls = typing.get_origin(option) or option
        if cls is typing.Literal:
            found += [(type(value), ()) for value in typing.get_args(option)]
        elif isinstance(cls, type) and not getattr(cls, "_is_protocol", False):
            found.append((cls, typing.get_args(option)))
        else:
            return None
    return found


def _spell(classes: Iterable[tuple[type, object]]) -> str:
    return " | ".join("None" if cls is NoneType else cls.__name__ for cls, _ in classes)


def _parameter_problems(
    parameter: inspect.Parameter, matches: type[Op], scope: Scope
) -> Iterator[Problem]:
    classes = classes_in(parameter.annotation, scope)
    if classes and not any(issubclass(matches, cls) for cls, _ in classes):
        name, written = matches.__name__, _spell(classes)
        if written == name:  # Its namesake in another dialect.
            name, written = display_name(matches), display_name(classes[0][0])
        yield (
            f"matches {name}, but its parameter {parameter.name} is annotated {written}",
            f"annotate it with {name} or a base class, or correct the matched class",
        )


def _result_problems(annotation: object, scope: Scope) -> Iterator[Problem]:
    hint = "return an op, a list or tuple of ops, or None"
    for cls, arguments in classes_in(annotation, scope) or ():
        if issubclass(cls, Op | NoneType) or cls is object:
            continue
        sequence = issubclass(cls, list | tuple) or issubclass(list, cls)
        if not sequence and not _may_be_op(cls):
            yield f"is annotated to return {cls.__name__}, which is no op", hint
        for argument in arguments if sequence else ():
            items = classes_in(argument, scope) or []
            if not all(_may_be_op(item) for item, _ in items):
                yield f"is annotated to return a {cls.__name__} of {_spell(items)}", hint


def _may_be_op(cls: type) -> bool:
    """Tell whether `cls` is an op class, or a mixin of one."""
    return (
        cls is object
        or issubclass(cls, Op)
        or any(issubclass(subclass, Op) for subclass in type.__subclasses__(cls))
    )
