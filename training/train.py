"""Trains networks, and writes them to a folder as it goes.

    python -m training.train fast default -o FOLDER --seconds 600 --render-seconds 120

A name is one of the architectures, which then starts from nothing, or the file of a network to go on from.
"""

import argparse
import dataclasses
import datetime
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from training import dataset, design, metrics, reference
from training.arrays import Array
from training.batches import Batches
from training.mining import mined
from training.model_file import Model, describe, load_model, save_model
from training.network import Network, features
from training.pyramid import apply_filter, filter_source
from training.render_set import Scene, load_scenes
from training.teacher import Teacher
from training.trainer import Trainer

FRESH_RATE, RESUMED_RATE = 0.002, 0.001
MARGIN = 16  # by which a tile is larger than a crop


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    name: str
    network: Network
    runs: list[dict[str, Any]]

    @staticmethod
    def open(name: str, device: torch.device) -> "Checkpoint":
        if name in design.ARCHITECTURES:
            return Checkpoint(name, Network(design.ARCHITECTURES[name], device), [])
        model = load_model(Path(name))
        network = Network(model.architecture, device)
        network.load(model.tensors)
        return Checkpoint(Path(name).stem, network, model.description["training"])

    def save(self, folder: Path, run: dict[str, Any]) -> None:
        tensors = self.network.tensors()
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise FloatingPointError(f"{self.name} has diverged; its last checkpoint is kept")
        description = describe(self.name, self.network.architecture, [*self.runs, run])
        save_model(folder / f"{self.name}.tza", Model(description, tensors))


@torch.no_grad()
def denoise(network: Network, image: Array) -> Array:
    """As `reference.denoise`, for an image of colour, albedo and normal, as far as it has them."""
    height, width, channels = image.shape
    planes = np.full((height, width, 10), [0] * 3 + [design.MISSING_ALBEDO] * 3 + [0, 0, 0, 1], "f4")
    planes[..., :channels] = image
    x = torch.from_numpy(reference.padded(planes)).to(network.parameters.device).permute(2, 0, 1)[None]
    color, albedo, normal, present = torch.split(x, 3, 1)
    flags = x.new_tensor([[channels < 6, channels < 9, False, False]])
    logits = network.logits(features(color * reference.exposure(image[..., :3]), albedo, normal, present, flags))
    result = apply_filter(filter_source(torch.cat([color, color, present], 1), albedo, present), logits)
    return result[0, :3, :height, :width].permute(1, 2, 0).cpu().numpy()


def mean_psnr(network: Network, scenes: list[Scene]) -> float:
    pairs = ((take, scene.references[0][..., :3]) for scene in scenes for take in scene.takes.values())
    return float(np.mean([metrics.psnr(denoise(network, take), truth) for take, truth in pairs]))


