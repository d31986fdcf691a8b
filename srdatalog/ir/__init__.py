"""The framework (`core`) and the dialects that ship with it (`dialects`)."""
