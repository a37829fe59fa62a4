# A parameter file to copy for your own robot. The values are the defaults, which suit
# a robot that keeps to REP-103 and REP-145. `roomfix run --help` lists every setting.
/**:
  ros__parameters:
    # Empty: the usual names. "none": do without that sensor.
    image_topic: ""
    imu_topic: ""
    mag_topic: ""
    odom_topic: ""

    # What the drivers really send.
    mag_unit: tesla
    acceleration_negated: false

    # Roll, pitch and yaw on the base in degrees, for sensors that TF does not know.
    imu_rotation: [0.0, 0.0, 0.0]
    mag_rotation: [0.0, 0.0, 0.0]

    map_frame: map
    publish_tf: true
    transform_tolerance: 0.5
