"""A typed, validated registry and driver for compiler passes. Start at `srdatalog.ir.core`."""
