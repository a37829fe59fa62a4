cmake_minimum_required(VERSION 3.16)
project(roomfix_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/EdgeAnswer.msg
  msg/EdgeRequest.msg
  msg/LaserReading.msg
  msg/Place.msg
  msg/Room.msg
  msg/RoomPosition.msg
  msg/Sighting.msg
  msg/VerifiedPose.msg
  DEPENDENCIES std_msgs
)

ament_package()
