"""Turns one call's arrays into the engine's images, and makes its outputs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from unspeckle import _checks
from unspeckle._arrays import NUMPY, Library, Memory, library_of, type_name

Pixels: TypeAlias = tuple[int, ...]

# From unspeckle.h: each type's format, and its size.
_FORMATS = {"float32": (0, 4), "float16": (1, 2), "uint8": (2, 1)}
_HOST_MEMORY, _CUDA_MEMORY = 0, 3
_LARGEST_SIDE, _MOST_PIXELS, _MOST_PASSES = 1 << 16, 1 << 30, 1024

_ALPHA = 3
_ANY_CHANNELS = (1, 2, 3, 4)
# Four channels of vectors could be Cycles' pair of them, which points in other directions.
_CHANNELS = {"to_previous": (2, 3), "to_next": (2, 3)}


class Image:
    """An array that is known to be height x width x channels, of a type that the engine takes."""

    __slots__ = ("array", "channels", "library", "memory", "name", "size")

    def __init__(self, array: Any, name: str, library: Library, on_own_stream: bool) -> None:
        self.array, self.name, self.library = array, name, library
        self.memory: Memory = library.memory(array, name, on_own_stream)
        shape, dtype = self.memory.shape, self.memory.dtype
        if dtype not in _FORMATS:
            raise TypeError(f"{name} must hold float32, float16 or uint8, not {dtype}")
        self.size = shape[:2]
        self.channels = shape[2] if len(shape) == 3 else 1
        allowed = _CHANNELS.get(name, _ANY_CHANNELS)
        if len(shape) not in (2, 3) or self.channels not in allowed:
            raise ValueError(
                f"{name} must have the shape (height, width, {allowed[0]} to {allowed[-1]} channels)"
                f"{' or (height, width)' if 1 in allowed else ''}, not {shape}{_shape_hint(shape, allowed)}"
            )
        if shape[0] > _LARGEST_SIDE or shape[1] > _LARGEST_SIDE or shape[0] * shape[1] > _MOST_PIXELS:
            raise ValueError(f"{name} has the shape {shape}; the limits are 65536 pixels a side and 2^30 pixels")

    def needs_copy(self) -> bool:
        """Whether the engine could not be told its layout: to it, a stride of 0 means tightly packed."""
        _, _, shape, strides, *_, swapped = self.memory
        if 0 in shape:
            return False
        return swapped or (0 in strides and any(n > 1 and not step for n, step in zip(shape, strides, strict=True)))

    def may_overlap(self, other: "Image") -> bool:
        mine, theirs = self._addresses(), other._addresses()
        return mine.start < theirs.stop and theirs.start < mine.stop

    def _addresses(self) -> range:
        _, address, shape, strides, dtype, *_ = self.memory
        reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
        first, last = sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
        return range(address + first, address + last + _FORMATS[dtype][1])

    def pixels(self, first_channel: int = 0) -> Pixels:
        """Its colour, or with `_ALPHA` its alpha."""
        _, address, _, strides, dtype, _, gpu, _ = self.memory
        pixel_format, size = _FORMATS[dtype]
        channel_stride = strides[2] if self.channels > 1 else size
        return (
            address + first_channel * channel_stride,
            *self.size,
            min(self.channels - first_channel, 3),
            strides[0] or size,
            strides[1] or size,
            channel_stride,
            pixel_format,
            _HOST_MEMORY if gpu is None else _CUDA_MEMORY,
        )


class Frame:
    """The inputs of one run, checked against each other, and the stream that they are ordered on."""

    def __init__(self, color: Any, guides: Mapping[str, Any], denoise_alpha: bool, out: Any = None) -> None:
        self._is_list = isinstance(color, list | tuple)
        self._container = tuple if isinstance(color, tuple) else list
        if self._is_list and not 1 <= len(color) <= 1 + _MOST_PASSES:
            raise ValueError(f"color must hold the colour and up to {_MOST_PASSES} passes, not {len(color)} arrays")
        if out is not None and self._is_list and (not isinstance(out, list | tuple) or len(out) != len(color)):
            raise ValueError(f"out must be a list of {len(color)} arrays, as color is")
        colors = self._named("color", color)
        self._given_outputs = {} if out is None else self._named("out", out)
        given_guides = {name: guide for name, guide in guides.items() if guide is not None}
        arrays = colors | given_guides | self._given_outputs
        self._libraries = {name: library_of(array, name) for name, array in arrays.items()}

        # Another library could reuse its arrays' memory before this one's stream had got to them, so then the run
        # has no stream, and ends only when its work is done.
        first_name = next(iter(colors))
        first = self._libraries[first_name]
        is_alone = all(library is first or library is NUMPY for library in self._libraries.values())
        self.stream = first.stream(colors[first_name]) if is_alone else None

        self.gpu: int | None = None
        self._first: Image | None = None
        self.colors = [self._input(array, name) for name, array in colors.items()]
        self._guides = [None if guide is None else self._input(guide, name) for name, guide in guides.items()]
        self._outputs = self.colors
        self._alphas: list[tuple[Any, Image, Image]] = []  # to pass on, with the images that they come from and go to
        self._denoise_alpha = denoise_alpha
        if denoise_alpha and all(image.channels <= _ALPHA for image in self.colors):
            raise ValueError(f"denoise_alpha needs 4 channels, but {first_name} has {self.colors[0].channels}")

    def holds_bytes(self) -> bool:
        """Whether the colour and its passes are uint8, which decides their kind."""
        first, *passes = self.colors
        for other in passes:
            if (other.memory.dtype == "uint8") != (first.memory.dtype == "uint8"):
                raise TypeError(
                    f"{first.name} holds {first.memory.dtype} and {other.name} holds {other.memory.dtype}, "
                    "which by default are of different kinds; give kind="
                )
        return first.memory.dtype == "uint8"

    def region(self, region: Sequence[int] | None) -> list[int]:
        if region is None:
            return [0, 0, 0, 0]
        height, width = self.colors[0].size
        wanted = f"(x, y, width, height), within the image's width of {width} and height of {height}"
        x, y, columns, rows = _checks.integers("region", region, wanted, range(_LARGEST_SIDE + 1), count=4)
        if not (x < x + columns <= width and y < y + rows <= height):
            raise ValueError(_checks.must_be("region", wanted, region))
        return [x, y, columns, rows]

    def make_outputs(self, is_partial: bool) -> None:
        if self._given_outputs:
            pairs = zip(self._given_outputs.items(), self.colors, strict=True)
            self._outputs = [self._given_output(array, name, color) for (name, array), color in pairs]
            for color, out in zip(self.colors, self._outputs, strict=True):
                if self._must_copy_alpha(color, out):
                    self._alphas.append((self._lasting_alpha(color), color, out))
            return
        self._outputs = []
        for color in self.colors:
            array = color.library.like(color.array, color.name, copy=is_partial or self._keeps_alpha(color))
            self._outputs.append(Image(array, color.name, color.library, self.stream is not None))

    def passes(
        self, sums: Iterable[Iterable[int]] | None, own_weights: bool
    ) -> list[tuple[Pixels, Pixels, bool, int, bool]]:
        sum_of = {} if sums is None else self._number_sums(sums)
        pairs = list(zip(self.colors, self._outputs, strict=True))
        passes = [
            (color.pixels(), out.pixels(), False, sum_of.get(i, 0), own_weights) for i, (color, out) in enumerate(pairs)
        ]
        if self._denoise_alpha:
            passes += [
                (color.pixels(_ALPHA), out.pixels(_ALPHA), True, 0, False) for color, out in pairs if color.channels > 3
            ]
        return passes

    def pass_names(self) -> list[str]:
        """Of what follows the colour in `passes`."""
        alphas = [color for color in self.colors if self._denoise_alpha and color.channels > _ALPHA]
        return [color.name for color in self.colors[1:]] + [f"the alpha of {color.name}" for color in alphas]

    def guides(self) -> list[Pixels | None]:
        return [None if guide is None else guide.pixels() for guide in self._guides]

    def coverage(self, is_lightmap: bool) -> Pixels | None:
        """The colour's alpha, where that is known to mean it. A fourth channel of zeros is only padding."""
        color = self.colors[0]
        if color.channels <= _ALPHA:
            return None
        is_meant = bool((color.array[..., _ALPHA] > 0).any()) if is_lightmap else self._denoise_alpha
        return color.pixels(_ALPHA) if is_meant else None

    def finish(self, region: Sequence[int]) -> Any:
        """Returns the outputs, in the form that the colour came in."""
        for alpha, color, out in self._alphas:
            _copy_alpha(alpha, color, out, region)
        return self._container(out.array for out in self._outputs) if self._is_list else self._outputs[0].array

    def _named(self, name: str, arrays: Any) -> dict[str, Any]:
        return {f"{name}[{i}]": array for i, array in enumerate(arrays)} if self._is_list else {name: arrays}

    def _image(self, array: Any, name: str) -> Image:
        image = Image(array, name, self._libraries[name], self.stream is not None)
        first = self._first = self._first or image
        if image.size != first.size:
            raise ValueError(f"{name} must have the height and width of {first.name}, {first.size}, not {image.size}")
        if self.gpu is None:
            self.gpu = image.memory.gpu
        elif image.memory.gpu not in (None, self.gpu):
            raise ValueError(f"{name} must be on cuda:{self.gpu}, as the other arrays are, not cuda:{image.memory.gpu}")
        return image

    def _input(self, array: Any, name: str) -> Image:
        image = self._image(array, name)
        return self._image(image.library.like(array, name, copy=True), name) if image.needs_copy() else image

    def _given_output(self, array: Any, name: str, color: Image) -> Image:
        out = self._image(array, name)
        out.library.before_writing(array, name)
        if out.memory.shape != color.memory.shape:
            raise ValueError(
                f"{name} must have the shape of {color.name}, {color.memory.shape}, not {out.memory.shape}"
            )
        if not out.memory.writable:
            raise ValueError(f"{name} must be writable, and is read-only")
        if out.needs_copy():
            fault = "its bytes are swapped" if out.memory.swapped else "it is broadcast"
            raise ValueError(f"{name} cannot be written, since {fault}; leave it out and use the result")
        if self._must_copy_alpha(color, out) and (out.library, out.memory.gpu) != (color.library, color.memory.gpu):
            raise ValueError(
                f"{name} must be a {type_name(color.array)} on the device of {color.name}, to take its alpha; "
                "or give [..., :3] of both"
            )
        return out

    def _keeps_alpha(self, color: Image) -> bool:
        return color.channels > _ALPHA and not self._denoise_alpha

    def _must_copy_alpha(self, color: Image, out: Image) -> bool:
        return self._keeps_alpha(color) and color.pixels(_ALPHA) != out.pixels(_ALPHA)

    def _lasting_alpha(self, color: Image) -> Any:
        """A copy of it, if the run may write over it."""
        alpha = color.array[..., _ALPHA]
        is_at_risk = any(map(color.may_overlap, self._outputs))
        return color.library.like(alpha, color.name, copy=True) if is_at_risk else alpha

    def _number_sums(self, sums: Iterable[Iterable[int]]) -> dict[int, int]:
        wanted = "lists of places in color, other than 0 and each once, such as [(1, 2), (3, 4)]"
        if not isinstance(sums, Iterable):
            raise TypeError(_checks.must_be("sums", wanted, sums))
        groups = [_checks.integers("sums", group, wanted, range(1, len(self.colors))) for group in sums]
        sum_of = {place: number for number, group in enumerate(groups, 1) for place in group}
        if len(sum_of) != sum(map(len, groups)):
            raise ValueError(_checks.must_be("sums", wanted, sums))
        whole = self.colors[0]
        for part in (self.colors[place] for place in sum_of):
            if min(part.channels, _ALPHA) != min(whole.channels, _ALPHA):
                raise ValueError(f"{part.name} has {part.channels} channels, so it cannot add up to {whole.name}")
        return sum_of


def _shape_hint(shape: tuple[int, ...], channels: tuple[int, ...]) -> str:
    if len(shape) == 4:
        return "; denoise a batch one image at a time"
    if len(shape) == 3 and shape[0] in channels:
        return "; move the channels last, with transpose(1, 2, 0) or permute(1, 2, 0), which copies nothing"
    return ""


def _copy_alpha(alpha: Any, color: Image, out: Image, region: Sequence[int]) -> None:
    x, y, width, height = region
    where = (slice(y, y + height), slice(x, x + width)) if width else (...,)
    alpha = alpha[where]
    from_bytes, to_bytes = color.memory.dtype == "uint8", out.memory.dtype == "uint8"
    if from_bytes and not to_bytes:
        alpha = alpha / 255
    elif to_bytes and not from_bytes:
        alpha = (alpha.clip(0, 1) * 255).round()
    out.array[(*where, _ALPHA)] = alpha
