"""`Dialect`: ops, and the rules and the verifier that decorators register on them."""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from pydantic import BaseModel

from .._base.errors import RegistrationError
from .._base.op import Location, Op
from .._base.report import VerificationError
from .._base.wording import brief, is_core, source_location, with_hint
from .._ops.annotations import own_annotations
from .._ops.commuting import check_commutative
from .._ops.layout import layout_of, prepare
from .._ops.marks import Namespace
from .._ops.reloading import ModuleRun, note_run, run_of
from .._ops.values import adopt
from .callables import describe, import_path
from .journal import note_change, note_new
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
        if not isinstance(graph, bool):
            problem = f'dialect "{name}"{self._defined} has graph={brief(graph)}'
            raise RegistrationError(with_hint(problem, "pass True or False"))
        self._name = name
        self._graph = graph
        self._run = ModuleRun.current()
        self._runs: tuple[ModuleRun, ...] = ()  # Of the files that have registered something here.
        self._awaited = self._left_behind()
        self._places: dict[str, Location | None] = {name: calling_place()}  # By public name.
        self._ops: list[type[Op]] = []
        self._ops_by_name: dict[str, type[Op]] = {}
        self._op_runs: dict[type[Op], ModuleRun] = {}
        self._retired: dict[str, type[Op]] = {}  # Ops of a module that is being loaded again.
        self._book = Rulebook(name)
        self._verifier: Callable[..., VerifierResult] | None = None
        self._verifier_config: type[BaseModel] | None = None
        self._verifier_run = ModuleRun(None)
        self._changes = 0
        self._names_at = -1, frozenset[Namespace]()
        note_new(self)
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
        self._drop_outdated()
        return self._ops

    @property
    def lowerings(self) -> Sequence[Lowering]:
        """What `@lowering` has registered here, in the order of definition."""
        self._drop_outdated()
        return self._book.lowerings

    @property
    def rewrites(self) -> Sequence[Rewrite]:
        """What `@rewrite` has registered here, in the order of definition."""
        self._drop_outdated()
        return self._book.rewrites

    @property
    def verifier(self) -> Callable[..., VerifierResult] | None:
        """The function that `@verifier` has registered here, if any."""
        self._drop_outdated()
        return self._verifier

    def __setstate__(self, state: dict[str, object]) -> None:
        """Unpickle a dialect, perhaps one from before it had some of its attributes."""
        later: dict[str, object] = {"_graph": False, "_changes": 0, "_runs": (), "_awaited": ()}
        vars(self).update(later, _run=ModuleRun(None), _op_runs={}, _retired={})
        vars(self).update(state)

    def __repr__(self) -> str:
        return f"Dialect(name={self.name!r})"

    @property
    def _rules(self) -> dict[str, Rule]:
        """The rules by id, in the order of definition."""
        self._drop_outdated()
        return self._book.rules

    @property
    def _revision(self) -> int:
        """A number that rises whenever the ops, the rules or the verifier change."""
        self._drop_outdated()
        return self._changes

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
        run = self._begin_change()
        old = self._ops_by_name.get(cls.__name__)
        if old is not None and not _redefines(cls, old):
            problem = f'dialect "{self.name}" already has an op named {cls.__name__}{defined}'
            raise RegistrationError(with_hint(problem, "rename one of them"))
        for base, field in _ignored_fields(cls):
            problem = f"op {cls.__name__}{defined}: {base} declares the field {field}"
            hint = f"decorate {base} with @operation(dialect) or @dataclass(frozen=True)"
            raise RegistrationError(with_hint(f"{problem}, but is no dataclass", hint))
        adopt(cls)
        prepare(cls, self._ops_by_name, defined)
        if "__layout__" in vars(cls):  # Or else a compiler does this, once its types are defined.
            check_commutative(cls, defined)
        if "__dialect_name__" not in vars(cls):
            type.__setattr__(cls, "__dialect_name__", self.name)
            type.__setattr__(cls, "__graph__", self.graph)
        if old is None:
            self._ops.append(cls)
        else:
            self._ops[self._ops.index(old)] = cls
        earlier = old or self._retired.pop(cls.__name__, None)
        if earlier is not None and earlier is not cls:
            type.__setattr__(earlier, "__successor__", cls)
        self._ops_by_name[cls.__name__], self._op_runs[cls] = cls, run
        self._places[f"{self.name}.{cls.__name__}"] = calling_place()
        self._end_change(run)

    def _add_rule(self, rule: Lowering | Rewrite, *, named: bool) -> None:
        run = self._begin_change()
        self._book.add(rule, run, named=named)
        self._end_change(run)

    def _set_verifier(
        self, function: Callable[..., VerifierResult], config: type[BaseModel] | None
    ) -> None:
        run, old = self._begin_change(), self._verifier
        is_rerun = run.repeats(self._verifier_run) and import_path(old) == import_path(function)
        if old is not None and not is_rerun:
            problem = (
                f'a verifier is already registered on "{self.name}": {describe(old)}, '
                f"so {describe(function)} cannot be"
            )
            raise RegistrationError(with_hint(problem, "call both checks from one verifier"))
        self._verifier, self._verifier_config, self._verifier_run = function, config, run
        self._end_change(run)

    def _begin_change(self) -> ModuleRun:
        run = ModuleRun.current()
        if outdated := {each.frame for each in self._runs if run.reloads(each)}:
            self._drop(lambda each: each.frame in outdated)
        self._drop_outdated()
        return run

    def _end_change(self, run: ModuleRun) -> None:
        self._changes += 1
        if (run.spec or run.is_whole) and all(x.frame is not run.frame for x in self._runs):
            self._runs += (run,)
        note_change(self, lambda: self._drop(lambda each: each is run))

    def _drop_outdated(self) -> None:
        """Drop what came from imports that have failed or have been repeated.

        A dialect whose own module was loaded again stays whole, for whatever still holds it.
        """
        outdated = [run.frame for run in self._runs if run.is_void()]
        if outdated and not self._run.is_void():
            self._drop(lambda run: run.frame in outdated)

    def _drop(self, is_unwanted: Callable[[ModuleRun], bool]) -> None:
        self._runs = tuple(run for run in self._runs if not is_unwanted(run))
        self._book.drop(is_unwanted)
        for cls in [cls for cls, run in self._op_runs.items() if is_unwanted(run)]:
            self._ops.remove(cls)
            self._retired[cls.__name__] = cls
            del self._op_runs[cls], self._ops_by_name[cls.__name__]
        if is_unwanted(self._verifier_run):
            self._verifier, self._verifier_config, self._verifier_run = None, None, ModuleRun(None)
        self._changes += 1

    def _left_behind(self) -> tuple[ModuleRun, ...]:
        """If this takes the place of a dialect, list the other modules that added to that one."""
        frame = self._run.frame
        for old in list(frame.f_globals.values()) if frame and self._run.spec else ():
            if type(old) is type(self) and old.name == self.name and self._run.reloads(old._run):
                return tuple(run for run in (*old._runs, *old._awaited) if run.spec)
        return ()

    def _settle(self) -> None:
        """Before the rules are used, point them at the ops in force, or say what to load again."""
        stale = {run.name for run in self._awaited if run.name in sys.modules and not run.is_void()}
        if stale:
            problem = (
                f'dialect "{self.name}"{self._defined} was defined again, '
                f"so it lacks what {', '.join(sorted(stale))} had registered on it"
            )
            raise RegistrationError(with_hint(problem, "reload each of those modules as well"))
        self._changes += self._book.follow_ops()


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
