"""The program as it now is, and the rules that wait for a part of it to change.

None of this is at work until some rule looks around. From then on, each firing marks the way up
from its frame as `changed`, so that `current` rebuilds only what has changed, and only when asked.

A frame whose rule looked at an ancestor and declined is *parked* when it is finished, and watches
that ancestor. A change there *wakes* it and *flags* the way down to it. The nearest frame that no
rule below has looked out of then sweeps its flagged slots, until there are none. A frame that waits
for a name is jumped to instead, since one such change may lead to another, back through a block.
"""

from heapq import heappop, heappush

from .._base.op import Op
from .._ops.splicing import Outcome, Splice
from .binding import copy_directly
from .frames import Frame
from .limits import Limits
from .memo import PLACED, Memo
from .observers import Witness
from .origins import Origin
from .signals import Unbuildable


class Zipper:
    # With its subclasses it has over 30 attributes, which Python reads quickly only from slots.
    __slots__ = (
        "_restless", "_wakes", "asks_again", "is_tracking", "limits", "memo", "unbuilt", "witness",
    )  # fmt: skip

    def __init__(self, unbuilt: Origin, memo: Memo, limits: Limits, asks_again: bool) -> None:
        self.unbuilt = unbuilt
        self.memo = memo
        self.limits = limits
        self.asks_again = asks_again
        self.is_tracking = False
        self.witness: Witness | None = None
        self._restless: list[Frame] = []  # Frames that any firing at all may concern.
        self._wakes = 0

    def current(self, frame: Frame, but: Frame | None = None) -> Outcome:
        """Bring a frame up to date with the changes below it, except for those in `but`."""
        if frame.changed:
            found = [below for below in frame.changed.values() if below is not but]
            kept = but is not None and but.slot in frame.changed
            frame.changed = {but.slot: but} if but is not None and kept else None
            for below in found:
                found += below.changed.values() if below.changed else ()
                below.changed = None
            for below in reversed(found):
                self.limits.operands += len(below.operands)
                if below.above is not None:
                    below.above.put(below.slot, self.rebuilt(below), below.author)
            self.limits.visits += len(found)
            self.limits.operands += len(frame.operands)
        return self.rebuilt(frame)

    def rebuilt(self, frame: Frame) -> Outcome:
        """Return what a frame holds, with the operands that have been written into it."""
        if frame.splice is not None:
            if frame.stale:
                frame.splice, frame.stale = Splice(list(frame.operands), frame.splice.author), False
            items = frame.splice.items
            return items[0] if len(items) == 1 and isinstance(items[0], Op) else frame.splice
        if frame.stale:
            old = frame.op
            origin = getattr(old, "__built__", None)
            if not isinstance(origin, Origin) or origin.run is not self.unbuilt.run:
                origin = self.unbuilt
            origin = origin.copies.get(frame.changer) or origin.copied(frame.changer)
            if frame.other_changer is not None:
                origin = origin.copied(frame.other_changer)
            try:
                if frame.row is not None:
                    frame.op = frame.slots().build(origin)
                elif frame.plan.is_copied_directly:
                    frame.op = copy_directly(old, frame.plan, frame.operands, origin)
                else:
                    rebuild = frame.plan.rebuild
                    frame.op = rebuild(old, frame.operands, origin)
            except Exception as error:
                raise Unbuildable(frame, None, error) from None
            frame.stale = False
            if self.witness is not None:
                self.witness.rebuilt(old, frame.op)
        return frame.op

    def track(self, frame: Frame) -> None:
        """Start to keep track. Anything on the way up from `frame` may have changed by now."""
        if not self.is_tracking:
            self.is_tracking = True
            self.touch(frame)

    def touch(self, frame: Frame) -> None:
        """Note that what a frame holds has changed, and wake whatever that concerns."""
        while self._restless:
            self.wake(self._restless.pop())
        while (above := frame.above) is not None:
            if above.scope is not None:
                above.scope.operand_changed(frame.slot)
            if above.handed:
                self._hand_down_again(above, frame.slot)
            if above.changed is None:
                above.changed = {}
            elif frame.slot in above.changed:
                return
            above.changed[frame.slot] = frame
            while above.watchers:
                self.wake(above.watchers.pop())
            frame = above

    def wait(self, frame: Frame) -> None:
        """Have a frame whose rules declined watch the farthest ancestor that they read."""
        if frame.farthest is not None:
            if frame.farthest.watchers is None:
                frame.farthest.watchers = []
            frame.farthest.watchers.append(frame)
            frame.farthest = None

    def wait_for_anything(self, frame: Frame) -> None:
        if self.asks_again and frame not in self._restless[-1:]:
            self._restless.append(frame)

    def park(self, frame: Frame, above: Frame) -> None:
        if above.parked is None:
            above.parked = {}
        above.parked[frame.slot] = frame
        frame.is_parked = True
        if frame.flagged or frame.woken:
            self.flag(above, frame.slot)

    def release(self, frame: Frame) -> None:
        """Let go of the frames that are parked below one."""
        found = [frame]
        for each in found:
            found += each.parked.values() if each.parked else ()
            each.parked = each.watchers = each.flagged = each.woken = each.readers = None
            each.scope = each.handed = each.farthest = None
            if each.is_parked and id(each.op) not in self.memo.known:
                self.memo.mark(each.op, PLACED)
            each.is_parked = each.has_looked = False

    def wake(self, frame: Frame) -> None:
        if frame.is_parked and frame.above is not None:
            frame.due = True
            self.flag(frame.above, frame.slot)

    def flag(self, frame: Frame, slot: int) -> None:
        """Have the next sweep visit a slot. A frame passes that on when it is parked."""
        while frame.flagged is None or slot not in frame.flagged:
            if frame.flagged is None:
                frame.flagged = set()
            frame.flagged.add(slot)
            if not frame.is_parked or frame.above is None:
                return
            frame, slot = frame.above, frame.slot

    def wake_for(self, owner: Frame, frame: Frame, *, is_ancestor: bool = False) -> None:
        """Have `owner` jump to a frame below it: first those that waited, then their ancestors."""
        if frame.is_parked and frame is not owner:
            frame.due = True
            self._wakes += 1
            if owner.woken is None:
                owner.woken = []
            heappush(owner.woken, (int(is_ancestor), -frame.depth, self._wakes, frame))
            if owner.is_parked and owner.above is not None:
                self.flag(owner.above, owner.slot)

    def jump(self, owner: Frame) -> Frame | None:
        while owner.woken:
            frame = heappop(owner.woken)[3]
            if frame.is_parked and frame.due:
                frame.jumped_from = owner
                return self.unpark(frame)
        return None

    def unpark(self, frame: Frame) -> Frame:
        if frame.above is not None and frame.above.parked is not None:
            del frame.above.parked[frame.slot]
        frame.is_parked = False
        self.limits.visits += 1
        return frame

    def start_sweep(self, frame: Frame) -> None:
        frame.again, frame.flagged = sorted(frame.flagged or (), reverse=True), None
        frame.kept_reach, frame.in_sweep = None, True

    def _hand_down_again(self, frame: Frame, slot: int) -> None:
        """What an op hands down to one field may depend on the others."""
        slots = frame.slots()
        field = slots.place(slot).field
        handed = frame.handed or {}
        frame.handed = {key: value for key, value in handed.items() if key[1] == field}
        if len(frame.handed) == len(handed) or not frame.readers or not self.asks_again:
            return
        span = slots.span(field)
        for other in [other for other in frame.readers if other not in span]:
            frame.readers.remove(other)
            if frame.parked and (below := frame.parked.pop(other, None)) is not None:
                frame.put(other, self.current(below), below.author)
                if frame.changed:
                    frame.changed.pop(other, None)
                self.release(below)
            self.flag(frame, other)
