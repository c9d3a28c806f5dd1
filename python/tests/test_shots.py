"""The Denoiser: its life, its report, and what whole shots need."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import COMMAND, SOURCE, error, read_pfm, render, run, with_alpha, write_pfm

import unspeckle

COLOR, ALBEDO, NORMAL, CLEAN = render()
STILL = np.zeros((*COLOR.shape[:2], 2), np.float32)
WEIGHTS = COMMAND.resolve().parents[1] / "lib/unspeckle/weights"


def test_frames_may_differ():
    denoiser = unspeckle.Denoiser(quality="fast")
    for images, model in [
        ((COLOR, ALBEDO, NORMAL), "fast"),
        ((np.uint8(COLOR.clip(0, 1) * 255),), "fast"),
        (render(20, 70)[:2], "fast+rt_hdr_alb_small"),
    ]:
        assert_array_equal(denoiser.denoise(*images), unspeckle.denoise(*images, quality="fast"))
        assert denoiser.report()["model"] == model


@pytest.mark.filterwarnings("ignore:the color image has 3 NaN")
def test_report():
    denoiser = unspeckle.Denoiser(quality="fast", profile=True, statistics=True)
    with pytest.raises(ValueError, match="no completed run"):
        denoiser.report()
    color = COLOR.copy()
    color[3, 7, 0], color[9, 1] = 500, np.nan
    denoiser.denoise(color, normal=NORMAL, input_scale=0.5)
    report = denoiser.report()
    assert report.keys() == unspeckle.Report.__annotations__.keys()
    assert report["device"].startswith("cpu") and report["precision"] == "fp32" and report["input_scale"] == 0.5
    assert report["note"] == "" and report["memory_bytes"] > 0
    assert "encoder1_0" in [layer["name"] for layer in report["layers"] if layer["multiply_adds"] > 0]
    statistics = report["statistics"]
    assert (statistics["largest"], statistics["largest_at"], statistics["bad_pixels"]) == (500, (7, 3), 1)
    assert statistics["sum"] == pytest.approx(np.nansum(color, dtype=float))
    denoiser.denoise(COLOR[:0])
    assert denoiser.report()["statistics"] is None
    exact = unspeckle.Denoiser(quality="fast", network="oidn")
    exact.denoise(COLOR, normal=NORMAL)
    assert "albedo" in exact.report()["note"]


def test_close():
    with unspeckle.Denoiser(quality="fast") as denoiser:
        denoiser.denoise(COLOR)
    denoiser.close()
    with pytest.raises(ValueError, match="closed"):
        denoiser.denoise(COLOR)


def test_a_named_device_is_opened_at_once():
    assert "cpu" in [device["name"] for device in unspeckle.devices()]
    with pytest.raises(unspeckle.Error, match="(?i)cuda"):
        unspeckle.Denoiser(device="cuda:99")


def test_slices_are_checked():
    with pytest.raises(ValueError, match="at most"):
        unspeckle.Denoiser(device="cpu", slice_milliseconds=4, slice_rows=(64, 32))


def test_own_weights_are_read_anew():
    shutil.copy(WEIGHTS / "rt_hdr_small.tza", "mine.tza")
    expected = unspeckle.denoise(COLOR, network="oidn", quality="fast")
    assert_array_equal(unspeckle.denoise(COLOR, weights=Path("mine.tza")), expected)
    shutil.copy(WEIGHTS / "rt_hdr.tza", "mine.tza")
    expected = unspeckle.denoise(COLOR, network="oidn")
    assert_array_equal(unspeckle.denoise(COLOR, weights=Path("mine.tza")), expected)
    assert_array_equal(unspeckle.denoise(COLOR, weights="mine.tza", model=SOURCE / "tests/cli/unet.v1.json"), expected)


def test_passes_with_their_own_weights_come_out_as_they_would_alone():
    images = (COLOR, np.float16(COLOR[::-1]), COLOR[..., 0])
    results = unspeckle.denoise(images, ALBEDO, NORMAL, quality="fast", own_weights=True)
    assert type(results) is tuple
    for image, result in zip(images, results, strict=True):
        assert_array_equal(result, unspeckle.denoise(image, ALBEDO, NORMAL, quality="fast"), strict=True)


def test_sums():
    key, diffuse = COLOR * np.random.default_rng(2).random((2, *COLOR.shape), np.float32)
    images = [COLOR.copy(), key, COLOR - key, diffuse, COLOR - diffuse]
    apart = unspeckle.denoise(images, ALBEDO, quality="fast", own_weights=True)
    assert not np.allclose(apart[1] + apart[2], apart[0], rtol=1e-3)
    results = unspeckle.denoise(images, ALBEDO, quality="fast", sums=[(1, 2), (3, 4)], out=images)
    assert all(result is image for result, image in zip(results, images, strict=True))
    assert_allclose([images[1] + images[2], images[3] + images[4]], [apart[0], apart[0]], rtol=1e-5)


def test_denoise_alpha():
    coverage = np.linspace(-1, 2, COLOR.shape[1]).clip(0, 1) * np.ones((COLOR.shape[0], 1))
    noisy = np.random.default_rng(3).binomial(4, coverage) / 4
    options = {"quality": "fast", "network": "oidn"}  # test_pictures.py has ours
    result = unspeckle.denoise(with_alpha(COLOR, noisy), ALBEDO, denoise_alpha=True, **options)
    assert_array_equal(result[..., :3], unspeckle.denoise(COLOR, ALBEDO, **options))
    assert error(result[..., 3], coverage) < error(noisy, coverage) / 2


def test_causal_frames_gather_light():
    denoiser = unspeckle.Denoiser(quality="fast", temporal="causal")
    frames = [render(seed=seed)[0] for seed in range(6)]
    steady = [denoiser.denoise(color, ALBEDO, NORMAL, to_previous=STILL) for color in frames]
    alone = [unspeckle.denoise(color, ALBEDO, NORMAL, quality="fast") for color in frames]
    assert error(steady[-1], steady[-2]) < error(alone[-1], alone[-2]) / 1.5


def test_the_window_equals_the_command():
    frames = []
    for number in range(5):
        color, albedo, normal = (image[:, number : number + 40] for image in render(seed=number)[:3])
        step = np.broadcast_to(np.float32([1, 0, 0]), color.shape)
        depth = 2 + normal[..., 0]
        frames.append(dict(color=color, albedo=albedo, normal=normal, to_previous=step, to_next=-step, depth=depth))
        for name, image in frames[-1].items():
            write_pfm(f"{name}.{number}.pfm", image)
    guides = "--albedo albedo.#.pfm --normal normal.#.pfm --depth depth.#.pfm"
    motion = "--motion to_previous.#.pfm --motion-next to_next.#.pfm --motion-scale 1,1"
    run(COMMAND, *f"denoise color.#.pfm -o out.#.pfm --quality fast --temporal {guides} {motion}".split())

    denoiser = unspeckle.Denoiser(quality="fast", temporal="window")
    for number in range(len(frames) + 2):
        if number < len(frames):
            denoiser.add_frame(**frames[number], number=number)
        if number >= 2:
            result = denoiser.denoise(**frames[number - 2], number=number - 2)
            assert_array_equal(result, read_pfm(f"out.{number - 2}.pfm"))


WRONG = [
    (ValueError, "need a Denoiser with temporal", "off", {"to_next": STILL}),
    (ValueError, "if, and only if", "off", {"number": 1}),
    (ValueError, "if, and only if", "window", {}),
    (ValueError, "frame 7", "window", {"number": 7}),
    (TypeError, "number must be a whole number, not 1.5", "window", {"number": 1.5}),
    (ValueError, "number must be a whole number from", "window", {"number": 1 << 70}),
    (ValueError, r"2 to 3 channels\), not \(40, 52, 4\)", "causal", {"to_previous": with_alpha(COLOR, 0)}),
    (TypeError, "temporal must be one of off.causal.window, not True", True, {}),
    (ValueError, "not 0 arrays", "off", {"color": []}),
    (ValueError, "out must be a list of 2 arrays", "off", {"color": [COLOR, COLOR], "out": COLOR.copy()}),
    (ValueError, r"color\[1\] must have the height and width of color\[0\]", "off", {"color": [COLOR, COLOR[1:]]}),
    (TypeError, "sums must be lists", "off", {"color": [COLOR] * 3, "sums": (1, 2)}),
    (TypeError, "sums must be lists", "off", {"color": [COLOR] * 3, "sums": True}),
    (ValueError, "sums must be lists", "off", {"color": [COLOR] * 3, "sums": [(0, 1)]}),
    (ValueError, "sums must be lists", "off", {"color": [COLOR] * 3, "sums": [(1, 2), (2,)]}),
    (ValueError, "sums must be lists", "off", {"sums": [(1,)]}),
    (ValueError, r"color\[1\] has 1 channels", False, {"color": [COLOR, COLOR[..., 0]], "sums": [(1,)]}),
]


@pytest.mark.parametrize(("exception", "message", "temporal", "keywords"), WRONG, ids=[case[1] for case in WRONG])
def test_wrong_arguments(exception, message, temporal, keywords):
    with pytest.raises(exception, match=message):
        unspeckle.Denoiser(temporal=temporal).denoise(**{"color": COLOR} | keywords)


def test_only_a_window_takes_added_frames():
    with pytest.raises(ValueError, match="temporal='window'"):
        unspeckle.Denoiser(temporal="causal").add_frame(COLOR, to_next=STILL, number=0)
