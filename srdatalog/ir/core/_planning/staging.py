"""Writing down a pipeline, stage by stage, while keeping track of the dialects that are present."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal

from .catalog import Use
from .entries import PhaseEntry
from .pipeline import Stage


class Staging:
    def __init__(self, source: Iterable[str]) -> None:
        self.stages: list[Stage] = []
        self.present = set(source)
        self.gone: set[str] = set()
        self._names: Counter[str] = Counter()

    def runnable(self, uses: Collection[Use]) -> list[Use]:
        """Return the rewrites that can run together now, counting what they bring in."""
        present = set(self.present)
        while True:
            joined = [
                use
                for use in uses
                if use.consumes <= present and use.produces & self.gone <= present
            ]
            if not (new := {name for use in joined for name in use.produces} - present):
                return joined
            present |= new

    def rewrite(self, uses: list[Use], name: str = "", phase: PhaseEntry | None = None) -> None:
        self._add("rewrite", {use.source for use in uses}, uses, name, phase)
        self.present.update(*(use.produces for use in uses))

    def lower(self, dialects: set[str], uses: list[Use]) -> None:
        self._add("lowering", dialects, uses, "", None)
        self.present = self.present.union(*(use.produces for use in uses)) - dialects
        self.gone |= dialects

    def _add(
        self,
        kind: Literal["rewrite", "lowering"],
        dialects: set[str],
        uses: list[Use],
        name: str,
        phase: PhaseEntry | None,
    ) -> None:
        listed = sorted(dialects)
        shown = listed if len(listed) <= 4 else [*listed[:3], f"{len(listed) - 3} more"]
        name = name or f"{'rewrite' if kind == 'rewrite' else 'lower'} {', '.join(shown)}"
        self._names[name] += 1
        rules = sorted({(-use.rule.priority, use.rule.id) for use in uses})
        stage = Stage(
            name=name if self._names[name] == 1 else f"{name} ({self._names[name]})",
            kind=kind,
            dialects=tuple(listed),
            rules=tuple(rule_id for _, rule_id in rules),
            phase=phase.name if phase else None,
            top_down=phase is not None and phase.top_down,
            once=phase is not None and phase.once,
        )
        self.stages.append(stage)
