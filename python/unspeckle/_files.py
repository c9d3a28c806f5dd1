"""Denoising files."""

import json
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from unspeckle import _checks, _native, _options
from unspeckle._checks import Progress
from unspeckle._options import AlbedoEncoding, Kind, Network, NormalEncoding, PathLike, Precision, Quality, Wrap


def denoise_file(
    input: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    layer: str | Iterable[str] | None = None,
    all_layers: bool = False,
    exclude: str | Iterable[str] | None = None,
    keep_alpha: bool = False,
    denoise_alpha: bool = False,
    keep_sum: bool = False,
    region: Sequence[int] | str | None = None,
    albedo: PathLike | None = None,
    normal: PathLike | None = None,
    no_guides: bool = False,
    kind: Kind | None = None,
    lightmap: bool = False,
    albedo_encoding: AlbedoEncoding | None = None,
    normal_encoding: NormalEncoding | None = None,
    input_scale: float | None = None,
    frames: int | Iterable[int] | str | None = None,
    skip_existing: bool = False,
    overwrite: bool = False,
    denoise_again: bool = False,
    temporal: bool = False,
    motion: PathLike | None = None,
    motion_next: PathLike | None = None,
    motion_scale: Sequence[float] | None = None,
    depth: PathLike | None = None,
    strength: float | None = None,
    keep_noisy: bool = False,
    wrap: Wrap | None = None,
    fireflies: bool = False,
    compression: str | None = None,
    preview_exposure: float | None = None,
    network: Network | None = None,
    quality: Quality | None = None,
    clean_guides: bool = False,
    prefilter: bool = False,
    weights: PathLike | None = None,
    model: PathLike | None = None,
    calibration: PathLike | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    threads: int | None = None,
    max_memory: float | None = None,
    profile: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Does what `unspeckle denoise INPUT -o OUTPUT` does, and returns what its `--json` prints.

    The keywords are the command's options, and None is an option's default.

    Args:
        input: A file, a pattern such as "in.####.exr", or several files.
        output: A file, a pattern or a folder.
        layer, exclude: Names or patterns of an EXR's layers.
        region: (x, y, width, height), in the file's own coordinates.
        albedo, normal, motion, motion_next, depth: A layer, a file, "FILE:LAYER" or "none".
        frames: Rising numbers, such as `range(1, 241)` or "1-240x2".
        max_memory: In MB.
        progress: Called with a fraction that rises to 1. What it raises cancels the work.

    The command's warnings become Python's. If frames of a shot fail, the others are still written, and the `Error`
    that follows has the report as its attribute `report`.
    """
    arguments = _options.to_arguments({name: value for name, value in locals().items() if name in _options.BY_KEYWORD})
    is_one = isinstance(input, str | bytes | os.PathLike) or not isinstance(input, Iterable)
    inputs = [_options.path("input", path) for path in ([input] if is_one else input)]  # type: ignore[union-attr]
    if not inputs:
        raise ValueError("input must name at least one file")
    # pathlib drops the slash that marks a folder which is yet to be made.
    is_folder = isinstance(output, os.PathLike) and not os.path.splitext(output)[1]
    target = _options.path("output", output) + b"/" * is_folder
    with _options.errors_as_keywords():
        run = _native.FileRun(inputs, target, arguments, False)
        report: dict[str, Any] = json.loads(run.denoise(_checks.callback(progress)))
    for warning in report["warnings"]:
        warnings.warn(_options.as_keywords(warning), stacklevel=2)
    if "error" in report:
        first_cause = _native.describe_failures(json.dumps(report["frames"]))[0]
        error = _native.Error(f"{report['error']}; {_options.as_keywords(first_cause)}")
        error.report = report
        raise error
    return report
