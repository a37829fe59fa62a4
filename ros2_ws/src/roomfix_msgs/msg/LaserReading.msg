# What a laser head measures in one camera frame.

std_msgs/Header header        # The camera frame's stamp, and a frame whose x runs along the beams
string head                   # "laser" or "laser2"
float64 range                 # Metres, by REP-117: -Inf is too close, +Inf beyond range, NaN cannot see
float64 variance              # Of the range
float64 wall_angle            # Radians; NaN if unknown
float64 angle_variance
float64 obstacle_probability  # That the beams hit something other than a wall
float64 mount_x               # The head's place and direction on the robot's base; NaN if unknown
float64 mount_y
float64 mount_yaw
string cause                  # Why there is no range; empty if there is one
