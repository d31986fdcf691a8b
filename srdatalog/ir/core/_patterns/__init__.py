"""Patterns: formulas with holes, and matching one or many of them against an op."""

from .holes import Hole, Place

__all__ = ["Hole", "Place"]
