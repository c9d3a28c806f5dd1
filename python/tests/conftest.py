import os

import pytest

# Results are compared to the bit with the CPU's. Arrays on a GPU are still denoised there.
os.environ["UNSPECKLE_DEVICE"] = "cpu"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
