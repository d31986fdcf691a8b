"""The languages that a program is emitted in."""
