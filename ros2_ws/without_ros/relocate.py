"""Points the ROS wheels' CMake files at this Python's headers, in place of their build machine's."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy as np

HEADERS = {
    r"/opt/python/[^/]+/include/python[\d.]+": sysconfig.get_path("include"),
    r"/opt/python/[^;\"]+/numpy/_?core/include": np.get_include(),
}

for path in Path(sys.prefix, "share").rglob("*.cmake"):
    text = original = path.read_text()
    for theirs, ours in HEADERS.items():
        text = re.sub(theirs, ours, text)
    if text != original:
        path.write_text(text)
