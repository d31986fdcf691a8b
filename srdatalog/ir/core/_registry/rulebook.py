"""One dialect's rules: their ids, their order, and what running a module again does to them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from .._base.errors import RegistrationError
from .._base.op import display_name
from .._base.wording import with_hint
from .._ops.reloading import ModuleRun, successor
from .._patterns.pattern import classes_of
from .callables import describe, import_path, is_anonymous, is_same_code, layers
from .patterns import function_of
from .phases import Phase, phases_by_name
from .rules import Lowering, Rewrite, Rule

_Place = tuple[str, str, str]  # A function's path, the rule's name, and the name of its op.


@dataclass(frozen=True, eq=False)
class Entry:
    rule: Lowering | Rewrite
    is_anonymous: bool
    run: ModuleRun
    path: str
    rank: int  # Entries are in the order of these, and those of one rank in the order they came.

    @property
    def place(self) -> _Place:
        return self.path, self.rule.name, self.rule.matches.__name__

    @property
    def function(self) -> object:
        return function_of(self.rule.apply)


class Rulebook:
    def __init__(self, dialect: str) -> None:
        self.rules: dict[str, Rule] = {}  # By id, in the order of definition.
        self.lowerings: list[Lowering] = []
        self.rewrites: list[Rewrite] = []
        self._dialect = dialect
        self._entries: list[Entry] = []
        self._by_path: dict[str, list[Entry]] = {}
        self._ranks: dict[_Place, int] = {}  # Of the rules that were replaced.
        # For each module that runs again: that run, if it has begun, and the rank it has come to.
        self._resumed: dict[str, tuple[ModuleRun | None, int]] = {}
        self._added = 0
        self._numbers: Counter[tuple[str, type]] = Counter()
        self._namesakes: dict[str, list[Rule]] = {}
        self._phases: dict[str, Entry] = {}  # The last rule to join each.

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"_resumed": {}} | state)  # An older pickle lacks that.

    def add(self, rule: Lowering | Rewrite, run: ModuleRun, *, named: bool) -> None:
        self._added += 1
        anonymous = not named and is_anonymous(function_of(rule.apply))
        entry = Entry(rule, anonymous, run, import_path(rule.apply), self._added)
        self._check_phase(rule, run)
        earlier = [old for old in self._by_path.get(entry.path, ()) if run.repeats(old.run)]
        if outdated := _replaced(entry, earlier):
            self._remove(outdated)
        rank, last = self._rank(entry), self._entries[-1].rank if self._entries else 0
        self._file(replace(entry, rank=rank))
        if rank < last:
            self._refile(sorted(self._entries, key=lambda each: each.rank))

    def drop(self, is_unwanted: Callable[[ModuleRun], bool]) -> None:
        """Remove the rules of some runs. If their modules run again, they resume at that rank."""
        if unwanted := [entry for entry in self._entries if is_unwanted(entry.run)]:
            self._resumed |= {entry.run.name: (None, entry.rank) for entry in reversed(unwanted)}
            self._remove(unwanted)

    def follow_ops(self) -> bool:
        """Point each rule whose op class has been defined again at the new class, if any has."""
        entries = list(map(_following, self._entries))
        if is_changed := entries != self._entries:
            self._refile(entries)
        return is_changed

    def _remove(self, entries: list[Entry]) -> None:
        self._ranks |= {entry.place: entry.rank for entry in reversed(entries)}
        removed = set(entries)
        self._refile([entry for entry in self._entries if entry not in removed])

    def _rank(self, entry: Entry) -> int:
        """A rule that is defined again keeps its rank, but follows those above it in its file."""
        since, reached = self._resumed.get(entry.run.name, (None, 0))
        if since is not None and entry.run.repeats(since):
            reached = 0
        if rank := max(self._ranks.pop(entry.place, 0), reached):
            self._resumed[entry.run.name] = entry.run, rank
        return rank or entry.rank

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
        elif self._is_another_pattern(rule):
            self._numbers[name, rule.matches] += 1
            name = f"{name}#{self._numbers[name, rule.matches] + 1}"
        prefix = f"{self._dialect}:{name}:"
        rule_id = prefix + rule.matches.__name__
        namesakes = self._namesakes.setdefault(rule_id, [])
        for other in namesakes:
            if other.matches is rule.matches or not (
                entry.is_anonymous or function_of(other.apply) == entry.function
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

    def _is_another_pattern(self, rule: Rule) -> bool:
        """Tell whether the rule's function is registered for its op already, by other patterns."""
        stacked = [
            entry.rule.pattern
            for entry in (self._by_path.get(import_path(rule.apply), ()) if rule.pattern else ())
            if entry.rule.name == rule.name
            and entry.rule.matches is rule.matches
            and entry.function == function_of(rule.apply)
        ]
        return bool(stacked) and None not in stacked and rule.pattern not in stacked

    def _check_phase(self, rule: Rule, run: ModuleRun) -> None:
        phase = phase_of(rule)
        last = self._phases.get(phase.name) if phase else None
        other = phase_of(last.rule) if last else None
        if phase and last and other and other is not phase and not run.repeats(last.run):
            phases_by_name([(describe(last.rule.apply), other), (describe(rule.apply), phase)])


