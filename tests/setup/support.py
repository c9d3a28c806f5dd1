"""What the set-up tests share: the build under test, a scratch folder, and running programs."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD_DIR"])
CMAKE = os.environ["CMAKE"]
VERSION = os.environ["VERSION"]
WEIGHTS = BUILD / "lib/unspeckle/weights"
MODELS = [line.split()[0] for line in (SOURCE / "cmake/weights.txt").read_text().splitlines() if line[0] != "#"]

# These would let an installation get by on files that are not its own, or change a consumer's settings.
for variable in ("UNSPECKLE_WEIGHTS_DIR", "LD_LIBRARY_PATH", "CMAKE_BUILD_TYPE", "CXXFLAGS"):
    os.environ.pop(variable, None)


class TestCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="unspeckle test ")  # so that every path has a space in it
        self.addCleanup(folder.cleanup)
        self.scratch = Path(folder.name).resolve()

    def call(self, *command, fails=False, **environment):
        """Runs a program in the scratch folder, asserts whether it failed, and returns all that it printed."""
        result = subprocess.run(
            [str(word) for word in command],
            cwd=self.scratch,
            env={**os.environ, "LC_ALL": "C", **{name: str(value) for name, value in environment.items()}},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.assertEqual(result.returncode != 0, fails, f"{result.args} gave {result.returncode}:\n{result.stdout}")
        return result.stdout

    def stand_in(self, name, script):
        """Makes a shell script to take the place of a program."""
        path = self.scratch / "programs" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path
