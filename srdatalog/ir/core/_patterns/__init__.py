"""Patterns: formulas with holes, and matching one or many of them against an op."""

from .._ops.commuting import commutative_fields, commuted
from .holes import Hole, Place
from .pattern import SomePattern

__all__ = ["Hole", "Place", "SomePattern", "commutative_fields", "commuted"]
