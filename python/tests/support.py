"""Renders, files and programs for the tests. The command, given PFM files, is the oracle for arrays."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import unspeckle

SOURCE = Path(__file__).resolve().parents[2]
ROOM = SOURCE / "samples/room.exr"
ORBIT = SOURCE / "tests/cli/orbit"
COMMAND = Path(unspeckle.__file__).parent / "bin/unspeckle"


def render(height=40, width=52, seed=0):
    """The noisy colour, albedo and normal of a lit checkerboard, and its clean colour."""
    y, x = np.mgrid[:height, :width]
    albedo = np.where(((x // 12 + y // 12) % 2)[..., None], [0.8, 0.3, 0.2], [0.2, 0.5, 0.9])
    normal = np.stack([0.5 * np.sin(x / 9), 0.5 * np.cos(y / 7), np.full(x.shape, 0.7)], axis=-1)
    clean = albedo * (1.5 + normal[..., :1])
    color = clean * np.random.default_rng(seed).gamma(4, 1 / 4, (height, width, 1))
    return [image.astype(np.float32) for image in (color, albedo, normal, clean)]


def with_alpha(color, alpha):
    return np.dstack([color, np.broadcast_to(alpha, color.shape[:2]).astype(color.dtype)])


def error(image, reference):
    return float(np.sqrt(np.mean((np.float64(image) - reference) ** 2)))


def write_pfm(path, image):
    header = f"{'PF' if image.ndim == 3 else 'Pf'}\n{image.shape[1]} {image.shape[0]}\n-1\n"
    Path(path).write_bytes(header.encode() + image[::-1].astype("<f4").tobytes())
    return path


def read_pfm(path):
    magic, size, _, values = Path(path).read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(values, "<f4").reshape((height, width, 3) if magic == b"PF" else (height, width))[::-1]


def contents(folder):
    """Hidden files too."""
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def run(*words, status=0, **keywords):
    words = [word if isinstance(word, bytes) else str(word) for word in words]
    result = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=850, **keywords)
    assert result.returncode == status, f"{words} gave {result.returncode}:\n{result.stdout}\n{result.stderr}"
    return result


def run_python(script, **keywords):
    """In a process of its own, which can import this module."""
    return run(
        sys.executable, "-c", f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{script}", **keywords
    )


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def process(*words, **keywords):
    with subprocess.Popen([str(word) for word in words], **keywords) as started:
        try:
            yield started
        finally:
            started.kill()
