"""Runs and the interpreter: progress, signals, threads, forks and exit."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import render, run_python

import unspeckle

COLOR, ALBEDO, _, _ = render()

# A run of some seconds in little memory, which says when it has begun by writing to its output.
# One network alone writes its rows as it goes.
LONG_RUN = """
import os, signal, threading, time
import numpy as np, unspeckle
color = np.ones((20000, 1000), np.float32)
out = np.full_like(color, -1)
def wait_for_first_rows():
    while out[0, 0] == -1:
        time.sleep(0.001)
"""


def test_progress_rises_to_one():
    fractions = []
    result = unspeckle.denoise(COLOR, quality="fast", progress=lambda fraction: fractions.append(fraction) or False)
    assert len(fractions) > 10 and fractions == sorted(fractions) and fractions[-1] == 1
    assert_array_equal(result, unspeckle.denoise(COLOR, quality="fast"))


def test_raising_in_progress_cancels():
    def refuse(fraction):
        calls.append(fraction)
        raise KeyError("enough")

    calls, denoiser, out = [], unspeckle.Denoiser(quality="fast"), np.zeros_like(COLOR)
    with pytest.raises(KeyError, match="enough"):
        denoiser.denoise(COLOR, out=out, progress=refuse)
    assert len(calls) == 1 and not out.any()
    assert_array_equal(denoiser.denoise(COLOR), unspeckle.denoise(COLOR, quality="fast"))


def test_progress_may_call_back():
    expected, denoiser = unspeckle.denoise(COLOR, quality="fast"), unspeckle.Denoiser(quality="fast")
    with pytest.raises(ValueError, match="run in flight"):
        denoiser.denoise(COLOR, progress=lambda _: denoiser.denoise(COLOR))
    assert_array_equal(denoiser.denoise(COLOR, progress=lambda _: denoiser.close()), expected)
    nested = unspeckle.denoise(COLOR, quality="fast", progress=lambda _: unspeckle.denoise(ALBEDO, quality="fast"))
    assert_array_equal(nested, expected)


def test_ctrl_c_cancels_and_the_gil_is_released():
    run_python(f"""{LONG_RUN}
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=lambda: (wait_for_first_rows(), os.kill(os.getpid(), signal.SIGINT))).start()
try:
    unspeckle.denoise(color, network="unspeckle", out=out)
except KeyboardInterrupt:
    assert out[0, 0] != -1 and out[-1, -1] == -1
else:
    raise SystemExit("it was not interrupted")
""")


@pytest.mark.parametrize("progress", ["None", "lambda fraction: None"])
def test_exit_ends_a_daemon_threads_run(progress):
    result = run_python(f"""{LONG_RUN}
keywords = dict(network="unspeckle", out=out, progress={progress})
threading.Thread(target=lambda: unspeckle.denoise(color, **keywords), daemon=True).start()
wait_for_first_rows()
""")
    assert result.stderr == ""


@pytest.mark.parametrize("shared", [True, False])
def test_threads(shared):
    frames = [render(20 + 3 * seed, 30, seed)[:2] for seed in range(12)]
    denoiser, together = unspeckle.Denoiser(quality="fast"), threading.Barrier(4)

    def work(images):
        together.wait()
        return denoiser.denoise(*images) if shared else unspeckle.denoise(*images, quality="fast")

    with ThreadPoolExecutor(4) as pool:
        for images, result in zip(frames, list(pool.map(work, frames)), strict=True):
            assert_array_equal(result, denoiser.denoise(*images))


def test_a_forked_child_denoises():
    # The file is large enough for OpenEXR to start its threads.
    run_python("""
import multiprocessing, unspeckle
from pathlib import Path
from support import render, write_pfm
color = render(260, 260)[0]
denoiser = unspeckle.Denoiser(quality="fast")
unspeckle.denoise_file(write_pfm("in.pfm", color), "in.exr", quality="fast", strength=0)

def work(name):
    unspeckle.denoise_file("in.exr", name, quality="fast", denoise_again=True)
    arrays = unspeckle.denoise(color, quality="fast"), denoiser.denoise(color)
    return [Path(name).read_bytes(), *(array.tobytes() for array in arrays)]

expected = work("parent.exr")
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(work, ["a.exr", "b.exr"]).get(300) == [expected] * 2
assert work("parent.exr") == expected
""")


def test_a_run_that_failed_on_a_gpu_still_keeps_a_child_from_it():
    if not any(device["name"].startswith("webgpu") for device in unspeckle.devices()):
        pytest.skip("there is no WebGPU adapter")
    run_python("""
import multiprocessing, pytest, unspeckle
with pytest.raises(unspeckle.Error, match="none.tza"):
    unspeckle.Denoiser(device="webgpu", weights="none.tza")

def work():
    with pytest.raises(unspeckle.Error, match="forked after its parent had used a GPU"):
        unspeckle.Denoiser(device="webgpu")

child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(300)
assert child.exitcode == 0
""")


def test_a_fork_during_a_run():
    run_python(f"""{LONG_RUN}
import multiprocessing, pytest
denoiser = unspeckle.Denoiser(quality="fast", network="unspeckle")
expected = denoiser.denoise(color[:30, :30])
threading.Thread(target=lambda: denoiser.denoise(color, out=out), daemon=True).start()
wait_for_first_rows()

def work():
    assert (denoiser.denoise(color[:30, :30]) == expected).all()
    with pytest.raises(unspeckle.Error, match="forked while another thread was denoising.*'spawn'"):
        unspeckle.denoise_file("in.exr", "out.exr")

child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(300)
assert child.exitcode == 0
""")
