"""Each way to get the command or the library out of the checkout, ending in a real denoise."""

import os
import re
import shlex
import shutil

from support import BUILD, CMAKE, MODELS, SOURCE, VERSION, WEIGHTS, TestCase

CONSUMER = SOURCE / "tests/setup/consumer"


class PackagingTestCase(TestCase):
    def build_and_run_consumers(self, *definitions):
        build = self.scratch / "consumer"
        self.call(CMAKE, "-S", CONSUMER, "-B", build, *definitions)
        self.call(CMAKE, "--build", build, "--parallel", os.cpu_count())
        for program in ("consumer_c", "consumer_cpp"):
            self.assertIn(f"denoised with {VERSION}", self.call(build / program))
        return build

    def assert_stands_alone(self, prefix):
        """The command under `prefix` works, and does so with the library and the models that are there too."""
        command = prefix / "bin/unspeckle"
        self.assertRegex(self.call("ldd", command), rf"libunspeckle\.so\.\d+ => {re.escape(str(prefix))}/")
        self.assertNotIn(str(BUILD), self.call("readelf", "--dynamic", command, *prefix.rglob("*.so")))

        [weights] = (path for path in prefix.rglob("weights") if not path.is_symlink())
        self.assertCountEqual(os.listdir(weights), [*MODELS, "default.tza", "fast.tza", "LICENSE.txt"])
        self.assertRegex((weights / "LICENSE.txt").read_text(), "(?s)Intel Corporation.*END OF TERMS AND CONDITIONS")
        self.assertCountEqual(os.listdir(prefix / "share/doc/unspeckle"), ["LICENSE", "NOTICE", "licenses"])
        parts = {text.parent.name for text in prefix.glob("share/doc/unspeckle/licenses/*/*")}
        self.assertLessEqual({"cli11", "gcc-runtime", "highway", "libstb", "nlohmann-json3", "rapidjson"}, parts)
        self.assertEqual("wgpu-native" in parts, any(prefix.rglob("libwgpu_native.so")))

        denoise = ["denoise", SOURCE / "samples/room.exr", "-o"]
        self.call(command, *denoise, "installed.pfm")
        self.call(BUILD / "bin/unspeckle", *denoise, "built.pfm")
        self.assertTrue((self.scratch / "installed.pfm").read_bytes() == (self.scratch / "built.pfm").read_bytes())

        # The drop-in for OIDN stands in a folder of its own, where no loader looks.
        drop_in = weights.parent / "oidn"
        self.assertEqual({path.parent for path in prefix.rglob("libOpenImageDenoise*")}, {drop_in})
        self.assertIn(str(drop_in), self.call("ldd", drop_in / "oidnDenoise"))
        self.call(drop_in / "oidnDenoise", "--hdr", "built.pfm", "--quality", "fast")

        shutil.rmtree(weights)
        self.assertIn("unspeckle/weights", self.call(command, *denoise, "none.pfm", fails=True))


class Install(PackagingTestCase):
    def setUp(self):
        super().setUp()
        self.call(CMAKE, "--install", BUILD, "--prefix", self.scratch / "first place")
        self.prefix = (self.scratch / "first place").rename(self.scratch / "second place")

    def test_command(self):
        self.assert_stands_alone(self.prefix)

    def test_find_package(self):
        self.build_and_run_consumers(f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DWANTED_VERSION={VERSION}")

    def test_find_package_refuses_a_later_version(self):
        definitions = [f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DWANTED_VERSION=99"]
        output = self.call(CMAKE, "-S", CONSUMER, "-B", "consumer", *definitions, fails=True)
        self.assertIn(f"version: {VERSION}", output)

    def test_pkg_config(self):
        [folder] = self.prefix.rglob("pkgconfig")
        flags = self.call("pkg-config", "--cflags", "--libs", f"unspeckle = {VERSION}", PKG_CONFIG_PATH=folder)
        for compiler, standard, source in [("CC", "c99", "consumer.c"), ("CXX", "c++17", "consumer.cpp")]:
            with self.subTest(standard):
                strict = [f"-std={standard}", "-pedantic", "-Wall", "-Wextra", "-Werror"]
                self.call(os.environ[compiler], *strict, CONSUMER / source, *shlex.split(flags), "-o", "consumer")
                self.assertIn(f"denoised with {VERSION}", self.call("./consumer", LD_LIBRARY_PATH=folder.parent))


class DebianPackage(PackagingTestCase):
    def test_package(self):
        if not shutil.which("dpkg-shlibdeps"):
            self.skipTest("dpkg-shlibdeps is not installed")
        self.call(os.environ["CPACK"], "--config", BUILD / "CPackConfig.cmake", "-B", self.scratch)
        [package] = self.scratch.glob(f"unspeckle_{VERSION}_*.deb")

        depends = self.call("dpkg-deb", "--field", package, "Depends")
        for library in ("libc6", "libstdc++6", "libopenexr", "libpng", "libjpeg"):
            self.assertIn(library, depends)
        self.assertNotRegex(depends, "unspeckle|-dev")

        self.call("dpkg-deb", "--extract", package, "root")
        self.assert_stands_alone(self.scratch / "root/usr")


class FetchContent(PackagingTestCase):
    def test_builds_only_the_library(self):
        # A repository of the working tree as it is, committed or not, and with none of the user's Git settings.
        repository = self.scratch / "unspeckle.git"
        git = ["git", f"--git-dir={repository}", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        self.call(*git, "init", "--bare", "--initial-branch=main")
        for arguments in (["add", "--all"], ["commit", "--message=Snapshot"]):
            self.call(*git, f"--work-tree={SOURCE}", *arguments, GIT_CONFIG_GLOBAL=os.devnull)

        # This is also the build of a machine that has no nvcc.
        build = self.build_and_run_consumers(
            f"-DGIT_URL={repository.as_uri()}", f"-DUNSPECKLE_WEIGHTS_DIR={WEIGHTS}", "-DUNSPECKLE_CUDA=OFF"
        )

        self.assertEqual(list(build.glob("_deps/unspeckle-build/bin/*")), [])
        cache = (build / "CMakeCache.txt").read_text()
        self.assertIn("\nCMAKE_BUILD_TYPE:STRING=\n", cache)
        self.assertEqual(re.findall(r"\b(OpenEXR_|GTest_|CPACK_|CMAKE_INSTALL_LIBDIR|BUILD_SHARED_)", cache), [])
        self.call(CMAKE, "--install", build, "--prefix", self.scratch / "prefix")
        self.assertFalse((self.scratch / "prefix").exists())
