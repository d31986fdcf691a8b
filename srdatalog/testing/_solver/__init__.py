"""Solving for the numbers on which a rule goes wrong. It proposes; only a replay accuses."""

from .problem import Problem
from .queries import is_installed
from .solver import Solver

__all__ = ["Problem", "Solver", "is_installed"]
