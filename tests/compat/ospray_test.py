"""A real renderer, which has a C++ library and a oneTBB of its own, both newer than the system's."""

import array
import math
import os
import shutil
import sys
from pathlib import Path

from support import BUILD, TestCase

DROP_IN = BUILD / "oidn/libOpenImageDenoise.so.2"
LIBRARIES = Path(os.environ["OSPRAY_PREFIX"], "lib")


def psnr(picture, reference):
    """Over the range from 0 to 1, with what is brighter compressed into it."""
    errors = [(a / (1 + a) - b / (1 + b)) ** 2 for a, b in zip(picture, reference, strict=True)]
    return -10 * math.log10(max(sum(errors) / len(errors), 1e-20))


class Ospray(TestCase):
    def render(self, libraries, **environment):
        """The noisy and the denoised colours, and what was printed."""
        host = Path(__file__).with_name("ospray_host.py")
        arguments = [libraries / "libospray.so.3", "noisy", "denoised"]
        output = self.call(sys.executable, host, *arguments, OIDN_VERBOSE=1, OIDN_DEFAULT_DEVICE="cpu", **environment)
        pictures = [array.array("f", (self.scratch / name).read_bytes()) for name in arguments[1:]]
        for picture in pictures:
            del picture[3::4]
        return *pictures, output

    def assert_gives_intels_picture(self, libraries, **environment):
        noisy, intels, output = self.render(LIBRARIES)
        self.assertNotIn("Unspeckle", output)
        self.assertLess(psnr(noisy, intels), 40)
        _, ours, output = self.render(libraries, **environment)
        self.assertIn("Unspeckle", output)
        self.assertNotIn("Compiler", output)  # in what Intel's library prints of itself
        print(f"{psnr(ours, intels):.1f} dB")
        self.assertGreaterEqual(psnr(ours, intels), 90)

    def test_preloaded(self):
        self.assert_gives_intels_picture(LIBRARIES, LD_PRELOAD=DROP_IN)

    def test_by_link(self):
        installation = self.scratch / "lib"
        installation.mkdir()
        for library in LIBRARIES.glob("*.so*"):
            if library.name.startswith(("libospray", "librkcommon")):  # they look beside their real files
                shutil.copy(library, installation, follow_symlinks=False)
            elif not library.name.startswith("libOpenImageDenoise"):
                (installation / library.name).symlink_to(library)
        (installation / DROP_IN.name).symlink_to(DROP_IN)
        self.assert_gives_intels_picture(installation)
