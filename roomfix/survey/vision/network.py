"""Model selection: builds the network, trains it if need be, and keeps its fastest accurate variant."""

from __future__ import annotations

import dataclasses
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.progress import Progress
from roomfix.core.settings.survey import NO_BACKBONE, SurveySettings
from roomfix.survey.vision.comparison import McNemarTest
from roomfix.survey.vision.dataset import Dataset, Sample, evenly
from roomfix.survey.vision.encoding import Augmenter, encode
from roomfix.training import finetune, scene_cnn
from roomfix.training.backbone import Backbone, is_resnet
from roomfix.training.loop import Trainer, check_device, seeded
from roomfix.training.outliers import dead_leaves
from roomfix.training.pictures import Picture, Pictures
from roomfix.training.quantize import quantized
from roomfix.training.stages import Stages, resized
from roomfix.training.trunk import Trunk
from roomfix.training.vit import recipe
from roomfix.training.vit.network import DualVit
from roomfix.training.weights import pretrained
from roomfix.vision.encoder import Encoder, InputTransform, Network
from roomfix.vision.features import unit
from roomfix.vision.patches import ChannelPca
from roomfix.vision.views import Views

_SMALL_SIDE = 144
"""Pixels. A ResNet is tried at this side first, where it takes half the time of the usual one."""
_CALIBRATION_PICTURES, _PCA_PICTURES, _OUTLIER_PICTURES = 16, 64, 64
_TRAINING_VIEWS, _TRAINING_VIEWS_A_ROOM = 320, 20
"""Whichever is more."""
_MIRRORED_SHARE = 0.25


