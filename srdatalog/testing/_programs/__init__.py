"""Making and editing programs, from what the ops' fields declare.

The `grammar` says what may stand at each place, and `cursors` point at the places. Values come
from `building`, which draws on the `corpus` and on a rule's `dictionary`. A program changes by
`mutation`, after which `naming` mends its scopes.
"""
