"""Calling a user's code so that a hang, a huge value or a crash costs only that call."""
