"""Checks a package that pip has installed into a fresh environment."""

import os
import sys
from pathlib import Path

import numpy as np
from support import COMMAND, ROOM, SOURCE, read_pfm, run

import unspeckle

CLEAN_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONPATH", "LD_LIBRARY_PATH", "UNSPECKLE_WEIGHTS_DIR")
}
USE = """
import sys, numpy as np, unspeckle
np.save("array.npy", unspeckle.denoise(np.load("noisy.npy")))
unspeckle.denoise_file(sys.argv[1], "file.pfm")
print(open("/proc/self/maps").read())
"""


def install(requirement, **environment):
    """Returns the environment's folder. Without an index, NumPy and the build's tools come from this Python's."""
    home = Path("fresh environment").resolve()
    run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", home)
    pip = [home / "bin/python", "-m", "pip", "install", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    run(*pip, requirement, env=CLEAN_ENVIRONMENT | environment)
    return home


def check(home):
    """Returns the package's folder."""
    run(COMMAND, "denoise", ROOM, "-o", "expected.pfm")
    run(home / "bin/unspeckle", "denoise", ROOM, "-o", "command.pfm", env=CLEAN_ENVIRONMENT)
    noisy = read_pfm("expected.pfm")[:40, :50]
    np.save("noisy.npy", noisy)
    maps = run(home / "bin/python", "-c", USE, ROOM, env=CLEAN_ENVIRONMENT).stdout
    assert Path("command.pfm").read_bytes() == Path("file.pfm").read_bytes() == Path("expected.pfm").read_bytes()
    np.testing.assert_array_equal(np.load("array.npy"), unspeckle.denoise(noisy))
    assert "--scheduler" in run(home / "bin/python", "-m", "unspeckle.farm", "--help", env=CLEAN_ENVIRONMENT).stdout

    [package] = home.glob("lib/*/site-packages/unspeckle")
    models = [line.split()[0] for line in (SOURCE / "cmake/weights.txt").read_text().splitlines() if line[0] != "#"]
    models += ["default.tza", "fast.tza"]
    assert sorted(os.listdir(package / "lib/unspeckle/weights")) == sorted([*models, "LICENSE.txt"])
    assert (package / "py.typed").exists() and (package / "_native.pyi").exists()
    assert (package.parent / f"unspeckle-{unspeckle.__version__}.dist-info/licenses/NOTICE").exists()
    for program in (*package.glob("_native*.so"), *package.glob("bin/*"), *package.glob("lib/*.so*")):
        searched = [line for line in run("readelf", "--dynamic", program).stdout.splitlines() if "PATH)" in line]
        assert not any("[/" in line or ":/" in line for line in searched), program
    assert f"{package}/lib/libunspeckle.so" in maps
    return package
