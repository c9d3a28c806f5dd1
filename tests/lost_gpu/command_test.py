"""What the command does when its GPU is lost."""

import json
import random
import struct

from support import BUILD, SOURCE, TestCase

COMMAND = BUILD / "bin/unspeckle"
FRAMES = range(2, 7)
WARNING = r"warning: .*lost.*on the CPU"


class LostGpu(TestCase):
    def setUp(self):
        super().setUp()
        if "webgpu" not in self.call(COMMAND, "devices"):
            self.skipTest("WebGPU finds no adapter")

    def denoise(self, *arguments, fails=False, **environment):
        """With WebGPU as what `auto` takes, since it would pass over a software adapter."""
        shim = BUILD / "tests/lost_gpu"
        environment |= {"UNSPECKLE_DEVICE": "webgpu", "LD_LIBRARY_PATH": shim, "COUNT_CALLS_INTO": "calls"}
        return self.call(COMMAND, "denoise", "--quality", "fast", *arguments, fails=fails, **environment)

    def write_noise(self, name):
        values = [random.Random(f"{name}{i}").random() for i in range(3 * 16 * 16)]
        (self.scratch / name).write_bytes(b"PF\n16 16\n-1\n" + struct.pack(f"<{len(values)}f", *values))

    def contents(self, name):
        return (self.scratch / name).read_bytes()

    def test_a_file_is_denoised_on_the_cpu(self):
        self.write_noise("in.pfm")
        self.denoise("in.pfm", "-o", "cpu.pfm", "--device", "cpu")
        self.assertRegex(self.denoise("in.pfm", "-o", "out.pfm", LOSE_DEVICE_AFTER=0), WARNING)
        self.assertEqual(self.contents("out.pfm"), self.contents("cpu.pfm"))

    def test_a_device_that_was_named_is_not_replaced(self):
        self.write_noise("in.pfm")
        output = self.denoise("in.pfm", "-o", "out.pfm", "--device", "webgpu", fails=True, LOSE_DEVICE_AFTER=0)
        self.assertRegex(output, r"error: .*lost")
        self.assertNotIn("panic", output)
        self.assertFalse((self.scratch / "out.pfm").exists())

    def test_a_shot_is_finished_on_the_cpu_with_the_same_neighbours(self):
        shot = [SOURCE / "tests/cli/orbit/noisy.####.exr", "--temporal", "--region", "0,0,16,16", "-o"]
        self.denoise(*shot, "cpu.####.pfm", "--device", "cpu")
        self.denoise(*shot, "gpu.####.pfm")
        calls = int(self.contents("calls"))
        output = self.denoise(*shot, "out.####.pfm", "--json", LOSE_DEVICE_AFTER=calls * 7 // 10)

        self.assertRegex(output, WARNING)
        report = json.loads(output[output.index("{") :])
        self.assertEqual([frame["status"] for frame in report["frames"]], ["written"] * len(FRAMES))
        made_on = [
            device
            for frame in FRAMES
            for device in ("gpu", "cpu")
            if self.contents(f"out.{frame:04}.pfm") == self.contents(f"{device}.{frame:04}.pfm")
        ]
        self.assertRegex(" ".join(made_on), r"^(gpu )+(cpu ?)+$")
        self.assertEqual(len(made_on), len(FRAMES))
