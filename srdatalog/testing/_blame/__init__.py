"""Naming the rule that broke a program, for both `bisect` and `check_rules`.

A `replay` runs any part of the pipeline. `locating` narrows one failing run to the fewest firings.
If several rules remain, `elimination` weighs that run against others that fail and that pass.
The search has such runs already, and `bisect` makes them by `reduction`.
"""
