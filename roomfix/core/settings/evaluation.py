"""What `roomfix evaluate` scores, and the limits that it holds each run to."""

from roomfix.core.settings.base import Settings, setting


class EvaluationSettings(Settings):
    skip_seconds: float = setting(0.0, "Leave the start of the reference unscored.", "s", ge=0)
    skip_metres: float = setting(
        0.0, "Leave the first metres driven unscored, as after a cold start.", "m", ge=0
    )
    max_mean_error: float | None = setting(None, "Limit on the mean position error.", "m", ge=0)
    max_p95_error: float | None = setting(None, "Limit on the position error's 95th percentile.", "m", ge=0)
    max_heading_error: float | None = setting(None, "Limit on the median heading error.", "deg", ge=0)
    max_wrong_rooms: float | None = setting(
        None, "Limit on the share of wrong, unknown or missing rooms.", "%", ge=0, le=100
    )
    max_lost: float | None = setting(
        None, "Limit on the share without a pose. 25 if only a pose's error is limited.", "%", ge=0, le=100
    )
    max_wrong_floor: float | None = setting(
        None, "Limit on the share on the wrong floor. 5 if only a pose's error is limited.", "%", ge=0, le=100
    )
