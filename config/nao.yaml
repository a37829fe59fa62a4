# Nao with naoqi_driver2. It has no magnetometer.
/**:
  ros__parameters:
    body: nao
    image_topic: camera/front/image_raw
    imu_topic: imu/torso
    mag_topic: none
    odom_topic: odom
    # Read from the driver's source, not from a robot. `roomfix doctor` says if yours is otherwise.
    acceleration_negated: true
    # Its IMU comes at 10 Hz, and it walks a centimetre in that time, so more poses would only cost CPU.
    rate: 10.0
    # Feet slip, so its odometry is a rougher check on a laser head than wheels are.
    range_scale_tolerance: 0.25
