"""Reading annotations one at a time, alike whether they are evaluated, quoted or lazy."""

import builtins
import functools
import inspect
import sys
import typing
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FrameType, NoneType, UnionType

from .._base.errors import RegistrationError

if sys.version_info >= (3, 14):
    from contextlib import suppress

    import annotationlib

    from .reloading import may_see_leftovers

    def own_annotations(cls: type) -> Mapping[str, object]:
        if not may_see_leftovers(cls):
            with suppress(Exception):  # A name comes later, or a member of the class hides it.
                return annotationlib.get_annotations(cls)
        lazy = annotationlib.Format.STRING if cls.__annotate__ else annotationlib.Format.VALUE
        return annotationlib.get_annotations(cls, format=lazy)

    def signature_of(function: Callable[..., object], *, unwrap: bool) -> inspect.Signature:
        return inspect.signature(
            function, follow_wrapped=unwrap, annotation_format=annotationlib.Format.FORWARDREF
        )

else:

    def own_annotations(cls: type) -> Mapping[str, object]:
        return inspect.get_annotations(cls)

    def signature_of(function: Callable[..., object], *, unwrap: bool) -> inspect.Signature:
        return inspect.signature(function, follow_wrapped=unwrap)


class Unresolved(Exception):
    """An annotation names something that does not exist, or does not exist yet."""


class Scope:
    """The names that the annotations of one class or function can see.

    A quoted annotation may name a local of the function around the definition. Those live
    only in that function's frame, so the scope holds on to the frame if it is still running.
    """

    def __init__(self, owner: object, fallback: Mapping[str, object] | None = None) -> None:
        module = sys.modules.get(getattr(owner, "__module__", ""))
        self._globals: dict[str, object] = getattr(owner, "__globals__", None) or (
            vars(module) if module else {}
        )
        self._owner = owner
        self.has_evaluated = False
        self._frames = list(_enclosing_frames(owner))
        self._own = {p.__name__: p for p in getattr(owner, "__type_params__", ())}
        if isinstance(owner, type):
            self._own |= {k: v for k, v in vars(owner).items() if isinstance(v, type)}
            self._own[owner.__name__] = owner
        self._fallback = fallback if fallback is not None else {}
        # Once a frame is gone, a name may as well have been its local as be a global.
        running = sum(bool(f.f_code.co_flags & inspect.CO_NEWLOCALS) for f in self._frames)
        self._lost_locals = getattr(owner, "__qualname__", "").count("<locals>") > running

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return Scope, (self._owner,)

    def release(self) -> None:
        """Let go of the frames, once the owner's own annotations are resolved."""
        self._lost_locals = self._lost_locals or bool(self._frames)
        self._frames = []

    def evaluate(self, text: str) -> object:
        self.has_evaluated = True
        inner = [self._own, *(f.f_locals for f in self._frames if f.f_locals is not f.f_globals)]
        outer = [self._globals, *(frame.f_globals for frame in self._frames), vars(builtins)]
        outer.insert(0 if self._lost_locals else len(outer), dict(self._fallback))
        names = ChainMap(*inner, *outer)
        try:
            return eval(_compiled(text), {}, names)
        except RegistrationError:
            raise
        except Exception as error:
            raise Unresolved(f"{text!r} ({error})") from None

    def alternatives(self, annotation: object, depth: int = 0) -> Iterator[object]:
        """Yield the members of a union, with quotes, aliases and qualifiers peeled off."""
        if depth > 50:
            raise Unresolved(f"{annotation!r} (it refers to itself)")
        inner = self.peel(annotation)
        if inner is None:
            yield NoneType if annotation is None else annotation
        for member in inner or ():
            yield from self.alternatives(member, depth + 1)

    def peel(self, annotation: object) -> tuple[object, ...] | None:
        """Take one layer off an annotation, if it has any. A union gives all its members."""
        if annotation is None or type(annotation) is type:
            return None
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if isinstance(annotation, str):
            return (self.evaluate(annotation),)
        if isinstance(annotation, typing.ForwardRef):
            return (self._follow(annotation),)
        if origin in (typing.Union, UnionType):
            return arguments
        if origin in (typing.Annotated, typing.Final):
            return arguments[:1]
        if isinstance(annotation, typing.NewType):
            return (annotation.__supertype__,)
        if isinstance(annotation, typing.TypeVar):
            return annotation.__constraints__ or (annotation.__bound__ or object,)
        if is_alias(origin or annotation):
            try:
                return (getattr(origin or annotation, "__value__"),)  # noqa: B009
            except NameError as error:
                raise Unresolved(f"{annotation!r} ({error})") from None
        if annotation is typing.Self and isinstance(self._owner, type):
            return (self._owner,)
        if annotation is typing.LiteralString:
            return (str,)
        return (object,) if annotation is typing.Any else None

    def _follow(self, reference: typing.ForwardRef) -> object:
        if sys.version_info >= (3, 14):
            try:
                return reference.evaluate()
            except Exception:
                pass  # The name may still be a local, or an op of the dialect.
        return self.evaluate(reference.__forward_arg__)


def is_alias(annotation: object) -> bool:
    """Tell whether a `type` statement made this, or its twin in `typing_extensions`."""
    return type(annotation).__name__ == "TypeAliasType"


@functools.lru_cache(maxsize=1024)
def _compiled(annotation: str) -> CodeType:
    return compile(annotation.strip(), "<annotation>", "eval")


def _enclosing_frames(owner: object) -> Iterator[FrameType]:
    """Yield the running frames whose code lexically contains `owner`, innermost first."""
    name, module = getattr(owner, "__qualname__", ""), getattr(owner, "__module__", None)
    if "." not in name and module in sys.modules:
        return
    frame = inspect.currentframe()
    while frame is not None:
        code = frame.f_code.co_qualname
        encloses = name.startswith(f"{code}.") or code == "<module>"
        if encloses and frame.f_globals.get("__name__", "builtins") == module:
            yield frame
        frame = frame.f_back
