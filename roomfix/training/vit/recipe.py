"""Transfer learning for the dual ViT: it is fine-tuned from CrossViT's weights or a plain ViT's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from roomfix.training.loop import Group, Trainer, TrainingResult
from roomfix.training.pictures import Pictures
from roomfix.training.vit.fusions import CrossAttention
from roomfix.training.vit.network import Branch, DualVit, VitClassifier

_PLAIN_VIT = "vit_small_patch14_dinov2.lvd142m"
_CROSSVIT_DEPTHS = {"1": 9, "2": 15, "3": 18}


def source_name(size: str, convolutions: bool) -> str:
    """The timm model whose weights fit."""
    if size == "dino":
        return _PLAIN_VIT
    return f"crossvit_{_CROSSVIT_DEPTHS[size]}{'_dagger' * convolutions}_240.in1k"


def start_from(network: DualVit, source: Any) -> list[nn.Module]:
    """Copies the weights of a timm model. Gives the modules that now have them, the large branch first."""
    started: list[nn.Module] = [network.large]
    if hasattr(source, "cls_token"):
        parts = source.patch_embed.proj, source.blocks, source.norm, source.cls_token, source.pos_embed
        _copy_branch(network.large, *parts)
    else:
        for at, branch in enumerate((network.small, network.large)):
            blocks = [block for stage in source.blocks for block in stage.blocks[at]]
            learned = getattr(source, f"cls_token_{at}"), getattr(source, f"pos_embed_{at}")
            _copy_branch(branch, source.patch_embed[at].proj, blocks, source.norm[at], *learned)
        started.append(network.small)
    for at, fusion in enumerate(network.fusions):
        if network.small in started and isinstance(fusion, CrossAttention):
            stage = source.blocks[at]
            _copy(
                [fusion.there, fusion.attention, fusion.back], [stage.projs, stage.fusion, stage.revert_projs]
            )
            started.append(fusion)
        else:
            fusion.gate()  # type: ignore[operator]
    return started


def _copy_branch(
    branch: Branch,
    embed: nn.Module,
    blocks: Sequence[nn.Module],
    norm: nn.Module,
    token: Tensor,
    positions: Tensor,
) -> None:
    own_blocks = [block for stage in branch.stages for block in stage.children()]
    _copy([branch.embed, *own_blocks, branch.norm], [embed, *blocks, norm])
    branch.token.data = token.data.clone()
    branch.positions.data = resample_abs_pos_embed(positions.data, list(branch.shape.grid)).clone()


def _copy(targets: Sequence[nn.Module], sources: Sequence[nn.Module]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.load_state_dict(source.state_dict())


EPOCHS = 8
EPOCHS_FROM_SCRATCH = 30
_RATE = 5e-4
"""An eighth of the paper's, which has 21,000 classes of ImageNet to learn from."""
_RATE_FROM_SCRATCH, _PRETRAINED_RATE = 1e-4, 1e-5


def train_vit(
    network: DualVit, started: Sequence[nn.Module], pictures: Pictures, trainer: Trainer
) -> TrainingResult:
    """`started` are the pretrained modules. Of such a large branch, only the last stage learns."""
    model = VitClassifier(network, pictures.room_count, centred=not started).train()
    pretrained = {weight for module in started for weight in module.parameters()}
    late = {*network.large.stages[-1].parameters(), *network.large.norm.parameters()}
    frozen = pretrained.intersection(network.large.parameters()) - late
    new_rate = _RATE if started else _RATE_FROM_SCRATCH
    groups = [
        Group([weight for weight in model.parameters() if weight not in pretrained], new_rate),
        Group([weight for weight in model.parameters() if weight in pretrained - frozen], _PRETRAINED_RATE),
    ]
    return trainer.fit(model, groups, *pictures.examples(mixed=True), "Training the ViT")
