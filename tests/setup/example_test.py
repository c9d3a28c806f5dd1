"""The example renderer."""

import math

from support import BUILD, TestCase


def psnr(a, b):
    return 10 * math.log10(255**2 * len(a) / sum((x - y) ** 2 for x, y in zip(a, b, strict=True)))


class Example(TestCase):
    def render(self, samples):
        self.call(BUILD / "examples/path_tracer", samples, 128)
        pictures = [(self.scratch / name).read_bytes().split(b"\n", 3)[3] for name in ("noisy.ppm", "denoised.ppm")]
        self.assertEqual([len(picture) for picture in pictures], [128 * 80 * 3] * 2)
        return pictures

    def test_denoising_brings_the_picture_closer_to_a_converged_one(self):
        noisy, denoised = self.render(4)
        converged, _ = self.render(512)
        self.assertGreater(psnr(denoised, converged), psnr(noisy, converged) + 6)
