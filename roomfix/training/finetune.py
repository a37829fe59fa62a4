"""Fine-tunes a backbone to tell a site's rooms apart."""

from __future__ import annotations

from roomfix.training.backbone import Backbone
from roomfix.training.heads import Classifier
from roomfix.training.loop import Outcome, Trainer
from roomfix.training.pictures import Pictures

EPOCHS = 10
_RATE = 2e-4


def fine_tune(backbone: Backbone, pictures: Pictures, whole: bool, trainer: Trainer) -> Outcome:
    """Unless `whole`, only the last stage learns.

    Batch norms keep their statistics: a few hundred pictures of one building would spoil them.
    """
    model = Classifier(backbone, backbone.blank(), pictures.room_count)
    groups = model.groups(backbone if whole else backbone.last_stage(), _RATE)
    return trainer.fit(model, groups, *pictures.examples(), "Fine-tuning")
