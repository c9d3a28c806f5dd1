"""Finds the tiles on which a network is behind a rival, so that they are drawn more often.

A loss only lowers the mean error. This is what lifts the worst render.
"""

import dataclasses

import torch
from torch import Tensor

from training.batches import auto_exposure
from training.dataset import Tiles
from training.loss import display
from training.network import Network, features
from training.pyramid import apply_filter, filter_source
from training.teacher import Teacher
from training.tracer import ALBEDO, GUIDES, NORMAL, color_of

USUAL_GAIN, GAIN_THAT_HALVES = 0.4, 0.6  # decibels
LEAST_FACTOR, GREATEST_FACTOR = 0.7, 3.0
TILES_AT_ONCE = 16


@torch.no_grad()
def gains(network: Network, rival: Teacher, images: Tensor) -> Tensor:
    """In decibels, for each tile: the mean over its takes."""
    takes, truth = images[:, 1:].flatten(0, 1).float(), display(color_of(images[:, 0].float()))[:, None]
    color, present = color_of(takes), torch.ones_like(takes[:, :1])
    exposure = auto_exposure(color).clamp(1e-3, 1e3)
    inputs = features(color * exposure, takes[:, ALBEDO], takes[:, NORMAL], present, takes.new_zeros(len(takes), 4))
    source = filter_source(torch.cat([color, color, present], 1), takes[:, ALBEDO], present)

    def decibels(result: Tensor) -> Tensor:
        error = display(result).view(len(images), -1, *truth.shape[2:]) - truth
        return -10 * (error.square().mean((2, 3, 4)) + 1e-7).log10()

    ours = apply_filter(source, network.logits(inputs))[:, :3]
    return (decibels(ours) - decibels(rival.denoise(color * exposure, takes[:, GUIDES]) / exposure)).mean(1)


def mined(tiles: Tiles, network: Network, rival: Teacher) -> Tiles:
    """Tiles without both guides keep their frequency."""
    gain = torch.cat([gains(network, rival, images) for images in torch.split(tiles.images, TILES_AT_ONCE)])
    factor = ((USUAL_GAIN - gain.nan_to_num(USUAL_GAIN)) / GAIN_THAT_HALVES).exp2().clamp(LEAST_FACTOR, GREATEST_FACTOR)
    return dataclasses.replace(tiles, frequencies=tiles.frequencies * torch.where(tiles.flags.any(1), 1, factor))
