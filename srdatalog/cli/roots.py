"""`--root OP`: the op classes that a name on the command line stands for."""

from collections import defaultdict
from collections.abc import Sequence

from srdatalog.ir.core import Compiler, Op
from srdatalog.ir.core._base import suggest, with_hint
from srdatalog.ir.core._registry import import_path

from .conventions import UsageError
from .queries import listed_names


def root_classes(compiler: Compiler, given: Sequence[str]) -> tuple[type[Op], ...]:
    """Find ops or their base classes, by `Class`, `dialect.Class` or `module:Class`."""
    known: defaultdict[str, dict[type[Op], str]] = defaultdict(dict)  # With a name of its own.
    for dialect in compiler.dialects:
        for op in dialect.ops:
            for cls in (base for base in op.__mro__ if issubclass(base, Op)):
                dotted, path = f"{dialect.name}.{cls.__name__}", import_path(cls)
                for name in (cls.__name__, dotted, path):
                    known[name].setdefault(cls, dotted if cls is op else path)
    if not (names := listed_names(given)):
        raise UsageError("--root names no op")
    for name in names:
        if name not in known:
            problem = f'--root: no op or base class of ops is named "{name}"'
            raise UsageError(with_hint(problem, suggest(name, (x for x in known if ":" not in x))))
        if len(known[name]) > 1:
            hint = f"choose from {', '.join(sorted(known[name].values()))}"
            raise UsageError(with_hint(f'--root: several classes are named "{name}"', hint))
    return tuple(dict.fromkeys(cls for name in names for cls in known[name]))
