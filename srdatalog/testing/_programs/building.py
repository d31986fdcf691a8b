"""Making a value of some sort: at random, from the corpus, and from what a rule mentions."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import cache
from itertools import islice
from random import Random
from typing import TypeVar

from srdatalog.ir.core import Op, Refers, walk
from srdatalog.ir.core._ops import FrozenMapping, exact, layout_of
from srdatalog.ir.core._ops import field_types as types
from srdatalog.ir.core._patterns import SomePattern

from .. import _tuning as tuning
from .cursors import Cursor, Unfit, attempted, container, size_of
from .dictionary import Dictionary
from .grammar import Form, Grammar
from .scalars import NAMES, near_limits, weighted
from .sorts import Sort, fields_of

_T = TypeVar("_T")
BARE = -5  # A size at which each value is as small as may be.


class Corpus:
    """Valid programs, each with some trait that those before it lacked.

    A program is *interesting* if its meaning is not the one that most have, such as no output.
    """

    def __init__(self, random: Random) -> None:
        self.programs: list[Op] = []
        self.interesting: list[Op] = []
        self.values: defaultdict[Sort, list[object]] = defaultdict(list)
        self.parts: defaultdict[type | None, list[Op]] = defaultdict(list)  # Of interesting ones.
        self.places: defaultdict[Sort, list[Cursor]] = defaultdict(list)  # The latest come last.
        self.traits: dict[bool, set[object]] = {False: set(), True: set()}  # Of all, and of those.
        self._random, self._known = random, set[object]()

    def add(self, cursors: list[Cursor], *, is_interesting: bool = True) -> None:
        """Keep the program that has these cursors."""
        for kind in {False, is_interesting}:
            self.traits[kind].update(traits_of(cursors))
        self.programs.append(cursors[0].op)
        self.interesting += [cursors[0].op] * is_interesting
        for cursor in (x for x in cursors if isinstance(x.value, Op)):
            if is_interesting or not self.interesting or cursor.sort not in self.places:
                self.places[cursor.sort].append(cursor)
        for value, sort in ((x.value, x.sort) for x in cursors if not x.sort.is_opaque):
            if not isinstance(value, Op) or size_of(value) <= tuning.LARGEST_PART:
                self._keep(self.values[sort], value)
                if is_interesting and isinstance(value, Op):
                    self._keep(self.parts[type(value)], value)

    def model(self) -> Op | None:
        """Choose a program to vary, with a leaning to small and to interesting ones."""
        is_choosy = self.interesting and self._random.random() < tuning.INTERESTING_MODEL
        programs = self.interesting if is_choosy else self.programs
        return min(self._random.choices(programs, k=2), key=cost_of) if programs else None

    def _keep(self, kept: list[_T], value: _T) -> None:
        if (key := (id(kept), exact(value))) not in self._known:
            self._known.add(key)
            kept.append(value)
            if len(kept) > tuning.MANY:
                del kept[self._random.randrange(len(kept))]


def traits_of(cursors: Iterable[Cursor]) -> Iterator[object]:
    """A trait is the kind of value at a place: an op's class, a length, or a word."""
    for value, sort in ((x.value, x.sort) for x in cursors):
        is_word = isinstance(value, Enum | bool) or (isinstance(value, str) and not sort.mark)
        kind = min(len(value), 3) if type(value) is tuple else type(value)
        yield sort, value if is_word else kind


def cost_of(program: Op) -> int:
    """Rank programs to vary: by size, but empty data, such as a table of no columns, is a flaw."""
    data = (getattr(op, x.name) for op in walk(program) for x in layout_of(type(op)).data_fields)
    return size_of(program) + 3 * sum(isinstance(x, tuple | Mapping) and not x for x in data)


