"""What training makes small. Errors are measured as a display shows them, for each crop on its own."""

from typing import NamedTuple

import torch
from torch import Tensor

WINDOW = 8
TYPICAL_ERROR = 0.02
# Under 1/2, so that a nearly clean crop counts for almost as much as a noisy one, as it does in a mean of decibels.
ERROR_EXPONENT = 0.35
ABSOLUTE_WEIGHT, STRUCTURE_WEIGHT, LIGHT_WEIGHT, PASS_WEIGHT, ALPHA_WEIGHT = 0.15, 0.03, 0.03, 0.05, 0.08


class Targets(NamedTuple):
    layers: Tensor  # the colour, one pass and alpha
    counts: Tensor  # whether a pixel is in the loss
    exposure: Tensor  # at which the crop is looked at


def display(x: Tensor, toe: float = 3e-4) -> Tensor:
    """The tone curve of the project's PSNR, with a toe that keeps its slope finite, mirrored for negative colour."""
    shown = (x.abs() / (1 + x.abs()) + toe) ** (1 / 2.2) - toe ** (1 / 2.2)
    return torch.where(x < 0, -shown, shown)


def window_means(x: Tensor) -> Tensor:
    return x.view(*x.shape[:2], -1, WINDOW, x.shape[3] // WINDOW, WINDOW).mean((3, 5))


def root_mean_square(error: Tensor, exponent: float = 0.5) -> Tensor:
    """With another exponent, it still has the slope of the root at a typical error."""
    relative = (error.square().mean((1, 2, 3)) + 2e-6) / TYPICAL_ERROR**2
    return (relative**exponent).mean() * (TYPICAL_ERROR / (2 * exponent))


def dissimilarity(a: Tensor, b: Tensor) -> Tensor:
    """One less the contrast and structure terms of SSIM."""

    def variance(x: Tensor) -> Tensor:
        return window_means(x.square()) - window_means(x).square()

    return (variance(a - b) / (variance(a) + variance(b) + 0.03**2)).mean()


def loss(result: Tensor, targets: Targets) -> Tensor:
    """`result` has the colour, one pass and alpha."""
    truth = targets.layers
    result = torch.where(targets.counts, result, truth)
    color, true_color = (x[:, :3] * targets.exposure for x in (result, truth))
    shown, true_shown = display(color), display(true_color)
    pass_error = display(result[:, 3:6] * targets.exposure, 0.01) - display(truth[:, 3:6] * targets.exposure, 0.01)
    light, true_light = window_means(color), window_means(true_color)
    return (
        root_mean_square(shown - true_shown, ERROR_EXPONENT)
        + ABSOLUTE_WEIGHT * (shown - true_shown).abs().mean()
        + STRUCTURE_WEIGHT * dissimilarity(shown.mean(1, keepdim=True), true_shown.mean(1, keepdim=True))
        + LIGHT_WEIGHT * ((light - true_light).abs() / (true_light.abs() + 0.05)).clamp_max(1).mean()
        + PASS_WEIGHT * root_mean_square(pass_error)
        + ALPHA_WEIGHT * root_mean_square(result[:, 6:] - truth[:, 6:])
    )
