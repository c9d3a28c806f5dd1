#!/usr/bin/env python3
"""Times OIDN's networks on both families of CUDA kernels and on cuDNN, and sets each layer's time beside its floors.

Usage: cuda_beside_cudnn.py COMMAND WEIGHTS_FOLDER

It needs PyTorch, and prints Markdown. Our time is the whole filter on the host's clock, from `unspeckle bench`. cuDNN's
is the network alone on the GPU's clock, in fp16, channels last, as one graph.
"""

import json
import os
import statistics
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

Json = dict[str, Any]

FAMILIES = ("hopper", "mma") if torch.cuda.get_device_capability() == (9, 0) else ("auto",)
WIDTH, PADDED_HEIGHT = 1920, 1088
LEAST_PSNR = 60


def unspeckle(*arguments: object, kernels: str = "auto") -> Json:
    command = [sys.argv[1], *map(str, arguments), "--json"]
    environment = {**os.environ, "UNSPECKLE_CUDA_KERNELS": kernels, "UNSPECKLE_WEIGHTS_DIR": sys.argv[2]}
    result: Json = json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False).stdout)
    if "error" in result:
        sys.exit(result["error"])
    return result


def median_seconds(work: Callable[[], object]) -> float:
    pairs = [(torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)) for _ in range(101)]
    for start, end in pairs:
        start.record()
        work()
        end.record()
    torch.cuda.synchronize()
    return statistics.median(float(start.elapsed_time(end)) for start, end in pairs[50:]) / 1000


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    """Reads a trained model, whose tensors are all in half precision."""
    data = bytearray(path.read_bytes())
    (at,) = struct.unpack_from("<Q", data, 4)

    def take(layout: str) -> tuple[Any, ...]:
        nonlocal at
        at += struct.calcsize("<" + layout)
        return struct.unpack_from("<" + layout, data, at - struct.calcsize("<" + layout))

    tensors = {}
    for _ in range(take("I")[0]):
        name, rank = take(f"{take('H')[0]}sB")
        *shape, _, offset = take(f"{rank}I{rank + 1}sQ")
        values = torch.frombuffer(data, dtype=torch.half, count=torch.Size(shape).numel(), offset=offset)
        tensors[name.decode()] = values.reshape(shape).cuda()
    return tensors


class CudnnNetwork:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.steps: list[Json] = unspeckle("inspect", path)["plan"]["steps"]
        self.tensors = {}
        for name, tensor in read_tensors(path).items():
            # cuDNN's fast kernels want channels in eights. What falls short is the input, and it is always joined last.
            outputs = -len(tensor) % 8
            if tensor.dim() == 1:
                self.tensors[name] = functional.pad(tensor, (0, outputs))
            else:
                padded = functional.pad(tensor, (0, 0, 0, 0, 0, -tensor.shape[1] % 8, 0, outputs))
                self.tensors[name] = padded.contiguous(memory_format=torch.channels_last)

    def __call__(self, image: torch.Tensor) -> torch.Tensor:
        values = {"input": image}
        for step in self.steps:
            sources = [
                functional.interpolate(values[name[3:-1]], scale_factor=2) if name.startswith("up(") else values[name]
                for name in step["sources"]
            ]
            joined = torch.cat(sources, 1) if len(sources) > 1 else sources[0]
            weight, bias = (self.tensors[f"{step['name']}.{part}"] for part in ("weight", "bias"))
            result = torch.cudnn_convolution_relu(joined, weight, bias, (1, 1), (1, 1), (1, 1), 1)
            values[step["name"]] = functional.max_pool2d(result, 2) if step["pooled"] else result
        return result

    def check(self, image: torch.Tensor) -> None:
        """Display-encoded colour and encoded normals reach the network as they are, so the two must agree."""
        _, _, height, width = image.shape
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{name}.pfm") for name in ("color", "albedo", "normal", "output")]
            for file, planes in zip(files, image[0, :9].split(3), strict=False):
                pixels = planes.permute(1, 2, 0).flip(0).float().cpu().numpy().tobytes()
                file.write_bytes(f"PF\n{width} {height}\n-1.0\n".encode() + pixels)
            guides = ("--albedo", files[1], "--normal", files[2], "--normal-encoding", "encoded")
            unspeckle("denoise", files[0], *guides, "--kind", "srgb", "--weights", self.path, "-o", files[3], "-q")
            ours = torch.frombuffer(bytearray(files[3].read_bytes()[-12 * width * height :]), dtype=torch.float)
        theirs = self(image)[0, :3].clamp(0, 1).permute(1, 2, 0).flip(0).float().cpu().flatten()
        psnr = -10 * float(torch.log10(functional.mse_loss(ours, theirs)))
        if not psnr >= LEAST_PSNR:
            sys.exit(f"cuDNN's result for {self.path.stem} is only {psnr:.1f} dB from ours")

    def seconds(self) -> float:
        image = (
            torch.rand(1, 16, PADDED_HEIGHT, WIDTH, device="cuda").half().contiguous(memory_format=torch.channels_last)
        )
        self.check(image)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            self(image)
        return median_seconds(graph.replay)


