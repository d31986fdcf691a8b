"""Random stratified programs, and an evaluator for them that shares nothing with the compiler.

A term is a tuple: ("var", name), ("const", value), ("any",) or (operator, left, right).
The literals of a body are generated in an order in which they can be evaluated.
"""

import ctypes
import operator
import random

NUMBERS, SYMBOLS = [-2, -1, 0, 1, 2, 3], ["", "a", "b", "ab", "B"]
EXTREMES = [-(2**31), 1 - 2**31, 2**31 - 2, 2**31 - 1]
MOST_FREE = 5  # A rule of more unrelated variables can have millions of solutions.
COMPARISONS = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge,
}  # fmt: skip
OPERATORS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "bxor": operator.xor,
    "/": lambda a, b: int(a / b), "%": lambda a, b: a - b * int(a / b), "min": min, "max": max,
}  # fmt: skip


class RandomProgram:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.numbers = NUMBERS + EXTREMES * (self.random.random() < 0.3)
        self.kinds, self.level, self.rules, self.facts = {}, {}, [], {}
        for number in range(self.random.randint(3, 7)):
            name, arity = f"r{number}", self.random.choice([0, 1, 1, 2, 2, 2, 3])
            self.kinds[name] = [self.random.choice("nnns") for _ in range(arity)]
            self.level[name] = number // 2 if number < 2 else 1 + number // 4
            size = self.random.choice([3, 8, 14] if number < 2 else [0, 0, 2])
            self.facts[name] = {
                tuple(self.constant(kind)[1] for kind in self.kinds[name]) for _ in range(size)
            }
        for name in list(self.kinds)[2:]:
            self.rules += [self.rule(name) for _ in range(self.random.randint(1, 3))]

    def constant(self, kind):
        return "const", self.random.choice(self.numbers if kind == "n" else SYMBOLS)

    def new_variable(self, kind, scope):
        self.count += 1
        scope[f"v{self.count}"] = kind
        return "var", f"v{self.count}"

    def known(self, kind, scope):
        names = [name for name in scope if scope[name] == kind]
        use_one = names and self.random.random() < 0.9
        return ("var", self.random.choice(names)) if use_one else self.constant(kind)

    def term(self, kind, scope):
        if self.random.random() < 0.7:
            return self.known(kind, scope)
        signs = ["+", "-", "*", "bxor", "min", "max"] if kind == "n" else ["min", "max"]
        return self.random.choice(signs), self.term(kind, scope), self.known(kind, scope)

    def relation(self, below):
        return self.random.choice([name for name in self.kinds if self.level[name] < below])

    def atom(self, below, scope):
        name, arguments = self.relation(below), []
        for kind in self.kinds[name]:
            roll = self.random.random()
            if roll < 0.15:
                arguments.append(("any",))
            elif (roll < 0.55 and len(scope) < MOST_FREE) or kind not in scope.values():
                arguments.append(self.new_variable(kind, scope))
            else:
                arguments.append(self.term(kind, scope))
        return "atom", name, arguments

    def condition(self, level, scope):
        if self.random.random() < 0.4:
            name = self.relation(level)
            terms = [self.term(kind, scope) for kind in self.kinds[name]]
            return "not", ("atom", name, [self.random.choice([t, t, ("any",)]) for t in terms])
        kind, sign = self.random.choice("nnns"), self.random.choice(list(COMPARISONS))
        return "compare", sign, self.term(kind, scope), self.term(kind, scope)

    def aggregate(self, level, scope):
        inner = dict(scope) if self.random.random() < 0.7 else {}
        body = [self.atom(level, inner) for _ in range(self.random.randint(1, 2))]
        body += [self.condition(level, inner)] * (self.random.random() < 0.3)
        own = {name: kind for name, kind in inner.items() if name not in scope}
        word = self.random.choice(["count", "count", "sum", "min", "max"])
        kind = self.random.choice("nnns") if word in ("min", "max") else "n"
        target = ("const", 1) if word == "count" else self.term(kind, own)
        return "aggregate", self.new_variable(kind, scope), word, target, body

    def rule(self, head):
        level, scope, body = self.level[head], {}, []
        for position in range(self.random.randint(1, 5)):
            roll = self.random.random() * (position > 0)
            if roll < 0.5:
                body.append(self.atom(level + 1, scope))
            elif roll < 0.65:
                body.append(self.condition(level, scope))
            elif roll < 0.72:
                options = [self.condition(level, scope) for _ in range(2)]
                negate = all(option[0] == "compare" for option in options)
                body.append(("not", ("or", options)) if negate else ("or", options))
            elif roll < 0.8:
                divisor = self.term("n", scope)
                quotient = self.random.choice("/%"), self.term("n", scope), divisor
                body.append(("compare", "!=", divisor, ("const", 0)))
                body.append(("bind", self.new_variable("n", scope), quotient))
            else:
                body.append(self.aggregate(level, scope))
        terms = [self.term(kind, scope) for kind in self.kinds[head]]
        pairs = zip(terms, self.kinds[head], strict=True)  # Numbers stay small, so it ends.
        return head, [("%", t, ("const", 5)) if kind == "n" else t for t, kind in pairs], body

    def text(self):
        lines = []
        for name, kinds in self.kinds.items():
            types = ["number" if kind == "n" else "symbol" for kind in kinds]
            lines.append(f".decl {name}({', '.join(f'c{n}: {t}' for n, t in enumerate(types))})")
            lines.append(f".input {name}")
        lines += [f".output {name}" for name in self.outputs()]
        for head, terms, body in self.rules:
            lines.append(f"{spell(('atom', head, terms))} :- {', '.join(map(spell, body))}.")
        return "\n".join(lines)

    def outputs(self):
        return list(self.kinds)[2:][-3:]

    def answer(self):
        database = {name: set(rows) for name, rows in self.facts.items()}
        for level in sorted(set(self.level.values())):
            size = -1
            while size < (size := sum(map(len, database.values()))):
                for head, terms, body in self.rules:
                    if self.level[head] == level:
                        found = solutions(body, {}, database)
                        database[head] |= {tuple(value(t, env) for t in terms) for env in found}
        return {name: sorted(database[name]) for name in self.outputs()}


