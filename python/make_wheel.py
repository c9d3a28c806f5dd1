"""Packs a finished build as a wheel. Nothing is compiled again, and no shared library of the machine's is bundled.

Usage: make_wheel.py CMAKE BUILD_FOLDER OUTPUT_FOLDER [PLATFORM]
With a platform such as manylinux_2_28_x86_64, the build must need nothing that this lacks. Without, the wheel is for
this machine.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]


def run(*command: object) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # for patchelf
    subprocess.run([str(word) for word in command], env={**os.environ, "PATH": path}, check=True)


def tagged(wheel: Path, platform: str) -> Path:
    folder = wheel.with_name("tagged")
    run(sys.executable, "-m", "auditwheel", "repair", "--plat", platform, "--only-plat", "--wheel-dir", folder, wheel)
    [result] = folder.glob("*.whl")
    with zipfile.ZipFile(result) as archive:
        if bundled := [name for name in archive.namelist() if ".libs/" in name and not name.endswith("/")]:
            sys.exit(f"The build needs libraries whose licences nobody has gathered: {', '.join(bundled)}")
    return result


def main(cmake: str, build: str, output: str, platform: str = "") -> None:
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
        [wheel] = Path(scratch).glob("*.whl")
        if platform:
            wheel = tagged(wheel, platform)
        Path(output).mkdir(parents=True, exist_ok=True)
        print(shutil.copy(wheel, output))


if __name__ == "__main__":
    main(*sys.argv[1:])
