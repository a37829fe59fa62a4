"""Post-training quantization to int8."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from roomfix.core.arrays import Floats, Image
from roomfix.core.inference import import_runtime
from roomfix.training.equalization import equalize, round_weights
from roomfix.vision.encoder import InputTransform


class _Samples:
    def __init__(self, inputs: Sequence[Floats]) -> None:
        self._inputs = ({"image": planes} for planes in inputs)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._inputs, None)


def quantized(model: bytes, transform: InputTransform, pictures: Sequence[Image]) -> bytes:
    """`pictures` set each layer's range."""
    import_runtime()
    from onnxruntime import quantization

    network = onnx.load_from_string(model)
    # Weights of 7 bits: with 8, sums overflow on x86 without VNNI, and a site runs on any robot.
    weights = {"per_channel": True, "reduce_range": True, "weight_type": quantization.QuantType.QInt8}
    if any(node.op_type == "Softmax" for node in network.graph.node):
        # A transformer's activations have outliers that no fixed range holds, so each frame sets its own.
        return _converted(network, quantization.quantize_dynamic, op_types_to_quantize=["MatMul"], **weights)
    inputs = list(map(transform.as_input, pictures))
    levels = {
        "scale": np.array(1 / transform.spread, np.float32),
        "zero_point": np.array(transform.mean, np.uint8),
    }
    equalize(network, inputs)
    round_weights(network, inputs)
    return _converted(
        network,
        quantization.quantize_static,
        calibration_data_reader=_Samples(inputs),
        activation_type=quantization.QuantType.QUInt8,
        # The mean of each picture's extremes: one outlier would waste most of the 256 steps.
        extra_options={"CalibMovingAverage": True, "TensorQuantOverrides": {"image": [levels]}},
        **weights,
    )


def _converted(network: onnx.ModelProto, convert: Callable[..., None], **options: Any) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(network, source)
        # The quantizer gives advice through the root logger, which without a handler would install one.
        logging.root.addHandler(silence := logging.NullHandler())
        try:
            convert(source, target, **options)
        finally:
            logging.root.removeHandler(silence)
        return target.read_bytes()
