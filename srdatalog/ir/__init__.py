"""The framework (`core`), control flow (`flow`), and the shipped dialects (`dialects`)."""
