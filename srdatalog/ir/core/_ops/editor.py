"""The loops behind `map_children` and `transform`."""

from collections.abc import Callable

from .._base.errors import Misfit
from .._base.op import Op
from .._base.sites import SITE, Site
from .._base.wording import brief, with_hint
from .layout import layout_of
from .splicing import Outcome, as_outcome, ops_of, spliced, the_one, with_operands
from .walks import Classes, bottom_up, operands_of, top_down


class Editor:
    """Calls a user's function so that what it builds has the location of its argument."""

    def __init__(self, fn: Callable[..., object], cls: Classes) -> None:
        self._fn, self._cls = fn, cls
        self._outer = SITE.get()
        self._site = Site(None, self._outer.origin)

    def edit(self, root: Op, walk: Callable[[Op], Outcome]) -> Op:
        token = SITE.set(self._site)
        try:
            return the_one(walk(root), "the root")
        except Misfit as error:
            hint = "return one op here; a list can be spliced only into a tuple of any length"
            raise ValueError(with_hint(f"{self._name()} {error}", hint)) from None
        finally:
            SITE.reset(token)

    def call(self, op: Op) -> Outcome:
        self._site.location = op.location or self._outer.location
        if (result := self._fn(op)) is None:
            return op
        if (outcome := as_outcome(result)) is None:
            problem = (
                f"{self._name()} returned {brief(result)}, which is neither an op nor a list of ops"
            )
            raise TypeError(with_hint(problem, "return an op, a list or tuple of ops, or None"))
        return outcome

    def _name(self) -> str:
        return str(getattr(self._fn, "__name__", "the function"))

    def rebuilt(self, op: Op, outcomes: dict[int, Outcome]) -> Op:
        layout = layout_of(type(op))
        operands, has_changed = layout.operands(op), False
        for slot, old in enumerate(operands):
            if (new := outcomes.get(id(old))) is not None and new is not old:
                operands[slot], has_changed = new, True
        return with_operands(op, layout, operands, self._site.origin) if has_changed else op

    def each_operand(self, op: Op) -> Outcome:
        layout = layout_of(type(op))
        operands, has_changed = layout.operands(op), False
        for slot, old in enumerate(operands):
            if isinstance(old, Op) and (new := self.call(old)) is not old:
                operands[slot], has_changed = new, True
        return with_operands(op, layout, operands, self._site.origin) if has_changed else op

    def upwards(self, root: Op) -> Outcome:
        changed: dict[int, Outcome] = {}
        for op in bottom_up(root):
            new = self.rebuilt(op, changed) if changed else op
            outcome = self.call(new) if isinstance(new, self._cls) else new
            if outcome is not op:
                changed[id(op)] = outcome
        return changed.get(id(root), root)

    def downwards(self, root: Op) -> Outcome:
        unmet = {id(op) for op in top_down(root, None, None)}
        outcomes: dict[int, Outcome] = {}
        results: list[Outcome] = []  # Kept, so that their ids are not used again.
        # A task is to enter an op, to rebuild it, or to finish what took its place.
        stack: list[tuple[Op, Outcome | None]] = [(root, None)]
        while stack:
            op, result = stack.pop()
            if result is None and id(op) in outcomes:
                continue
            if result is op:
                outcomes[id(op)] = self.rebuilt(op, outcomes)
            elif result is not None:
                outcomes[id(op)] = spliced([outcomes[id(x)] for x in ops_of(result)])
            else:
                result = self.call(op) if id(op) in unmet and isinstance(op, self._cls) else op
                results.append(result)
                unmet.discard(id(op))
                stack.append((op, result))
                for below in reversed(operands_of(op) if result is op else ops_of(result)):
                    stack.append((below, None))
        return outcomes[id(root)]
