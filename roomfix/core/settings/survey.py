"""Settings of a survey's camera part. What depends on the building is no setting: the survey measures it."""

from typing import Literal

from roomfix.core.settings.base import Settings, setting


class SurveySettings(Settings):
    backbone: str = setting(
        "auto",
        "The pretrained network, by its name in timm. auto is ResNet-50 with ImageNet's weights, "
        "or with CLIP's where rooms are known by their kind and those validate better.",
    )
    backbone_file: str = setting("", "A file with the backbone's weights, in place of the download.")
    image_side: int = setting(
        208, "The network sees about as many pixels as a square of this side.", "px", ge=64, le=640
    )
    augmentation: Literal["none", "standard", "style"] = setting(
        "style",
        "How each view is copied: not at all, turned and shifted a little, "
        "or in random styles through another camera.",
    )
    copies: int = setting(
        0, "Augmented copies of each view. 0 makes 5 to 15: the fewer the views, the more.", ge=0, le=64
    )
    fine_tune: Literal["none", "quick", "whole"] = setting(
        "none", "What is trained on the copies: nothing, the last stage used, or the whole network."
    )
    epochs: int = setting(2, "Passes over the copies while fine-tuning.", ge=1, le=100)
    precision: Literal["auto", "int8", "float"] = setting(
        "auto", "The network's arithmetic. auto takes int8 unless the survey finds that it costs accuracy."
    )
    most_views: int = setting(
        2000, "The most photos and key frames that are kept; more are thinned evenly.", ge=10, le=10000
    )
    survey_seed: int = setting(0, "Seeds the augmentation and the training.", ge=0, le=2**32 - 1)
