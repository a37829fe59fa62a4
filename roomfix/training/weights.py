"""Pretrained timm networks, from the user's file, the cache or the model hub."""

from __future__ import annotations

import logging
from functools import partial
from pathlib import Path
from typing import Any

import timm
from huggingface_hub import try_to_load_from_cache
from torch import nn

from roomfix.core.errors import SettingsError

log = logging.getLogger(__name__)

# timm warns of the classifier's weights, which are left out on purpose.
logging.getLogger("timm").setLevel(logging.ERROR)


def pretrained(name: str, weights: Path | None, **options: Any) -> Any:
    """`options` go to timm. Weights that are cached are used without asking the hub."""
    if not timm.is_model(name):
        raise SettingsError(f"backbone: timm has no model called {name!r}")
    if weights and not weights.is_file():
        raise SettingsError(f"backbone_file: {weights} does not exist")
    try:
        file = weights or _cached(name)
        if not file:
            log.info("downloading the weights of %s", name)
        overlay = {"file": str(file)} if file else None
        load = partial(timm.create_model, name, pretrained=True, pretrained_cfg_overlay=overlay, **options)
        network = load()
        if weights:
            _check_whole(network, load())
        return network
    except Exception as error:  # The hub, safetensors and torch each raise kinds of their own.
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        remedy = f"from {weights}" if weights else "(offline, give their file with --backbone-file)"
        raise SettingsError(f"the weights of {name} could not be loaded {remedy}: {cause}") from error


def _check_whole(network: nn.Module, again: nn.Module) -> None:
    """timm may pass over what a file lacks. That stays random, and so differs between two loads."""
    for (key, one), other in zip(network.named_parameters(), again.parameters(), strict=True):
        if not one.equal(other):
            raise ValueError(f"the file has no {key}: it must hold timm's version of this network")


def _cached(name: str) -> str | None:
    source = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)
    found = try_to_load_from_cache(source, "model.safetensors") if source else None
    return found if isinstance(found, str) else None
