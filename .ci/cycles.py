"""Fail if a module of the core is in a cycle of imports.

Imports inside functions and under TYPE_CHECKING count. So does a module that imports from its own
package's `__init__`, which import-linter's contract on siblings lets pass.
"""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

CORE = "srdatalog.ir.core"

graph = grimp.build_graph("srdatalog", exclude_type_checking_imports=False, cache_dir=None)
modules = sorted({CORE, *graph.find_descendants(CORE)})
imports = {name: sorted(graph.find_modules_directly_imported_by(name)) for name in modules}
try:
    TopologicalSorter(imports).prepare()
except CycleError as error:
    sys.exit("a cycle of imports:\n  " + "\n  imports ".join(reversed(error.args[1])))
print(f"No cycle among the {len(modules)} modules of the core.")
