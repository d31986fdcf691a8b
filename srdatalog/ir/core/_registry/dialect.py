"""The registry: a `Dialect` holds ops and rules, and a `Compiler` holds dialects."""

import dataclasses
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from .._base.errors import RegistrationError, UnknownNameError
from .._base.op import Op, display_name
from .._base.report import VerificationError
from .._base.wording import brief, is_core, source_location, suggest, with_hint
from .._ops.annotations import own_annotations
from .._ops.layout import layout_of, prepare
from .callables import describe, is_anonymous
from .rules import Lowering, Rewrite, Rule, is_dialect_name

# Not simply a sequence of either, since one `str` is a sequence of strings.
VerifierResult: TypeAlias = (
    Iterable[VerificationError]
    | list[str]
    | list[VerificationError | str]
    | tuple[VerificationError | str, ...]
    | Iterator[VerificationError | str]
)


class Dialect:
    """A named family of ops, with the rules and the verifier that decorators register on it."""

    def __init__(self, name: str, ops: Iterable[type[Op]] = ()) -> None:
        self._defined = caller()
        if not is_dialect_name(name):
            problem = f"{brief(name)}{self._defined} is no dialect name"
            hint = 'use dot-separated identifiers, such as "iir.cf"'
            raise RegistrationError(with_hint(problem, hint))
        self._name = name
        self._ops: list[type[Op]] = []
        self._ops_by_name: dict[str, type[Op]] = {}
        self._lowerings: list[Lowering] = []
        self._rewrites: list[Rewrite] = []
        self._rules: dict[str, Rule] = {}  # By id, in the order of definition.
        self._anonymous: Counter[tuple[str, type[Op]]] = Counter()
        self._namesakes: dict[str, list[Rule]] = {}
        self._verifier: Callable[..., VerifierResult] | None = None
        for cls in ops:
            self._add_op(cls, self._defined)

    @property
    def name(self) -> str:
        return self._name

    @property
    def ops(self) -> Sequence[type[Op]]:
        return self._ops

    @property
    def lowerings(self) -> Sequence[Lowering]:
        return self._lowerings

    @property
    def rewrites(self) -> Sequence[Rewrite]:
        return self._rewrites

    @property
    def verifier(self) -> Callable[..., VerifierResult] | None:
        return self._verifier

    def __repr__(self) -> str:
        return f"Dialect(name={self.name!r})"

    def _add_op(self, cls: type[Op], defined: str) -> None:
        if not (isinstance(cls, type) and issubclass(cls, Op)):
            problem = f'dialect "{self.name}"{defined} lists {brief(cls)}, which is no op class'
            raise RegistrationError(with_hint(problem, "list subclasses of Op"))
        if cls.__name__ in self._ops_by_name:
            problem = f'dialect "{self.name}" already has an op named {cls.__name__}{defined}'
            raise RegistrationError(with_hint(problem, "rename one of them"))
        for base, field in _ignored_fields(cls):
            problem = f"op {cls.__name__}{defined}: {base} declares the field {field}"
            hint = f"decorate {base} with @operation(dialect) or @dataclass(frozen=True)"
            raise RegistrationError(with_hint(f"{problem}, but is no dataclass", hint))
        prepare(cls, self._ops_by_name, defined)
        if "__dialect_name__" not in vars(cls):
            type.__setattr__(cls, "__dialect_name__", self.name)
        self._ops.append(cls)
        self._ops_by_name[cls.__name__] = cls

    def _add_rule(self, rule: Lowering | Rewrite, *, named: bool) -> None:
        name, anonymous = rule.name, not named and is_anonymous(rule.apply)
        if anonymous:
            self._anonymous[name, rule.matches] += 1
            name = f"{name}#{self._anonymous[name, rule.matches]}"
        prefix = f"{self.name}:{name}:"
        rule_id = prefix + rule.matches.__name__
        namesakes = self._namesakes.setdefault(rule_id, [])
        for other in namesakes:
            if other.matches is rule.matches or not (anonymous or other.apply == rule.apply):
                problem = (
                    f"rule {rule_id} is already registered: {describe(other.apply)} "
                    f"and {describe(rule.apply)} have the same id"
                )
                raise RegistrationError(with_hint(problem, "rename one, or pass name="))
        # Where ops of several dialects share a name, each id has the dialect, whichever came first.
        if len(namesakes) == 1:
            renamed = {rule_id: prefix + display_name(namesakes[0].matches)}
            self._rules = {renamed.get(key, key): each for key, each in self._rules.items()}
        if namesakes:
            rule_id = prefix + display_name(rule.matches)
            rule_id += f"#{len(namesakes) + 1}" * (rule_id in self._rules)
        namesakes.append(rule)
        self._rules[rule_id] = rule
        if isinstance(rule, Lowering):
            self._lowerings.append(rule)
        else:
            self._rewrites.append(rule)

    def _set_verifier(self, function: Callable[..., VerifierResult]) -> None:
        if self._verifier is not None:
            problem = (
                f'a verifier is already registered on "{self.name}": {describe(self._verifier)}, '
                f"so {describe(function)} cannot be"
            )
            raise RegistrationError(with_hint(problem, "call both checks from one verifier"))
        self._verifier = function


