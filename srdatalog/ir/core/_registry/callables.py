"""Seeing through partials, methods, callable objects and wrappers to check a rule's function."""

import contextlib
import dis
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

# A wrapper that uses one of these names is taken to collect or await what it wraps.
_CONVERTERS = frozenset({"list", "tuple", "sorted", "next", "run", "run_until_complete"})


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
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return function if hasattr(function, "__name__") else type(function)


def name_of(function: object) -> str:
    return str(getattr(_named(function), "__name__", ""))


def is_anonymous(function: object) -> bool:
    return getattr(function, "__name__", "<lambda>") == "<lambda>"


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


def verifier_problems(function: Function) -> Iterator[Problem]:
    if _runs_as(layers(function), inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        yield "is async, but the driver calls it directly", "use a plain def"
    yield from _call_problems(_signatures(function), ("program",))


def rule_problems(function: Function, matches: type[Op] | None) -> Iterator[Problem]:
    stack = layers(function)
    if _runs_as(stack, inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        yield "is async, but the driver calls it directly", "use a plain def"
        return
    if _runs_as(stack, inspect.CO_GENERATOR):
        yield "is a generator", "return a list of ops instead of yielding them"
        return
    signatures = _signatures(function)
    if any(_adapts(wrapper, stack[-1], matches) for wrapper in stack[:-1]):
        yield from _call_problems(signatures[:1], ("op", "ctx"))
        return
    if not signatures:
        return
    if problems := list(_call_problems(signatures, ("op", "ctx"))):
        yield from problems
    elif len(signatures) == 1 or not any(_call_problems(signatures[-1:], ("op", "ctx"))):
        written = signatures[-1]
        family = {cls.__name__: cls for cls in matches.__mro__} if matches else {}
        scope = Scope(stack[-1], family)
        converted = any(map(_converts, stack[:-1]))
        if matches:
            yield from _parameter_problems(next(iter(written.parameters.values())), matches, scope)
        if not converted and not isinstance(stack[-1], type):
            yield from _result_problems(written.return_annotation, scope)


def _converts(wrapper: object) -> bool:
    if not inspect.isfunction(wrapper):
        return False
    if _CONVERTERS.intersection(wrapper.__code__.co_names):
        return True
    used = [wrapper.__globals__.get(name) for name in wrapper.__code__.co_names]
    for cell in wrapper.__closure__ or ():
        with contextlib.suppress(ValueError):  # The cell is still empty.
            used.append(cell.cell_contents)
    return any(isinstance(value, type) and issubclass(value, Op) for value in used)


def _adapts(wrapper: object, inner: object, matches: type[Op] | None) -> bool:
    """Tell whether a wrapper evidently passes on other arguments than those that it gets."""
    if not (inspect.isfunction(wrapper) and inspect.isfunction(inner)):
        return False
    code = wrapper.__code__
    passes_fields = not set(code.co_names).isdisjoint(getattr(matches, "__match_args__", ()))
    parameters = inner.__code__.co_varnames[
        2 : inner.__code__.co_argcount + inner.__code__.co_kwonlyargcount
    ]
    adds_keyword = any(name in code.co_consts for name in parameters)
    adds_positional = any(step.opname == "LIST_EXTEND" for step in dis.get_instructions(code))
    return passes_fields or adds_keyword or adds_positional


def _runs_as(stack: list[object], flags: int) -> bool:
    for layer in stack:
        if inspect.isfunction(layer) and layer.__code__.co_flags & flags:
            return True
        if layer is not stack[-1] and _converts(layer):
            break
    return False


def _signatures(function: Function) -> list[inspect.Signature]:
    """Return the signature that a call meets, then that of the wrapped function, if any."""
    wrapped = any(hasattr(layer, "__wrapped__") for layer in layers(function))
    found = []
    for unwrap in (False, True) if wrapped else (False,):
        try:
            found.append(signature_of(function, unwrap=unwrap))
        except (TypeError, ValueError):
            continue  # Some built-ins keep their signatures to themselves.
    return found


def _call_problems(
    signatures: list[inspect.Signature], arguments: tuple[str, ...]
) -> Iterator[Problem]:
    call = f"({', '.join(arguments)})"
    for signature in signatures:
        parameters = signature.parameters.values()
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
            return
        if not any(p.kind is p.VAR_POSITIONAL for p in parameters):
            return  # A wrapper with parameters of its own decides what the inner function gets.


def _classes(annotation: object, scope: Scope) -> list[tuple[type, tuple[object, ...]]] | None:
    """Return the classes of a union with their arguments, or `None` if that cannot be known."""
    if annotation is inspect.Signature.empty:
        return None
    try:
        options = list(scope.alternatives(annotation))
    except Unresolved:
        return None
    found = []
    for option in options:
        cls = typing.get_origin(option) or option
        if cls is typing.Literal:
            found += [(type(value), typing.get_args(None)) for value in typing.get_args(option)]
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
    classes = _classes(parameter.annotation, scope)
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
    for cls, arguments in _classes(annotation, scope) or ():
        if issubclass(cls, Op | NoneType) or cls is object:
            continue
        sequence = issubclass(cls, list | tuple) or issubclass(list, cls)
        if not sequence and not _may_be_op(cls):
            yield f"is annotated to return {cls.__name__}, which is no op", hint
        for argument in arguments if sequence else ():
            items = _classes(argument, scope) or []
            if not all(_may_be_op(item) for item, _ in items):
                yield f"is annotated to return a {cls.__name__} of {_spell(items)}", hint


def _may_be_op(cls: type) -> bool:
    """Tell whether `cls` is an op class, or a mixin of one."""
    return (
        cls is object
        or issubclass(cls, Op)
        or any(issubclass(subclass, Op) for subclass in type.__subclasses__(cls))
    )
