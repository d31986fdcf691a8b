"""A pipeline: the plan of a run, as data."""

from typing import Literal

from .._base.documents import Document, Model


class Stage(Model, frozen=True):
    """One pass over the program. It rewrites `dialects` to a fixpoint, or lowers them away."""

    name: str
    kind: Literal["rewrite", "lowering"]
    dialects: tuple[str, ...]
    rules: tuple[str, ...]


class Pipeline(Document, frozen=True):
    """The stages that take a program from the `source` dialects to the `target` ones."""

    source: tuple[str, ...]
    target: tuple[str, ...] = ()
    stages: tuple[Stage, ...]


def bare_name(rule_id: str) -> str:
    """Return the middle of `dialect:name:Op`, by which a user may also name the rule."""
    return rule_id.partition(":")[2].rpartition(":")[0]


def spellings(rule_id: str) -> set[str]:
    """Return every name that selects a rule. An anonymous rule's number is optional."""
    name = bare_name(rule_id)
    return {rule_id, name, name.partition("#")[0]}
