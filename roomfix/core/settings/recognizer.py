"""Settings of the Recognizer. Its thresholds are no settings: the survey measures them."""

from roomfix.core.settings.base import Settings, setting


class RecognizerSettings(Settings):
    threads: int = setting(1, "The processor threads that the network may use.", ge=1, le=64)
    skip_unchanged: bool = setting(
        True, "A frame that shows nothing new reuses the features of an earlier one."
    )
    compass: bool = setting(True, "Prefer survey views that look the same way by the compass.")
