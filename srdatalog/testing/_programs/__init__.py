"""Making and editing programs, from what the ops' fields declare."""
