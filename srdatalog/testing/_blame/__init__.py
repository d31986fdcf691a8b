"""Naming the rule that broke a program, for both `bisect` and `check_rules`."""
