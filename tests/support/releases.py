"""Keeps a simulated site and a laser calibration as this release writes them: releases.py VERSION

The site's encoder is a tiny untrained network. Its kernels are not kept: they follow from their shapes.
"""

import math
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import yaml
from onnx import numpy_helper

from roomfix.cli.main import main
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.robot import write_calibration_photos
from roomfix.site.folder import checksum

BAGS = Path(__file__).parents[2] / "bags"
KEPT = Path(__file__).parents[1] / "site" / "released"
HEAD = SimulatedHead.random(41)
_MODEL, _GRAPH = "encoder.model.onnx", "encoder.graph-only.onnx"
_BACKBONE = "test_efficientnet.r160_in1k"
_SMALL = ["--precision=float", "--image-side=96", "--most-views=60", "--copies=4", "--augmentation=style"]


def restore(archive, folder):
    """Unpacks `site` and `laser` into the folder, and gives the encoder its kernels back."""
    shutil.unpack_archive(archive, folder)
    site = folder / "site"
    model = onnx.load((site / _GRAPH).rename(site / _MODEL))
    for tensor in _kernels(model):
        tensor.raw_data = _kernel(tensor.dims).tobytes()
    onnx.save(model, site / _MODEL)
    manifest = yaml.safe_load((site / "site.yaml").read_bytes())
    manifest["files"][_MODEL] = checksum((site / _MODEL).read_bytes())
    (site / "site.yaml").write_text(yaml.safe_dump(manifest))
    return folder


def keep(name):
    assert not (KEPT / f"{name}.zip").exists(), "what a release wrote is never written again"
    with tempfile.TemporaryDirectory() as scratch:
        weights, folder = Path(scratch, "untrained.pt"), Path(scratch, "kept")
        site = folder / "site"
        _write_weights(weights)
        backbone = [f"--backbone={_BACKBONE}", f"--backbone-file={weights}"]
        assert main(["survey", str(BAGS / "survey"), f"--out={site}", *backbone, *_SMALL]) == 0
        (folder / "site-survey.html").unlink()
        model = onnx.load((site / _MODEL).rename(site / _GRAPH))
        for tensor in _kernels(model):
            np.testing.assert_allclose(numpy_helper.to_array(tensor), _kernel(tensor.dims), atol=1e-4)
            tensor.ClearField("raw_data")
        onnx.save(model, site / _GRAPH)
        table = write_calibration_photos(Path(scratch, "photos"), HEAD)
        assert main(["calibrate", "laser", str(table), f"--out={folder / 'laser'}", "--lbp-steps=900"]) == 0
        shutil.make_archive(str(KEPT / name), "zip", folder)


def _write_weights(path):
    import timm
    import torch

    network = timm.create_model(_BACKBONE)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.weight.data = torch.from_numpy(_kernel(layer.weight.shape))
    # The survey folds each colour's spread into the first kernel.
    spreads = torch.tensor(network.pretrained_cfg["std"])
    network.conv_stem.weight.data *= (spreads / spreads.mean())[:, None, None]
    torch.save(network.state_dict(), path)


def _kernels(model):
    return [tensor for tensor in model.graph.initializer if len(tensor.dims) == 4]


def _kernel(shape):
    # RandomState's numbers, unlike a Generator's, are the same in every version of NumPy.
    values = np.random.RandomState(list(shape)).standard_normal(tuple(shape))
    return (values * math.sqrt(2 / math.prod(shape[1:]))).astype("<f4")


if __name__ == "__main__":
    keep(sys.argv[1])