class Compiler:
    """The dialects that make up one compiler."""

    def __init__(self) -> None:
        self._dialects: dict[str, Dialect] = {}
        self._owners: dict[type, Dialect] = {}
        self._ops_seen: dict[str, int] = {}

    @property
    def dialects(self) -> Sequence[Dialect]:
        """The dialects, in the order of registration."""
        return list(self._dialects.values())

    def register_dialect(self, dialect: Dialect) -> None:
        require_dialect(dialect, "register_dialect(dialect)")
        if (other := self._dialects.get(dialect.name)) is not None:
            problem = f'a dialect named "{dialect.name}" is already registered{other._defined}'
            if other is not dialect:
                problem += f", so the one{dialect._defined} cannot be"
            raise RegistrationError(with_hint(problem, "register each once, under its own name"))
        self._claim_ops(dialect)
        self._dialects[dialect.name] = dialect

    def get_dialect(self, name: str) -> Dialect:
        """Return the dialect of that name, or raise `UnknownNameError`, a `KeyError`."""
        if name not in self._dialects:
            problem = f'no dialect named "{name}" is registered'
            raise UnknownNameError(with_hint(problem, suggest(name, self._dialects)))
        return self._dialects[name]

    def _op_owners(self) -> dict[type, str]:
        """Map each op class to its dialect's name, counting ops defined since registration."""
        for dialect in self.dialects:
            if self._ops_seen[dialect.name] != len(dialect.ops):
                self._claim_ops(dialect)
        return {cls: dialect.name for cls, dialect in self._owners.copy().items()}

    def _claim_ops(self, dialect: Dialect) -> None:
        for cls in dialect.ops:
            if (owner := self._owners.get(cls, dialect)) is not dialect:
                problem = (
                    f'op {cls.__name__} belongs to both "{owner.name}"{owner._defined} '
                    f'and "{dialect.name}"{dialect._defined}'
                )
                raise RegistrationError(with_hint(problem, "list each op in one dialect"))
            layout_of(cls)
        self._owners.update(dict.fromkeys(dialect.ops, dialect))
        self._ops_seen[dialect.name] = len(dialect.ops)


def require_dialect(value: object, usage: str) -> None:
    if not isinstance(value, Dialect):
        got = describe(value) + ("" if inspect.isfunction(value) else caller())
        problem = f"expected a Dialect, but got {got}"
        raise TypeError(with_hint(problem, f"write {usage}"))


def caller() -> str:
    """Return " (file:line)" for the nearest running code outside the core."""
    frame = inspect.currentframe()
    while frame is not None and is_core(frame):
        frame = frame.f_back
    if frame is None:
        return ""
    place = source_location(frame.f_code.co_filename, frame.f_lineno)
    return f" ({place.file}:{place.line})"


def _ignored_fields(cls: type[Op]) -> Iterator[tuple[str, str]]:
    """Yield the class and name of each field that was lost for want of a decorator."""
    known = {field.name for field in dataclasses.fields(cls)}
    for base in cls.__mro__:
        if issubclass(base, Op) and "__dataclass_fields__" not in vars(base):
            for name, hint in own_annotations(base).items():
                provided = base is not cls and hasattr(cls, name)
                if not (name in known or provided or "ClassVar" in str(hint)):
                    yield base.__name__, name
