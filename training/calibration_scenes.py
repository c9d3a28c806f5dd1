"""Writes the renders that the shipped calibrations are made from, as PFM files.

    build/training/python -m training.calibration_scenes FOLDER build/renders/training.npz

They are the kinds of scene that our networks are trained on: those of the generator, and real renderers' from the sets
that are given. A calibration has to have seen strong colours, lamps in view, deep shadows, and noise from one sample a
pixel to hardly any.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from training import tracer
from training.arrays import Array
from training.render_set import load_scenes

GENERATED_SCENES, SIDE = 128, 96
SAMPLES = (1, 4, 16, 2, 1, 8, 64, 2)
ROLES = ("color", "albedo", "normal")


def generated() -> Iterator[Array]:
    """Each render has the colour and then its guides."""
    takes = [tracer.Take(seed, SAMPLES[seed % len(SAMPLES)]) for seed in range(GENERATED_SCENES)]
    renders = tracer.render(takes, SIDE, torch.device("cpu"))
    for image in renders.images[~renders.is_lightmap]:
        yield torch.cat([tracer.color_of(image), image[tracer.GUIDES]]).permute(1, 2, 0).numpy()


def real(sets: list[Path]) -> Iterator[Array]:
    """One take of each scene."""
    for number, scene in enumerate(itertools.chain.from_iterable(map(load_scenes, sets))):
        take = list(scene.takes.values())[number % len(scene.takes)]
        if take.shape[2] == 3 * len(ROLES):
            yield take


def write_pfm(path: Path, image: Array) -> None:
    height, width = image.shape[:2]
    path.write_bytes(f"PF\n{width} {height}\n-1\n".encode() + image[::-1].astype("<f4").tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", type=Path, nargs="*")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for number, render in enumerate(itertools.chain(generated(), real(arguments.sets))):
        for role, image in zip(ROLES, np.split(render, len(ROLES), 2), strict=True):
            write_pfm(arguments.folder / f"{role}.{number:04}.pfm", image)


if __name__ == "__main__":
    main()
