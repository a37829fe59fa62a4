"""Turns a float network into int8."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

from roomfix.core.arrays import Floats, Image
from roomfix.core.inference import import_runtime
from roomfix.vision.encoder import as_input


class _Samples:
    def __init__(self, images: Iterable[Image]) -> None:
        self._inputs = ({"image": as_input(image)} for image in images)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._inputs, None)


def quantized(model: bytes, images: Iterable[Image]) -> bytes:
    """`images` set each layer's range."""
    import_runtime()
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        source.write_bytes(model)
        # The quantizer gives advice through the root logger.
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_static(
                source,
                target,
                _Samples(images),
                per_channel=True,
                # Weights of 7 bits: with 8, sums overflow on x86 without VNNI, and a site runs on any robot.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                # The mean of each picture's extremes: one outlier would waste most of the 256 steps.
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.disable(logging.NOTSET)
        return target.read_bytes()