def phase_of(rule: Rule) -> Phase | None:
    return rule.phase if isinstance(rule, Rewrite) else None


def _replaced(new: Entry, earlier: list[Entry]) -> list[Entry]:
    """Choose what a notebook's rule replaces, of those that earlier cells made from its path.

    A cell that was edited looks just like a new cell. So a rule is known by its name and its op,
    and is refused if it might as well be an edited rule as a further one.
    """
    namesakes = [old for old in earlier if old.rule.name == new.rule.name]
    same = [old for old in namesakes if old.place == new.place]
    if reused := [old for old in namesakes if old.function == new.function]:
        return [old for old in reused if old in same and _pattern_name(old) == _pattern_name(new)]
    if new.is_anonymous:
        repeated = [old for old in same if is_same_code(old.function, new.function)]
        if same and not repeated:
            raise _unknowable(new, same[0], "give each a name=")
        return [old for old in repeated if _pattern_name(old) == _pattern_name(new)][:1]
    if same:  # With the decorators that were stacked on that function.
        return [old for old in earlier if any(old.function == each.function for each in same)]
    if namesakes and "<" not in new.path and new.rule.name != "_":
        raise _unknowable(new, namesakes[0], "to keep both, rename this one")
    return []


def _pattern_name(entry: Entry) -> str | None:
    return entry.rule.pattern.name if entry.rule.pattern else None


def _unknowable(new: Entry, old: Entry, fix: str) -> RegistrationError:
    one, other = (f"{describe(x.rule.apply)} on {x.rule.matches.__name__}" for x in (new, old))
    problem = f"cannot tell whether {one} replaces {other}, from an earlier cell, or adds to it"
    return RegistrationError(
        with_hint(problem, f"{fix}; to replace it, run the cells again from the dialect's own")
    )


def _following(entry: Entry) -> Entry:
    old, rule = entry.rule.matches, entry.rule
    if rule.pattern and (stale := list(filter(successor, classes_of(rule.pattern)))):
        problem = (
            f"{describe(rule.apply)} has the pattern {rule.pattern.name}, "
            f"which holds {min(map(display_name, stale))} as it was before it was defined again"
        )
        raise RegistrationError(with_hint(problem, "define that pattern and its rule again too"))
    if (new := successor(old)) is None:
        return entry
    if any(x is old for x in getattr(layers(rule.apply)[-1], "__globals__", {}).values()):
        problem = f"{describe(rule.apply)} matches {display_name(old)}, which was defined again"
        raise RegistrationError(with_hint(problem, "reload the module of that rule as well"))
    # Not `model_copy`, which would find its parameter annotated with the earlier class.
    moved = rule.model_construct(rule.model_fields_set, **(dict(rule) | {"matches": new}))
    return replace(entry, rule=moved)
