"""oidnDenoise, as Godot and scripts call it."""

import ctypes
import json
import math
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import sys

from support import BUILD, SOURCE, WEIGHTS, TestCase

COMMAND = BUILD / "oidn/oidnDenoise"
WIDTH, HEIGHT = 37, 21


def noise(seed, low, high, count=WIDTH * HEIGHT * 3):
    generator = random.Random(seed)
    return [generator.uniform(low, high) for _ in range(count)]


def flipped(values):
    """PFM rows run from the bottom up."""
    row = len(values) // HEIGHT
    return [value for y in reversed(range(HEIGHT)) for value in values[y * row : (y + 1) * row]]


class CommandTestCase(TestCase):
    def setUp(self):
        super().setUp()
        self.color = noise(1, 0, 4)
        self.write("a.pfm", self.color)
        self.write("alb.pfm", noise(2, 0, 1))
        self.write("n.pfm", noise(3, -1, 1))

    def write(self, name, values, width=WIDTH):
        kind = "PF" if len(values) == 3 * width * HEIGHT else "Pf"
        header = f"{kind}\n{width} {HEIGHT}\n-1.0\n".encode()
        (self.scratch / name).write_bytes(header + struct.pack(f"<{len(values)}f", *flipped(values)))

    def read(self, name, kind=b"PF"):
        """As strict as Godot's reader: three plain lines, then little-endian values."""
        *header, data = (self.scratch / name).read_bytes().split(b"\n", 3)
        self.assertEqual(header, [kind, f"{WIDTH} {HEIGHT}".encode(), b"-1.0"])
        count = WIDTH * HEIGHT * (3 if kind.isupper() else 1)
        return flipped(struct.unpack(f"<{count}{'e' if kind == b'PH' else 'f'}", data))

    def run_command(self, line, status=0, **environment):
        """Returns what it wrote to stdout and to stderr."""
        result = subprocess.run(
            [COMMAND, *line.split()], cwd=self.scratch, env={**os.environ, **environment}, capture_output=True
        )
        self.assertEqual(result.returncode, status, f"{line}: {result.stderr}")
        return result.stdout.decode(), result.stderr.decode()

    def denoised(self, line):
        self.run_command(f"{line} -o o.pfm")
        return self.read("o.pfm")

    def assert_close(self, values, expected, decibels):
        error = sum((a - b) ** 2 for a, b in zip(values, expected, strict=True)) / len(values)
        self.assertLess(error, max(expected) ** 2 * 10 ** (-decibels / 10))


class AgainstIntel(CommandTestCase):
    def intel(self, kind, images, **flags):
        if not os.environ["PEER_LIBRARY"]:
            self.skipTest("Open Image Denoise is not installed")
        library = ctypes.CDLL(os.environ["PEER_LIBRARY"])
        library.oidnNewDevice.restype = library.oidnNewFilter.restype = ctypes.c_void_p
        device = ctypes.c_void_p(library.oidnNewDevice(1))
        library.oidnCommitDevice(device)
        denoiser = ctypes.c_void_p(library.oidnNewFilter(device, kind.encode()))
        pixels = ctypes.c_float * len(self.color)
        arrays = {"output": pixels(), **{name: pixels(*self.read(file)) for name, file in images.items()}}
        for name, array in arrays.items():
            layout = map(ctypes.c_size_t, (WIDTH, HEIGHT, 0, 0, 0))
            library.oidnSetSharedFilterImage(denoiser, name.encode(), array, 3, *layout)
        for name, value in flags.items():
            library.oidnSetFilterInt(denoiser, name.encode(), value)
        library.oidnCommitFilter(denoiser)
        library.oidnExecuteFilter(denoiser)
        self.assertEqual(library.oidnGetDeviceError(device, None), 0)
        return list(arrays["output"])

    def test_godot_gets_the_hdr_lightmap_model_without_the_normal(self):
        expected = self.intel("RTLightmap", {"color": "a.pfm"})
        for option in ("--hdr", "--ldr"):
            self.run_command(f"--device default --filter RTLightmap {option} a.pfm --nrm n.pfm --output o.pfm")
            self.assert_close(self.read("o.pfm"), expected, 100)

    def test_each_option_reaches_its_parameter(self):
        guided = {"color": "a.pfm", "albedo": "alb.pfm", "normal": "n.pfm"}
        for line, kind, images, flags in [
            (
                "--hdr a.pfm --alb alb.pfm --nrm n.pfm --clean_aux -q b",
                "RT",
                guided,
                dict(hdr=1, cleanAux=1, quality=5),
            ),
            ("--ldr alb.pfm --srgb --quality FAST", "RT", {"color": "alb.pfm"}, dict(srgb=1, quality=4)),
            ("-f RTLightmap --dir n.pfm", "RTLightmap", {"color": "n.pfm"}, dict(directional=1)),
            ("-nrm n.pfm -q f --inplace --buffer device", "RT", {"normal": "n.pfm"}, dict(quality=4)),
        ]:
            with self.subTest(line):
                self.assert_close(self.denoised(line), self.intel(kind, images, **flags), 100)


