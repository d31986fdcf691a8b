"""The search behind `check_rules`. Start at `search.py`; docs/architecture.md has an outline."""
