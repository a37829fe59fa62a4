"""What the Run view asks for: a run's overview once, and then one moment at a time."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import numpy as np
from starlette.routing import Route

from roomfix.core.arrays import Floats, Ints
from roomfix.core.errors import InputError
from roomfix.core.progress import Item
from roomfix.core.results import Estimate, Status
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.io.runs import run_name
from roomfix.report.scoring import STALE, PoseScore
from roomfix.site.site import Site
from roomfix.view.recordings import Recordings
from roomfix.view.routes import get, post
from roomfix.view.run import OpenRun
from roomfix.view.shapes import Json, fix_shape, hypothesis_shapes, nearest_floors, path_shape

_MOST_POINTS = 10_000
"""Of a path or the error curve, however long the run."""
_MOST_OPEN = 3


class RunApi:
    def __init__(
        self, site: Path, recordings: Recordings, settings: LocalizerSettings, references: Sequence[Path]
    ) -> None:
        self._site, self._recordings, self._settings = site, recordings, settings
        self._references = _by_run(references, {one.name for one in recordings.all})
        self._open: dict[int, OpenRun] = {}
        self._opening = Lock()

    def routes(self) -> list[Route]:
        return [
            post("run/open", self.open),
            get("run/overview", self.overview),
            get("run/moment", self.moment),
        ]

    def close(self) -> None:
        for run in self._open.values():
            run.close()

    def open(self, recording: int) -> None:
        """A run that is open stays so, unless the site has changed since."""
        wanted, site = self._recordings.numbered(recording), Site.read(self._site)
        reference = self._references.get(wanted.name)
        with self._opening:
            if (run := self._open.pop(recording, None)) and run.site != site:
                run.close()
                run = None
            if len(self._open) == _MOST_OPEN:
                self._open.pop(next(iter(self._open))).close()
            self._open[recording] = run or OpenRun(site, wanted, self._recordings, self._settings, reference)

    def overview(self, recording: int) -> Json:
        run = self._run(recording)
        loading, estimates = run.loading, run.estimates.copy()
        placed = _thinned([estimate for estimate in estimates if estimate.fix])
        rows = [
            (*one.fix.pose[:2], one.fix.floor, one.status is Status.COASTING) for one in placed if one.fix
        ]
        table = np.array(rows).reshape(-1, 4)
        return {
            "loading": loading,
            "notes": run.notes,
            "bag": self._recordings.all.index(run.bag) if run.bag and run.has_frames else None,
            "spans": _spans(estimates),
            "path": _path(table[:, :2], table[:, 2].astype(int), table[:, 3].astype(int)),
            "stamps": [round(estimate.stamp, 3) for estimate in placed],
            "reference": _reference(run.score, run.site) if run.score else None,
        }

    def moment(self, recording: int, stamp: float) -> Json:
        run = self._run(recording)
        estimate = run.estimate_at(stamp)
        moment = {
            "stamp": estimate.stamp,
            "status": estimate.status,
            "cause": estimate.cause,
            "room": estimate.room,
            "confidence": estimate.confidence,
            "fix": fix_shape(estimate.fix),
            "hypotheses": hypothesis_shapes(run.hypotheses_at(stamp)),
        }
        if (score := run.score) and abs(
            score.stamps[at := np.abs(score.stamps - stamp).argmin()] - stamp
        ) < STALE:
            x, y, height, yaw = score.truth[at]
            floor = nearest_floors(height, run.site.floors)
            moment |= {"truth": {"x": x, "y": y, "yaw": yaw, "floor": floor}, "error": score.errors[at]}
        return moment

    def _run(self, recording: int) -> OpenRun:
        if not (run := self._open.get(recording)):
            raise InputError("this run is no longer open: choose it again")
        return run


def _by_run(references: Sequence[Path], runs: set[str]) -> dict[str, Path]:
    """One of each make a pair whatever their names."""
    if len(references) == len(runs) == 1:
        return dict(zip(runs, references, strict=True))
    for path in references:
        if run_name(path) not in runs:
            given = ", ".join(sorted(runs)) or "none"
            raise InputError(
                f"the reference {path} must have the name of its run: the runs given are {given}"
            )
    return {run_name(path): path for path in references}


def _thinned(items: Sequence[Item]) -> Sequence[Item]:
    return items[:: len(items) // _MOST_POINTS + 1]


def _path(positions: Floats, floors: Ints, values: Ints) -> Json:
    """A step counts as a jump by how it compares with the usual ones, which thinning lengthens."""
    usual = np.percentile(np.hypot(*np.diff(positions, axis=0).T), 90) if len(positions) > 1 else 0.0
    return path_shape(positions, floors, values, jump=max(1.0, 3 * usual))


def _spans(estimates: Sequence[Estimate]) -> list[Json]:
    """The periods over which the status and its cause stay the same."""
    groups = itertools.groupby(estimates, lambda estimate: (estimate.status, estimate.cause))
    firsts = [next(group) for _, group in groups]
    return [
        {"start": first.stamp, "end": following.stamp, "status": first.status, "cause": first.cause}
        for first, following in itertools.pairwise([*firsts, *estimates[-1:]])
    ]


def _reference(score: PoseScore, site: Site) -> Json:
    shown = np.array(_thinned(range(len(score.stamps))))
    floors = nearest_floors(score.truth[shown, 2], site.floors)
    return {
        "path": _path(score.truth[shown, :2], floors, floors),
        "stamps": score.stamps[shown].round(3),
        "errors": score.errors[shown].round(3),
        "mean": score.mean,
    }
