"""What a program declares, and the kinds of the values in its rules."""

from collections.abc import Iterable, Mapping

from ..expr import Call, Expr, Function, Kind, Number, Symbol, Var
from .ops import (
    Aggregator,
    Atom,
    Cast,
    Constraint,
    Declaration,
    Literal,
    Program,
    Reduce,
    TypeDeclaration,
)


class Schema:
    """A program's relations and types. Of two declarations of one name, the first counts."""

    def __init__(self, program: Program | None = None) -> None:
        self.relations: dict[str, Declaration] = {}
        self.types: dict[str, TypeDeclaration] = {}
        self.kinds: dict[str, Kind] = {kind.value: kind for kind in Kind}  # By type name.
        if program is not None:
            self.read(program)

    def read(self, program: Program) -> None:
        users: dict[str, list[str]] = {}
        for item in program.items:
            if isinstance(item, Declaration):
                self.relations.setdefault(item.name, item)
            elif isinstance(item, TypeDeclaration) and item.name not in self.types:
                self.types[item.name] = item
                for member in item.members:
                    users.setdefault(member, []).append(item.name)
        known = list(self.kinds)
        for name in known:
            for user in users.get(name, ()):
                if user not in self.kinds:
                    self.kinds[user] = self.kinds[name]
                    known.append(user)

    def columns(self, relation: str) -> tuple[Kind, ...]:
        """Return the kinds of a relation's columns, in a program that has been verified."""
        return tuple(self.kinds[column.type] for column in self.relations[relation].columns)

    def expected(self, atom: Atom) -> list[tuple[Expr, Kind]]:
        """Pair each argument with the kind of its column, as far as those are known."""
        declared = self.relations.get(atom.relation)
        if declared is None or len(declared.columns) != len(atom.arguments):
            return []
        pairs = zip(atom.arguments, declared.columns, strict=True)
        return [(value, self.kinds[c.type]) for value, c in pairs if c.type in self.kinds]

    def infer(self, body: Iterable[Literal]) -> dict[str, Kind]:
        """Give each variable of a normal body the kind of what first binds it."""
        kinds: dict[str, Kind] = {}
        equations: list[tuple[Expr, Expr]] = []
        literals = list(body)
        for literal in literals:
            match literal:
                case Atom():
                    for value, kind in self.expected(literal):
                        if isinstance(variable := uncast(value), Var):
                            kinds.setdefault(variable.name, kind)
                case Constraint(Call(Function.EQUAL, (left, right))):
                    equations += [(uncast(left), right), (uncast(right), left)]
                case Reduce(name, _, aggregator, target, inner):
                    is_sum = aggregator is Aggregator.SUM
                    equations.append((Var(name), Number(0) if is_sum else target))
                    literals += inner
        size = -1
        while size < len(kinds):
            size = len(kinds)
            for variable, value in equations:
                if isinstance(variable, Var) and (found := kind_of(value, kinds)):
                    kinds.setdefault(variable.name, found)
        return kinds


def uncast(value: Expr) -> Expr:
    while isinstance(value, Cast):
        value = value.value
    return value


def kind_of(value: Expr, kinds: Mapping[str, Kind]) -> Kind | None:
    match uncast(value):
        case Number():
            return Kind.NUMBER
        case Symbol():
            return Kind.SYMBOL
        case Var(name):
            return kinds.get(name)
        case Call(function, arguments):
            return function.result or (kind_of(arguments[0], kinds) if arguments else None)
    return None
