"""Times the way from an encoded frame to a room, on one thread, against two plain ResNet-50 pipelines.

    python benchmarks/frame.py SITE PHOTOS

All take turns on the same JPEG frames, so that a busy machine slows them alike. ONNX Runtime cannot be told
to leave VNNI unused, but it has no VNNI kernel for unsigned weights. The same network with such weights
therefore gives an upper bound on the time without VNNI.
"""

import argparse
import dataclasses
import io
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx
import timm
import torch
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from roomfix.core.arrays import Floats, Image
from roomfix.core.inference import open_model
from roomfix.core.readings import Frame
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.io.photos import find_photos
from roomfix.site.site import Site
from roomfix.vision.encoder import Network
from roomfix.vision.recognizer import Recognizer
from roomfix.vision.rooms import RoomModel

FRAMES, TURN = 120, 10


def decoded(content: bytes) -> Image:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)


def with_unsigned_weights(network: Network) -> Network:
    """Weights and their zero points move alike, so the outputs stay the same."""
    model = onnx.load_from_string(network.model)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            values = (onnx.numpy_helper.to_array(tensor).astype(int) + 128).astype(np.uint8)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    return dataclasses.replace(network, model=model.SerializeToString())


def pipelines(site: Site) -> dict[str, Callable[[bytes], object]]:
    network = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).eval()
    mean, spread = (
        np.array(timm.data.resolve_model_data_config(network)[key], np.float32) for key in ("mean", "std")
    )
    exported = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network, (torch.zeros(1, 3, 224, 224),), exported, input_names=["image"], dynamo=False
        )
    session = open_model(exported.getvalue())
    # A linear SVM takes as long whatever it has learned.
    svm = LinearSVC().fit(np.eye(4 * len(site.rooms), 2048), np.arange(4 * len(site.rooms)) // 4)
    settings, own = RecognizerSettings(skip_unchanged=False), site.part(Network)
    assert own
    recognizer = site.recognizer(settings)
    unsigned = Recognizer(with_unsigned_weights(own), site.rooms, site.part(RoomModel), None, settings)

    def planes(content: bytes) -> Floats:
        image = (cv2.resize(decoded(content), (224, 224)) / np.float32(255) - mean) / spread
        return np.ascontiguousarray(image.transpose(2, 0, 1)[None], np.float32)

    def in_torch(content: bytes) -> object:
        with torch.no_grad():
            return svm.predict(network(torch.from_numpy(planes(content))).numpy())

    return {
        "roomfix": lambda content: recognizer.see(Frame(0.0, decoded(content))),
        "roomfix, no VNNI": lambda content: unsigned.see(Frame(0.0, decoded(content))),
        "PyTorch": in_torch,
        "ONNX Runtime, float": lambda content: svm.predict(session.run(None, {"image": planes(content)})[0]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path)
    parser.add_argument("photos", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    threadpool_limits(1)
    frames = [photo.read_bytes() for photo in find_photos(options.photos)[:FRAMES]]
    ways = pipelines(Site.open(options.site))
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for start in range(0, len(frames), TURN):
        for name, pipeline in ways.items():
            for frame in frames[start : start + TURN]:
                began = time.process_time()
                pipeline(frame)
                seconds[name].append(time.process_time() - began)
    for name in ways:
        median = statistics.median(seconds[name])
        print(f"{name:20} {1000 * median:6.1f} ms  {median / statistics.median(seconds['roomfix']):4.1f} x")


if __name__ == "__main__":
    main()
