"""Packs a finished build as a wheel that carries the shared libraries it needs. Nothing is compiled again.

Usage: make_wheel.py CMAKE BUILD_FOLDER OUTPUT_FOLDER
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]


def run(*command: object) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # for patchelf
    subprocess.run([str(word) for word in command], env={**os.environ, "PATH": path}, check=True)


def main(cmake: str, build: str, output: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(cmake, "--install", build, "--component", "python", "--strip", "--prefix", scratch)
        settings = {
            "wheel.cmake": "false",
            "wheel.platlib": "true",
            "wheel.packages": Path(scratch, "unspeckle"),
            "sdist.inclusion-mode": "manual",  # or .gitignore would keep the models out
        }
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-build-isolation", "--no-index", "--no-deps"]
        run(*pip, "--wheel-dir", scratch, *(f"-C{name}={value}" for name, value in settings.items()), SOURCE)
        run(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", output, *Path(scratch).glob("*.whl"))


if __name__ == "__main__":
    main(*sys.argv[1:])
