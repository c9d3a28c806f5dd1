"""Denoising arrays."""

import os
import threading
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self, TypeAlias, TypedDict, TypeVar, Unpack, get_args

from unspeckle import _checks, _findings, _native, _options
from unspeckle._arrays import Array, type_name
from unspeckle._checks import Progress
from unspeckle._findings import Finding
from unspeckle._frame import Frame
from unspeckle._options import AlbedoEncoding, Kind, Network, NormalEncoding, PathLike, Precision, Quality, Wrap

Images = TypeVar("Images", bound=Array | Sequence[Array])

# In the order of unspeckle.h.
Temporal: TypeAlias = Literal["off", "causal", "window"]
_HDR, _SRGB, _LIGHTMAP = (get_args(Kind).index(name) for name in ("hdr", "srgb", "lightmap"))
_OFF, _WINDOW = (get_args(Temporal).index(name) for name in ("off", "window"))
_NO_SLICING = -1.0
_FRAME_NUMBERS = range(-(1 << 62), (1 << 62) + 1)


class Options(TypedDict, total=False):
    """The keywords of `Denoiser`. One that is None has its default, which the comments give first."""

    device: str | None  # "auto": the GPU that holds the arrays, else the fastest; "cpu", "cuda", "webgpu" or a name
    kind: Kind | None  # "hdr" for floats and "srgb" for uint8
    network: Network | None  # "auto"; "oidn" is Open Image Denoise's exact filter
    quality: Quality | None
    albedo_encoding: AlbedoEncoding | None  # that of a PNG is "srgb"
    normal_encoding: NormalEncoding | None  # "encoded" is (n + 1) / 2, and the default for uint8
    clean_guides: bool | None  # the guides are free of noise
    prefilter: bool | None  # denoise the guides first
    strength: float | None  # 1; less mixes the input back in
    wrap: Wrap | None  # leave no seam at those edges
    fireflies: bool | None  # tame isolated, very bright pixels first
    temporal: Temporal | None  # steady an animation with the frame before, or with two on each side
    precision: Precision | None
    calibration: PathLike | None  # for int8: your own
    threads: int | None  # all
    max_memory: float | None  # in MB, met as nearly as possible
    weights: PathLike | None  # your own, as TZA
    model: PathLike | None  # your own network, as JSON
    profile: bool | None  # fill the report's "layers"
    statistics: bool | None  # fill the report's "statistics"
    slice_milliseconds: float | None  # WebGPU gets its work all at once, or in slices of about this long
    slice_rows: tuple[int, int] | None  # the fewest and the most rows of such a slice


class Layer(TypedDict):
    name: str
    seconds: float
    multiply_adds: int


class Statistics(TypedDict):
    sum: float
    smallest: float
    smallest_at: tuple[int, int]
    largest: float
    largest_at: tuple[int, int]
    bad_pixels: int


class Report(TypedDict):
    """What `Denoiser.report` tells of the latest frame."""

    device: str
    model: str
    precision: str
    note: str  # what was assumed, or ""
    input_scale: float
    seconds: float
    memory_bytes: int
    findings: list[Finding]  # also given as warnings
    layers: list[Layer]
    statistics: Statistics | None


def _device_name(device: object) -> str:
    if not isinstance(device, str) and type_name(device) != "torch.device":
        raise TypeError(_checks.must_be("device", "a name such as 'cpu' or 'cuda:0'", device))
    return _checks.no_nulls("device", str(device).encode()).decode()