def measure_ceilings() -> tuple[float, float]:
    """Bytes a second of a large copy, both ways counted, and multiply-adds a second of a large matrix product."""
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.half)
    source, target = torch.empty(2, 1 << 29, device="cuda", dtype=torch.uint8)
    return 2 * len(source) / median_seconds(lambda: target.copy_(source)), 8192**3 / median_seconds(
        lambda: matrix @ matrix
    )


def least_work(steps: list[Json]) -> dict[str, tuple[float, float]]:
    """Bytes and multiply-adds for each pixel of the image, layer by layer, unpadded and with upsampling folded."""
    channels = {"input": 9} | {step["name"]: step["output_channels"] for step in steps}
    work: dict[str, tuple[float, float]] = {"exposure": (12, 0), "encode": (36 + 2 * 9, 0)}
    for step in steps:
        small = sum(channels[name[3:-1]] for name in step["sources"] if name.startswith("up("))
        full = step["input_channels"] - small
        written = 12 if step is steps[-1] else 2 * step["output_channels"] / (4 if step["pooled"] else 1)
        share = 4 ** -step["level"]
        work[step["name"]] = (
            share * (2 * (small / 4 + full) + written),
            share * (4 * small + 9 * full) * step["output_channels"],
        )
    return work


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    for row in (heading, ["---"] + ["---:"] * (len(heading) - 1), *rows):
        print("| " + " | ".join(row) + " |")
    print()


def main() -> None:
    torch.backends.cudnn.benchmark = True
    bench = ("bench", "--device", "cuda", "--models", "small,base,large", "--runs", 101, "-q")
    runs = {
        (size, kernels): unspeckle(*bench, "--size", size, kernels=kernels)["models"]
        for size in ("1920x1080", "3840x2160")
        for kernels in FAMILIES
    }
    full_hd = [runs["1920x1080", kernels] for kernels in FAMILIES]
    networks = [CudnnNetwork(Path(sys.argv[2], model["model"] + ".tza")) for model in full_hd[0]]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}\n")
    print_table(
        ["ms", "cuDNN, 1920x1088", *(f"{kernels}, {size}" for size, kernels in runs), "MB at 1920x1080"],
        [
            [
                model["size"],
                f"{1000 * networks[i].seconds():.2f}",
                *(f"{1000 * models[i]['median_seconds']:.2f}" for models in runs.values()),
                f"{model['memory_bytes'] / 1e6:.0f}",
            ]
            for i, model in enumerate(full_hd[0])
        ],
    )

    bandwidth, rate = measure_ceilings()
    print(f"Floors at {bandwidth / 1e12:.2f} TB/s and {2 * rate / 1e12:.0f} TFLOP/s\n")
    for i, network in enumerate(networks):
        times = [{layer["name"]: layer["seconds"] for layer in models[i]["layers"]} for models in full_hd]
        rows = []
        for name, (moved, multiply_adds) in least_work(network.steps).items():
            floors = [WIDTH * PADDED_HEIGHT * each for each in (moved / bandwidth, multiply_adds / rate)]
            rows.append([name, *(f"{1e6 * seconds:.0f}" for seconds in [*floors, *(each[name] for each in times)])])
        print_table([f"{full_hd[0][i]['size']}, µs", "memory floor", "arithmetic floor", *FAMILIES], rows)


if __name__ == "__main__":
    main()
