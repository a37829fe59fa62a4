"""Puts the views' routes together, and serves them until Ctrl-C."""

from __future__ import annotations

import signal
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from starlette.responses import Response

from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.view.live_api import LiveApi
from roomfix.view.recordings import Recordings
from roomfix.view.ros_link import RosLink
from roomfix.view.routes import get, picture
from roomfix.view.run_api import RunApi
from roomfix.view.server import serving
from roomfix.view.shapes import Json
from roomfix.view.site_api import SiteApi
from roomfix.view.surveying_api import SurveyingApi


@dataclass(frozen=True)
class Page:
    """All that the page may show."""

    site: Path | None
    """Without one, there is only the Surveying view."""
    recordings: Recordings
    references: Sequence[Path]
    localizer: LocalizerSettings
    namespace: str
    """Of the robot that surveys."""

    def serve(self, host: str, port: int, announce: Callable[[str], None]) -> None:
        """`announce` gets the page's address."""
        ros, site = RosLink(self.namespace), self.site
        routes = [get("given", self._given), get("frame", self._frame)]
        with ExitStack() as stack:
            # So that a service manager's SIGTERM also stops the robots that the page has sent.
            stack.callback(
                signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
            )
            stack.enter_context(closing(self.recordings))
            routes += stack.enter_context(closing(SurveyingApi(ros, self.recordings.robot))).routes()
            if site:
                runs = RunApi(site, self.recordings, self.localizer, self.references)
                routes += SiteApi(site, self.recordings).routes()
                routes += stack.enter_context(closing(runs)).routes()
                routes += stack.enter_context(closing(LiveApi(site, ros))).routes()
            announce(stack.enter_context(serving(routes, host, port)))
            ros.run()

    def _given(self) -> Json:
        recordings = [
            {"name": one.name, "label": self.recordings.label(one), "isBag": one.is_bag}
            for one in self.recordings.all
        ]
        return {"hasSite": self.site is not None, "recordings": recordings}

    def _frame(self, bag: int, stamp: float) -> Response:
        return picture(self.recordings.frame(self.recordings.numbered(bag), stamp))
