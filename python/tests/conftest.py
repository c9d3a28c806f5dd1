import os

import exr
import pytest

# Results are compared to the bit with the CPU's. Arrays on a GPU are still denoised there.
os.environ["UNSPECKLE_DEVICE"] = "cpu"

import unspeckle


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def denoise_layers(tmp_path):
    def run(layers, **options):
        unspeckle.denoise_file(exr.write(tmp_path / "in.exr", layers), tmp_path / "out.exr", **options)
        return exr.read_like(tmp_path / "out.exr", layers)

    return run
