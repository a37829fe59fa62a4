"""Turns groups of settings into command options, so that each is declared once."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias, get_args, get_origin

import typer
from pydantic.fields import FieldInfo
from rich.markup import escape

from roomfix.core.settings.groups import as_typed, is_group, title_of, unit_of
from roomfix.io.parameters import Parameters, load_parameters

_ROBOT, _HELP_ALL = "robot_file", "help_all"
_MOST_SHOWN = 10
_USUAL_FIRST = (
    "start_pose",
    "walls",
    "laser",
    "body",
    "image_topic",
    "mag_topic",
    "odom_topic",
    "imu_topic",
    "camera_height",
)

Command: TypeAlias = Callable[..., None]


def first_settings(*names: str) -> Callable[[Command], Command]:
    """Below `with_settings`: those that fill `--help` up to ten options, after the command's own."""

    def mark(command: Command) -> Command:
        command.first_settings = names  # type: ignore[attr-defined]
        return command

    return mark


def with_settings(command: Command) -> Command:
    """Gives a command `--robot`, and an option for each setting of the groups among its arguments.

    An argument annotated with a group arrives filled: from the command line, else from the robot's file,
    else with the defaults. One annotated with `Parameters` receives that file. A long `--help` leaves
    most settings to `--help-all`.
    """
    # On Python 3.10, get_type_hints would bury the Annotated of an argument that defaults to None.
    hints = inspect.get_annotations(command, eval_str=True)
    groups = {name: hint for name, hint in hints.items() if is_group(hint)}
    whole_file = [name for name, hint in hints.items() if hint is Parameters]
    fields = {name: field for group in groups.values() for name, field in group.model_fields.items()}

    @functools.wraps(command)
    def run(**given: Any) -> None:
        parameters = load_parameters(given.pop(_ROBOT))
        given.pop(_HELP_ALL, None)
        typed = {name: given.pop(name) for name in fields}
        overrides = {name: _parsed(text, fields[name]) for name, text in typed.items() if text is not None}
        filled = {name: parameters.settings(group, overrides) for name, group in groups.items()}
        command(**given, **filled, **dict.fromkeys(whole_file, parameters))

    robot = typer.Option("--robot", metavar="NAME|FILE", help="A known robot, or a ROS 2 parameter file.")
    arguments = [
        argument.replace(annotation=hints[name], kind=argument.KEYWORD_ONLY)
        for name, argument in inspect.signature(command).parameters.items()
        if name not in groups and name not in whole_file
    ]
    arguments.append(_optional(_ROBOT, str, robot))
    room = max(_MOST_SHOWN - sum(_is_option(argument.annotation) for argument in arguments), 0)
    first = [name for name in getattr(command, "first_settings", _USUAL_FIRST) if name in fields]
    shown = list(fields) if len(fields) <= room else first[:room]
    if len(shown) < len(fields):
        more = f"Show this help with {len(fields) - len(shown)} more settings."
        arguments.append(
            _optional(
                _HELP_ALL, bool, typer.Option("--help-all", help=more, callback=_help_all, is_eager=True)
            )
        )
    for group in groups.values():
        panel = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{title_of(group)} settings").capitalize()
        arguments += [
            _option(name, field, panel, name in shown) for name, field in group.model_fields.items()
        ]
    run.__signature__ = inspect.Signature(arguments)  # type: ignore[attr-defined]
    run.__annotations__ = {argument.name: argument.annotation for argument in arguments}
    return run


def _is_option(annotation: Any) -> bool:
    return any(isinstance(note, typer.models.OptionInfo) for note in get_args(annotation))


def _help_all(context: typer.Context, asked: bool | None) -> None:
    if asked:
        for parameter in context.command.params:
            parameter.hidden = False  # type: ignore[attr-defined]
        typer.echo(context.get_help())
        raise typer.Exit


def _optional(name: str, kind: type, option: Any) -> inspect.Parameter:
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _option(name: str, field: FieldInfo, panel: str, shown: bool) -> inspect.Parameter:
    kind, flag = field.annotation, name.replace("_", "-")
    notes = [field.description or ""]
    if get_origin(kind) is Literal:
        notes.append(f"One of {', '.join(map(str, get_args(kind)))}.")
    if field.default not in ("", None, (), 0):
        notes.append(f"Default: {as_typed(field.default)}{' ' * bool(unit_of(field))}{unit_of(field)}.")
    elif unit_of(field):
        notes.append(f"In {unit_of(field)}.")
    is_number = {int, float} & {kind, *get_args(kind)}
    shape = "A,B,..." if _is_sequence(field) else "NUMBER" if is_number else "TEXT"
    option = typer.Option(
        f"--{flag}/--no-{flag}" if kind is bool else f"--{flag}",
        help=escape(" ".join(notes)),
        metavar=None if kind is bool else shape,
        show_default=False,
        rich_help_panel=panel,
        hidden=not shown,
    )
    # Pydantic converts and checks the text, so that files and options are held to the same rules.
    return _optional(name, bool if kind is bool else str, option)


def _is_sequence(field: FieldInfo) -> bool:
    return any(get_origin(kind) in (tuple, list) for kind in (field.annotation, *get_args(field.annotation)))


def _parsed(text: Any, field: FieldInfo) -> Any:
    return [part.strip() for part in text.split(",") if text] if _is_sequence(field) else text
