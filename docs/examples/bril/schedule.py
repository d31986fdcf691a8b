"""The passes in their order, and what they may spend."""

from pydantic import BaseModel

from srdatalog.ir.core import Phase, Repeat

INTO_SSA = Phase(name="into SSA", once=True, required=True)
SIMPLIFY = Phase(name="simplify")
INLINE = Phase(name="inline", once=True)
DROP_UNCALLED = Phase(name="drop uncalled")
NUMBER_VALUES = Phase(name="number values", once=True)
REMOVE_DEAD = Phase(name="remove dead", once=True)
HOIST = Phase(name="hoist", once=True)
COPY_TAILS = Phase(name="copy tails", once=True)
MERGE_BLOCKS = Phase(name="merge blocks", once=True)
NAME_CONSTANTS = Phase(name="name constants", once=True, required=True)
OUT_OF_SSA = Phase(name="out of SSA", once=True, required=True)
LAY_OUT = Phase(name="lay out", once=True)

CLEAN_UP = (NUMBER_VALUES, SIMPLIFY, REMOVE_DEAD, MERGE_BLOCKS)
SCHEDULE = (
    *(INTO_SSA, SIMPLIFY, MERGE_BLOCKS),
    Repeat(INLINE, DROP_UNCALLED, at_most=4),
    *CLEAN_UP,
    Repeat(HOIST, COPY_TAILS, *CLEAN_UP, at_most=2),
    *(NAME_CONSTANTS, OUT_OF_SSA),
    Repeat(COPY_TAILS, MERGE_BLOCKS, at_most=2),
    LAY_OUT,
)


class Budget(BaseModel, frozen=True):
    """How many instructions may be copied to save one call, or one jump."""

    call: int = 40
    jump: int = 6
