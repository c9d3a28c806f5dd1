"""What the shared library brings into a host's process."""

import re

from support import BUILD, SOURCE, TestCase

LIBRARY = BUILD / "lib/libunspeckle.so"


class Library(TestCase):
    def test_exports_the_c_interface_and_nothing_else(self):
        header = (SOURCE / "include/unspeckle/unspeckle.h").read_text()
        declared = re.findall(r"^UNSPECKLE_API [^(]*\b(unspeckle_\w+)\(", header, re.MULTILINE)
        symbols = self.call("nm", "--dynamic", "--defined-only", "--format=posix", LIBRARY)
        self.assertIn("unspeckle_denoise", declared)
        self.assertCountEqual([line.split()[0] for line in symbols.splitlines()], declared)

    def test_loads_none_of_the_commands_libraries(self):
        loaded = self.call("ldd", LIBRARY)
        self.assertIn("libc.so", loaded)
        self.assertNotRegex(loaded, "lib(OpenEXR|Imath|fmt|png|jpeg)")

    def test_holds_none_of_their_code(self):
        self.assertNotRegex(self.call("nm", "--demangle", LIBRARY), r"\b(fmt|nlohmann|Imf_\w+)::")