class Builder:
    """Builds for one program at a time. `start` says which, and for what rule."""

    def __init__(self, grammar: Grammar, background: Dictionary, random: Random) -> None:
        self.grammar, self.random, self.corpus = grammar, random, Corpus(random)
        self.background = background  # What the verifiers, the evaluator and all rules mention.
        self.work, self.boldness = 0, 1.0  # The latter scales the share of large numbers.
        texts = (*background.values(str), *background.values(bytes))
        self._words = [x for x in texts if isinstance(x, str | bytes) and len(x.split()) == 1]
        self._mentioned = cache(self._constants_in)
        self.start(background)

    def start(self, focus: Dictionary, cursors: Sequence[Cursor] = ()) -> None:
        """`cursors` are those of the program being varied, whose values are worth repeating."""
        self.focus, self._nearby = focus, [x.value for x in cursors[1 : 2 * tuning.MANY]]
        self.work += len(self._nearby) // 2
        self._names: defaultdict[str, list[str]] = defaultdict(list)  # By namespace.
        for cursor in cursors[: 2 * tuning.MANY]:
            if cursor.sort.mark and isinstance(cursor.value, str):
                self._names[cursor.sort.mark.namespace.name].append(cursor.value)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def one_of(self, values: Sequence[_T]) -> _T:
        if not values:
            raise Unfit
        return self.random.choice(values)

    def forms(self, sort: Sort) -> list[Form]:
        return self.grammar.forms.get(sort, [])

    def value(self, sort: Sort, size: float) -> object:
        """Return a value of about `size` ops, or raise `Unfit`."""
        self.work += tuning.WORK_FOR_A_VALUE
        if (given := self.grammar.given.get(sort)) is not None:
            named = self._mentioned(self.focus, sort)
            return self.one_of(named if named and self.chance(tuning.MENTIONED / 2) else given)
        if (value := self._reused(sort, size)) is not None:
            return value
        form = self.form(self.forms(sort), size)
        # A leaf with words in it, such as a table and its columns, is hard to get right.
        known = self.corpus.parts[form.cls] if form.is_leaf and form.has_words else ()
        drawn = self.random.choices(known, k=3) if known and self.chance(tuning.KNOWN_LEAF) else ()
        leaf = min(drawn, key=cost_of, default=None)
        return leaf if leaf and self.fits(sort, leaf) else self.of_form(form, size)

    def form(self, forms: Sequence[Form], size: float) -> Form:
        """One larger than `size` is only less likely, for the smallest may never be valid."""
        if len(forms) < 2:
            return self.one_of(forms)
        room, rare = max(size, min(form.size for form in forms)), tuning.RARE_WEIGHT
        named = self.focus.classes if size > 1 and self.chance(tuning.MENTIONED) else ()
        weights = [
            (tuning.MENTIONED_WEIGHT if form.cls in named else 1)
            * (rare if form.is_null or (form.is_leaf and size > 2) else 1)
            * (1 if form.size <= room else 0 if form.may_nest or size <= BARE else rare)
            for form in forms
        ]
        return self.random.choices(forms, weights)[0]

    def of_form(self, form: Form, size: float, operands: Sequence[object] = ()) -> object:
        """Build a value of one form. An op takes each of `operands` that it has a place for."""
        for _ in range(tuning.SEVERAL):
            try:
                value = self._op(form, size, operands) if form.cls else self._data(form, size)
            except Unfit:
                if not form.is_leaf:  # To try again at each level would take exponential time.
                    raise
                continue
            if form.option.bounds.admit(value):
                self._nearby.append(value)
                return value
        sort = form.option.sort
        raise Unfit(f"no value was found that {sort.owner.__name__}.{sort.field} takes")

    def part(self, sort: Sort) -> Op | None:
        """Perhaps choose an op of an interesting program, which chance would seldom make."""
        kinds = [x for form in self.forms(sort) if (x := self.corpus.parts[form.cls])]
        if not (kinds and self.chance(tuning.KNOWN_PART)):
            return None
        drawn = self.random.choices(self.one_of(kinds), k=self.one_of(tuning.PART_SIZES))
        part = max(drawn, key=lambda x: (self.focus.appeal(x), -size_of(x)))
        return part if self.fits(sort, part) else None

    def instance(self, pattern: SomePattern, here: Op) -> Op:
        """Fill the holes of a pattern. One that takes it may get the op that is `here` now."""
        values = []
        for hole in pattern._holes:
            cls, field, declared = hole.places[0]
            own = (x for x in self.grammar.forms if (x.owner, x.field) == (cls, field))
            sort = next((x for x in own if x.declared == declared), fields_of(cls)[field])
            forms = [x for x in self.forms(sort) if hole.type.accepts_every(x.cls or object)]
            drawn = [here, self.one_of([here, *self._nearby]), self.value(sort, 1)]
            drawn += [self.of_form(self.form(forms, 1), 1)] if forms else self.constants(sort)
            fitting = [x for x in drawn if hole.type.accepts(x) and self.fits(sort, x)]
            values.append(self.one_of(fitting))
        return attempted(pattern, *values)

    def fits(self, sort: Sort, value: object) -> bool:
        """Tell whether a value from elsewhere may stand at a place."""
        if (given := self.grammar.given.get(sort)) is not None:
            alike = (x for x in given if type(x) is type(value))
            return any(x is value or (type(x) in (int, str) and x == value) for x in alike)
        if isinstance(value, Op) or (isinstance(value, tuple) and sort.holds_ops):
            items = value if isinstance(value, tuple) else (value,)
            ops = (x for x in items if isinstance(x, Op))
            return sort.accepts(value) and self.grammar.known.issuperset(map(type, ops))
        declared = option.type if (option := sort.option_for(value)) else None
        is_exact = not isinstance(declared, types.Instance) or type(value) is declared.cls
        return is_exact and sort.accepts(value)

    def constants(self, sort: Sort) -> list[object]:
        """List plain values for a place: in turn, the usual ones and those the rule mentions."""
        forms = sorted(self.forms(sort), key=lambda form: not form.is_integer)
        usual = (form.integers.edges() if form.is_integer else form.samples for form in forms)
        known = self.corpus.values[sort]
        is_word = sort.is_text and len(forms) == 1
        own = [*known, *self._words] if is_word else [*in_turn(map(iter, usual)), *known]
        both = self.grammar.given.get(sort, own), self._mentioned(self.focus, sort)
        found = islice(in_turn(map(iter, both)), tuning.MANY)
        return list({exact(x): x for x in found if self.fits(sort, x)}.values())

    def _constants_in(self, focus: Dictionary, sort: Sort) -> list[object]:
        """List the constants in a rule that fit a place."""
        found = [
            form.integers.wrapped(x) if type(x) is int else x
            for form in self.forms(sort)
            for cls in dict.fromkeys(map(type, form.samples))
            for x in focus.values(cls)
        ]
        return [x for x in found if self.fits(sort, x)]

    def _reused(self, sort: Sort, size: float) -> object:
        """Perhaps return a value that the program or the rule has, or that another had here."""
        name = "new" if sort.is_text else weighted(self.random, tuning.SOURCES_OF_A_VALUE)
        known = {"program": self._nearby, "corpus": self.corpus.values[sort]}
        source: Sequence[object] = self.focus.ops if name == "rule" else known.get(name, ())
        is_free = self.grammar.is_graph and name == "program"  # A node only gains a user.
        for value in self.random.choices(source, k=3) if source else ():
            is_small = is_free or not isinstance(value, Op) or size_of(value) <= max(size, 1) + 2
            if is_small and self.fits(sort, value):
                return value
        return None

    def _op(self, form: Form, size: float, operands: Sequence[object]) -> Op:
        placed: dict[Sort, object] = {}
        for operand in operands:
            free = [x for x in form.parts if x not in placed and x not in self.grammar.given]
            if fits := [(x, v) for x in free for v in (operand, (operand,)) if x.accepts(v)]:
                placed.update([fits[0] if len(operands) > 1 else self.one_of(fits)])
        rest = [sort for sort in form.parts if sort not in placed]
        placed.update(zip(rest, self._values(rest, size - 1), strict=True))
        return attempted(form.cls or Op, **{sort.field: value for sort, value in placed.items()})

    def _values(self, sorts: Sequence[Sort], size: float) -> list[object]:
        """Share a size among some sorts. Below zero it goes on falling, so that recursion ends."""
        shares = [self.random.random() if sort.holds_ops else 0 for sort in sorts]
        sizes = [size * share / sum(shares) if size > 0 and share else size for share in shares]
        return list(map(self.value, sorts, sizes))

    def _data(self, form: Form, size: float) -> object:
        size = size if form.option.sort.holds_ops else min(size, 4) + self.one_of((0, 0, 2))
        match form.option.type:
            case types.Record(cls, names):
                return container(cls, names, self._values(form.parts, size - 3))
            case types.Fixed():
                return tuple(self._values(form.parts, size - 3))
            case types.Many() | types.Keyed():
                length, each = self._length(form, size), size if size > 2 else size - 3
                items = [self._values([part] * length, each) for part in form.parts]
                if isinstance(form.option.type, types.Many):
                    return form.option.type.container(items[0])
                return FrozenMapping(zip(*items, strict=True))
        return self._scalar(form)

    def _length(self, form: Form, size: float) -> int:
        shortest, longest = form.option.bounds.lengths()
        if size < BARE + 1 or any(self.grammar.sizes[part] == math.inf for part in form.parts):
            return shortest
        weights = tuning.LENGTHS[: max(longest - shortest, 0) + 1]
        return shortest + self.random.choices(range(len(weights)), weights)[0]

    def _scalar(self, form: Form) -> object:
        declared, bounds, sort = form.option.type, form.option.bounds, form.option.sort
        cls = declared.cls if isinstance(declared, types.Instance) else object
        if cls is int:
            named, nearby = _only(int, self.focus.values(int)), _only(int, self._nearby)
            return form.integers.draw(self.random, named, nearby, self.boldness)
        if cls is str and sort.mark and not bounds.constraints:
            # Few names make for shadowing. A rule's own names are those that it may capture.
            known = self._names[sort.mark.namespace.name]
            known = [*known, *_only(str, self._nearby)] if sort.mark.namespace.open else known
            share = tuning.KNOWN_NAME / (1 if isinstance(sort.mark, Refers) else 2)
            own = [x for x in _only(str, self.focus.values(str)) if x.isidentifier()]
            new = [*NAMES * 3, *self.random.sample(own, min(len(own), 2))]
            known.append(self.one_of(known if known and self.chance(share) else new))
            return known[-1]
        if cls in (str, bytes) and (shortest := bounds.lengths()[0]) > 1:
            return self.one_of([x * shortest for x in form.samples if isinstance(x, str | bytes)])
        if cls in (str, bytes):  # The verifiers and the evaluator know which words mean something.
            words, seen = (self._words, self._words[: tuning.SEVERAL]), self.corpus.values[sort]
            pools = self._nearby, self.focus.values(cls), form.samples, *words, *[seen] * 3
            return self.one_of(self.one_of([x for pool in pools if (x := _only(cls, pool))]))
        if (limits := bounds.lower() + bounds.upper() + bounds.steps()) and self.chance(1 / 2):
            limit = near_limits(self.random, *self.random.choices(limits, k=2))
            return limit if declared.accepts(limit) else self.one_of(form.samples)
        wanted = list(filter(declared.accepts, self._mentioned(self.focus, sort)))
        return self.one_of(wanted if wanted and self.chance(tuning.MENTIONED) else form.samples)


def in_turn(lines: Iterable[Iterator[_T]]) -> Iterator[_T]:
    """Take an item from each. One that raises `Unfit` has ended."""
    waiting = deque(lines)
    while waiting:
        with suppress(Unfit, StopIteration):
            yield next(line := waiting.popleft())
            waiting.append(line)


def _only(cls: type[_T], values: Sequence[object]) -> list[_T]:
    return [value for value in values if type(value) is cls and isinstance(value, cls)]
