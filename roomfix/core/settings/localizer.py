"""Settings of the Localizer. What depends on the building is no setting: the survey measures it."""

from typing import Literal

from roomfix.core.settings.base import Settings, setting


class LocalizerSettings(Settings):
    method: Literal["tracker", "paper", "knn"] = setting(
        "tracker",
        "How the pose is found: competing EKFs on the field map and the camera, "
        "the paper's mKNN with one EKF, or plain KNN.",
    )
    walls: tuple[str, ...] = setting(
        (),
        "A map_server map of each floor, lowest first, in the site's frame. "
        "Nav2 plans on it, and a laser head's ranges to its walls sharpen the tracker's pose.",
    )
    rate: float = setting(20.0, "The most estimates in a second of sensor time.", "Hz", ge=1, le=200)
