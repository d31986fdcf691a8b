"""Control-flow graphs and dataflow, over any hashable nodes. It knows no op."""

from ._cfg import Cfg
from ._dataflow import solve

__all__ = ["Cfg", "solve"]
