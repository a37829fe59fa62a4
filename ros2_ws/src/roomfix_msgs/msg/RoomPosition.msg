# The base's place in a rectangular room, from two laser heads. The origin is the room's corner.

std_msgs/Header header
float64 x           # Metres; NaN if this axis was refused
float64 y
float64 yaw         # Radians from the x axis
float64 x_variance
float64 y_variance
string cause        # Why an axis was refused; empty if none was
