"""Surveys photo sites in several ways, and prints how often each names the wrong room.

    python benchmarks/rooms.py DATA WORK [VARIANT...] [--sites photos scenes]

DATA/<site> holds survey/<room>/*, runs/<run>/* and truth/<run>.csv with the columns file and room.
Sites that are in WORK already are used again.
"""

import argparse
import csv
import dataclasses
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.progress import silently
from roomfix.core.results import UNKNOWN
from roomfix.core.settings.survey import SurveySettings
from roomfix.io.photos import read_photo
from roomfix.site.site import Site
from roomfix.survey.build import survey
from roomfix.survey.vision.dataset import Dataset, ViewInfo
from roomfix.survey.vision.encoding import Augmenter, encode
from roomfix.survey.vision.validation import fit_rooms
from roomfix.vision.encoder import Network
from roomfix.vision.recognizer import Recognizer
from roomfix.vision.views import Views

# The paper makes four copies of each photo.
PAPER = {
    "backbone": "resnet50.a1_in1k",
    "copies": 4,
    "precision": "int8",
    "image_side": 208,
    "last_stage": "keep",
}
SCRATCH = {"model": "vit", "backbone": "none"}
OTHER_FUSIONS = ("class-sum", "token-pairs", "concatenation")
VARIANTS: dict[str, dict[str, object]] = {
    "default": {},
    "none": PAPER | {"augmentation": "none"},
    "standard": PAPER | {"augmentation": "standard"},
    "style": PAPER,
    "quick": PAPER | {"fine_tune": "quick"},
    "whole": PAPER | {"fine_tune": "whole"},
    "clip": PAPER | {"backbone": "resnet50_clip.openai"},
    "resnet18": PAPER | {"backbone": "resnet18.a1_in1k"},
    "mobilenet": PAPER | {"backbone": "mobilenetv2_100.ra_in1k", "precision": "auto"},
    "dinov2": PAPER | {"backbone": "vit_small_patch14_dinov2.lvd142m"},
    "heading": {"model": "heading"},
    "scene-cnn": {"model": "scene-cnn"},
    "vit": {"model": "vit"},
    **{f"vit-{fusion}": {"model": "vit", "vit_fusion": fusion} for fusion in OTHER_FUSIONS},
    "vit-1": SCRATCH | {"vit_size": "1"},
    # Only for their size and time: from scratch, each would train for half an hour.
    "vit-2": SCRATCH | {"vit_size": "2", "epochs": 1, "copies": 1, "precision": "int8"},
    "vit-3": SCRATCH | {"vit_size": "3", "epochs": 1, "copies": 1, "precision": "int8"},
}


def surveyed(folders: list[Path], variant: str, path: Path) -> Site:
    if not path.exists():
        started = time.process_time()
        result = survey([], folders, SurveySettings.model_validate(VARIANTS[variant]))
        result.write(path)
        print(*result.summary, f"{time.process_time() - started:.0f} s of processor time", sep="\n")
    return Site.open(path)


def truth_of(site: Path, run: str) -> dict[Path, str]:
    with (site / "truth" / f"{run}.csv").open(encoding="utf-8", newline="") as file:
        return {site / "runs" / run / row["file"]: row["room"] for row in csv.DictReader(file)}


def report(
    title: str, recognizer: Recognizer, truth: dict[Path, str], change: Callable[[Image], Image] = np.asarray
) -> None:
    frames = [read_photo(photo, recognizer.short_side) for photo in truth]
    frames = [dataclasses.replace(frame, image=change(frame.image)) for frame in frames]
    started = time.process_time()
    seen = list(map(recognizer.see, frames))
    milliseconds = 1000 * (time.process_time() - started) / len(seen)
    said, confidence = np.array([one.room for one in seen]), np.array([one.confidence for one in seen])
    right = said == list(truth.values())
    guesses = np.array(
        [recognizer.rooms[one.scores.argmax()] if len(one.scores) else UNKNOWN for one in seen]
    )
    # Expected calibration error, over ten bins of confidence.
    gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)
    print(
        f"{title:36} wrong {1 - right.mean():6.1%}  unknown {np.mean(said == UNKNOWN):6.1%}  "
        f"best guess wrong {np.mean(guesses != list(truth.values())):6.1%}  "
        f"confident and wrong {np.mean(~right & (confidence > 0.8)):6.1%}  "
        f"ECE {np.abs(gaps).sum() / len(seen):.3f}  {milliseconds:5.1f} ms",
        flush=True,
    )


