"""A frame's cost beside the paper's pipeline, on one thread: python benchmarks/laser_speed.py

The paper's pipeline thresholds the frame, takes scikit-image's LBP, and runs the same network in PyTorch with
the rows as its steps. Its weights are random here, which costs the same. Both start from decoded frames.
"""

import time

import cv2
import numpy as np
import torch
from laser import METHODS, calibrated
from skimage.feature import local_binary_pattern

from roomfix.core.readings import Frame
from roomfix.core.settings.laser import RangerSettings
from roomfix.laser.ranger import Ranger
from roomfix.sim.laser.camera import render
from roomfix.sim.laser.trials import unseen_trial
from roomfix.training.lbp_network import LbpCnn


def papers_pipeline(rows, columns):
    """On the middle `rows` x `columns` of a frame."""
    network = LbpCnn(columns, rows, 0.3, 3.0).eval()
    top, left = (720 - rows) // 2, (1280 - columns) // 2

    def run(frame):
        grey = cv2.cvtColor(frame.image[top : top + rows, left : left + columns], cv2.COLOR_RGB2GRAY)
        patterns = local_binary_pattern((grey > 127).astype(np.uint8), 8, 1)
        with torch.inference_mode():
            return network(torch.from_numpy(patterns.T / 255)[None])

    return run


def main():
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    head, calibration = calibrated(101, lbp_steps=200)
    rng = np.random.default_rng(1)
    trials = (unseen_trial(head, rng, rng.uniform(0.3, 3)) for _ in range(60))
    frames = [Frame(0.0, render(head, trial.scene, rng)) for trial in trials]
    pipelines = {
        "paper, whole frame": papers_pipeline(720, 1280),
        "paper, cropped": papers_pipeline(512, 512),
    }
    pipelines |= {method: Ranger(calibration, RangerSettings(range_method=method)).see for method in METHODS}
    seconds = {name: [] for name in pipelines}
    for frame in frames * 3:
        for name, run in pipelines.items():
            start = time.perf_counter()
            run(frame)
            seconds[name].append(time.perf_counter() - start)
    for name, spent in seconds.items():
        share = np.median(spent) / np.median(seconds["paper, whole frame"])
        print(f"{name:20} {1000 * np.median(spent):6.2f} ms  {share:.3f} of the paper's")


if __name__ == "__main__":
    main()
