"""The search behind `check_rules`.

`search` gives each rule's `aim` its turns. An aim makes programs and learns from their `reach`,
and by `probing` the rule on its own. `windows` are the places in which a result shows. A `trial`
runs one program along a `route`, and has the `oracle` compare meanings. The `inquest` shrinks what
fails and names the rule, if need be by `stepping` or by `elimination`.
"""
