"""`help` shows what each public name takes and does, also in the compiled build."""

import inspect
import subprocess
import sys

from srdatalog.ir import core

SIGNATURES = """
import inspect, pydantic, srdatalog.ir.core as core, srdatalog.testing as testing

public = [getattr(module, name) for module in (core, testing) for name in module.__all__]
for cls in public:
    if isinstance(cls, type) and issubclass(cls, pydantic.BaseModel):
        shown = inspect.signature(cls).parameters
        print(cls.__name__, all((x.alias or name) in shown for name, x in cls.model_fields.items()))
"""


def test_every_model_shows_its_fields_before_its_first_use():
    done = subprocess.run([sys.executable, "-c", SIGNATURES], capture_output=True, text=True)
    shown = dict(line.split() for line in done.stdout.splitlines())
    assert shown.keys() >= {"Lowering", "Pipeline", "Phase", "Namespace"}, done.stderr
    assert [name for name, verdict in shown.items() if verdict != "True"] == []


def test_every_function_has_its_docstring_and_annotations():
    public = {name: getattr(core, name) for name in core.__all__}
    functions = {name: value for name, value in public.items() if inspect.isroutine(value)}
    assert functions.keys() >= {"substitute", "walk", "rewrite"}
    lacking = [
        name
        for name, function in functions.items()
        if not (function.__doc__ and getattr(function, "__annotations__", None))
    ]
    assert lacking == []
