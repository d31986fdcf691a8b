"""The search behind `check_rules`.

`seeding` gathers valid programs. `search` then gives turns to each rule's target, which makes
programs by sweeping, mutating and `probing`, guided by `tracing` the rule's code. A trial runs one
program and has the `oracle` compare meanings. `triage` shrinks what fails, and names the rule.
"""
