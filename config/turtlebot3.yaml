# TurtleBot3 with a camera. Newer OpenCR boards send a field of all zeros, which is left out.
/**:
  ros__parameters:
    body: turtlebot3
    image_topic: camera/image_raw
    imu_topic: imu
    mag_topic: magnetic_field
    odom_topic: odom
