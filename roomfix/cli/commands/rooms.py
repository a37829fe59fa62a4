"""`roomfix rooms`: edits a site's rooms without a new survey."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomfix.cli.console import progress, quoted, say
from roomfix.core.errors import SettingsError

if TYPE_CHECKING:
    from roomfix.editing import Edit, NameFromTable

command = typer.Typer(no_args_is_help=True, help="Rename, merge, remove and relabel a site's rooms.")

_Site = Annotated[Path, typer.Argument(help="The site's folder.")]
_MOST_CHANGES = 12


@command.command()
def rename(site: _Site, room: str, name: Annotated[str, typer.Argument(help="The new name.")]) -> None:
    """Give a room another name."""
    from roomfix.editing import Rename

    _save(site, Rename(room=room, name=name))


@command.command()
def merge(
    site: _Site,
    rooms: Annotated[
        list[str] | None, typer.Argument(help="Without any, rooms of one name in site.yaml are merged.")
    ] = None,
    into: Annotated[str, typer.Option(help="The merged room's name. Default: the first one's.")] = "",
) -> None:
    """Make one room of several. The goal stays where it was."""
    from roomfix.editing import Merge

    if into and not rooms:
        raise SettingsError(f"name the rooms that are to be merged into {into}")
    _save(site, *([Merge(rooms=tuple(rooms), into=into or rooms[0])] if rooms else []))


@command.command()
def remove(site: _Site, rooms: list[str]) -> None:
    """Remove rooms. Their path stays on the map, without a name."""
    from roomfix.editing import Remove

    _save(site, *(Remove(room=room) for room in rooms))


@command.command()
def label(
    site: _Site,
    name: Annotated[str | None, typer.Argument(help='A room, a new name, or "" for none.')] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Since the recording's start: 85 or 1:25.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="The stretch's end.")] = None,
    recording: Annotated[str, typer.Option(help="The bag's or video's name, if there are several.")] = "",
    area: Annotated[
        str | None, typer.Option(metavar='"X,Y X,Y X,Y ..."', help="A polygon's corners, in metres.")
    ] = None,
    floor: Annotated[int, typer.Option(help="The area's floor, counted from 0.")] = 0,
    within: Annotated[
        str | None, typer.Option(metavar="ROOM", help="Take the area from this room only, which splits it.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(help="Room names by time, in the table that `survey --rooms` takes.")
    ] = None,
) -> None:
    """Name a stretch of the survey, an area, or all that a table lists."""
    from roomfix.editing import NameArea, NameFromTable, NameStretch, Split

    by_time, by_area = bool(start or end or recording), bool(area or within or floor)
    if table and name is None and not (by_time or by_area):
        _save(site, NameFromTable(path=table))
    elif name is not None and start and end and not (by_area or table):
        _save(site, NameStretch(name=name, start=_seconds(start), end=_seconds(end), recording=recording))
    elif name is not None and area and not (by_time or table):
        if within:
            _save(site, Split(room=within, name=name, floor=floor, polygon=_corners(area)))
        else:
            _save(site, NameArea(name=name, floor=floor, polygon=_corners(area)))
    else:
        raise SettingsError("give a name with --from and --to, a name with --area, or --table alone")


def _save(site: Path, *edits: Edit | NameFromTable) -> None:
    from roomfix.editing import Editor, summarize
    from roomfix.site.atomic import locked
    from roomfix.site.site import Site

    # Under the lock, a second command waits and then builds on the first one's result.
    with locked(Site.read(site).path):
        editor = Editor(site).apply(*edits)
        changes, moved = list(editor.changes), editor.save(progress)
    if not changes:
        say(f"{site} is unchanged.")
        return
    if len(changes) > _MOST_CHANGES:
        changes[_MOST_CHANGES - 1 :] = [f"Made {len(changes) - _MOST_CHANGES + 1} more changes"]
    summary = summarize(editor.site)
    say("\n".join([*changes, *moved, summary.contents[-1], *summary.verdict_lines()]))
    say(f"Next: copy {site} to each robot and restart it. `roomfix restore {quoted(site)}` undoes this.")


def _seconds(text: str) -> float:
    parts = _numbers(text.split(":"))
    if not 1 <= len(parts) <= 3 or min(parts) < 0 or max(parts[1:], default=0) >= 60:
        raise SettingsError(f"a time is in seconds or in minutes and seconds, as in 85 or 1:25, not {text!r}")
    return float(sum(part * 60**power for power, part in enumerate(reversed(parts))))


def _corners(text: str) -> tuple[tuple[float, float], ...]:
    numbers = _numbers(text.replace(",", " ").split())
    if len(numbers) % 2 or not 4 <= len(numbers) <= 2000:
        raise SettingsError(f'--area takes up to 1000 corners, as in "0,0 4,0 4,3 0,3", not {text[:60]!r}')
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def _numbers(texts: list[str]) -> list[float]:
    """Empty if one of them is no finite number."""
    try:
        numbers = [float(text) for text in texts]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []
