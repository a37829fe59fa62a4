# A robot asks an edge server to judge one frame. With neither code nor picture, it asks whether the server is there.

uint64 id               # Random; the answer repeats it
string site             # What the answer depends on, as NAME=CHECKSUM, separated by spaces
float64 patience        # Seconds for which the robot will wait. No stamp: the two clocks need not agree

float64 heading         # Where the camera looks, counter-clockwise from east; NaN if unknown
float64[3] mount        # The camera's x, y and yaw on the base
float64 height          # Metres above the floor; NaN if unknown
float64 pitch           # Radians below the horizon
float64 field_of_view   # Radians from edge to edge; NaN if unknown

uint8[] code            # The trunk's features,
uint8[] picture         # or a JPEG of the size that the site's network takes
