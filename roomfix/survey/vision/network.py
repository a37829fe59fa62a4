"""Makes a site's network: a pretrained one, fine-tuned if asked, and in int8 unless that costs accuracy."""

from __future__ import annotations

import dataclasses
import statistics
from collections.abc import Sequence
from pathlib import Path

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress
from roomfix.core.settings.survey import SurveySettings
from roomfix.survey.vision.encoding import Copier, encode
from roomfix.survey.vision.precision import PrecisionCheck
from roomfix.survey.vision.shots import Sample, Shots, evenly
from roomfix.training.backbone import Backbone
from roomfix.training.finetune import fine_tune
from roomfix.training.quantize import quantized
from roomfix.vision.encoder import Network

_CALIBRATION_PICTURES = 16
_TUNING_VIEWS = 320
_TUNING_COPIES = 4


def make_network(
    name: str,
    shots: Shots,
    sample: Sample,
    rooms: Sequence[str],
    settings: SurveySettings,
    progress: Progress,
) -> tuple[Network, str]:
    """The network, and a line that says what it is."""
    aspect = statistics.median(frame.image.shape[1] / frame.image.shape[0] for _, frame in sample)
    weights = Path(settings.backbone_file).expanduser() if settings.backbone_file else None
    backbone = Backbone(name, weights, aspect, settings.image_side)
    lens = backbone.lens
    copier = Copier.of(sample, lens, settings.augmentation, 1, 0, settings.survey_seed)
    tuned = settings.fine_tune != "none"
    if tuned:
        _tune(backbone, shots, dataclasses.replace(copier, count=_TUNING_COPIES), rooms, settings, progress)
    exact = Network(backbone.to_onnx(), lens, name, tuned)
    title = f"Network: {name}{', fine-tuned' * tuned}, at {lens.width} x {lens.height}"
    if settings.precision == "float":
        return exact, f"{title}, in float"
    chosen = evenly(range(len(sample)), _CALIBRATION_PICTURES)
    pictures = [copier(lens.fit(sample[at][1].image), at)[-(turn % 2)][0] for turn, at in enumerate(chosen)]
    small = dataclasses.replace(exact, model=quantized(exact.model, lens, pictures))
    if settings.precision == "int8":
        return small, f"{title}, in int8"
    loaded = [(shot, lambda _, frame=frame: frame) for shot, frame in sample]
    check = PrecisionCheck.of(
        *(encode(progress(loaded, "Checking int8"), network, copier, rooms) for network in (exact, small))
    )
    return (exact, f"{title}, in float: {check}") if check.costly else (small, f"{title}, in int8: {check}")


def _tune(
    backbone: Backbone,
    shots: Shots,
    copier: Copier,
    rooms: Sequence[str],
    settings: SurveySettings,
    progress: Progress,
) -> None:
    # The first fold is kept from the network, so that confidence can still be calibrated on unseen views.
    sample = shots.sample(_TUNING_VIEWS, backbone.lens.short_side, lambda shot: bool(shot.room and shot.fold))
    if len({shot.room for shot, _ in sample}) < 2:
        raise InputError("fine-tuning needs two rooms or more, with several pictures of each")
    examples = [
        (image, rooms.index(str(shot.room)))
        for number, (shot, frame) in enumerate(sample)
        for image, _ in copier(backbone.lens.fit(frame.image), number)
    ]
    fine_tune(
        backbone, examples, settings.fine_tune == "whole", settings.epochs, settings.survey_seed, progress
    )
