"""The `srdatalog` command."""

import gc
import importlib
import sys
from importlib import metadata
from typing import Annotated

import typer

from srdatalog.ir.core._base import IS_COMPILED

from .conventions import guarded
from .process import prepare_streams, unwinding_on_signals

# Each command's module, which has a function or a Typer group of the same name. A call imports
# only the one that it needs, because start-up is a large part of a short run.
COMMANDS = {
    "demo": "demo",
    "run": "run",
    "check": "check",
    "opt": "opt",
    "check-rules": "check_rules",
    "passes": "passes",
    "plan": "plan",
    "graph": "graph",
    "manifest": "manifest",
    "schema": "schema",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        build = "compiled" if IS_COMPILED else "pure Python"
        print(f"srdatalog {metadata.version('srdatalog')} ({build})")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
)


def build_app(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # The boxed help of typer 0.29 shows flags as taking a <bool>.
    )

    @app.callback()
    def srdatalog(version: Annotated[bool, _VERSION] = False) -> None:
        """A typed, validated registry and driver for compiler passes."""

    for name in names:
        module = importlib.import_module(f".{COMMANDS[name]}", __package__)
        command = getattr(module, COMMANDS[name])
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, cls=getattr(module, "COMMAND_CLASS", None))(command)
    for group in (app, *(each.typer_instance for each in app.registered_groups)):
        for each in group.registered_commands if group else ():
            each.short_help = each.callback.__doc__  # Or else it is cut to fit one line.
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    named = [name for name in arguments[:1] if name in COMMANDS]
    with guarded():
        build_app(named or list(COMMANDS))(arguments, prog_name="srdatalog")


def script() -> None:
    """Run as a process of its own, which need not look for garbage as it ends."""
    prepare_streams()
    try:
        with unwinding_on_signals():
            main()
    finally:
        gc.freeze()
