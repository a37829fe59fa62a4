from pathlib import Path

import numpy as np
import yaml

from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.ros.visualization.rviz_config import fitted_config
from roomfix.site.site import Site

TEMPLATE = Path("config/roomfix.rviz")
VIEW_PIXELS = (900, 708)


def test_the_whole_survey_is_in_view_and_fills_most_of_it(field_site):
    site = Site.open(field_site)
    fitted = yaml.safe_load(fitted_config(TEMPLATE, site))["Visualization Manager"]
    view = fitted["Views"]["Current"]
    pixels = (site.part(SurveyTrajectory).positions - (view["X"], view["Y"])) * view["Scale"]
    assert 0.5 < np.abs(2 * pixels / VIEW_PIXELS).max() < 1
    assert fitted["Displays"] == yaml.safe_load(TEMPLATE.read_text())["Visualization Manager"]["Displays"]
