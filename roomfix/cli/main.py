"""The `roomfix` command. Each module of `commands` offers one subcommand as `command`."""

import importlib
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from roomfix.cli import commands, console
from roomfix.core.errors import RoomfixError

_INTERRUPTED = 130
_SURVEY_EXTRA = ("onnx", "sklearn", "timm", "torch", "torchvision")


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
    """Room, pose and range for robots without a lidar."""


def build_app(first_argument: str = "") -> typer.Typer:
    """Only the subcommand that is asked for is imported."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    if first_argument in (*names, "--version"):
        names = [name for name in names if name == first_argument]
    for name in names:
        command = importlib.import_module(f"{commands.__name__}.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line and returns its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    console.show_warnings()
    try:
        build_app(*arguments[:1])(arguments, prog_name="roomfix")
    except SystemExit as finished:
        return finished.code if isinstance(finished.code, int) else int(finished.code is not None)
    except RoomfixError as error:
        console.complain(str(error))
        return 1
    except OSError as error:
        console.complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except ModuleNotFoundError as error:
        if error.name not in _SURVEY_EXTRA:
            raise
        console.complain(f"this needs {error.name}: in roomfix's folder, run pip install '.[survey]'")
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        console.stop_progress()
    return 0
