# Where the robot's base stands, in the map frame, by the landmarks that one frame shows.

float64 x
float64 y
float64 yaw
float64[9] covariance   # Of x, y and yaw: the error of the fit, without that of the map
int32 floor             # An index into the site's floors, lowest first
float64 chance          # That it is right; a sighting's chances sum to less than one
uint32[] landmarks      # The inliers, as indices into the site's landmarks
float64[2] map_sigmas   # How far the landmarks' keyframes lay from the survey's path: metres on each axis, and yaw
