# An edge server's answer to an EdgeRequest.

uint64 id
string refusal          # Why there is no sighting; empty if all is well
Sighting sighting       # Without stamp, rooms and site, which the robot knows
