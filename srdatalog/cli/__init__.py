"""The `srdatalog` command."""

import gc
import importlib
import sys

import typer

from srdatalog.ir.core._run import collection_paused

from .conventions import guarded

# Each command's module, which has a function or a Typer group of the same name. A call imports
# only the one that it needs, because start-up is a large part of a short run.
COMMANDS = {
    "demo": "demo",
    "run": "run",
    "check": "check",
    "opt": "opt",
    "passes": "passes",
    "plan": "plan",
    "graph": "graph",
    "manifest": "manifest",
    "schema": "schema",
}


def build_app(names: list[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def srdatalog() -> None:
        """A typed, validated registry and driver for compiler passes."""

    for name in names:
        command = getattr(importlib.import_module(f".{COMMANDS[name]}", __package__), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    named = [name for name in arguments[:1] if name in COMMANDS]
    with guarded():
        with collection_paused():  # Importing makes many objects and no garbage.
            app = build_app(named or list(COMMANDS))
        app(arguments, prog_name="srdatalog")


def script() -> None:
    """Run as a process of its own, which need not look for garbage as it ends."""
    try:
        main()
    finally:
        gc.freeze()
