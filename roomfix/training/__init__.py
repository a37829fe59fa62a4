"""The only layer that imports torch. It exports ONNX."""
