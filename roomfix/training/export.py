"""Turns a torch module into ONNX."""

import io
import warnings
from collections.abc import Sequence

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
