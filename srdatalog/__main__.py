"""`python -m srdatalog`."""

from .cli import script

script()