def gather_tiles(arguments: argparse.Namespace, network: Network, seed: int) -> dataset.Tiles:
    side, device = arguments.crop + MARGIN, arguments.device
    teacher = Teacher(arguments.teacher, device) if arguments.teacher else None
    scenes = [scene for path in arguments.renders for scene in load_scenes(path)]
    real = list(dataset.real_tiles(scenes, side, teacher, device))
    generated = list(dataset.generated_tiles(arguments.render_seconds, side, teacher, device, seed))
    if arguments.rival:
        rival = Teacher(arguments.rival, device)
        real, generated = ([mined(part, network, rival) for part in parts] for parts in (real, generated))
    shares = (generated, 1 - arguments.real_share), (real, arguments.real_share)
    print(" and ".join(str(sum(len(part.images) for part in parts)) for parts, _ in shares), "generated and real tiles")
    return dataset.Tiles.joined([dataset.Tiles.joined(parts).with_share(share) for parts, share in shares if parts])


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("networks", nargs="+", help=f"{', '.join(design.ARCHITECTURES)}, or a .tza file")
    add("-o", "--output", type=Path, required=True, help="a folder")
    add("--seconds", type=float, required=True, help="of training")
    add("--render-seconds", type=float, default=60, help="of generating scenes, before that")
    add("--renders", type=Path, nargs="+", default=[], help="render sets to train on too")
    add("--real-share", type=float, default=0.04, help="of the crops that come from those")
    add("--watch", type=Path, help="a render set whose PSNR is printed along the way")
    add("--teacher", type=Path, help="rt_hdr_calb_cnrm_large.tza, which then cleans the targets")
    add("--rival", type=Path, help="rt_hdr_alb_nrm.tza: tiles on which it beats the last network are drawn more often")
    add("--rate", type=float, help=f"the peak learning rate: {FRESH_RATE}, or {RESUMED_RATE} from a file")
    add("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    add("--batch", type=int, help="crops in a step: 64 on a GPU, and else 8")
    add("--crop", type=int, help=f"their side, a multiple of {design.ALIGNMENT}: 112 on a GPU, and else 48")
    add("--reports", type=int, default=10, help="how often the networks are written")
    add("--seed", type=int, default=0)
    arguments = parser.parse_args(words)
    is_gpu = arguments.device.type == "cuda"
    arguments.batch, arguments.crop = (
        arguments.batch or (64 if is_gpu else 8),
        arguments.crop or (112 if is_gpu else 48),
    )
    if arguments.crop < 0 or arguments.crop % design.ALIGNMENT:
        parser.error(f"--crop must be a multiple of {design.ALIGNMENT}")
    if min(arguments.seconds, arguments.reports, arguments.batch) <= 0 or not 0 < arguments.real_share <= 1:
        parser.error("--seconds, --reports, --batch and --real-share must be above 0, and the share at most 1")
    outputs = [arguments.output / f"{Path(name).stem}.tza" for name in arguments.networks]
    for name, output in zip(arguments.networks, outputs, strict=True):
        if outputs.count(output) > 1:
            parser.error(f"two networks would both be written to {output}")
        is_own_file = name not in design.ARCHITECTURES and output.resolve() == Path(name).with_suffix(".tza").resolve()
        if output.exists() and not is_own_file:
            parser.error(f"{output} exists: name that file to go on from it, or give another folder")
    return arguments


def main(words: list[str] | None = None) -> None:
    arguments, start = parse_arguments(words), time.monotonic()
    torch.manual_seed(arguments.seed)
    checkpoints = [Checkpoint.open(name, arguments.device) for name in arguments.networks]
    watched = load_scenes(arguments.watch) if arguments.watch else []
    arguments.output.mkdir(parents=True, exist_ok=True)
    earlier_runs = max(len(checkpoint.runs) for checkpoint in checkpoints)
    seed = arguments.seed << 16 | earlier_runs  # each run sees new scenes
    tiles = gather_tiles(arguments, checkpoints[-1].network, seed)

    trainer = Trainer([c.network for c in checkpoints], Batches(tiles, arguments.batch, arguments.crop))
    print(f"ready after {time.monotonic() - start:.0f} s", flush=True)
    rate = arguments.rate or (RESUMED_RATE if earlier_runs else FRESH_RATE)
    for progress in trainer.run(arguments.seconds, rate, arguments.reports):
        run = {
            "date": datetime.date.today().isoformat(),
            "device": torch.cuda.get_device_name() if arguments.device.type == "cuda" else "CPU",
            "seconds": round(progress.seconds),
            "pixels": progress.steps * arguments.batch * arguments.crop**2,
            "tiles": len(tiles.images),
            "rate": rate,
        }
        for checkpoint, loss in zip(checkpoints, progress.losses, strict=True):
            checkpoint.save(arguments.output, run)
            quality = f", {mean_psnr(checkpoint.network, watched):.3f} dB" if watched else ""
            print(
                f"{progress.seconds:5.0f} s, {progress.steps} steps: {checkpoint.name} {loss:.5f}{quality}", flush=True
            )


if __name__ == "__main__":
    main()
