# TurtleBot4. It has no magnetometer.
/**:
  ros__parameters:
    body: turtlebot4
    image_topic: oakd/rgb/preview/image_raw
    imu_topic: imu
    mag_topic: none
    odom_topic: odom