def grey(image: Image) -> Image:
    return np.dstack([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)] * 3).astype(np.uint8)


def rejection(data: Path, work: Path) -> None:
    """How well `unknown` tells other buildings, and rooms that were left out, from mere greyness."""
    site, same = data / "photos", truth_of(data / "photos", "same-1")
    made = surveyed([site / "survey"], "default", work / "photos-default")
    whole = made.recognizer()
    report("another building", whole, dict.fromkeys(truth_of(data / "scenes", "same-1"), UNKNOWN))
    report("the same building in grey", whole, same, grey)
    network, views = made.part(Network), made.part(Views)
    assert network and views
    for fold in range(4):
        model, _ = fit_rooms(views[views.rooms % 4 != fold], len(made.rooms), False, silently)
        left_out = {photo: UNKNOWN for photo in same if same[photo] in made.rooms[fold::4]}
        title = f"quarter {fold} left out, {len(left_out)} photos"
        report(title, Recognizer(network, made.rooms, model, None), left_out)


def resplit(data: Path, work: Path, count: int = 10) -> None:
    """Deals all photos of `scenes` anew into a survey and a test, and refits all but the network."""
    folder = data / "scenes"
    site = surveyed([folder / "survey"], "default", work / "scenes-default")
    network, own = site.part(Network), site.part(Views)
    assert network and own
    truth = truth_of(folder, "same-1")
    dataset = [(ViewInfo(photo.name, room), partial(read_photo, photo)) for photo, room in truth.items()]
    sample = Dataset([], [folder / "survey"], len(own)).sample(128, network.lens.short_side)
    augmenter = Augmenter.of(
        sample, network.lens, "style", own.warps.shape[1] - 1, own.mirrors.summary.shape[1], 1
    )
    views, errors = Views.join([own, encode(dataset, network, augmenter, site.rooms)]), []
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(views))
        chosen = np.concatenate([order[views.rooms[order] == room][:40] for room in range(len(site.rooms))])
        survey_views = dataclasses.replace(views[chosen], folds=np.arange(len(chosen)) % 4)
        model, _ = fit_rooms(survey_views, len(site.rooms), False, silently)
        tested = np.setdiff1d(order, chosen)
        verdicts = (model.classify(views.features[at, 0], None) for at in tested)
        errors.append(
            np.mean([scores.argmax() if known else -1 for scores, known in verdicts] != views.rooms[tested])
        )
    print(f"scenes, {count} splits: wrong {np.mean(errors):.1%} ± {np.std(errors):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("variants", nargs="*", default=[*VARIANTS, "unknown", "splits"])
    parser.add_argument("--sites", nargs="+", default=["photos", "scenes"])
    options = parser.parse_args()
    for variant in options.variants:
        if variant in ("unknown", "splits"):
            (rejection if variant == "unknown" else resplit)(options.data, options.work)
            continue
        for site in (options.data / name for name in options.sites):
            made = surveyed([site / "survey"], variant, options.work / f"{site.name}-{variant}")
            megabytes = sum(model.stat().st_size for model in made.path.glob("*.onnx")) / 1e6
            print(f"{variant}, {site.name}: {megabytes:.1f} MB of networks")
            recognizer = made.recognizer()
            for run in sorted(path.stem for path in (site / "truth").iterdir()):
                report(f"{variant}, {site.name}/{run}", recognizer, truth_of(site, run))


if __name__ == "__main__":
    main()
