"""Settings that matter only to live ROS nodes."""

from roomfix.core.settings.base import Settings, setting


class NodeSettings(Settings):
    autostart: bool = setting(True, "Configure and activate at once. Off: wait for a lifecycle manager.")
    use_sim_time: bool = setting(False, "Take the time from /clock.")


class PaceSettings(Settings):
    max_frame_rate: float = setting(
        10.0, "The live recognizer judges about this many frames a second at most.", "Hz", ge=0.1, le=1000
    )
    min_frame_rate: float = setting(
        2.0, "It judges only this many while TF shows that the camera hardly moves.", "Hz", ge=0.1, le=1000
    )


class OutputSettings(Settings):
    map_frame: str = setting("map", "The name of the site's frame.", pattern=r"^[^/\s]\S*$")
    publish_tf: bool = setting(True, "Publish the transform from the map to the odometry's frame.")
    transform_tolerance: float = setting(0.5, "How far ahead that transform is dated.", "s", ge=0, le=10)
    sensor_timeout: float = setting(
        5.0, "After this long without an estimate, pose and room count as lost.", "s", ge=0.5, le=3600
    )
