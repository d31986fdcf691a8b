"""`python -m srdatalog`."""

from .cli import main

main()
