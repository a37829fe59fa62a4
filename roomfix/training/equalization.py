"""Cross-layer equalization and bias correction, which prepare a float network so that int8 loses less.

The two steps are those of "Data-Free Quantization Through Weight Equalization and Bias Correction",
here measured on the survey's own pictures.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import numpy_helper
from scipy.cluster.hierarchy import DisjointSet

from roomfix.core.arrays import Floats
from roomfix.core.inference import open_model

WEIGHT_STEPS = 64
"""On each side of zero, as ONNX Runtime has it for weights of 7 bits."""
_KEEP_SCALE = frozenset({"Relu", "Add", "MaxPool", "AveragePool", "Pad"})


class _Weights:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self.convolutions = [
            node
            for node in graph.node
            if node.op_type == "Conv"
            and len(node.input) == 3
            and all(name in self._stored for name in node.input[1:])
            and all(attribute.i == 1 for attribute in node.attribute if attribute.name == "group")
        ]
        """The plain ones: with a bias, and each output reading every input."""

    def __getitem__(self, name: str) -> Floats:
        return numpy_helper.to_array(self._stored[name]).copy()

    def __setitem__(self, name: str, values: Floats) -> None:
        self._stored[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))


def equalize(model: onnx.ModelProto, inputs: Sequence[Floats]) -> None:
    """Evens out the channels of each tensor, which share 256 steps. The network computes the same."""
    weights = _Weights(model.graph)
    groups = _scalable(model.graph, weights.convolutions)
    peaks = _measure(model, [name for group in groups for name in group], inputs, np.max)
    for group in groups:
        readers = [node.input[1] for node in weights.convolutions if node.input[0] in group]
        if not readers:
            continue
        peak = np.max([peaks[name] for name in group], axis=0)
        use = np.max([_shares(weights[name]).max(axis=(0, 2, 3)) for name in readers], axis=0)
        scales = np.sqrt(np.maximum(peak / (peak.max() + 1e-12), 1e-3) / np.maximum(use, 1e-3))
        for name in readers:
            weights[name] *= scales[:, None, None]
        for node in weights.convolutions:
            if node.output[0] in group:
                weights[node.input[1]] /= scales[:, None, None, None]
                weights[node.input[2]] /= scales
        for output in model.graph.output:
            if output.name in group:
                _multiply_output(model.graph, output, scales)


def round_weights(model: onnx.ModelProto, inputs: Sequence[Floats]) -> None:
    """Rounds as the quantizer will, and moves each bias by the mean error that this makes."""
    weights = _Weights(model.graph)
    means = _measure(model, sorted({node.input[0] for node in weights.convolutions}), inputs, np.mean)
    for node in weights.convolutions:
        source, kernel, bias = node.input
        exact = weights[kernel]
        step = np.abs(exact).max(axis=(1, 2, 3), keepdims=True) / WEIGHT_STEPS + 1e-20
        first = source == model.graph.input[0].name
        weights[kernel] = step * (_carried(exact / step, inputs) if first else np.round(exact / step))
        weights[bias] += (exact - weights[kernel]).sum(axis=(2, 3)) @ means[source]


def _carried(kernel: Floats, inputs: Sequence[Floats]) -> Floats:
    """Rounds weight by weight, passing each error on to those whose pixels vary with its own (as GPTQ does).

    The first layer's filters cancel between colours and between neighbours. Plain rounding upsets that,
    and costs more there than in all other layers together.
    """
    rows, columns = kernel.shape[2:]
    windows = sliding_window_view(np.concatenate(inputs), (rows, columns), axis=(2, 3))[:, :, ::7, ::7]
    scatter = np.cov(np.moveaxis(windows, 1, 3).reshape(-1, kernel[0].size).T)
    scatter += (1e-3 * scatter.diagonal().mean() + 1e-9) * np.eye(len(scatter))
    carry = np.linalg.cholesky(np.linalg.inv(scatter)).T
    wanted = kernel.reshape(len(kernel), -1).astype(float)
    # The largest weights stay, since the quantizer takes its step from them.
    rounded, pinned = np.round(wanted), np.abs(wanted) > WEIGHT_STEPS - 0.01
    for at in range(wanted.shape[1]):
        nearest = np.round(wanted[:, at]).clip(-WEIGHT_STEPS, WEIGHT_STEPS)
        rounded[:, at] = np.where(pinned[:, at], rounded[:, at], nearest)
        wanted[:, at:] -= np.outer(wanted[:, at] - rounded[:, at], carry[at, at:] / carry[at, at])
    return rounded.reshape(kernel.shape)


def _shares(kernel: Floats) -> Floats:
    shares: Floats = np.abs(kernel) / (np.abs(kernel).max(axis=(1, 2, 3), keepdims=True) + 1e-12)
    return shares


def _multiply_output(graph: onnx.GraphProto, output: onnx.ValueInfoProto, factors: Floats) -> None:
    stored = numpy_helper.from_array(factors[:, None, None].astype(np.float32), f"{output.name}.scales")
    graph.initializer.append(stored)
    graph.node.append(onnx.helper.make_node("Mul", [output.name, stored.name], [f"{output.name}.restored"]))
    output.name = f"{output.name}.restored"


def _scalable(graph: onnx.GraphProto, convolutions: Sequence[onnx.NodeProto]) -> list[set[str]]:
    """Sets of tensors that must be scaled together, and that only `convolutions` write and read."""
    linked = DisjointSet([name for node in graph.node for name in (*node.input, *node.output)])
    fixed = {tensor.name for tensor in graph.initializer} | {tensor.name for tensor in graph.input}
    for node in graph.node:
        if node.op_type in _KEEP_SCALE:
            for name in node.input if node.op_type == "Add" else node.input[:1]:
                linked.merge(name, node.output[0])
        elif node not in convolutions:
            fixed.update(node.input, node.output)
    return sorted((group for group in linked.subsets() if not group & fixed), key=min)


def _measure(
    model: onnx.ModelProto, names: list[str], inputs: Sequence[Floats], statistic: Callable[..., Floats]
) -> dict[str, Floats]:
    """For each of the named tensors, a statistic of each channel over all inputs."""
    if not names:
        return {}
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_model(probe.SerializeToString())
    runs = [[statistic(value, axis=(0, 2, 3)) for value in session.run(names, {"image": x})] for x in inputs]
    return {name: statistic([run[at] for run in runs], axis=0) for at, name in enumerate(names)}
