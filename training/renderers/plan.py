"""What is rendered of a scene, for each use that it can have."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Plan:
    width: int
    height: int
    noisy_samples: tuple[int, ...]
    reference_samples: tuple[int, ...]  # two references tell the training how noisy they still are

    def takes(self, folder: Path, scene: str) -> Iterator[tuple[Path, int]]:
        """Each file and its samples. The main reference comes last, so that it marks a finished scene."""
        for samples in self.noisy_samples:
            yield folder / f"{scene}.{samples}spp.exr", samples
        for tag, samples in reversed(list(zip(("ref", "ref2"), self.reference_samples, strict=False))):
            yield folder / f"{scene}.{tag}.exr", samples


STAGED = Plan(160, 104, (2, 16, 128), (2048,))


def training_plan(seed: int) -> Plan:
    """With fewer samples in the references, the teacher has to guess at grass and leaves."""
    return Plan(128, 128, ((1, 4, 16), (2, 8, 32))[seed % 2], (128, 128))


def is_rendered(folder: Path, scene: str) -> bool:
    return (folder / f"{scene}.ref.exr").exists()


def parse_arguments(uses: Sequence[str], words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Renders the scenes that a folder still lacks.")
    parser.add_argument("use", choices=uses)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--count", type=int, default=100, help="of training scenes")
    arguments = parser.parse_args(words)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    return arguments
