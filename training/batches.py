"""Makes batches from tiles, varied in the ways that users' pictures vary.

Every choice is a tensor with one value for each crop, and nothing branches, so all this compiles into a few kernels.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from training import design, tracer
from training.dataset import TAKES, Tiles
from training.loss import Targets, display
from training.network import features
from training.pyramid import filter_source
from training.tracer import ALBEDO, ALPHA, FIRST_PASS, NORMAL, SECOND_PASS, color_of

EXPOSURE_BIN, MIDDLE_GREY = 16, 0.18
FAINT_NOISE, VISIBLE_NOISE, GRAIN_KEPT = 0.003, 0.005, 0.4  # the first two on a display, as a root mean square


class Batch(NamedTuple):
    features: Tensor
    source: Tensor
    targets: Targets


class Pair(NamedTuple):
    """The tracer's planes, in groups, of noisy crops and their targets: (2, crops, planes, side, side)."""

    color: Tensor
    part: Tensor
    albedo: Tensor
    normal: Tensor
    alpha: Tensor


class Dice:
    """Rolls one value for each crop, or one for each of its planes. The rolls are made beforehand, in one kernel."""

    ROLLS = 112

    def __init__(self, rolls: Tensor) -> None:
        self.rolls, self.used = rolls, 0

    def between(self, low: float, high: float, planes: int = 1) -> Tensor:
        self.used += planes
        return low + (high - low) * self.rolls[:, self.used - planes : self.used, None, None]

    def stops(self, low: float, high: float, planes: int = 1) -> Tensor:
        return self.between(low, high, planes).exp2()

    def chance(self, probability: float) -> Tensor:
        return self.between(0, 1) < probability

    def sometimes(self, probability: float, value: Tensor, usual: float) -> Tensor:
        return torch.where(self.chance(probability), value, usual)


def grid(like: Tensor) -> tuple[Tensor, Tensor]:
    steps = torch.arange(like.shape[-1], device=like.device)
    return steps[:, None], steps[None, :]


