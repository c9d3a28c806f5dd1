"""Intel's own programs, unchanged, with our library loaded in place of theirs."""

import os
from pathlib import Path

from support import BUILD, TestCase

LIBRARY = BUILD / "oidn/libOpenImageDenoise.so.2"
PEER = os.environ["PEER_LIBRARY"]

# Each denoises tens of megapixels. docs/oidn.md says how to run all twenty.
SLOWEST = ["multiple filters", "progress monitor"]


class IntelPrograms(TestCase):
    def setUp(self):
        super().setUp()
        if not PEER:
            self.skipTest("Open Image Denoise is not installed")

    def run_on_ours(self, name, *arguments):
        program = Path(PEER).parents[1] / "bin" / name
        if not program.exists():
            self.skipTest(f"there is no {program}")
        output = self.call(program, *arguments, LD_PRELOAD=LIBRARY, OIDN_VERBOSE=1)
        self.assertIn("Unspeckle", output)
        self.assertNotIn("Compiler", output)  # in what Intel's library prints of itself
        return output

    def test_exports_are_the_same(self):
        ours, theirs = (
            [line.split()[0] for line in self.call("nm", "-D", "--defined-only", "--format=posix", file).splitlines()]
            for file in (LIBRARY, PEER)
        )
        self.assertCountEqual(ours, theirs)

    def test_oidn_test(self):
        output = self.run_on_ours("oidnTest", "--device", "cpu", *(f"~{case}" for case in SLOWEST))
        self.assertRegex(output, rf"All tests passed \(\d+ assertions in {20 - len(SLOWEST)} test cases\)")

    def test_oidn_benchmark(self):
        output = self.run_on_ours("oidnBenchmark", "--size", 64, 48, "-n", 1, "--buffer", "devicecopy")
        self.assertRegex(output, r"(?s)RT\.hdr_alb_nrm\.64x48.*RTLightmap\.hdr.* msec/image")
