"""The whole filter in plain NumPy: slow, short, and the definition of a right result for every engine.

    filter = predict(model, color, albedo, normal)
    clean, clean_pass, clean_alpha = filter.light(color), filter.light(a_pass), filter.matte(alpha)

Images are (height, width, channels). The arithmetic is in doubles.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from training import design
from training.arrays import Array
from training.model_file import Model

Kind = Literal["hdr", "ldr", "lightmap"]  # all three are linear; "ldr" was clipped at 1
LUMINANCE = (0.212671, 0.715160, 0.072169)


def exposure(color: Array) -> float:
    """The scale that brings the geometric mean of the luminance of about 16x16 bins to 0.18."""
    luminance = np.maximum(color, 0) @ np.array(LUMINANCE)
    rows, columns = (np.arange(-(-n // 16) + 1) * n // -(-n // 16) for n in luminance.shape)
    sums = np.add.reduceat(np.add.reduceat(luminance, rows[:-1], 0), columns[:-1], 1)
    means = sums / np.outer(np.diff(rows), np.diff(columns))
    lit = means[means > 1e-8]
    return 0.18 / float(np.exp(np.log(lit).mean())) if lit.size else 1.0


def padded(image: Array) -> Array:
    """Below and to the right, with absent pixels."""
    height, width = image.shape[:2]
    return np.pad(image, ((0, -height % design.ALIGNMENT), (0, -width % design.ALIGNMENT), (0, 0)))


def blocks(image: Array) -> Array:
    """(height / 2, width / 2, the four pixels in reading order, channels)."""
    return np.stack([image[y::2, x::2] for y in (0, 1) for x in (0, 1)], 2)


def doubled(image: Array) -> Array:
    return image.repeat(2, 0).repeat(2, 1)


def shifts(image: Array, size: int = 3) -> Iterator[Array]:
    """Each pixel's neighbours, in reading order. Outside the image they are zero."""
    height, width = image.shape[:2]
    wide = np.pad(image, ((size // 2,) * 2, (size // 2,) * 2, (0, 0)))
    return (wide[y : y + height, x : x + width] for y in range(size) for x in range(size))


def curve(x: Array) -> Array:
    return np.asarray(np.sign(x) * np.log1p(abs(x) / design.CURVE_KNEE) * design.CURVE_SLOPE + design.CURVE_OFFSET)


def features(color: Array, floored_albedo: Array, normal: Array, present: Array, flags: list[bool]) -> Array:
    light = (color / floored_albedo).mean(2, keepdims=True) * design.MISSING_ALBEDO
    pixels = np.dstack([curve(color), np.sqrt(floored_albedo) * 3 - 1.5, normal, curve(light), np.ones_like(light)])
    packed = blocks(padded(pixels * present))
    size = packed.shape[:2]
    return np.dstack([packed.reshape(*size, -1), np.broadcast_to(flags, (*size, len(flags)))])


def run_network(model: Model, x: Array) -> list[Array]:
    """The logits of each level."""
    values = {model.description["input"]: x}
    for node in model.description["nodes"]:
        if node["op"] == "concat":
            y = np.dstack([values[name] for name in node["inputs"]])
        elif node["op"] == "maxPool2d":
            y = blocks(values[node["input"]]).max(2)
        elif node["op"] == "upsample2d":
            y = doubled(values[node["input"]])
        else:
            weight, y = (model.tensors[node[name]].astype(float) for name in ("weight", "bias"))
            matrices = weight.reshape(*weight.shape[:2], -1).T.copy()
            for shifted, matrix in zip(shifts(values[node["input"]], node["size"]), matrices, strict=True):
                y = y + shifted @ matrix
            y = np.maximum(y, 0) if node["activation"] == "relu" else y
        values[node["id"]] = y
    packed, *coarse = (values[name] for name in model.description["logits"])
    height, width = packed.shape[:2]
    return [packed.reshape(height, width, 2, 2, -1).swapaxes(1, 2).reshape(2 * height, 2 * width, -1), *coarse]


def exponential(logits: Array) -> Array:
    return np.asarray(np.exp(logits.clip(-design.LOGIT_LIMIT, design.LOGIT_LIMIT)))


def normalized(sums: Array) -> Array:
    """In the pyramid, an image's last channel is 1 where it is present, and all its channels are 0 elsewhere.

    So the last channel of a weighted sum is the weight of what was present.
    """
    return np.asarray(sums / np.where(sums[..., -1:] > 0, sums[..., -1:], 1))


def blend(logits: Array, taps: list[Array]) -> Array:
    weights = exponential(logits)
    return normalized(np.sum([weights[..., i, None] * tap for i, tap in enumerate(taps)], 0))


def coarse_taps(coarse: Array) -> Iterator[Array]:
    """The four coarse pixels that bilinear upsampling would read, times four times their weights there."""
    height, width = 2 * coarse.shape[0], 2 * coarse.shape[1]
    wide, (y, x) = doubled(np.pad(coarse, ((1, 1), (1, 1), (0, 0)))), np.indices((height, width, 1))[:2]
    for i in (0, 1):
        for j in (0, 1):
            prior = np.where(y % 2 == i, 1, 3) * np.where(x % 2 == j, 1, 3) / 4
            yield wide[2 * i + 1 :, 2 * j + 1 :][:height, :width] * prior


def pyramid(image: Array, logits: list[Array]) -> Array:
    own, *coarser = logits
    taps = list(shifts(image))
    if coarser:
        pooled = normalized(blocks(image * exponential(own[..., design.POOL_LOGIT, None])).sum(2))
        taps += coarse_taps(pyramid(pooled, coarser))
    return blend(own, taps)


@dataclass(frozen=True)
class Filter:
    """The weights that one run of the network gave. It is linear, so layers that add up before still do after."""

    logits: list[Array]
    present: Array
    floored_albedo: Array

    def light(self, layer: Array) -> Array:
        """The colour, or a pass of it. The result gets back the texture that the albedo has lost."""
        return np.asarray(self._smooth_and_sharp(layer)[0] * self._texture)

    def matte(self, layer: Array) -> Array:
        """Alpha, and whatever else has no texture. Each result is a mean of inputs, so it stays in their range."""
        smooth, sharp = self._smooth_and_sharp(layer)
        height, width = layer.shape[:2]
        degree = 0.5 + 0.5 * np.tanh(self.logits[0][:height, :width, design.TEXTURE_LOGIT, None] / 2)
        return np.asarray(smooth + degree * np.any(list(shifts(self.present)), 0) * (sharp - smooth))

    @cached_property
    def _texture(self) -> Array:
        return np.asarray(self.matte(self.floored_albedo) / (self._smooth_and_sharp(self.floored_albedo)[0] + 1e-20))

    def _smooth_and_sharp(self, layer: Array) -> tuple[Array, Array]:
        height, width = layer.shape[:2]
        image = padded(np.where(self.present, np.dstack([layer.astype(float), self.present]), 0))
        sharp = blend(self.logits[0][..., design.GUIDE_LOGITS], list(shifts(image)))
        return pyramid(image, self.logits)[:height, :width, :-1], sharp[:height, :width, :-1]


def predict(
    model: Model,
    color: Array,
    albedo: Array | None = None,
    normal: Array | None = None,
    kind: Kind = "hdr",
    present: Array | None = None,
    scale: float | None = None,
) -> Filter:
    """A pixel is absent where `present` is false or the colour is not finite. It is filled from around it."""
    flags = [albedo is None, normal is None, kind == "ldr", kind == "lightmap"]
    present = np.isfinite(color).all(2, keepdims=True) & (True if present is None else present)
    color = np.where(present, color.astype(float), 0)
    albedo = np.full_like(color, design.MISSING_ALBEDO) if albedo is None else np.nan_to_num(albedo).clip(0, 1)
    normal = np.zeros_like(color) if normal is None else np.nan_to_num(normal).clip(-1, 1)
    floored_albedo = albedo.astype(float) + design.ALBEDO_FLOOR
    if scale is None:
        scale = 1.0 if kind == "ldr" else exposure(color)
    return Filter(
        run_network(model, features(color * scale, floored_albedo, normal, present, flags)), present, floored_albedo
    )


def denoise(
    model: Model, color: Array, albedo: Array | None = None, normal: Array | None = None, kind: Kind = "hdr"
) -> Array:
    return predict(model, color, albedo, normal, kind).light(color)
