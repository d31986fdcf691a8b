"""Solving for the numbers on which a rule goes wrong. It only proposes programs: a replay accuses.

The rule and the evaluator run on `numbers` that record each branch. z3 is then asked for values
that take one branch the other way, such as the comparison of the two meanings.
"""

from .problem import Problem
from .queries import is_installed
from .solver import Solver

__all__ = ["Problem", "Solver", "is_installed"]
