"""One dialect's rules: their ids, their order, and what running a module again does to them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .._base.errors import RegistrationError
from .._base.op import display_name
from .._base.wording import with_hint
from .._ops.reloading import ModuleRun, successor
from .callables import describe, import_path, is_anonymous, layers
from .phases import Phase, phases_by_name
from .rules import Lowering, Rewrite, Rule


@dataclass(frozen=True, eq=False)
class Entry:
    rule: Lowering | Rewrite
    is_anonymous: bool
    run: ModuleRun
    path: str
    rank: int


class Rulebook:
    def __init__(self, dialect: str) -> None:
        self.rules: dict[str, Rule] = {}  # By id, in the order of definition.
        self.lowerings: list[Lowering] = []
        self.rewrites: list[Rewrite] = []
        self._dialect = dialect
        self._entries: list[Entry] = []
        self._by_path: dict[str, list[Entry]] = {}
        self._ranks: dict[tuple[str, str, str], int] = {}  # Of the rules that were replaced.
        self._added = 0
        self._numbers: Counter[tuple[str, type]] = Counter()
        self._namesakes: dict[str, list[Rule]] = {}
        self._phases: dict[str, Entry] = {}  # The last rule to join each.

    def add(self, rule: Lowering | Rewrite, *, named: bool) -> None:
        run, path = ModuleRun.current(), import_path(rule.apply)
        anonymous = not named and is_anonymous(rule.apply)
        self._check_phase(rule, run)
        if outdated := [old for old in self._by_path.get(path, ()) if _replaces(rule, run, old)]:
            self._ranks |= {_place(old.rule, path): old.rank for old in reversed(outdated)}
            self.drop(outdated.__contains__)
        self._added += 1
        entry = Entry(rule, anonymous, run, path, self._ranks.pop(_place(rule, path), self._added))
        self._file(entry)
        if entry.rank != self._added:
            self._refile(sorted(self._entries, key=lambda each: each.rank))

    def drop(self, is_unwanted: Callable[[Entry], bool]) -> None:
        self._refile([entry for entry in self._entries if not is_unwanted(entry)])

    def follow_ops(self) -> None:
        """Point each rule whose op class has been defined again at the new class."""
        if any(successor(entry.rule.matches) for entry in self._entries):
            self._refile(list(map(_following, self._entries)))

    def _refile(self, entries: list[Entry]) -> None:
        for table in (self.rules, self._by_path, self._numbers, self._namesakes, self._phases):
            table.clear()
        for listed in (self.lowerings, self.rewrites, self._entries):
            listed.clear()
        for entry in entries:
            self._file(entry)

    def _file(self, entry: Entry) -> None:
        rule, name = entry.rule, entry.rule.name
        if entry.is_anonymous:
            self._numbers[name, rule.matches] += 1
            name = f"{name}#{self._numbers[name, rule.matches]}"
        prefix = f"{self._dialect}:{name}:"
        rule_id = prefix + rule.matches.__name__
        namesakes = self._namesakes.setdefault(rule_id, [])
        for other in namesakes:
            if other.matches is rule.matches or not (
                entry.is_anonymous or other.apply == rule.apply
            ):
                problem = (
                    f"rule {rule_id} is already registered: {describe(other.apply)} "
                    f"and {describe(rule.apply)} have the same id"
                )
                raise RegistrationError(with_hint(problem, "rename one, or pass name="))
        # Where ops of several dialects share a name, each id has the dialect, whichever came first.
        if len(namesakes) == 1:
            renamed = {rule_id: prefix + display_name(namesakes[0].matches)}
            self.rules = {renamed.get(key, key): each for key, each in self.rules.items()}
        if namesakes:
            rule_id = prefix + display_name(rule.matches)
            rule_id += f"#{len(namesakes) + 1}" if rule_id in self.rules else ""
        namesakes.append(rule)
        self.rules[rule_id] = rule
        self._entries.append(entry)
        self._by_path.setdefault(entry.path, []).append(entry)
        if isinstance(rule, Lowering):
            self.lowerings.append(rule)
        else:
            self.rewrites.append(rule)
            if rule.phase:
                self._phases[rule.phase.name] = entry

    def _check_phase(self, rule: Rule, run: ModuleRun) -> None:
        phase = phase_of(rule)
        last = self._phases.get(phase.name) if phase else None
        other = phase_of(last.rule) if last else None
        if phase and last and other and other is not phase and not run.repeats(last.run):
            phases_by_name([(describe(last.rule.apply), other), (describe(rule.apply), phase)])


def phase_of(rule: Rule) -> Phase | None:
    return rule.phase if isinstance(rule, Rewrite) else None


def _place(rule: Rule, path: str) -> tuple[str, str, str]:
    return path, rule.name, rule.matches.__name__


def _replaces(rule: Rule, run: ModuleRun, old: Entry) -> bool:
    """One function may serve under many names, and all lambdas have one, so more must agree."""
    if not run.repeats(old.run):
        return False
    if run.reloads(old.run):
        return True
    if old.is_anonymous:
        codes = [getattr(layers(x.apply)[-1], "__code__", None) for x in (rule, old.rule)]
        bodies = [code and (code.co_code, code.co_consts, code.co_names) for code in codes]
        return _place(rule, "") == _place(old.rule, "") and bodies[0] == bodies[1]
    if rule.apply == old.rule.apply:
        return _place(rule, "") == _place(old.rule, "")
    return rule.name == old.rule.name or "<" not in old.path


def _following(entry: Entry) -> Entry:
    old, rule = entry.rule.matches, entry.rule
    if (new := successor(old)) is None:
        return entry
    if any(x is old for x in getattr(layers(rule.apply)[-1], "__globals__", {}).values()):
        problem = f"{describe(rule.apply)} matches {display_name(old)}, which was defined again"
        raise RegistrationError(with_hint(problem, "reload the module of that rule as well"))
    # Not `model_copy`, which would find its parameter annotated with the earlier class.
    moved = rule.model_construct(rule.model_fields_set, **(dict(rule) | {"matches": new}))
    return Entry(moved, entry.is_anonymous, entry.run, entry.path, entry.rank)