class Conventions(CommandTestCase):
    def test_output_has_the_lines_that_scripts_read(self):
        out, err = self.run_command("--hdr a.pfm -q f -n 2 --inplace -o o.pfm", LD_LIBRARY_PATH="/nowhere")
        run = r"\rDenoising 0%(\rDenoising \d+%)+\rDenoising 100%\n  msec=[\d.]+, hash=[0-9a-f]{8}\n"
        self.assertRegex(
            out,
            r"^Initializing device\n  device=CPU, version=2\.5\.1, msec=[\d.e-]+\nLoading input\nResolution: 37x21\n"
            rf"Initializing filter\n  filter=RT, msec=[\d.]+\n{run}{run}Saving output\n$",
        )
        self.assertEqual(err, "")

    def test_verbose_names_the_library_the_threads_and_the_model(self):
        out, err = self.run_command("-f RTLightmap --hdr a.pfm --nrm n.pfm --threads 1 -v 2")
        self.assertRegex(out, r"(?s)Unspeckle .* on cpu \(\S+, 1 thread\).*rtlightmap_hdr on 37x21")
        self.assertRegex(err, "^Warning: .*'normal'")
        out, err = self.run_command("--hdr a.pfm -q f --threads 2", OIDN_VERBOSE="1", OIDN_NUM_THREADS="1")
        self.assertIn("1 thread)", out)
        self.assertIn("OIDN_NUM_THREADS overrides", err)

    def test_the_environment_chooses_the_device(self):
        self.assertRegex(self.run_command("--ld")[0], r"^Device 0\n  Name: .* \(Unspeckle\)\n  Type: CPU\n")
        for value in ("CPU", "0", "default", ""):
            self.assertIn("device=CPU", self.run_command("--hdr a.pfm -q f", OIDN_DEFAULT_DEVICE=value)[0])
        for variable, value, cause in [
            ("OIDN_DEFAULT_DEVICE", "hip", "type hip"),
            ("OIDN_DEFAULT_DEVICE", "99", "device 99"),
            ("OIDN_DEFAULT_DEVICE", "gpu", "'gpu'"),
            ("OIDN_DEVICE_CPU", "0", "type cpu"),
            ("UNSPECKLE_DEVICE", "cuda:99", "'cuda:99'"),
        ]:
            self.assertIn(cause, self.run_command("--hdr a.pfm", 1, **{variable: value})[1])

    def test_a_plug_in_host_can_unload_the_library(self):
        host = """
import _ctypes, ctypes as c, sys, time
oidn = c.CDLL(sys.argv[1])
oidn.oidnNewDevice.restype = oidn.oidnNewFilter.restype = c.c_void_p
device = c.c_void_p(oidn.oidnNewDevice(1))
oidn.oidnCommitDevice(device)
rt = c.c_void_p(oidn.oidnNewFilter(device, b"RT"))
rgb = (c.c_float * (3 * 64 * 64))()
for name in b"color", b"output":
    oidn.oidnSetSharedFilterImage(rt, name, rgb, 3, *map(c.c_size_t, (64, 64, 0, 0, 0)))
oidn.oidnCommitFilter(rt)
oidn.oidnExecuteFilter(rt)
assert oidn.oidnGetDeviceError(device, None) == 0
oidn.oidnReleaseFilter(rt)
oidn.oidnReleaseDevice(device)
_ctypes.dlclose(oidn._handle)
time.sleep(0.1)
assert "libOpenImageDenoise" in open("/proc/self/maps").read()
"""
        if "asan" in subprocess.check_output(["ldd", COMMAND], text=True):
            self.skipTest("Python cannot load a library that has AddressSanitizer")
        subprocess.run([sys.executable, "-c", host, COMMAND.with_name("libOpenImageDenoise.so.2")], check=True)

    def test_every_failure_exits_with_1_names_its_cause_and_writes_nothing(self):
        self.write("narrow.pfm", noise(4, 0, 1, 3 * 5 * HEIGHT), width=5)
        (self.scratch / "o.pfm").write_text("earlier")
        for line, cause in [
            ("--bogus", "'--bogus'"),
            ("a.pfm", "not an option"),
            ("--hdr --srgb", "--hdr needs a value"),
            ("--hdr a.pfm --threads two", "'two'"),
            ("--hdr a.pfm -q best", "balanced"),
            ("--hdr a.pfm -d sycl", "sycl"),
            ("--hdr a.pfm -f Blur", "'Blur'"),
            ("--srgb", "no input"),
            ("--hdr missing.pfm", "missing.pfm"),
            ("--hdr a.pfm --alb narrow.pfm", "5x21"),
            ("--hdr a.pfm --nrm n.pfm", "albedo"),
            ("--hdr a.pfm -r narrow.pfm", "5x21"),
            ("--hdr a.pfm -w a.pfm", "TZA"),
            ("--hdr a.pfm -o o.gif", "o.gif"),
        ]:
            with self.subTest(line):
                self.assertRegex(self.run_command(f"-o o.pfm {line}", 1)[1], f"^Error: .*{re.escape(cause)}")
        self.assertEqual((self.scratch / "o.pfm").read_text(), "earlier")
        for line in ("", "-h", "--help --bogus"):
            self.assertIn("usage: oidnDenoise", self.run_command(line, 1)[0])

    def test_a_reference_is_verified(self):
        result = self.denoised("--hdr a.pfm -q f")
        self.assertIn("errors=0, avgerror=0\n", self.run_command("--hdr a.pfm -q f -r o.pfm")[0])
        self.write("brighter.pfm", [1.02 * value for value in result])
        self.assertIn(f"errors={len(result)},", self.run_command("--hdr a.pfm -q f -r brighter.pfm", 1)[0])
        self.assertEqual(self.read("denoise_out.pfm"), result)
        self.run_command("--hdr a.pfm -q f -r brighter.pfm --maxerror 0.02")
        self.write("speck.pfm", [2 * result[0], *result[1:]])
        self.assertIn("errors=1,", self.run_command("--hdr a.pfm -q f -r speck.pfm", 1)[0])

    def test_weights_and_input_scale(self):
        (self.scratch / "w.tza").symlink_to(WEIGHTS / "rt_hdr_small.tza")
        fast = self.denoised("--hdr a.pfm -q f --is 0.5")
        self.assertEqual(self.denoised("--hdr a.pfm -w w.tza --input_scale .5 --maxmem 0"), fast)
        self.assertNotEqual(self.denoised("--hdr a.pfm -q f"), fast)

    def test_halves_grey_and_values_that_are_not_finite(self):
        self.write("a.pfm", [math.nan, math.inf, -math.inf, *self.color[3:]])
        self.run_command("--hdr a.pfm -q f -t half -o o.phm")
        self.assert_close(self.read("o.phm", b"PH"), self.denoised("--hdr a.pfm -q f"), 55)
        self.write("grey.pfm", self.color[::3])
        self.run_command("--hdr grey.pfm -q f -o o.pfm")
        self.assertAlmostEqual(sum(self.read("o.pfm", b"Pf")) / (WIDTH * HEIGHT), 2, delta=0.3)

    def test_integer_files_are_display_encoded_unless_the_values_are(self):
        for flag, encode in (("", lambda v: 1.055 * v ** (1 / 2.4) - 0.055), ("--srgb", lambda v: v)):
            result = self.denoised(f"--ldr alb.pfm -q f {flag}")
            self.run_command(f"--ldr alb.pfm -q f {flag} -o o.PPM")
            *header, data = (self.scratch / "o.PPM").read_bytes().split(b"\n", 3)
            self.assertEqual(header, [b"P6", b"37 21", b"255"])
            self.assert_close(data, [255 * encode(value) - 0.5 for value in result], 50)
            self.run_command(f"--ldr alb.pfm -q f {flag} -o o.png")
            self.run_command(f"--ldr alb.pfm -q f {flag} -r o.png")

    def test_a_layered_exr_gives_each_option_its_layer(self):
        (self.scratch / "r.exr").symlink_to(SOURCE / "samples/room.exr")
        self.run_command("--hdr r.exr --alb r.exr --nrm r.exr -q f -t float -o o.exr")
        self.call(BUILD / "bin/unspeckle", "denoise", "r.exr", "--quality=fast", "--network=oidn", "-o", "native.pfm")
        out, _ = self.run_command("--hdr r.exr --alb r.exr --nrm r.exr -q f -t float -r native.pfm --maxerror 1e-6")
        self.assertIn("errors=0,", out)

    def inspect(self, name):
        return json.loads(self.call(BUILD / "bin/unspeckle", "inspect", name, "--json"))

    def test_a_layered_exr_keeps_its_other_layers(self):
        shutil.copyfile(SOURCE / "samples/room.exr", self.scratch / "r.exr")
        before = self.inspect("r.exr")
        for output in ("o.exr", "r.exr"):
            self.run_command(f"--hdr r.exr --alb r.exr --nrm r.exr -q f -o {output}")
            after = self.inspect(output)
            self.assertEqual(after["layers"], before["layers"])
            same = [a["range"] == b["range"] for a, b in zip(before["picked"], after["picked"], strict=True)]
            self.assertEqual(same, [False, True, True])
            self.assertEqual(after["record"], {"version": 1, "program": "oidnDenoise"})
        said = self.call(BUILD / "bin/unspeckle", "denoise", "r.exr", "-o", "twice.exr", fails=True)
        self.assertIn("--denoise-again", said)

    def test_a_guide_is_never_overwritten(self):
        (self.scratch / "link.pfm").symlink_to("n.pfm")
        for output, holds in (("alb.pfm", "albedo"), ("link.pfm", "normal")):
            before = (self.scratch / output).read_bytes()
            _, said = self.run_command(f"--hdr a.pfm --alb alb.pfm --nrm n.pfm -q f -o {output}", 1)
            self.assertIn(f"holds the {holds}", said)
            self.assertEqual((self.scratch / output).read_bytes(), before)
        prefiltered = self.denoised("--alb alb.pfm -q f")
        self.run_command("--alb alb.pfm -q f -o alb.pfm")  # here it is the image, and no guide
        self.assertEqual(self.read("alb.pfm"), prefiltered)

    def test_ctrl_c_cancels(self):
        with subprocess.Popen(
            [COMMAND, "--hdr", "a.pfm", "-q", "f", "-n", "1000000", "-o", "o.pfm"],
            cwd=self.scratch,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            next(line for line in process.stdout if b"Denoising" in line)
            process.send_signal(signal.SIGINT)
            self.assertRegex(process.communicate()[1], b"^Error: .*cancelled")
        self.assertEqual(process.returncode, 1)
        self.assertFalse((self.scratch / "o.pfm").exists())