class Denoiser:
    """Keeps a model and working memory from frame to frame. `Options` lists its keywords.

    Frames may differ in size, type and guides. Threads that share a denoiser take turns.
    """

    _engines: dict[tuple[str, int], _native.Engine]  # by device and kind, since the arrays may decide both
    _latest: _native.Engine | None
    _pass_names: list[str]  # of the latest frame
    _owes_warnings: bool  # for that frame

    def __init__(self, **options: Unpack[Options]) -> None:
        for name in options:
            _checks.known_option(name, Options.__annotations__)
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}

        # These are the library's alone. The workflow reads the rest.
        self._kind = _checks.choice("kind", given.pop("kind"), get_args(Kind)) if "kind" in given else None
        self._temporal = _checks.choice("temporal", given.pop("temporal", None) or "off", get_args(Temporal))
        self._statistics = _checks.flag("statistics", given.pop("statistics", False))
        self._slice_milliseconds = _NO_SLICING
        if "slice_milliseconds" in given:
            self._slice_milliseconds = _checks.positive("slice_milliseconds", given.pop("slice_milliseconds"))
        rows = given.pop("slice_rows", (0, 0))
        self._slice_rows = _checks.integers("slice_rows", rows, "(fewest, most)", range(1 << 31), count=2)
        self._device = _device_name(given.pop("device", "auto"))
        arguments = _options.to_arguments(given)
        with _options.errors_as_keywords():
            self._options = _native.DenoiseOptions(arguments)

        self._closed = False
        self._start_in_this_process()
        # "auto" waits to see where the arrays are, since opening the wrong GPU would cost it a context.
        if self._device != "auto":
            self._engine(self._device, _HDR if self._kind is None else self._kind)

    def denoise(
        self,
        color: Images,
        albedo: Array | None = None,
        normal: Array | None = None,
        *,
        out: Images | None = None,
        input_scale: float | None = None,
        region: Sequence[int] | None = None,
        denoise_alpha: bool = False,
        own_weights: bool = False,
        sums: Iterable[Iterable[int]] | None = None,
        to_previous: Array | None = None,
        to_next: Array | None = None,
        depth: Array | None = None,
        number: int | None = None,
        progress: Progress | None = None,
    ) -> Images:
        """Denoises a frame, as `unspeckle.denoise` does. Its further arguments are for the option `temporal`.

        Args:
            to_previous, to_next: Where each pixel's surface is in the frames before and after, as offsets in pixels
                along the columns and the rows. Either will do.
            depth: Distance from the camera, which helps.
            number: With `temporal="window"`, the frame to write, which `add_frame` has been given.
        """
        guides = self._guides(albedo, normal, to_previous, to_next, depth)
        frame = Frame(color, guides, _checks.flag("denoise_alpha", denoise_alpha), out)
        rectangle = frame.region(region)
        frame.make_outputs(is_partial=region is not None)
        self._run(frame, False, own_weights, sums, rectangle, input_scale, number, progress)
        result: Images = frame.finish(rectangle)
        self._warn_if_known()
        return result

    def add_frame(
        self,
        color: Array | Sequence[Array],
        albedo: Array | None = None,
        normal: Array | None = None,
        *,
        number: int,
        input_scale: float | None = None,
        denoise_alpha: bool = False,
        own_weights: bool = False,
        to_previous: Array | None = None,
        to_next: Array | None = None,
        depth: Array | None = None,
        progress: Progress | None = None,
    ) -> None:
        """With `temporal="window"`, denoises a frame into the denoiser's own memory.

        Add frames in rising order. Once frame n + 2 is added, or all that there are, and before any later one is,
        `denoise` writes frame n. Give it the same arguments again.
        """
        if self._temporal != _WINDOW:
            raise ValueError("add_frame needs a Denoiser with temporal='window'")
        guides = self._guides(albedo, normal, to_previous, to_next, depth)
        frame = Frame(color, guides, _checks.flag("denoise_alpha", denoise_alpha))
        self._run(frame, True, own_weights, None, frame.region(None), input_scale, number, progress)
        self._warn_if_known()

    def report(self) -> Report:
        """Describes the latest frame, and on a GPU waits for it."""
        with self._turn():
            if self._latest is None:
                raise ValueError("there is no completed run to report on")
            report: Report = self._latest.report()
            report["findings"] = _findings.read(self._latest, self._pass_names)
            self._warn_if_known()
            return report

    def close(self) -> None:
        """Frees the memory now, once a frame in flight is done."""
        with self._turn():
            self._closed = True
            self._engines, self._latest = {}, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start_in_this_process(self) -> None:
        self._lock = threading.RLock()  # so that a progress callback that calls back gets an error, and no deadlock
        self._engines, self._latest = {}, None
        self._pass_names, self._owes_warnings = [], False
        self._process = os.getpid()

    def _turn(self) -> threading.RLock:
        if self._process != os.getpid():
            self._start_in_this_process()
        return self._lock

    def _warn_if_known(self, prefix: str = "") -> None:
        """Never waits. A frame that is still on a CUDA stream is left for the next call."""
        with self._turn():
            if self._owes_warnings and self._latest is not None and self._latest.report_is_ready():
                self._owes_warnings = False
                _findings.warn(_findings.read(self._latest, self._pass_names), prefix)

    def _guides(
        self, albedo: object, normal: object, to_previous: object, to_next: object, depth: object
    ) -> dict[str, object]:
        if self._temporal == _OFF and not (to_previous is None and to_next is None and depth is None):
            raise ValueError("to_previous, to_next and depth need a Denoiser with temporal='causal' or 'window'")
        return {"albedo": albedo, "normal": normal, "to_previous": to_previous, "to_next": to_next, "depth": depth}

    def _place(self, number: int | None) -> int:
        if (number is None) == (self._temporal == _WINDOW):
            raise ValueError("number must be given if, and only if, the Denoiser has temporal='window'")
        return 0 if number is None else _checks.integer("number", number, "a whole number", _FRAME_NUMBERS)

    def _device_for(self, gpu: int | None) -> str:
        device = self._device
        if gpu is None or (device == "cuda" and gpu == 0):
            return device
        if device not in ("auto", "cuda", f"cuda:{gpu}"):
            raise ValueError(f"the arrays are on cuda:{gpu}, and the device is {device!r}; move them, or use 'auto'")
        return f"cuda:{gpu}"

    def _engine(self, device: str, kind: int) -> _native.Engine:
        if self._closed:
            raise ValueError("the denoiser is closed")
        if (device, kind) not in self._engines:
            self._engines[device, kind] = _native.Engine(
                self._options,
                device,
                kind,
                self._temporal,
                self._statistics,
                self._slice_milliseconds,
                self._slice_rows,
            )
        return self._engines[device, kind]

    def _run(
        self,
        frame: Frame,
        only_adds: bool,
        own_weights: bool,
        sums: Iterable[Iterable[int]] | None,
        region: list[int],
        input_scale: float | None,
        number: int | None,
        progress: Progress | None,
    ) -> None:
        kind = (_SRGB if frame.holds_bytes() else _HDR) if self._kind is None else self._kind
        scale = 0.0 if input_scale is None else _checks.positive("input_scale", input_scale)
        passes = frame.passes(sums, _checks.flag("own_weights", own_weights))
        guides = [*frame.guides(), frame.coverage(is_lightmap=kind == _LIGHTMAP)]
        arguments = (passes, guides, region, scale, self._place(number), frame.stream or 0)
        with self._turn():
            self._warn_if_known("in the frame before, ")
            self._latest = self._engine(self._device_for(frame.gpu), kind)
            self._latest.run(only_adds, *arguments, _checks.callback(progress))
            self._pass_names, self._owes_warnings = frame.pass_names(), True


