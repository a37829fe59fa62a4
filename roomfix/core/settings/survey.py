"""Settings of a survey's camera part. What depends on the building is no setting: the survey measures it."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from pydantic import field_validator

from roomfix.core.errors import SettingsError
from roomfix.core.settings.base import Settings, setting

NO_BACKBONE = "none"
_SMALLEST_SIDE, _USUAL_SIDE = 64, 208
_ONLY_FOR = {
    "svm": ("fine_tune", "last_stage"),
    "heading": ("heading_fusion", "dead_band", "separate_tails"),
    "vit": ("vit_size", "vit_patches", "vit_fusion"),
}


class SurveySettings(Settings):
    model: Literal["svm", "heading", "vit", "scene-cnn"] = setting(
        "svm",
        "What names the rooms: a pretrained network with SVMs, heading-driven CNNs, "
        "the dual multiscale ViT, or the scene CNN, which needs no download.",
    )
    backbone: str = setting(
        "auto",
        "The pretrained network, by its name in timm. For svm, auto is ResNet-50, "
        "or DINOv2 where rooms are known by their kind and that validates better. "
        "For heading it is MobileNet-v2. A vit takes auto, or none to start from scratch.",
    )
    backbone_file: str = setting("", "A file with the backbone's weights, in place of the download.")
    image_side: int = setting(
        0,
        "The network sees about as many pixels as a square of this side, which is 64 or more. "
        "With 0, svm's ResNet takes 144, or 208 where that validates better; other networks take 208.",
        "px",
        ge=0,
        le=640,
    )
    last_stage: Literal["auto", "keep", "drop"] = setting(
        "auto",
        "Whether svm uses the backbone's last stage. auto drops a frozen ResNet's, "
        "unless rooms are known by their kind and a deeper network validates better.",
    )
    augmentation: Literal["none", "standard", "style"] = setting(
        "style",
        "How each view is copied: not at all, turned and shifted a little, "
        "or in random styles through another camera.",
    )
    copies: int = setting(
        0,
        "Augmented copies of each view. 0 makes 5 to 7: the fewer the views, the more; "
        "for heading up to 15, and for a vit 5.",
        ge=0,
        le=64,
    )
    fine_tune: Literal["none", "quick", "whole"] = setting(
        "none", "What svm trains on the copies: nothing, the last stage used, or the whole network."
    )
    heading_fusion: Literal["linear", "cosine"] = setting(
        "linear", "How the two tails around the heading are weighed by its angle."
    )
    dead_band: float = setting(
        0.0, "Within this angle of a tail's direction, linear fusion hears it alone.", "°", ge=0, le=45
    )
    separate_tails: bool = setting(
        False,
        "Each tail learns from its own half circle alone, as in the paper, and not first from all views.",
    )
    vit_size: Literal["dino", "1", "2", "3"] = setting(
        "dino", "The paper's sizes 1 to 3 start from CrossViT. dino starts its large branch from DINOv2."
    )
    vit_patches: Literal["convolutions", "linear"] = setting(
        "convolutions", "How the ViT embeds its patches."
    )
    vit_fusion: Literal["cross-attention", "class-sum", "token-pairs", "concatenation"] = setting(
        "cross-attention", "How the ViT's two branches exchange what they see."
    )
    epochs: int = setting(
        0,
        "The most passes over the views. Training stops once it no longer gains. 0 is the model's own.",
        ge=0,
        le=1000,
    )
    device: str = setting("cpu", "What torch trains on, such as cpu, cuda, cuda:1 or mps.")
    precision: Literal["auto", "int8", "float"] = setting(
        "auto", "The network's arithmetic. auto takes int8 unless the survey finds that it costs accuracy."
    )
    most_views: int = setting(
        2000, "The most photos and key frames that are kept; more are thinned evenly.", ge=10, le=10000
    )
    survey_seed: int = setting(0, "Seeds the augmentation and the training.", ge=0, le=2**32 - 1)

    @property
    def weights(self) -> Path | None:
        return Path(self.backbone_file).expanduser() if self.backbone_file else None

    @property
    def side(self) -> int:
        """`image_side`, or the largest that the survey may choose."""
        return self.image_side or _USUAL_SIDE

    @property
    def trains_encoder(self) -> bool:
        return self.model in ("vit", "scene-cnn") or self.fine_tune != "none"

    @field_validator("vit_size", mode="before")
    @classmethod
    def _as_text(cls, size: object) -> str:
        """YAML reads a size as a number."""
        return str(size)

    @field_validator("image_side")
    @classmethod
    def _large_enough(cls, side: int) -> int:
        if 0 < side < _SMALLEST_SIDE:
            raise ValueError(f"must be 0, or {_SMALLEST_SIDE} or more")
        return side

    def check_fit(self) -> None:
        """Refuses a setting that this model would silently do nothing with."""
        for model, names in _ONLY_FOR.items():
            for name in names if model != self.model else ():
                if getattr(self, name) != SurveySettings.model_fields[name].default:
                    raise SettingsError(f"{name} is a setting of the model {model}, not of {self.model}")
        if self.model in ("vit", "scene-cnn") and self.backbone not in ("auto", NO_BACKBONE):
            raise SettingsError(f"{self.model} is a network of its own, so backbone must be auto or none")
        if self.backbone_file and (self.model == "scene-cnn" or self.backbone == NO_BACKBONE):
            raise SettingsError("a network that starts from scratch takes no backbone_file")
        if self.dead_band and self.heading_fusion == "cosine":
            raise SettingsError("cosine fusion has no dead_band")
