"""Making and editing programs of any dialect, from the declared types of their fields.

`sorts` says what a field may hold, and `spots` edits one value of a program. `building` makes new
values, `mutation` varies a program, and `naming` mends its names. `generator` puts these together.
"""
