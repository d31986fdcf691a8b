"""The passes in their order, and their one option."""

from pydantic import BaseModel

from srdatalog.ir.core import Phase

SIMPLIFY = Phase(name="simplify")
MERGE = Phase(name="merge", once=True)
FUSE = Phase(name="fuse")
SPELL_OUT = Phase(name="spell out", once=True, required=True)
SCHEDULE = (SIMPLIFY, MERGE, FUSE, SPELL_OUT)

OLDEST, NEWEST = 7, 20  # Before opset 7, ONNX broadcast in another way. Gelu came with 20.


class Options(BaseModel, frozen=True):
    max_opset: int = NEWEST
