"""`roomfix localize`: replays bags against a site."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import progress, say
from roomfix.cli.options import with_settings
from roomfix.core.errors import InputError
from roomfix.core.results import Estimate
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.core.settings.robot import RobotSettings


@with_settings
def command(
    site: Annotated[Path, typer.Argument(help="A site made by `roomfix survey`.")],
    bags: Annotated[list[Path], typer.Argument(help="Recordings. Each is a run of its own.")],
    robot: RobotSettings,
    localizer: LocalizerSettings,
    recognizer: RecognizerSettings,
    out: Annotated[Path, typer.Option(help="The folder for <bag>.tum, <bag>.rooms.csv and the rest.")],
) -> None:
    """Find the room and the pose throughout each bag, as fast as the CPU allows."""
    from roomfix.io.bag import bag_name
    from roomfix.io.runs import write_run
    from roomfix.replay import Replay
    from roomfix.site.site import Site

    replay = Replay(Site.open(site), localizer, recognizer)
    named: dict[str, Path] = {}
    for bag in bags:
        replay.check(bag, robot)
        if (other := named.setdefault(bag_name(bag), bag)) != bag:
            raise InputError(
                f"{other} and {bag} would write the same files: localize them into separate folders"
            )
    for name, bag in progress(named.items(), "Bags"):
        statuses: Counter[str] = Counter()
        write_run(out, name, _counted(progress(replay.of_bag(bag, robot), name), statuses, bag))
        shares = (
            f"{status} {100 * count / statuses.total():.0f} %" for status, count in statuses.most_common()
        )
        say(f"{name}: {', '.join(shares)}")


def _counted(estimates: Iterable[Estimate], statuses: Counter[str], bag: Path) -> Iterator[Estimate]:
    for estimate in estimates:
        statuses[estimate.status.value] += 1
        yield estimate
    if not statuses:
        raise InputError(f"{bag} holds no usable sensor reading")
