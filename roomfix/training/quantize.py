"""Turns a float network into int8."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from roomfix.core.arrays import Floats, Image
from roomfix.core.inference import import_runtime
from roomfix.training.condition import equalize, round_weights
from roomfix.vision.encoder import Lens


class _Samples:
    def __init__(self, inputs: Sequence[Floats]) -> None:
        self._inputs = ({"image": planes} for planes in inputs)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._inputs, None)


def quantized(model: bytes, lens: Lens, pictures: Sequence[Image]) -> bytes:
    """`pictures` set each layer's range."""
    inputs = list(map(lens.as_input, pictures))
    levels = {"scale": np.array(1 / lens.spread, np.float32), "zero_point": np.array(lens.mean, np.uint8)}
    import_runtime()
    from onnxruntime import quantization

    conditioned = onnx.load_from_string(model)
    equalize(conditioned, inputs)
    round_weights(conditioned, inputs)
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(conditioned, source)
        # The quantizer gives advice through the root logger, which without a handler would install one.
        logging.root.addHandler(silence := logging.NullHandler())
        try:
            quantization.quantize_static(
                source,
                target,
                _Samples(inputs),
                per_channel=True,
                # Weights of 7 bits: with 8, sums overflow on x86 without VNNI, and a site runs on any robot.
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                # The mean of each picture's extremes: one outlier would waste most of the 256 steps.
                extra_options={"CalibMovingAverage": True, "TensorQuantOverrides": {"image": [levels]}},
            )
        finally:
            logging.root.removeHandler(silence)
        return target.read_bytes()
