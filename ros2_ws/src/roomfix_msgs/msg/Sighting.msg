# What one camera frame says, judged alone.

std_msgs/Header header  # The frame's stamp
string room             # "unknown" where no room fits
float64 confidence      # 0 to 1
string[] rooms          # All rooms of the site
float64[] scores        # A probability for each of them; empty for an unusable frame
Place[] places          # The likeliest first
string site             # What it was made with, as in EdgeRequest; empty if not known

VerifiedPose[] poses    # One for each place that the landmarks confirm, the likeliest first
bool mount_known        # TF or the settings state how the camera is mounted
float64[<=3] motion     # Where no pose is sure: the direction of travel (x, y) and the turn since the frame before
