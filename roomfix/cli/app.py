"""The tree of subcommands. Each module of `commands` offers one as `command`."""

import importlib
import pkgutil
from typing import Annotated

import typer

from roomfix.cli import commands, console

_TASKS = {
    "Make a site": ("doctor", "calibrate", "survey", "info", "view", "rooms", "restore"),
    "Try it on recordings": ("classify", "localize", "evaluate", "simulate"),
    "Run it on a robot": ("run", "goto", "map", "edge"),
}
"""The panels of `--help`."""


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        console.say(f"roomfix {version('roomfix')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Room, pose and range for robots without a lidar.

    Start with `roomfix survey BAG_OR_PHOTOS --out SITE`. Each command says what to do next.
    """


def build_app(first_argument: str = "") -> typer.Typer:
    """Only the subcommand that is asked for is imported."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    panels = {name: task for task, members in _TASKS.items() for name in members}
    names.sort(key=lambda name: [*panels, name].index(name))
    if first_argument in (*names, "--version"):
        names = [name for name in names if name == first_argument]
    for name in names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panels.get(name))
        else:
            app.command(name, rich_help_panel=panels.get(name))(command)
    return app
