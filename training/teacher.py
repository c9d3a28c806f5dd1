"""OIDN's networks in PyTorch. The large one takes the last noise out of references, where they still have any."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from training.network import working_type
from training.tza import read_tza

HALF_MAX = 65504.0


def perceptual_curve(y: Tensor) -> Tensor:
    """The transfer curve of OIDN's HDR networks, before it is scaled to end at 1."""
    middle, top = 1.64593172 * y**0.431384981 - 2.94139609e-3, 0.192653254 * (y + 6.26026094e-3).log() + 0.998620152
    return torch.where(y <= 1.5794576e-6, 1412.83765 * y, torch.where(y <= 3.22087631e-2, middle, top))


def inverse_perceptual_curve(x: Tensor) -> Tensor:
    middle = ((x + 2.94139609e-3) / 1.64593172) ** (1 / 0.431384981)
    top = ((x - 0.998620152) / 0.192653254).exp() - 6.26026094e-3
    return torch.where(x <= 2.23151711e-3, x / 1412.83765, torch.where(x <= 0.370974749, middle, top))


def local_mean(x: Tensor, side: int) -> Tensor:
    """Under a tent."""
    for _ in range(2):
        x = F.avg_pool2d(x, side, 1, side // 2, count_include_pad=False)
    return x


class Teacher:
    def __init__(self, weights: Path, device: torch.device) -> None:
        """`weights` is one of Intel's files for HDR colour with both guides."""
        self.type = working_type(device)
        self.tensors = {name: torch.tensor(x).to(device, self.type) for name, x in read_tza(weights).items()}

    def denoise(self, color: Tensor, guides: Tensor) -> Tensor:
        """`color` is exposed."""

        def stage(x: Tensor, name: str) -> Tensor:
            for layer in filter(lambda layer: f"{layer}.bias" in self.tensors, (name + x for x in ("", *"abc"))):
                x = F.conv2d(x, self.tensors[f"{layer}.weight"], self.tensors[f"{layer}.bias"], padding=1).relu()
            return x

        white, margin = perceptual_curve(color.new_tensor(HALF_MAX)), 16
        planes = perceptual_curve(color.clamp_min(0)) / white, guides[:, :3].clamp(0, 1), guides[:, 3:] * 0.5 + 0.5
        skips = [F.pad(torch.cat(planes, 1), (margin,) * 4, "reflect").to(self.type)]
        x = stage(skips[0], "enc_conv0")
        for level in range(1, 5):
            skips.append(x := F.max_pool2d(stage(x, f"enc_conv{level}"), 2))
        x = stage(skips.pop(), "enc_conv5")
        for level in range(4, 0, -1):
            x = torch.cat([F.interpolate(x, scale_factor=2.0), skips.pop()], 1)
            x = stage(x, f"dec_conv{level}")
        x = stage(x, "dec_conv0")
        return inverse_perceptual_curve(x[:, :, margin:-margin, margin:-margin].float().clamp_max(1) * white)

    def refine(self, first: Tensor, second: Tensor, guides: Tensor) -> Tensor:
        """The best guess from two independent renders.

        Their difference measures their noise. What the network took away beyond that much was detail, and is given
        back, as is the light that it lost.
        """
        mean = (first + second) / 2
        smooth = self.denoise(mean, guides)
        relative = 1 / (smooth + 0.05)
        removed, noise = (
            local_mean((x * relative).square().mean(1, keepdim=True), 7) for x in (mean - smooth, (first - second) / 2)
        )
        result = smooth.lerp(mean, (1 - noise / (removed + 1e-12)).clamp_min(0))
        light, kept = (local_mean(x * relative, 17) + 1e-3 for x in (mean, result))
        return result * (light / kept).clamp(0.9, 1.3)