@dataclass(frozen=True)
class NetworkBuilder:
    dataset: Dataset
    sample: Sample
    rooms: Sequence[str]
    settings: SurveySettings
    progress: Progress
    _tried: dict[Network, Views] = dataclasses.field(default_factory=dict, init=False)

    def __call__(self, backbone: str) -> tuple[Network, list[str]]:
        """The network, and lines that say what it is."""
        check_device(self.settings.device)
        model = self.settings.model
        make = {"svm": self._frozen, "heading": self._trunk, "vit": self._vit, "scene-cnn": self._scene_cnn}
        with seeded(self.settings.survey_seed):
            stages, title = make[model](backbone)
        transform, trained = stages.transform, self.settings.trains_encoder
        exact = Network(stages.to_onnx(), transform, backbone, trained, trunk=model == "heading")
        network, precision = self._in_best_precision(exact)
        size = _size(transform)
        if isinstance(stages, Backbone) and self._chooses_size(backbone):
            network, size = self._in_best_size(network, stages.transform_of_side(self.settings.side))
        if model == "scene-cnn":
            network = _with_outlier_prototype(network)
        return self._with_pca(network), [
            f"Network: {title}",
            f"Input size: {size}",
            f"Precision: {precision}",
        ]

    def _drops_last_stage(self, name: str) -> bool:
        asked = self.settings.last_stage
        return asked == "drop" or (asked == "auto" and self._is_frozen_resnet(name))

    def _chooses_size(self, name: str) -> bool:
        return not self.settings.image_side and self._is_frozen_resnet(name)

    def _is_frozen_resnet(self, name: str) -> bool:
        return self.settings.model == "svm" and not self.settings.trains_encoder and is_resnet(name)

    def _frozen(self, name: str) -> tuple[Stages, str]:
        (aspect, side), how = self._shape, self.settings.fine_tune
        side = _SMALL_SIDE if self._chooses_size(name) else side
        backbone = Backbone(name, self.settings.weights, aspect, side, not self._drops_last_stage(name))
        name += "" if backbone.has_last_stage else " without its last stage"
        if how == "none":
            return backbone, name
        pictures, trainer = self._pictures(backbone.transform), self._trainer(finetune.EPOCHS)
        return (
            backbone,
            f"{name}, fine-tuned ({finetune.fine_tune(backbone, pictures, how == 'whole', trainer)})",
        )

    def _trunk(self, name: str) -> tuple[Stages, str]:
        return Trunk(name, self.settings.weights, *self._shape), f"the trunk of {name}"

    def _vit(self, backbone: str) -> tuple[Stages, str]:
        settings = self.settings
        size, convolutions = settings.vit_size, settings.vit_patches == "convolutions"
        network = DualVit(size, convolutions, settings.vit_fusion, *self._shape)
        if backbone == NO_BACKBONE:
            source, started, epochs = "scratch", [], recipe.EPOCHS_FROM_SCRATCH
        else:
            source, epochs = recipe.source_name(size, convolutions), recipe.EPOCHS
            started = recipe.start_from(network, pretrained(source, settings.weights))
        result = recipe.train_vit(network, started, self._pictures(network.transform), self._trainer(epochs))
        return network, f"a dual ViT of size {size} with {settings.vit_fusion}, from {source} ({result})"

    def _scene_cnn(self, _: str) -> tuple[Stages, str]:
        network = scene_cnn.SceneCnn(*self._shape)
        pictures, trainer = self._pictures(network.transform), self._trainer(scene_cnn.EPOCHS)
        return (
            network,
            f"the scene CNN, from scratch ({scene_cnn.train_scene_cnn(network, pictures, trainer)})",
        )

    @property
    def _shape(self) -> tuple[float, int]:
        ratios = (frame.image.shape[1] / frame.image.shape[0] for _, frame in self.sample)
        return statistics.median(ratios), self.settings.side

    def _trainer(self, usual_epochs: int) -> Trainer:
        return Trainer(self.settings.epochs or usual_epochs, self.settings.device, self.progress)

    def _augmenter(self, transform: InputTransform) -> Augmenter:
        return Augmenter.of(
            self.sample, transform, self.settings.augmentation, 1, 0, self.settings.survey_seed
        )

    def _pictures(self, transform: InputTransform) -> Pictures:
        """The training pictures. The first fold is held out, to calibrate the confidence on unseen views."""
        count = max(_TRAINING_VIEWS, _TRAINING_VIEWS_A_ROOM * len(self.rooms))
        learned: list[Picture] = []
        held: list[Picture] = []
        for view, frame in self.dataset.sample(count, transform.short_side, lambda view: bool(view.room)):
            picture = Picture(transform.fit(frame.image), self.rooms.index(str(view.room)))
            (learned if view.fold else held).append(picture)
        if len({picture.room for picture in learned}) < 2:
            raise InputError("training a network needs two rooms or more, with several pictures of each")
        augmenter, mirrors = self._augmenter(transform), self.settings.augmentation == "style"

        def copy(image: Image, seed: int) -> Image:
            mirrored = mirrors and np.random.default_rng(seed).random() < _MIRRORED_SHARE
            return augmenter(image[:, ::-1].copy() if mirrored else image, seed)[-1][0]

        return Pictures(learned, held, transform, copy)

    def _in_best_precision(self, exact: Network) -> tuple[Network, str]:
        if self.settings.precision == "float":
            return exact, "float"
        transform, sample, augmenter = exact.lens, self.sample, self._augmenter(exact.lens)
        chosen = enumerate(evenly(range(len(sample)), _CALIBRATION_PICTURES))
        pictures = [augmenter(transform.fit(sample[at][1].image), at)[-(turn % 2)][0] for turn, at in chosen]
        small = dataclasses.replace(exact, model=quantized(exact.model, transform, pictures))
        if self.settings.precision == "int8":
            return small, "int8"
        check = self._compare(exact, small, "Checking int8")
        return exact if check.costly else small, check.describe("float", "int8")

    def _in_best_size(self, small: Network, transform: InputTransform) -> tuple[Network, str]:
        large = dataclasses.replace(
            small, model=resized(small.model, transform.height, transform.width), lens=transform
        )
        check = self._compare(large, small, "Checking the size")
        return large if check.costly else small, check.describe(_size(transform), _size(small.lens))

    def _compare(self, dearer: Network, cheaper: Network, label: str) -> McNemarTest:
        """Compares the two networks on the sample's pictures and one augmented copy of each."""
        loaded = [(view, lambda _, frame=frame: frame) for view, frame in self.sample]
        side = self.settings.side
        for network in (dearer, cheaper):
            if network not in self._tried:
                augmenter = self._augmenter(network.lens)
                self._tried[network] = encode(
                    self.progress(loaded, label), network, augmenter, self.rooms, side
                )
        return McNemarTest.of(self._tried[dearer], self._tried[cheaper])

    def _with_pca(self, network: Network) -> Network:
        encoder = Encoder(network)
        pictures = (self.sample[at][1].image for at in evenly(range(len(self.sample)), _PCA_PICTURES))
        middles = [encoder.activations(network.lens.fit(picture))[1] for picture in pictures]
        return dataclasses.replace(network, pca=ChannelPca.fit(middles))


def _with_outlier_prototype(network: Network) -> Network:
    encoder, random = Encoder(network), np.random.default_rng(0)
    pictures = (
        dead_leaves(network.lens.width, network.lens.height, random) for _ in range(_OUTLIER_PICTURES)
    )
    summaries = unit(np.array([encoder(picture).summary for picture in pictures]))
    return dataclasses.replace(network, outlier_prototype=unit(summaries.mean(axis=0)))


def _size(transform: InputTransform) -> str:
    return f"{transform.width} x {transform.height}"
