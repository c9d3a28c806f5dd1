"""What the tests of the portable packages share."""

import array
import hashlib
import math
import os

from support import BUILD, SOURCE, TestCase

COMMON = {"cli11", "fmtlib", "gcc-runtime", "highway", "imath", "libstb", "nlohmann-json3", "openexr", "rapidjson"}
CODECS = {"lcms2", "libdeflate", "libjpeg-turbo", "libmd", "libpng1.6", "libzstd", "tiff", "xxhash", "xz-utils", "zlib"}


class PackageTestCase(TestCase):
    def assert_has_licenses(self, folder, parts):
        self.assertEqual(set(os.listdir(folder)), parts)
        for part in parts:
            texts = [path.read_text(errors="replace") for path in (folder / part).rglob("*") if path.is_file()]
            self.assertRegex("".join(texts), "(?i)permi(ssion|tted)|licen[cs]e", part)

    def assert_agree(self, *pfms):
        """To 100 dB over the range from 0 to 1, with what is brighter compressed into it."""
        first, second = (array.array("f", path.read_bytes().split(b"\n", 3)[3]) for path in pfms)
        self.assertGreater(max(first), 0)
        errors = [(a / (1 + abs(a)) - b / (1 + abs(b))) ** 2 for a, b in zip(first, second, strict=True)]
        psnr = -10 * math.log10(max(sum(errors) / len(errors), 1e-20))
        print(f"{psnr:.1f} dB")
        self.assertGreaterEqual(psnr, 100)

    def assert_formats_agree(self, run_packaged):
        """The packaged command reads what it has written as the native one does."""
        native = BUILD / "bin/unspeckle"
        options = ["--quality", "fast", "--device", "cpu", "--denoise-again"]
        for extension in ("exr", "hdr", "jpg", "png", "tif"):
            with self.subTest(extension):
                written = f"written.{extension}"
                run_packaged("denoise", SOURCE / "tests/cli/orbit/noisy.0002.exr", "-o", written, *options)
                run_packaged("denoise", written, "-o", "packaged.pfm", *options)
                self.call(native, "denoise", written, "-o", "native.pfm", *options)
                self.assert_agree(self.scratch / "packaged.pfm", self.scratch / "native.pfm")
        model = BUILD / "lib/unspeckle/weights/rt_hdr_small.tza"
        self.assertIn(hashlib.sha256(model.read_bytes()).hexdigest(), run_packaged("inspect", model, "--json"))
