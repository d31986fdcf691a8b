"""The imperative level, which every target is lowered from."""
