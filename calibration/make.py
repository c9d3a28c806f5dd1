"""Makes the shipped calibrations again, from the renders that `training.calibration_scenes` has written.

python3 calibration/make.py build/bin/unspeckle FOLDER [MODEL]...
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
OIDN_MODELS = {
    "rt_hdr_alb_nrm": ("--quality", "balanced"),
    "rt_hdr_alb_nrm_small": ("--quality", "fast"),
    "rt_hdr_calb_cnrm": ("--quality", "balanced", "--prefilter"),
    "rt_hdr_calb_cnrm_small": ("--quality", "fast", "--prefilter"),
    "rt_hdr_calb_cnrm_large": ("--quality", "high", "--prefilter"),
}
OUR_MODELS = ("fast", "default")


def calibrate(command: Path, folder: Path, *options: str | Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "calibration.txt"
        subprocess.run([command, "calibrate", folder / "color.####.pfm", "--quiet", "-o", output, *options], check=True)
        return output.read_text().splitlines()


def merged(lines: tuple[str, ...]) -> str:
    """Of the same line of several calibrations. The means are those of the first."""
    if not lines[0].startswith("largest"):
        return lines[0]
    channels = zip(*(line.split()[1:] for line in lines), strict=True)
    return " ".join(["largest", *(max(values, key=float) for values in channels)])


def make(command: Path, folder: Path, model: str) -> list[str]:
    albedo = ("--albedo", folder / "albedo.####.pfm")
    guides = (*albedo, "--normal", folder / "normal.####.pfm")
    if model in OIDN_MODELS:
        return calibrate(command, folder, "--network", "oidn", *guides, *OIDN_MODELS[model])
    # One of our networks serves every kind of input, and some channels answer to one kind alone.
    files = HERE.parent / "networks" / model
    network = ("--weights", files.with_suffix(".tza"))
    inputs = (guides, albedo, (), ("--kind", "ldr", *guides), ("--kind", "ldr"), ("--lightmap",))
    calibrations = [calibrate(command, folder, *network, *options) for options in inputs]
    return [merged(lines).replace("'custom'", f"'{model}'") for lines in zip(*calibrations, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=[*OUR_MODELS, *OIDN_MODELS])
    arguments = parser.parse_args()
    for model in arguments.models:
        (HERE / f"{model}.txt").write_text("\n".join(make(arguments.command, arguments.folder, model)) + "\n")


if __name__ == "__main__":
    main()