def crops(images: Tensor, tiles: Tensor, side: int, dice: Dice, zoom: Tensor | float = 1.0) -> Tensor:
    """Of a take and the reference: shifted, mirrored, transposed, and with their axes and hues swapped."""
    tile_side, planes = images.shape[-1], torch.arange(tracer.PLANES, device=images.device).view(-1, 1, 1)

    def coordinate(steps: Tensor) -> Tensor:
        start = (dice.between(0, 1) * (tile_side - side + 1)).floor()
        return (start + torch.where(dice.chance(0.5), steps, side - 1 - steps) / zoom).long().clamp_max(tile_side - 1)

    steps = torch.arange(side, device=images.device)
    y, x = coordinate(steps[:, None]), coordinate(steps[None, :])
    place = torch.where(dice.chance(0.5), y * tile_side + x, x * tile_side + y)
    turn = torch.where(planes >= NORMAL.start, dice.between(0, 6), dice.between(0, 6)).long()
    plane = torch.where(planes < ALPHA.start, planes // 3 * 3 + (planes * (1 + turn // 3) + turn) % 3, planes)
    take = dice.between(0, TAKES).long().clamp_max(TAKES - 1) + 1
    image = tiles.view(-1, 1, 1, 1) * (TAKES + 1) + torch.stack([take, torch.zeros_like(take)])
    return images.view(-1)[(image * tracer.PLANES + plane) * tile_side**2 + place].float()


def resampled_crops(images: Tensor, tiles: Tensor, side: int, dice: Dice) -> Tensor:
    """Enlarged, or through a wide pixel filter, which may have negative lobes. Either way the noise is correlated."""
    is_enlarged = dice.chance(0.3)
    zoom = torch.where(is_enlarged, torch.where(dice.chance(0.6), 2, dice.between(1.2, 3)), 1)
    spread = torch.where(dice.chance(0.12), dice.between(-0.1, 0), dice.between(0.06, 0.25))
    spread = torch.where(is_enlarged, dice.sometimes(0.15, torch.zeros_like(spread), 0.25), spread)
    x = crops(images, tiles, side + 2, dice, zoom)
    x = x[..., 1:-1, :] * (1 - 2 * spread) + (x[..., 2:, :] + x[..., :-2, :]) * spread
    return x[..., 1:-1] * (1 - 2 * spread) + (x[..., 2:] + x[..., :-2]) * spread


def relit(images: Tensor, dice: Dice) -> Pair:
    """With the passes regraded, the colours dulled or driven out of gamut, and some of the noise taken away."""
    saturation = dice.sometimes(0.03, dice.between(1.2, 2), 1) * ~dice.chance(0.03)
    tint, balance = dice.stops(-0.3, 0.3, 3), dice.sometimes(0.5, dice.stops(-1.3, 1.3) * dice.stops(-0.3, 0.3, 3), 1)
    noise = dice.sometimes(0.1, dice.stops(-5, -0.5), 1)
    guide_noise = torch.where(dice.chance(0.6), noise, 1) * ~dice.chance(0.08)

    def graded(x: Tensor) -> Tensor:
        return x.mean(2, keepdim=True).lerp(x, saturation)

    def quieter(x: Tensor, share: Tensor) -> Tensor:
        return x[1:].lerp(x, share)

    # A pass that is denoised on weights of its own is a colour too, and often a sparse one.
    rest, part = images[:, :, FIRST_PASS] * ~dice.chance(0.05), images[:, :, SECOND_PASS] * balance
    return Pair(
        quieter(graded((rest + part) * tint), noise),
        quieter(graded(part * tint), noise),
        quieter(graded(images[:, :, ALBEDO]), guide_noise),
        quieter(images[:, :, NORMAL], guide_noise) * torch.where(dice.between(0, 1, 3) < 0.5, -1, 1),
        quieter(images[:, :, ALPHA], noise),
    )


def with_plain_noise(pair: Pair, speckle: Tensor, dice: Dice) -> Pair:
    """Some crops trade their noise for a grey one in proportion to their light, as shadow rays alone would make."""
    is_plain = dice.chance(0.04)
    factor = 1 - dice.stops(-7, 1).clamp_max(1) * (1 + (1 - speckle).log())
    color, part = (torch.where(is_plain, torch.stack([x[1] * factor, x[1]]), x) for x in (pair.color, pair.part))
    return pair._replace(color=color, part=part)


def with_grain(layers: Tensor, exposure: Tensor) -> Tensor:
    """The targets. Noise too faint to see cannot be told from a picture's own grain, so a part of it is to stay."""
    noisy, clean = display(layers[:, :, :3] * exposure)
    visible = (noisy - clean).square().mean((1, 2, 3), True).sqrt()
    return layers[1].lerp(
        layers[0], GRAIN_KEPT * ((VISIBLE_NOISE - visible) / (VISIBLE_NOISE - FAINT_NOISE)).clamp(0, 1)
    )


def over_plates(pair: Pair, plates: Tensor, speckle: Tensor, allowed: Tensor, dice: Dice) -> Pair:
    """Cuts some crops out, and puts some over a picture or stars. Those have no noise and no guides."""
    y, x = grid(plates)
    side = plates.shape[-1]
    radius, angle = dice.stops(-2, 4) * side, dice.between(0, 6.3)
    offset = radius + dice.between(-0.35, 0.35) * side
    distance = torch.hypot(y - side / 2 - offset * angle.sin(), x - side / 2 - offset * angle.cos())
    is_cut = dice.chance(0.06) & allowed
    matte = torch.where(is_cut, ((radius - distance) * dice.stops(-2, 1)).clamp(0, 1), 1)
    color, part, albedo, normal, alpha = (planes * matte for planes in pair)

    density = dice.sometimes(0.5, dice.stops(-10, -5), 0)
    stars = torch.where(speckle < density, (speckle / density * 7 - 3.5).exp2(), 0) * dice.stops(-0.4, 0.4, 3)
    sky = dice.stops(-8, -3) * dice.stops(-1, 1, 3)
    plate = torch.where((density > 0) & dice.chance(0.8), sky, plates * dice.stops(-1.5, 1.5)) + stars
    has_plate = allowed & (dice.between(0, 1) < torch.where(is_cut, 0.75, 0.4))
    return Pair(color + (1 - alpha) * plate * has_plate, part, albedo, normal, alpha)


def quantized(x: Tensor) -> Tensor:
    """To 8 bits of a display's curve."""
    return ((x ** (1 / 2.2) * 255).round() / 255) ** 2.2


def presence(speckle: Tensor, in_chart: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """Which pixels are present, and which are in the loss: holes have to be filled, but padding and gutters not."""
    y, x = grid(speckle)
    side = speckle.shape[-1]
    is_inside = in_chart
    in_block = dice.chance(0.04)
    for steps in (y, x):
        is_inside = is_inside & (steps < side - dice.sometimes(0.25, dice.between(0, design.ALIGNMENT), 0))
        in_block = in_block & ((steps - dice.between(0, side)).abs() < dice.stops(-1, 3.5))
    return is_inside & ~in_block & (1 - speckle >= dice.sometimes(0.03, dice.stops(-10, -3), 0)), is_inside


def auto_exposure(color: Tensor) -> Tensor:
    """As the engine measures it."""
    bins = F.avg_pool2d(color.clamp_min(0).mean(1, keepdim=True), EXPOSURE_BIN)
    is_lit = bins > 1e-8
    log_mean = (bins.clamp_min(1e-8).log() * is_lit).sum((2, 3), True) / is_lit.sum((2, 3), True).clamp_min(1)
    return MIDDLE_GREY / log_mean.exp()


def assemble(images: Tensor, flags: Tensor, tiles: Tensor, rolls: Tensor, speckle: Tensor) -> Batch:
    """`rolls` (crops, Dice.ROLLS) and `speckle` (crops, 1, side, side) are uniform in 0 to 1."""
    side, plain = speckle.shape[-1], len(tiles) - len(tiles) // 8
    cropped = torch.cat(
        [
            crops(images, tiles[:plain], side, Dice(rolls[:plain])),
            resampled_crops(images, tiles[plain:], side, Dice(rolls[plain:])),
        ],
        1,
    )
    dice = Dice(rolls[:, 16:])
    no_albedo, no_normal, _, is_lightmap = torch.split(flags[tiles, :, None, None].bool(), 1, 1)
    pair = with_plain_noise(relit(cropped, dice), speckle.roll(1, 0), dice)
    pair = over_plates(pair, color_of(cropped[1]).roll(1, 0), speckle, ~is_lightmap, dice)
    present, counts = presence(speckle, ~is_lightmap | (cropped[1, :, ALPHA] > 0.99), dice)

    guides = dice.between(0, 1)
    no_albedo, no_normal = no_albedo | (guides < 0.24), no_normal | (guides < 0.36)
    albedo = torch.where(no_albedo, design.MISSING_ALBEDO, pair.albedo[0])

    viewed_at, is_ldr = dice.stops(-2, 1.5), dice.chance(0.08) & ~is_lightmap
    viewed_at = viewed_at * torch.where(is_ldr, dice.sometimes(0.3, dice.stops(-3, 0), 1), 1)
    clipped = (pair.color * viewed_at).clamp(0, 1)
    clipped = torch.stack([torch.where(dice.chance(0.6), quantized(clipped[0]), clipped[0]), clipped[1]])
    color = torch.where(is_ldr, clipped / viewed_at, pair.color)

    # A crop is a piece of a frame, whose exposure may be far from its own.
    exposure = auto_exposure(color[0] * present).clamp(1e-3, 1e3) * dice.stops(-1, 1)
    exposure = torch.where(is_ldr, viewed_at, exposure * dice.sometimes(0.2, dice.stops(-3.5, 3.5), 1))
    layers = torch.cat([color * exposure, pair.part * exposure, pair.alpha], 2)
    flags = torch.cat([no_albedo, no_normal, is_ldr, is_lightmap], 1).flatten(1).float()
    return Batch(
        features(layers[0, :, :3], albedo, pair.normal[0] * ~no_normal, present.float(), flags),
        filter_source(layers[0], albedo, present.float()),
        Targets(with_grain(layers, 1 / exposure), counts, viewed_at / exposure),
    )


class Batches:
    def __init__(self, tiles: Tiles, size: int, side: int) -> None:
        self.tiles, self.size, self.side = tiles, size, side
        self.bounds = (tiles.frequencies / tiles.frequencies.sum()).cumsum(0)[:-1].contiguous()
        self.assemble = torch.compile(assemble) if tiles.images.is_cuda else assemble
        for tensor in (tiles.images, tiles.flags):  # so that the compiler's cache serves any number of tiles
            torch._dynamo.mark_dynamic(tensor, 0)

    def next(self) -> Batch:
        picks, rolls, speckle = (
            torch.rand(self.size, *shape, device=self.bounds.device)
            for shape in ((), (Dice.ROLLS,), (1, self.side, self.side))
        )
        return self.assemble(self.tiles.images, self.tiles.flags, torch.bucketize(picks, self.bounds), rolls, speckle)
