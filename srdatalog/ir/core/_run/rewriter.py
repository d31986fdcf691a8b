"""A rewrite stage on a tree: one cursor, and all asking again.

The cursor moves only to an operand or to the parent. A rule that looks around and declines leaves
its node *waiting*. When an answer changes, the node is *woken*, and so is the slot of each node on
the way down to it. The nearest node that no rule below has looked out of then *sweeps* its woken
slots, until there are none.
"""

from __future__ import annotations

from typing import Any

from .._base.op import Op
from .._ops.splicing import Outcome, Splice
from .._ops.walks import Subtree
from .binding import BoundRule, Plan
from .dispatch import Dispatcher
from .engine import Engine
from .memo import ContextDependent, Keys, Values
from .nodes import ASIDE, WIDE, Node, Readers
from .questions import NOWHERE, Questions, Reads, merged
from .signals import Fault
from .visits import NO_SLOTS, Cursor, Old, Visit


class Rewriter(Engine):
    """Visits each op, before or after its operands, until no rule would fire."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(dispatcher)
        bound, program = dispatcher.bound, dispatcher.program
        self._memo, self._copier, self._fuel = dispatcher.memo, dispatcher.copier, dispatcher.fuel
        self._top_down, self._once = bound.top_down, bound.once
        plan = bound.plan(program)
        self._root = Visit(None, ASIDE, program, plan, plan.operands(program))
        self._cursor = Cursor(dispatcher, self._root)
        self._later: list[Node] = []  # To be woken once the sweeps for names have ended.
        self._restless = Readers()  # Those that have read `ctx.state`.
        self._restless_at = -1  # How many firings there were when they were last woken.
        self._expanding: dict[int, Visit] = {}  # With `once`: the ops whose results it is in.

    def questions(self) -> Questions:
        return self._cursor

    def cursor(self) -> Node:
        return self._cursor.node

    def walk(self) -> Outcome:
        root = node = self._root
        self._begin(root, self.plan_of(None, ASIDE, root.op))
        while True:
            if self._top_down and node.is_arriving and node.is_due and not self._is_put_off(node):
                self._offer(node)
            elif (below := self._next_below(node)) is not None:
                node.open = below
                node = self._cursor.node = below
            elif node.is_waiting and self._is_local(node) and self._start_sweep(node):
                pass
            elif node.is_due and not self._is_put_off(node):
                self._offer(node)
            elif node.above is None:
                outcome = root.current(self._copier)
                root.release()
                return outcome
            else:
                self._leave(node, node.above)
                node = self._cursor.node = node.above

    # Going down.

    def _next_below(self, node: Visit) -> Visit | None:
        node.is_arriving = False
        while node.next < len(node.operands):
            node.next += 1
            if (below := self._enter(node, node.next - 1)) is not None:
                return below
        while node.queue:
            if (below := self._enter(node, node.queue.pop())) is not None:
                return below
        node.is_visited, node.old = True, None
        return None

    def _enter(self, above: Visit, slot: int) -> Visit | None:
        """Return the node for a slot, unless there is nothing to do in it now."""
        node = above.kept[slot] if above.kept else None
        if node is not None and node.is_entered:
            return self._resume(node, above)
        if node is not None and node.is_visited:  # What it was handed has changed.
            self._replace(node, node.current(self._copier))
            above.put(slot, node.current(self._copier), node.author)
            self._cursor.changed = above
        op: Any = above.operands[slot]  # It is an op once it has a plan.
        if op is None:
            return None
        if isinstance(op, Splice) or (node is not None and node.splice is not None):
            return self._begin(above.child(slot), above.plan)
        plan = self.plan_of(above, slot, op)
        if plan.is_inert or (note := self._memo.recall(op)) is op:
            return None
        if above.old is not None and id(op) in above.old.ids:
            if not self._once:  # To visit it after each firing on the way up would be quadratic.
                above.reach = min(above.reach, above.old.reach)
                self._wake_slot(above, slot)
            return None
        node = self._begin(node or Visit(above, slot, op, plan, plan.operands(op)), plan)
        node.is_known = note is not None
        if note is not None or self._once:
            self._come_again(node, above, note)
        elif len(node.operands) > WIDE and self._memo.is_own(op):
            self._pass_settled(node)
        return node

    def _pass_settled(self, node: Visit) -> None:
        """Of a wide op that a rule has built, visit only the slots that may have work."""
        node.next = len(node.operands)
        node.queue = self._memo.unsettled(node.op, node.operands)[::-1]

    def _begin(self, node: Visit, plan: Plan) -> Visit:
        self._fuel.visits += 1
        node.is_entered = node.is_arriving = True
        node.later_start = len(self._later)
        if node.splice is None:
            node.first, node.is_due = node.op, bool(plan.rules)
        if node.above is not None:
            node.old = node.above.old
        return node

    def _come_again(self, node: Visit, above: Visit, note: object) -> None:
        """Make use of what is known about an op from another position."""
        above.open = self._cursor.node = node
        op = node.op
        if self._once and (self._memo.is_own(op) or self.dispatcher.adopter.is_constant(op)):
            node.is_due = False
        if self._once and (outer := self._expanding.get(id(op))) is not None:
            node.is_due, node.first, node.reach = False, None, outer.depth
            return
        if isinstance(note, ContextDependent):
            note = self._memo.outcome_for(note, self._values_here, False)
            if note is None and self._fuel.count_repeat(node.plan):
                self._fuel.forecast([x.op for x in node.path()], self.dispatcher.looker)
        if isinstance(note, (Op, Splice)):
            if note is not op:
                self._replace(node, note)
                origin = self._copier.origin(note)
                node.author, node.has_changed = None if origin.is_copy else origin.builder, True
            node.first, node.is_due, node.next = None, False, len(node.operands)

    def _values_here(self, keys: Keys) -> Values | None:
        self._cursor.node.keys = merged(self._cursor.node.keys, keys)
        return self._cursor.values_for(keys)

    def _resume(self, node: Visit, above: Visit) -> Visit:
        self._fuel.visits += 1
        node.is_arriving, node.later_start = True, len(self._later)
        node.is_backward = above.is_backward
        self._queue_woken(node)
        return node

    # Asking the rules.

    def _offer(self, node: Visit) -> None:
        node.is_due = False
        node.current(self._copier)
        op, dispatcher, questions = node.op, self.dispatcher, self._cursor
        for rule in dispatcher.rules_for(op, node.plan):
            new = dispatcher.apply(rule, op, node.arrived, node.depth)
            if new is not None:
                if questions.reads is not None:
                    self._depend(node, questions.reads)
                self._fire(node, rule, new)
                return
        if (reads := questions.reads) is not None:
            self._depend(node, reads)
            self._wait(node, reads)

    def _depend(self, node: Visit, reads: Reads) -> None:
        self._cursor.reads = None
        node.reach, node.keys = min(node.reach, reads.reach), merged(node.keys, reads.handed)

    def _wait(self, node: Visit, reads: Reads) -> None:
        """The rules have declined after they looked around."""
        if self._once or reads.reach == NOWHERE:
            return
        node.is_waiting = True
        for readers in reads.names:
            readers.add(node)
        if isinstance(ancestor := reads.ancestor, Visit):
            ancestor.watchers = ancestor.watchers or Readers()
            ancestor.watchers.add(node)
        if reads.has_state:
            self._restless.add(node)

    def _fire(self, node: Visit, rule: BoundRule, new: Outcome) -> None:
        """Have a node hold a result, and go through what is new in that."""
        matched, was_visited, old = node.op, node.is_visited, self.dispatcher.adopter.old
        inherited = None if was_visited else node.old
        if self._once:
            self._expanding.setdefault(id(node.arrived), node)
        is_old = bool(old) and old[0] is new
        self._replace(node, new, is_wrapped=is_old)
        node.author, node.has_changed, node.is_entered, node.is_arriving = rule, True, True, True
        node.old = inherited
        if was_visited and old:
            node.old = Old(self._passed_over(old, matched), min(node.reach, node.depth))
        node.is_visited = was_visited
        if node.splice is None and (node.plan.is_inert or self._memo.recall(node.op) is node.op):
            node.next = len(node.operands)
        elif node.splice is None:
            node.is_due = bool(node.plan.rules) and not self._once
            if not self.dispatcher.adopter.has_work_below():
                node.next = len(node.operands)
            elif len(node.operands) > WIDE:
                self._pass_settled(node)
        if (check := self.dispatcher.run.after_firing) is not None:
            self._cursor.position()
            check(self.whole(self._root.current(self._copier)), rule)

    def _passed_over(self, old: list[Op], matched: Op) -> set[int]:
        """Choose among a result's old ops those that wait for a sweep, or have had their turn."""
        if not self._once:
            return {id(op) for op in old if self.dispatcher.bound.plan(op).has_operands}
        under, memo = Subtree([matched]), self._memo
        visited = [op for op in old if op is matched or memo.recall(op) is not None]
        return {id(op) for op in visited if memo.is_own(op) or under.holds(op)}

    def _replace(self, node: Visit, new: Outcome, *, is_wrapped: bool = False) -> None:
        """Put something else in a node. An op that `is_wrapped` is entered as an operand is."""
        scopes = self._cursor.scopes
        if scopes is not None:
            self._cursor.position()
            scopes.before_replacing(node)
        node.release()
        if isinstance(new, Splice) or is_wrapped:
            node.hold_splice(new if isinstance(new, Splice) else Splice([new]))
        else:
            plan = self.dispatcher.bound.plan(new)
            node.hold(new, plan, plan.operands(new))
        node.next, node.queue = 0, NO_SLOTS
        node.woken = node.watchers = node.key_readers = None
        node.is_waiting = node.is_due = node.is_visited = node.is_pinned = False
        self._cursor.changed = node
        if scopes is not None:
            for reader in scopes.after_replacing(node, new):
                self._wake(reader)

    # Going up.

    def _is_local(self, node: Visit) -> bool:
        return node.reach >= node.depth or node.above is None

    def _is_put_off(self, node: Visit) -> bool:
        """Tell whether to leave a costly op unbuilt, as the next sweep may change it again."""
        is_costly = bool(node.dirty) or (node.is_stale and len(node.operands) > WIDE)
        return is_costly and node.first is None and node.is_waiting and not self._is_local(node)

    def _leave(self, node: Visit, above: Visit) -> None:
        above.open = None
        if self._cursor.changed is node:
            self._cursor.changed = above
        if self._is_put_off(node):
            node.mark_dirty()
            if node.is_due:
                self._later.append(node)
        else:
            self._write(node, above)
        if node.has_changed:
            node.has_changed = False
            self._operand_changed(above, node.slot)
        if node.reach < above.reach:
            above.reach = node.reach
        if node.keys:
            self._pass_keys_up(node, above)
        if node.is_waiting and node.reach < node.depth:
            above.is_waiting = True
            above.keep(node)
            if node.woken:
                self._wake_slot(above, node.slot)
        elif node.is_pinned:
            above.keep(node)
        else:
            self._drop(node, above)

    def _write(self, node: Visit, above: Visit) -> None:
        outcome = node.current(self._copier)
        if node.reach < node.depth or node.keys:
            self._remember_dependent(node, outcome)
        else:
            if node.first is not None:
                self._memo.remember(node.first, outcome)
            if node.splice is None and node.op is not node.first and not node.plan.is_inert:
                self._memo.remember(node.op, node.op)
        if self._expanding and self._expanding.get(id(node.first)) is node:
            del self._expanding[id(node.first)]
        node.first = None
        if above.dirty:
            above.dirty.pop(node.slot, None)
        try:
            if outcome is not above.operands[node.slot]:
                above.put(node.slot, outcome, node.author)
        except Fault:  # A stopped run drops what has no place yet.
            if not self.dispatcher.run.stopped:
                raise

    def _remember_dependent(self, node: Visit, outcome: Outcome) -> None:
        """Remember no more than holds, whatever the rules in a node have looked at."""
        memo, first, op, keys = self._memo, node.first, node.op, node.keys
        values = self._values_here(keys) if node.reach >= node.depth else None
        if first is not None and values is not None:
            memo.remember_for(first, keys, values, outcome)
        elif first is not None:
            memo.remember_dependent(first, node.is_known)
        if node.splice is not None or op is first or node.plan.is_inert:
            return
        if values is not None and not self._once:
            memo.remember_for(op, keys, values, op)
        elif memo.is_own(op) if self._once else not (node.is_waiting or keys):
            memo.remember(op, op)

    def _drop(self, node: Visit, above: Visit) -> None:
        node.is_dropped = True
        if above.kept:
            above.kept[node.slot] = None
        node.release()

    def _pass_keys_up(self, node: Visit, above: Visit) -> None:
        above.keys = merged(above.keys, node.keys)
        if above.splice is None and not self._once:
            above.key_readers = above.key_readers or {}
            above.key_readers.setdefault(above.field_of(node.slot), set()).add(node.slot)

    # Asking again.

    def _operand_changed(self, node: Visit, slot: int) -> None:
        node.has_changed = True
        if node.splice is not None:
            return
        node.is_due = node.is_due or (bool(node.plan.rules) and not self._once)
        if node.watchers is not None:
            node.watchers.wake(self._later)
        if node.handed:
            self._hand_down_again(node, node.field_of(slot))
        if node.entry is not None and self._cursor.scopes is not None:
            woken: list[Node] = []
            self._cursor.scopes.operand_changed(node, slot, woken)
            for reader in woken:
                self._wake(reader)

    def _hand_down_again(self, node: Visit, field: str) -> None:
        """What an op hands down to one field may depend on the others."""
        node.handed = {key: value for key, value in (node.handed or {}).items() if key[1] == field}
        readers = node.key_readers or {}
        for other in [other for other in readers if other != field]:
            for slot in readers.pop(other):
                if node.kept and (below := node.kept[slot]) is not None:
                    below.is_entered = False
                self._wake_slot(node, slot)

    def _wake(self, node: Node) -> None:
        if node.is_dropped or not isinstance(node, Visit) or node.splice is not None:
            return
        node.is_due = bool(node.plan.rules)
        while (above := node.above) is not None and above.open is not node:
            if above.woken is not None and node.slot in above.woken:
                return
            self._wake_slot(above, node.slot)
            node = above

    def _wake_slot(self, node: Visit, slot: int) -> None:
        if node.woken is None:
            node.woken = set()
        node.woken.add(slot)
        node.is_waiting = True

    def _start_sweep(self, node: Visit) -> bool:
        """Queue the slots for the next sweep, and tell whether there are any."""
        if not node.woken:
            later = self._later[node.later_start :]
            del self._later[node.later_start :]
            self._wake_built(later)
        if not node.woken and node.above is None and self._restless_at < self._fuel.firings:
            # A rule may change the state and decline, so only a sweep shows that none would fire.
            self._restless_at = self._fuel.firings
            restless: list[Node] = []
            self._restless.wake(restless)
            self._wake_built(restless)
        if not node.woken:
            return False
        if node.swept_at < self._fuel.firings:
            node.is_backward = not node.is_backward
        node.swept_at = self._fuel.firings
        self._queue_woken(node)
        return True

    def _wake_built(self, nodes: list[Node]) -> None:
        for node in nodes:
            if not node.is_dropped:
                node.current(self._copier)
                self._wake(node)

    def _queue_woken(self, node: Visit) -> None:
        if node.woken:
            node.queue, node.woken = sorted(node.woken, reverse=not node.is_backward), None
