"""The tarball and the wheels that `make tarball wheel` has written."""

import os
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

from parts import CODECS, COMMON, PackageTestCase
from support import BUILD, MODELS, SOURCE, VERSION

C_LIBRARY = {"ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}
CONDA = Path(re.search(r"UNSPECKLE_CACHE_DIR:PATH=(.*)", (BUILD / "portable/CMakeCache.txt").read_text())[1], "conda")
SAMPLE = SOURCE / "samples/room.exr"


class LinuxTestCase(PackageTestCase):
    def assert_needs_only_glibc_2_28(self, folder):
        programs = [path for path in folder.rglob("*") if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"]
        self.assertGreaterEqual(len(programs), 3)
        for program in programs:
            headers = self.call("objdump", "-p", program)
            others = set(re.findall(r"NEEDED +(\S+)", headers)) - C_LIBRARY - {path.name for path in programs}
            self.assertEqual(others, {"libgcc_s.so.1"} if "wgpu" in program.name else set(), program)
            self.assertLessEqual(max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))), 28, program)
            self.assertEqual(re.findall(r"PATH +(?:.*:)?/.*", headers), [], program)


class Tarball(LinuxTestCase):
    def setUp(self):
        super().setUp()
        with tarfile.open(BUILD / f"unspeckle-{VERSION}-linux-x64.tar.gz") as archive:
            archive.extractall(self.scratch / "root")
        [top] = (self.scratch / "root").iterdir()
        self.home = top.rename(top.with_name("any folder"))

    def test_holds_all_and_needs_nothing(self):
        self.assert_needs_only_glibc_2_28(self.home)
        self.assert_has_licenses(self.home / "share/doc/unspeckle/licenses", COMMON | CODECS | {"wgpu-native"})
        self.assertLessEqual({*MODELS, "default.tza", "fast.tza"}, set(os.listdir(self.home / "lib/unspeckle/weights")))

    def test_denoises_in_a_root_with_nothing_but_glibc_2_28(self):
        root = self.home.parent
        [sysroot] = CONDA.glob("gxx_impl_linux-64-*/x86_64-conda-linux-gnu/sysroot/lib64")
        (root / "lib64").mkdir()
        for name in C_LIBRARY:
            shutil.copy(sysroot / name, root / "lib64")
        shutil.copy(SAMPLE, root)
        chroot = ["chroot", root] if os.geteuid() == 0 else ["unshare", "--map-root-user", "--root", root]
        # Through the loader, which would otherwise ask /proc where the program is.
        inside = [*chroot, "/lib64/ld-linux-x86-64.so.2"]
        self.assertIn("version 2.28", self.call(*inside, "/lib64/libc.so.6"))

        self.call(*inside, "/any folder/bin/unspeckle", "denoise", "/room.exr", "-o", "/portable.pfm")
        self.call(*inside, "/any folder/lib/unspeckle/oidn/oidnDenoise", "--hdr", "/portable.pfm", "-q", "fast")
        self.call(BUILD / "bin/unspeckle", "denoise", SAMPLE, "-o", "native.pfm", "--device", "cpu")
        self.assert_agree(root / "portable.pfm", self.scratch / "native.pfm")

    def test_reads_and_writes_every_format(self):
        self.assert_formats_agree(lambda *words: self.call(self.home / "bin/unspeckle", *words))


class Wheels(LinuxTestCase):
    def check_wheel(self, python_version, tag):
        wheel = BUILD / f"wheel/unspeckle-{VERSION}-{tag}-manylinux_2_28_x86_64.whl"
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.scratch / "unpacked")
        self.assert_needs_only_glibc_2_28(self.scratch / "unpacked")
        parts = COMMON | CODECS | {"nanobind", "wgpu-native"}
        self.assert_has_licenses(self.scratch / "unpacked/unspeckle/licenses", parts)

        [python] = CONDA.glob(f"python-{python_version}.*/bin/python")
        self.call(python, "-m", "venv", "--without-pip", "--system-site-packages", "home")
        self.call("home/bin/python", "-m", "pip", "install", "--no-index", wheel, PYTHONPATH="")
        use = "import sys, numpy, unspeckle; unspeckle.denoise_file(sys.argv[1], 'python.pfm', device='cpu')\n"
        use += "assert abs(unspeckle.denoise(numpy.ones((16, 16, 3), 'f4')) - 1).mean() < 0.1"
        self.call("home/bin/python", "-c", use, SAMPLE, PYTHONPATH="")
        self.assertIn(VERSION, self.call("home/bin/unspeckle", "--version", PYTHONPATH=""))
        self.call(BUILD / "bin/unspeckle", "denoise", SAMPLE, "-o", "native.pfm", "--device", "cpu")
        self.assert_agree(self.scratch / "python.pfm", self.scratch / "native.pfm")

    def test_for_python_3_11(self):
        self.check_wheel("3.11", "cp311-cp311")

    def test_for_later_ones(self):
        self.check_wheel("3.12", "cp312-abi3")
