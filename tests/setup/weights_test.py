"""cmake/get_weights.cmake with each source. The download's server is on the loopback interface."""

import filecmp
import http.server
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import CMAKE, MODELS, SOURCE, WEIGHTS, TestCase

VICTIM = "rt_hdr_alb_nrm.tza"
GOOD = (WEIGHTS / VICTIM).read_bytes()
DAMAGED = {
    "is an HTML page": b"<!DOCTYPE html>\n<html><body>Please sign in</body></html>\n",
    "is a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:e586ef2f\nsize 1841160\n",
    f"is cut off: it has 1000 of {len(GOOD)} bytes": GOOD[:1000],
    f"is cut off: it has 0 of {len(GOOD)} bytes": b"",
    "has the SHA-256": GOOD[:-1] + bytes([GOOD[-1] ^ 1]),
}


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves the models, but for those with a (status, body, announced length) in the server's `faults`."""

    def do_GET(self):
        name = self.path.lstrip("/")
        self.server.requests.append(name)
        good = (WEIGHTS / name).read_bytes()
        status, body, length = self.server.faults.get(name, (200, good, len(good)))
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class WeightsTestCase(TestCase):
    def setUp(self):
        super().setUp()
        self.server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        self.server.requests, self.server.faults = [], {}
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        self.addCleanup(self.server.server_close)
        self.addCleanup(self.server.shutdown)

    def get(self, destination="out", fails=False, **settings):
        settings.update(CACHE_DIR=self.scratch / "cache", WEIGHTS_URL=f"http://127.0.0.1:{self.server.server_port}")
        definitions = [f"-DUNSPECKLE_{name}={value}" for name, value in settings.items()]
        script = SOURCE / "cmake/get_weights.cmake"
        folder = self.scratch / destination
        output = self.call(CMAKE, f"-DDESTINATION={folder}", *definitions, "-P", script, fails=fails, no_proxy="*")
        if not fails:
            self.assertCountEqual(os.listdir(folder), MODELS)
        for path in [*folder.iterdir(), *self.scratch.glob("cache/weights-*/*")]:
            whole = path.name in MODELS and filecmp.cmp(path, WEIGHTS / path.name, shallow=False)
            self.assertTrue(whole, f"{path} is left half-written")
        return " ".join(output.split())


class Folder(WeightsTestCase):
    def test_comes_before_other_sources(self):
        self.get(WEIGHTS_DIR=WEIGHTS, CONDA=self.stand_in("conda", "exit 1"))
        self.assertEqual(len(MODELS), 23)
        self.assertEqual(self.server.requests, [])
        self.assertFalse((self.scratch / "cache").exists())

    def test_names_what_is_wrong_with_a_file(self):
        folder = Path(shutil.copytree(WEIGHTS, self.scratch / "models"))
        for cause, content in DAMAGED.items():
            with self.subTest(cause):
                (folder / VICTIM).write_bytes(content)
                self.assertIn(f"{folder / VICTIM} {cause}", self.get(fails=True, WEIGHTS_DIR=folder))
                self.assertEqual((folder / VICTIM).read_bytes(), content)

    def test_names_a_missing_folder(self):
        self.assertRegex(self.get(fails=True, WEIGHTS_DIR=self.scratch / "absent"), "absent/.*No such file")
        self.assertEqual(self.server.requests, [])

    def test_mends_a_damaged_destination(self):
        self.get(WEIGHTS_DIR=WEIGHTS)
        (self.scratch / "out" / VICTIM).write_bytes(b"damaged")
        self.get(WEIGHTS_DIR=WEIGHTS)


class Conda(WeightsTestCase):
    def test_installs_once_and_extracts(self):
        libraries = Path(os.environ["PEER_LIBRARY"]).parent
        if not (libraries.parent / "conda-meta").is_dir():
            self.skipTest("the build has no conda prefix with Open Image Denoise")
        # The build has the package already, so this client only links to it.
        link = f'while [ "$1" != --prefix ]; do shift; done; mkdir "$2"; ln -s "{libraries}" "$2/lib"'
        self.get(CONDA=self.stand_in("conda", link))
        next(self.scratch.glob(f"cache/weights-*/{VICTIM}")).unlink()
        self.get("second", CONDA=self.stand_in("conda", "exit 1"))
        self.assertEqual(self.server.requests, [])

    def test_passes_on_the_clients_complaint(self):
        output = self.get(fails=True, CONDA=self.stand_in("conda", "echo the channel is away; exit 1"))
        self.assertRegex(output, "the channel is away.*CONDA=OFF")
        self.get(CONDA="OFF")


class Download(WeightsTestCase):
    def test_builds_side_by_side_download_once(self):
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.get, ["first", "second"]))
        self.assertCountEqual(self.server.requests, MODELS)

    def test_replaces_a_damaged_file_in_the_cache(self):
        self.get()
        next(self.scratch.glob(f"cache/weights-*/{VICTIM}")).write_bytes(b"damaged")
        self.get("second")
        self.assertCountEqual(self.server.requests, [*MODELS, VICTIM])

    def test_names_each_fault_and_recovers(self):
        faults = {cause: (200, body, len(body)) for cause, body in DAMAGED.items()}
        faults["could not be downloaded: HTTP status 404"] = (404, b"", 0)
        faults["is cut off: it has 5000"] = (200, GOOD[:5000], len(GOOD))  # the connection drops
        for cause, response in faults.items():
            with self.subTest(cause):
                self.server.faults[VICTIM] = response
                self.assertIn(f"{VICTIM} {cause}", self.get(fails=True))

        self.server.faults.clear()
        self.get()
        self.assertCountEqual(self.server.requests, MODELS + [VICTIM] * len(faults))
