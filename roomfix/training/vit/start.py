"""Starts a dual ViT from CrossViT's weights, or its large branch from a plain ViT's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from roomfix.training.vit.fusions import CrossAttention
from roomfix.training.vit.network import Branch, DualVit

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
