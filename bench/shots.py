#!/usr/bin/env python3
"""Times a frame of a shot with and without --temporal, beside its denoising alone and its reading and writing alone.

Usage: shots.py COMMAND 'in.####.exr' ROUNDS [OPTION...]

The shot needs motion vectors and ten frames or more, and the options are those that `denoise` and `bench` share. A
frame's time runs from one written file to the next, away from both ends of the shot. The kinds of run take turns, and
each figure is the median of the rounds.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

RUNS = {"plain": [], "temporal": ["--temporal"], "files alone": ["--region", "0,0,1,1", "--quality", "fast"]}
EDGE_FRAMES = 3
BLENDED_PSNR = (30, 70)  # against the frame alone: the blend has changed it, and not by much


def unspeckle(*arguments: str) -> Any:
    return json.loads(subprocess.check_output([sys.argv[1], *arguments, "--json", "--quiet"]))


def time_shot(folder: Path, options: list[str]) -> tuple[float, float, dict[str, Any]]:
    """Returns the seconds of a frame and of the whole run, and the command's report."""
    command = [sys.argv[1], "denoise", sys.argv[2], "-o", f"{folder}/", "--json", *sys.argv[4:], *options]
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True) as process:
            written = [time.perf_counter() for line in process.stderr or () if f"wrote '{folder}" in line]
        whole = time.perf_counter() - start
        output.seek(0)
        report = json.load(output)
    if "error" in report or len(written) < 10:
        sys.exit(report.get("error", "the shot has fewer than ten frames"))
    steady = written[EDGE_FRAMES:-EDGE_FRAMES]
    return (steady[-1] - steady[0]) / (len(steady) - 1), whole, report


def check_blend(plain: dict[str, Any], temporal: dict[str, Any]) -> None:
    files = [report["frames"][EDGE_FRAMES]["output"] for report in (plain, temporal)]
    psnr = unspeckle("compare", *files)["psnr"]
    if not isinstance(psnr, float) or not BLENDED_PSNR[0] < psnr < BLENDED_PSNR[1]:
        sys.exit(f"the blended frame is {psnr} dB from the frame alone")


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    rounds = []
    for _ in range(int(sys.argv[3])):
        with tempfile.TemporaryDirectory() as scratch:
            plain, temporal, files = (time_shot(Path(scratch, name), options) for name, options in RUNS.items())
            check_blend(plain[2], temporal[2])
        alone = unspeckle("bench", plain[2]["frames"][0]["input"], "--models", "base", *sys.argv[4:])
        denoising = alone["models"][0]["median_seconds"]
        rounds.append(
            {
                "a plain frame, s": plain[0],
                "over the slower of denoising and files": plain[0] / max(denoising, files[0]),
                "a temporal frame over a plain one": temporal[0] / plain[0],
                "a temporal run over a plain one": temporal[1] / plain[1],
            }
        )
    print(plain[2]["device"])
    for name in rounds[0]:
        values = [figures[name] for figures in rounds]
        print(f"{name}: {statistics.median(values):.3f} ({min(values):.3f} to {max(values):.3f})")


if __name__ == "__main__":
    main()
