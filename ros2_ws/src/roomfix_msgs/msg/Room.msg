# The room that the robot is in, judged over time.

int32 UNKNOWN_FLOOR=-1

std_msgs/Header header
string name         # "unknown" where no room fits
int32 floor         # An index into the site's floors, lowest first, or UNKNOWN_FLOOR
float64 confidence  # 0 to 1
