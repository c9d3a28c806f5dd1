#!/usr/bin/python3
"""Makes a row of crops: a render, what OIDN's filter and ours make of it, and the converged picture.

Usage: crops.py COMMAND RENDER CONVERGED X,Y,WIDTH,HEIGHT OUTPUT.png

Each crop is labelled with the PSNR of its whole picture. It needs Debian's python3-openimageio and a font.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from OpenImageIO import ROI, ImageBuf, ImageBufAlgo, ImageSpec

PANEL_WIDTH, GAP, CAPTION_HEIGHT, FONT = 240, 6, 26, "DejaVuSans"


def run(*arguments: str | Path) -> Any:
    command = [sys.argv[1], *map(str, arguments), "--json", "--quiet"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def panel(source: Path, scratch: Path, crop: ROI, zoom: int) -> ImageBuf:
    """As the command's previews show it."""
    run("denoise", source, "-o", scratch / "shown.png", "--strength", "0", "--denoise-again", "--no-guides")
    pixels = ImageBuf(str(scratch / "shown.png")).get_pixels("uint8", crop)
    return ImageBuf(pixels.repeat(zoom, 0).repeat(zoom, 1))


def main() -> None:
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    render, converged = Path(sys.argv[2]), Path(sys.argv[3])
    x, y, width, height = map(int, sys.argv[4].split(","))
    crop, zoom = ROI(x, x + width, y, y + height, 0, 1, 0, 3), max(PANEL_WIDTH // width, 1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        pictures = {"Input": render, "OIDN": scratch / "oidn.exr", "Unspeckle": scratch / "ours.exr"}
        run("denoise", render, "-o", pictures["OIDN"], "--network", "oidn")
        run("denoise", render, "-o", pictures["Unspeckle"])
        labelled = {
            f"{name}, {run('compare', path, converged)['psnr']:.1f} dB": path for name, path in pictures.items()
        }
        labelled["Converged"] = converged

        step = width * zoom + GAP
        row = ImageBuf(ImageSpec(step * len(labelled) - GAP, height * zoom + CAPTION_HEIGHT, 3, "uint8"))
        ImageBufAlgo.fill(row, (1, 1, 1))
        for i, (label, path) in enumerate(labelled.items()):
            ImageBufAlgo.paste(row, step * i, 0, 0, 0, panel(path, scratch, crop, zoom))
            ImageBufAlgo.render_text(row, step * i + 2, height * zoom + 19, label, 15, FONT, (0.1, 0.1, 0.1))
    if row.has_error or not row.write(sys.argv[5]):
        sys.exit(row.geterror())


if __name__ == "__main__":
    main()