def spell(part):
    match part:
        case ("var", name):
            return name
        case ("const", constant):
            return f'"{constant}"' if isinstance(constant, str) else f"({constant})"
        case ("any",):
            return "_"
        case ("atom", name, arguments):
            return f"{name}({', '.join(map(spell, arguments))})"
        case ("not", inner):
            return f"!{spell(inner)}"
        case ("or", options):
            return f"({'; '.join(map(spell, options))})"
        case ("compare", sign, left, right):
            return f"{spell(left)} {sign} {spell(right)}"
        case ("bind", variable, term):
            return f"{spell(variable)} = {spell(term)}"
        case ("aggregate", variable, word, target, body):
            head = word if word == "count" else f"{word} {spell(target)}"
            return f"{spell(variable)} = {head} : {{ {', '.join(map(spell, body))} }}"
        case ("min" | "max" as function, left, right):
            return f"{function}({spell(left)}, {spell(right)})"
        case (sign, left, right):
            return f"({spell(left)} {sign} {spell(right)})"


def value(term, env):
    match term:
        case ("var", name):
            return env[name]
        case ("const", constant):
            return constant
        case (sign, left, right):
            return wrapped(OPERATORS[sign](value(left, env), value(right, env)))


def wrapped(result):
    return ctypes.c_int32(result).value if isinstance(result, int) else result


def solutions(body, env, database):
    """List the ways to satisfy a body: one for each choice of rows."""
    envs = [env]
    for literal in body:
        envs = [new for old in envs for new in extensions(literal, old, database)]
    return envs


def extensions(literal, env, database):
    match literal:
        case ("atom", name, arguments):
            matches = (matched(arguments, row, dict(env)) for row in database[name])
            return [each for each in matches if each is not None]
        case ("not", inner):
            return [] if extensions(inner, env, database) else [env]
        case ("or", options):
            return [env] if any(extensions(each, env, database) for each in options) else []
        case ("compare", sign, left, right):
            return [env] if COMPARISONS[sign](value(left, env), value(right, env)) else []
        case ("bind", (_, name), term):
            return [{**env, name: value(term, env)}]
        case ("aggregate", (_, name), word, target, body):
            found = solutions(body, env, database)
            if sum(each[0] == "atom" for each in body) > 1:
                found = map(dict, {frozenset(each.items()) for each in found})
            values = [value(target, each) for each in found]
            if word in ("count", "sum"):
                return [{**env, name: wrapped(sum(values))}]
            return [{**env, name: OPERATORS[word](values)}] if values else []


def matched(arguments, row, env):
    for term, cell in zip(arguments, row, strict=True):
        if term[0] == "var":
            env.setdefault(term[1], cell)
        if term[0] != "any" and value(term, env) != cell:
            return None
    return env
