# What one camera frame says, judged alone.

std_msgs/Header header  # The frame's stamp
string room             # "unknown" where no room fits
float64 confidence      # 0 to 1
string[] rooms          # All rooms of the site
float64[] scores        # A probability for each of them; empty for an unusable frame
Place[] places          # The likeliest first
string site             # What it was made with, as in EdgeRequest; empty if not known
