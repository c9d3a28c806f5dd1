"""Measures what the farm adds to each of 1,000 small frames, over one process of the command. It prints Markdown.

Usage: farm.py

Times are of whole programs, so the farm's include starting and stopping its local cluster.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

FRAMES, SIDE = 1000, 32
FARMS = (["--workers", "1"], ["--workers", "3"], ["--workers", "3", "--run-length", "1"])


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(folder: Path, *words: str) -> tuple[float, float, dict[str, bytes]]:
    """Returns the seconds on the clock and of all cores, and the files."""
    with tempfile.TemporaryDirectory() as output:
        shot = [str(folder / "####.pfm"), "-o", f"{output}/", "--device", "cpu", "--threads", "1", "--quiet"]
        start, start_cpu = time.perf_counter(), cpu_seconds()
        subprocess.run([sys.executable, "-m", *words, *shot], check=True)
        seconds, cpu = time.perf_counter() - start, cpu_seconds() - start_cpu
        return seconds, cpu, {path.name: path.read_bytes() for path in Path(output).iterdir()}


def main(folder: Path) -> None:
    generator = np.random.default_rng(0)
    for number in range(FRAMES):
        pixels = generator.random((SIDE, SIDE, 3), np.float32).astype("<f4").tobytes()
        (folder / f"{number:04}.pfm").write_bytes(f"PF\n{SIDE} {SIDE}\n-1\n".encode() + pixels)

    alone, alone_cpu, expected = run(folder, "unspeckle", "denoise")
    print("| Program | Seconds | Added to a frame, ms | CPU time added to a frame, ms |\n|---|---:|---:|---:|")
    print(f"| the command | {alone:.1f} | | |")
    for words in FARMS:
        seconds, cpu, files = run(folder, "unspeckle.farm", *words)
        if files != expected or len(files) != FRAMES:
            sys.exit("the files differ")
        added, added_cpu = (1000 * difference / FRAMES for difference in (seconds - alone, cpu - alone_cpu))
        print(f"| the farm, `{' '.join(words)}` | {seconds:.1f} | {added:.1f} | {added_cpu:.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
