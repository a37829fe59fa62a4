"""RViz's configuration, with its view fitted to a site. RViz cannot fit a view by itself."""

from pathlib import Path

import numpy as np
import yaml

from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.site.site import Site

_PANELS = (380, 90)  # pixels of the window's width and height, measured in Jazzy's RViz
_MARGIN = 1.5  # metres around the survey's path, for the walls and the robot's label


def fitted_config(template: Path, site: Site) -> str:
    config = yaml.safe_load(template.read_text(encoding="utf-8"))
    if trajectory := site.part(SurveyTrajectory):
        low, high = trajectory.positions.min(axis=0), trajectory.positions.max(axis=0)
        window = config["Window Geometry"]
        pixels = np.subtract((window["Width"], window["Height"]), _PANELS)
        x, y = ((low + high) / 2).tolist()
        scale = float((pixels / (high - low + 2 * _MARGIN)).min())
        config["Visualization Manager"]["Views"]["Current"].update(X=x, Y=y, Scale=scale)
    return yaml.safe_dump(config)
