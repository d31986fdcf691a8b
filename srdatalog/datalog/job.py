"""What a back end is asked to do, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .facts import FactFile
from .layout import Flaw, Layout
from .tables import Row, Table

Progress = Callable[[str, int], None]  # Gets a relation's name and its size so far.


@dataclass(frozen=True)
class Export:
    """Append a relation's rows as text, in ascending order, to the draft of a file."""

    table: Table
    layout: Layout
    draft: Path
    destination: Path  # The name for messages.


@dataclass
class Job:
    tables: Mapping[str, Table]
    files: list[FactFile] = field(default_factory=list)
    rows: dict[str, list[Row]] = field(default_factory=dict)
    exports: list[Export] = field(default_factory=list)
    wanted: list[str] = field(default_factory=list)  # The relations whose rows are returned.
    threads: int = 1
    progress: Progress | None = None


@dataclass(frozen=True)
class Answer:
    sizes: dict[str, int]
    rows: dict[str, list[Row]]
    flaws: set[tuple[Export, Flaw]]
