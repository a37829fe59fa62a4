# TurtleBot3 with a camera. Newer OpenCR boards send a field of all zeros, which is left out.
# Start the camera with format:=RGB888, or its compressed pictures are empty.
/**:
  ros__parameters:
    body: turtlebot3
    image_topic: camera/image_raw
    imu_topic: imu
    mag_topic: magnetic_field
    odom_topic: odom
    # The board passes on its compass chip's own axes, though it names them imu_link.
    mag_rotation: [180.0, 0.0, 90.0]