# The latest call's denoiser, with its options. A call takes it out, so that threads neither share it nor wait.
_spare: dict[None, tuple[str, Denoiser]] = {}


def denoise(
    color: Images,
    albedo: Array | None = None,
    normal: Array | None = None,
    *,
    out: Images | None = None,
    input_scale: float | None = None,
    region: Sequence[int] | None = None,
    denoise_alpha: bool = False,
    own_weights: bool = False,
    sums: Iterable[Iterable[int]] | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Images:
    """Denoises an image, and returns an array of the same library, device, shape and type.

    Args:
        color: Height x width x 1 to 4 channels, or height x width, of float32, float16 or uint8. A fourth channel is
            alpha, and is passed on; in a lightmap it marks the charts. Or a list: the colour, and then lighting
            passes that share its guides.
        albedo: Linear, 0 to 1, unless `albedo_encoding` says otherwise.
        normal: -1 to 1, which in uint8 is 0 to 255, unless `normal_encoding` says otherwise.
        out: Where the result goes, which may be `color`. It may have another of the three types.
        input_scale: The exposure. By default it is measured for HDR, and 1 for the other kinds.
        region: (x, y, width, height). Only these pixels are denoised, to what the whole frame would give.
        denoise_alpha: Denoise the fourth channel too.
        own_weights: Run the network for each pass, which is cleaner. By default they take the colour's weights, which
            is much faster, and those that added up still do.
        sums: Groups of places in the list `color`. They get their own weights, and each group's results add up to that
            of `color[0]`.
        progress: Called with a fraction that rises to 1. What it raises cancels the run.
        options: Those of `Denoiser`, apart from `temporal`.

    Values that had to be mended, and guides that look wrong, give an `InputWarning`.
    The model and working memory are kept for the next call with the same options.
    """
    if options.get("temporal") not in (None, False, "off"):
        raise ValueError("temporal needs a Denoiser, which holds the other frames")
    key = repr(options)
    spare_key, denoiser = _spare.pop(None, ("", None))
    if denoiser is None or spare_key != key:
        denoiser = None  # frees its memory before the next takes any
        denoiser = Denoiser(**options)
    result = denoiser.denoise(
        color,
        albedo,
        normal,
        out=out,
        input_scale=input_scale,
        region=region,
        denoise_alpha=denoise_alpha,
        own_weights=own_weights,
        sums=sums,
        progress=progress,
    )
    if all(options.get(name) is None for name in ("weights", "model", "calibration")):  # those files may change
        _spare[None] = key, denoiser
    return result
