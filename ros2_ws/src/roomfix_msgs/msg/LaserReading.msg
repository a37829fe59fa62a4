# What a laser head measures in one camera frame.

std_msgs/Header header        # The frame's stamp, and the head's frame with x along the beams
float64 range                 # Metres
float64 variance              # Of the range, in square metres
float64 wall_angle            # Radians, counter-clockwise from the beams to the wall's normal; NaN if unknown
float64 obstacle_probability  # That the beams hit something other than a wall
