"""`Dialect`: ops, and the rules and the verifier that decorators register on them."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from pydantic import BaseModel

from .._base.errors import RegistrationError
from .._base.op import Location, Op
from .._base.report import VerificationError
from .._base.wording import brief, is_core, source_location, with_hint
from .._ops.annotations import own_annotations
from .._ops.layout import layout_of, prepare
from .._ops.marks import Namespace
from .._ops.reloading import ModuleRun, note_run, run_of
from .callables import describe, import_path
from .phases import is_dialect_name
from .rulebook import Rulebook
from .rules import Lowering, Rewrite, Rule

# Not simply a sequence of either, since one `str` is a sequence of strings.
VerifierResult: TypeAlias = (
    Iterable[VerificationError]
    | list[str]
    | list[VerificationError | str]
    | tuple[VerificationError | str, ...]
    | Iterator[VerificationError | str]
)


class Dialect:
    """A named family of ops, with the rules and the verifier that decorators register on it.

    In a `graph` dialect an op is a node: one value, computed once, with any number of users.
    """

    def __init__(self, name: str, ops: Iterable[type[Op]] = (), *, graph: bool = False) -> None:
        self._defined = caller()
        if not is_dialect_name(name):
            problem = f"{brief(name)}{self._defined} is no dialect name"
            hint = 'use dot-separated identifiers, such as "iir.cf"'
            raise RegistrationError(with_hint(problem, hint))
        self._name = name
        self._graph = graph
        self._places: dict[str, Location | None] = {name: calling_place()}  # By public name.
        self._ops: list[type[Op]] = []
        self._ops_by_name: dict[str, type[Op]] = {}
        self._book = Rulebook(name)
        self._verifier: Callable[..., VerifierResult] | None = None
        self._verifier_config: type[BaseModel] | None = None
        self._verifier_run = ModuleRun(None)
        self._revision = 0  # It rises with each registration.
        self._names_at = -1, frozenset[Namespace]()
        for cls in ops:
            self._add_op(cls, self._defined)

    @property
    def name(self) -> str:
        """Identifiers with dots between them, such as `iir.cf`."""
        return self._name

    @property
    def graph(self) -> bool:
        """Whether an op is one node for all of its users, and not one op at each position."""
        return self._graph

    @property
    def ops(self) -> Sequence[type[Op]]:
        """The op classes, in the order of definition."""
        return self._ops

    @property
    def lowerings(self) -> Sequence[Lowering]:
        """What `@lowering` has registered here, in the order of definition."""
        return self._book.lowerings

    @property
    def rewrites(self) -> Sequence[Rewrite]:
        """What `@rewrite` has registered here, in the order of definition."""
        return self._book.rewrites

    @property
    def verifier(self) -> Callable[..., VerifierResult] | None:
        """The function that `@verifier` has registered here, if any."""
        return self._verifier

    def __repr__(self) -> str:
        return f"Dialect(name={self.name!r})"

    @property
    def _rules(self) -> dict[str, Rule]:
        """The rules by id, in the order of definition."""
        return self._book.rules

    def _namespaces(self) -> frozenset[Namespace]:
        if self._names_at[0] != self._revision:
            marks = (field.mark for cls in self._ops for field in layout_of(cls).fields)
            self._names_at = self._revision, frozenset(mark.namespace for mark in marks if mark)
        return self._names_at[1]

    def _add_op(self, cls: type[Op], defined: str) -> None:
        if not (isinstance(cls, type) and issubclass(cls, Op)):
            problem = f'dialect "{self.name}"{defined} lists {brief(cls)}, which is no op class'
            raise RegistrationError(with_hint(problem, "list subclasses of Op"))
        if run_of(cls) is None:
            note_run(cls)
        old = self._ops_by_name.get(cls.__name__)
        if old is not None and not _redefines(cls, old):
            problem = f'dialect "{self.name}" already has an op named {cls.__name__}{defined}'
            raise RegistrationError(with_hint(problem, "rename one of them"))
        for base, field in _ignored_fields(cls):
            problem = f"op {cls.__name__}{defined}: {base} declares the field {field}"
            hint = f"decorate {base} with @operation(dialect) or @dataclass(frozen=True)"
            raise RegistrationError(with_hint(f"{problem}, but is no dataclass", hint))
        prepare(cls, self._ops_by_name, defined)
        if "__dialect_name__" not in vars(cls):
            type.__setattr__(cls, "__dialect_name__", self.name)
            type.__setattr__(cls, "__graph__", self.graph)
        if old is None:
            self._ops.append(cls)
        else:
            self._ops[self._ops.index(old)] = cls
            type.__setattr__(old, "__successor__", cls)
        self._ops_by_name[cls.__name__] = cls
        self._places[f"{self.name}.{cls.__name__}"] = calling_place()
        self._revision += 1

    def _add_rule(self, rule: Lowering | Rewrite, *, named: bool) -> None:
        self._book.add(rule, named=named)
        self._revision += 1

    def _set_verifier(
        self, function: Callable[..., VerifierResult], config: type[BaseModel] | None
    ) -> None:
        run, old = ModuleRun.current(), self._verifier
        is_rerun = run.repeats(self._verifier_run) and import_path(old) == import_path(function)
        if old is not None and not is_rerun:
            problem = (
                f'a verifier is already registered on "{self.name}": {describe(old)}, '
                f"so {describe(function)} cannot be"
            )
            raise RegistrationError(with_hint(problem, "call both checks from one verifier"))
        self._verifier, self._verifier_config, self._verifier_run = function, config, run
        self._revision += 1


def _redefines(cls: type[Op], old: type[Op]) -> bool:
    run, earlier = run_of(cls), run_of(old)
    is_rerun = run is not None and earlier is not None and run.repeats(earlier)
    return is_rerun and import_path(cls) == import_path(old)


def require_dialect(value: object, usage: str) -> None:
    if not isinstance(value, Dialect):
        got = describe(value) + ("" if inspect.isfunction(value) else caller())
        problem = f"expected a Dialect, but got {got}"
        raise TypeError(with_hint(problem, f"write {usage}"))


def calling_place() -> Location | None:
    """Locate the nearest running code outside the core."""
    frame = inspect.currentframe()
    while frame is not None and is_core(frame):
        frame = frame.f_back
    return source_location(frame.f_code.co_filename, frame.f_lineno) if frame else None


def caller() -> str:
    """Return " (file:line)" for that code."""
    place = calling_place()
    return f" ({place.file}:{place.line})" if place else ""


def _ignored_fields(cls: type[Op]) -> Iterator[tuple[str, str]]:
    """Yield the class and name of each field that was lost for want of a decorator."""
    known = {field.name for field in dataclasses.fields(cls)}
    for base in cls.__mro__:
        if issubclass(base, Op) and "__dataclass_fields__" not in vars(base):
            for name, hint in own_annotations(base).items():
                provided = base is not cls and hasattr(cls, name)
                if not (name in known or provided or "ClassVar" in str(hint)):
                    yield base.__name__, name
