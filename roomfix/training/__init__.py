"""The only layer that imports torch. It exports ONNX."""

import os

# Read when timm is imported. Without it, a download of weights also tells the hub about this machine.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
