# Where the robot's base would stand, in the map frame, if a frame showed the same as one survey view.

float64 x
float64 y
float64 yaw
int32 floor         # An index into the site's floors, lowest first
float64 chance      # That this is the place; a sighting's chances sum to less than one
float64 spread      # How far off the pose is likely to be, in times the site's usual error
int32 view          # Which survey view
bool verifiable     # The site has enough landmarks there, so only a VerifiedPose may be believed
