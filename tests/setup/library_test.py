"""What the shared library brings into a host's process."""

import re

from support import BUILD, SOURCE, TestCase

LIBRARY = BUILD / "lib/libunspeckle.so"
LIBRARIES = [LIBRARY, *BUILD.glob("oidn/libOpenImageDenoise.so.2")]
C_LIBRARY = r"lib(c|dl|m|pthread|rt)|ld-linux.*"


class Library(TestCase):
    def test_exports_the_c_interface_and_nothing_else(self):
        header = (SOURCE / "include/unspeckle/unspeckle.h").read_text()
        declared = re.findall(r"^UNSPECKLE_API [^(]*\b(unspeckle_\w+)\(", header, re.MULTILINE)
        symbols = self.call("nm", "--dynamic", "--defined-only", "--format=posix", LIBRARY)
        self.assertIn("unspeckle_denoise", declared)
        self.assertCountEqual([line.split()[0] for line in symbols.splitlines()], declared)

    def test_needs_only_the_c_library(self):
        for library in LIBRARIES:
            needed = re.findall(r"NEEDED +(\S+?)\.so", self.call("objdump", "-p", library))
            self.assertIn("libc", needed)
            self.assertEqual([name for name in needed if not re.fullmatch(C_LIBRARY, name)], [], library)

    def test_takes_nothing_of_cxx_from_the_host(self):
        for library in LIBRARIES:
            symbols = self.call("nm", "--dynamic", "--undefined-only", "--format=posix", library)
            self.assertNotRegex(symbols, r"(?m)^(_Z(?!GTt)|_Unwind|__gxx|__cxa_(throw|guard))")

    def test_is_at_most_5_mb_without_gpu_code(self):
        kernels = sum(path.stat().st_size for path in BUILD.glob("src/backend/cuda/*.fatbin"))
        for library in LIBRARIES:
            self.call("strip", "-o", "stripped.so", library)
            self.assertLessEqual((self.scratch / "stripped.so").stat().st_size - kernels, 5e6, library)

    def test_the_cpu_loads_no_other_library(self):
        command = [BUILD / "bin/unspeckle", "bench", "--size", "16x16", "--runs", 1, "--device", "cpu"]
        log = self.call(*command, LD_DEBUG="files")
        self.assertIn("file=libunspeckle", log)
        self.assertNotRegex(log, "file=.*(cuda|wgpu|vulkan|wayland)")

    def test_holds_none_of_the_commands_libraries(self):
        self.assertNotRegex(self.call("nm", "--demangle", LIBRARY), r"\b(fmt|nlohmann|Imf_\w+)::")
