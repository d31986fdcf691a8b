"""`Compiler`: the dialects that make up one compiler."""

import functools
import warnings
from collections.abc import Collection, Iterable, Sequence
from typing import Protocol

from .._base.errors import RegistrationError, UnknownNameError
from .._base.wording import suggest, with_hint
from .._ops.commuting import check_commutative
from .._ops.layout import layout_of
from .callables import describe
from .dialect import Dialect, require_dialect
from .journal import note_change
from .phases import Phase, phases_by_name
from .plugins import Plugin, Rejection, entry_points_of, is_shipped, load_plugins, offered


class _Discover(Protocol):
    def __call__(self, group: str, *, needed: Iterable[str] = ()) -> "Compiler": ...


class _Discovery:
    """Register the dialects of an entry-point group, and return the compiler.

    Called on the class, it starts from an empty compiler. A plugin that fails to load is a warning.
    An entry point that is named in `needed` must exist and load, or `RegistrationError` is raised.
    """

    def __get__(self, compiler: "Compiler | None", cls: "type[Compiler]") -> _Discover:
        return functools.partial(_discover, cls() if compiler is None else compiler)


class Compiler:
    """The dialects that make up one compiler."""

    discover: _Discovery = _Discovery()

    def __init__(self) -> None:
        self._dialects: dict[str, Dialect] = {}
        self._owners: dict[type, Dialect] = {}
        self._failures: dict[str, str] = {}  # Why a plugin did not load, by its entry point's name.
        self._cache: tuple[int, dict[object, object]] = -1, {}

    @property
    def dialects(self) -> Sequence[Dialect]:
        """The dialects, in the order of registration."""
        return list(self._dialects.values())

    def register_dialect(self, dialect: Dialect) -> None:
        """Add a dialect. What is registered on it later counts too."""
        require_dialect(dialect, "register_dialect(dialect)")
        if (other := self._dialects.get(dialect.name)) is not None:
            problem = f'a dialect named "{dialect.name}" is already registered{other._defined}'
            if other is not dialect:
                problem += f", so the one{dialect._defined} cannot be"
            raise RegistrationError(with_hint(problem, "register each once, under its own name"))
        if any(rule.phase for rule in dialect.rewrites):
            phases_of([*self.dialects, dialect])
        self._claim_ops(dialect)
        self._dialects[dialect.name] = dialect
        note_change(self, lambda: self._unregister(dialect))

    def get_dialect(self, name: str) -> Dialect:
        """Return the dialect of that name, or raise `UnknownNameError`, a `KeyError`."""
        if name not in self._dialects:
            problem = f'no dialect named "{name}" is registered'
            hint = self._failures.get(name) or suggest(name, self._dialects)
            raise UnknownNameError(with_hint(problem, hint))
        return self._dialects[name]

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_cache": (-1, {})}

    def _unregister(self, dialect: Dialect) -> None:
        if self._dialects.get(dialect.name) is dialect:
            del self._dialects[dialect.name]
            self._owners = {cls: d for cls, d in self._owners.items() if d is not dialect}
            self._cache = -1, {}

    def _derived(self) -> dict[object, object]:
        """Return a table for what is worked out from the registry. A registration empties it."""
        revision = 0
        for dialect in list(self._dialects.values()):
            revision += dialect._revision + 1
        if self._cache[0] != revision:
            self._cache = revision, {}
        return self._cache[1]

    def _op_owners(self) -> dict[type, str]:
        """Map each op class to its dialect's name, counting ops defined since registration."""
        derived = self._derived()
        if not isinstance(owners := derived.get("owners"), dict):
            for dialect in self.dialects:
                self._claim_ops(dialect)
                dialect._settle()
            owners = {cls: dialect.name for dialect in self.dialects for cls in dialect.ops}
            derived["owners"] = owners
        return owners

    def _claim_ops(self, dialect: Dialect) -> None:
        for cls in dialect.ops:
            if (owner := self._owners.get(cls, dialect)) is not dialect:
                problem = (
                    f'op {cls.__name__} belongs to both "{owner.name}"{owner._defined} '
                    f'and "{dialect.name}"{dialect._defined}'
                )
                raise RegistrationError(with_hint(problem, "list each op in one dialect"))
            layout_of(cls)
            check_commutative(cls)
        self._owners.update(dict.fromkeys(dialect.ops, dialect))


def phases_of(dialects: Iterable[Dialect]) -> dict[str, Phase]:
    joined = {id(rule.phase): rule for dialect in dialects for rule in dialect.rewrites}
    return phases_by_name((describe(r.apply), r.phase) for r in joined.values() if r.phase)


def _discover(compiler: Compiler, group: str, *, needed: Iterable[str] = ()) -> Compiler:
    entries = entry_points_of(group)
    failures = load_plugins(entries, functools.partial(_register, compiler))
    compiler._failures |= failures
    installed = [entry.name for entry in entries]
    for name in [needed] if isinstance(needed, str) else needed:
        if name not in installed:
            problem = f'the group "{group}" has no entry point "{name}"'
            hint = f"install the package that offers it; {suggest(name, installed)}"
            raise RegistrationError(with_hint(problem, hint))
        if name in failures:
            raise RegistrationError(with_hint(failures[name], "repair that package"))
    for failure in failures.values():
        warnings.warn(failure, stacklevel=2)
    return compiler


def _register(compiler: Compiler, plugins: Sequence[Plugin]) -> Rejection | None:
    """Register what some plugins offer, up to the first that is refused."""
    for plugin in plugins:
        for dialect in offered(plugin.found, Dialect):
            try:
                if compiler._dialects.get(dialect.name) is not dialect:
                    compiler.register_dialect(dialect)
            except RegistrationError as error:
                return Rejection(plugin, (plugin.entry.name, f"cannot register {plugin}: {error}"))
    return None


def installed_compiler(
    group: str, wanted: Collection[str] = (), *, keep_faulty: bool = False
) -> tuple[Compiler, dict[str, str]]:
    """Gather the dialects of a group that work together, and say what is wrong with the others.

    If a package's dialect has the name of a shipped one, the shipped ones are left out, unless one
    that only they have is `wanted`.
    """
    compiler = Compiler()

    def register(plugins: Sequence[Plugin]) -> Rejection | None:
        own = [plugin for plugin in plugins if is_shipped(plugin.entry)]
        others = [plugin for plugin in plugins if plugin not in own]
        shipped = {d.name: d for plugin in own for d in offered(plugin.found, Dialect)}
        theirs = {d: plugin for plugin in others for d in offered(plugin.found, Dialect)}
        rivals = {d.name: plugin for d, plugin in theirs.items() if shipped.get(d.name, d) is not d}
        if rivals and not (shipped.keys() - rivals.keys()).isdisjoint(wanted):
            return Rejection(next(iter(rivals.values())), None)
        if rejection := _register(compiler, others if rivals else [*own, *others]):
            return rejection
        if keep_faulty or not (faulty := _unmet(compiler, theirs.keys() - set(shipped.values()))):
            return None
        dialect, missing = faulty
        failure = f'{theirs[dialect]} needs the dialect "{missing}", which is not installed'
        return Rejection(theirs[dialect], (dialect.name, failure))

    failures = load_plugins(entry_points_of(group), register)
    compiler._failures |= failures
    return compiler, failures


def _unmet(compiler: Compiler, suspects: Collection[Dialect]) -> tuple[Dialect, str] | None:
    for dialect in (dialect for dialect in compiler.dialects if dialect in suspects):
        for rule in dialect._rules.values():
            for name in (*rule.consumes, *rule.produces):
                if name not in compiler._dialects:
                    return dialect, name
    return None
