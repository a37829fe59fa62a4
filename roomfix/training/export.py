"""Turns a torch module into ONNX, and fits an exported network to other pictures."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch


def to_onnx(
    module: torch.nn.Module, example: torch.Tensor, input_name: str, output_names: Sequence[str]
) -> bytes:
    """A model for inputs of `example`'s shape and type."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            (example,),
            file,  # type: ignore[arg-type]
            input_names=[input_name],
            output_names=output_names,
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def resized(model: bytes, height: int, width: int) -> bytes:
    """The same fully convolutional network, for pictures of another size."""
    network = onnx.load_from_string(model)
    _, _, rows, columns = network.graph.input[0].type.tensor_type.shape.dim
    rows.dim_value, columns.dim_value = height, width
    del network.graph.value_info[:]
    for output in network.graph.output:
        output.type.tensor_type.ClearField("shape")
    return bytes(network.SerializeToString())
