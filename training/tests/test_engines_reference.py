"""Every engine is tested against the reference of tests/support. This holds that one to ours."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from training import reference
from training.model_file import load_model

ROOT = Path(__file__).resolve().parents[2]
HEIGHT, WIDTH = 37, 50


@pytest.mark.parametrize(
    ("name", "kind", "guides"),
    [("default", "hdr", 2), ("fast", "hdr", 1), ("fast", "hdr", 0), ("fast", "ldr", 2), ("fast", "lightmap", 0)],
)
def test_the_engines_reference_agrees(name, kind, guides):
    random, (y, x) = np.random.default_rng(guides), np.indices((HEIGHT, WIDTH, 1))[:2]
    albedo = (0.2 + 0.6 * ((y // 9 + x // 7) % 2)) * np.array([1, 0.8, 0.5])
    normal = np.sin(0.1 * x + 0.2 * y + np.arange(3))
    color = albedo * random.gamma(4, 0.1, albedo.shape) - 0.01
    color = color.clip(0, 1) if kind == "ldr" else color
    color[20:26, 30:36] = np.nan
    present = (x % 13 > 1) & (y % 11 > 0) | (kind != "lightmap")
    images = [color * present, *(albedo, normal)[:guides], color * random.random(color.shape), random.random(x.shape)]
    color, *guide_images, light, matte = images = [image.astype("f4") for image in images]

    weights = ROOT / "networks" / f"{name}.tza"
    command = [ROOT / "build/tests/print_reference", weights, kind, str(guides), str(WIDTH), str(HEIGHT)]
    inputs = b"".join(image.tobytes() for image in [*images, present.astype("f4")])
    printed = subprocess.run(command, input=inputs, stdout=subprocess.PIPE, check=True).stdout

    scale = 1 if kind == "ldr" else None
    ours = reference.predict(load_model(weights), color, *guide_images, kind=kind, present=present, scale=scale)
    lights = [ours.light(x).clip(0, 1) if kind == "ldr" else ours.light(x) for x in (color, light)]
    expected = np.concatenate([(x * present).ravel() for x in (*lights, ours.matte(matte))])
    np.testing.assert_allclose(np.frombuffer(printed, "f4"), expected, rtol=1e-6, atol=1e-7)
