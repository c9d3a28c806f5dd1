"""Ordinary pictures that OIDN's networks get wrong. With default settings each must come out right."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import error, read_pfm, render, run, write_pfm

import unspeckle

HEIGHT, WIDTH = 64, 80
# Between them, these reach our network alone and beside each kind of OIDN's.
SETTINGS = {
    "both guides": {},
    "fast": {"quality": "fast"},
    "albedo": {"normal": "none"},
    "no guides": {"no_guides": True},
    "prefilter": {"prefilter": True},
}

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=SETTINGS)
def denoise(request, denoise_layers):
    def denoise_picture(color, albedo, normal):
        return denoise_layers({"": color, "albedo": albedo, "N": normal}, **SETTINGS[request.param])[""]

    return denoise_picture


def scene():
    return render(HEIGHT, WIDTH, seed=7)


def noise(samples, height=HEIGHT, width=WIDTH):
    return np.random.default_rng(samples).gamma(samples, 1 / samples, (height, width, 1))


def splatted(image):
    for _ in range(2):
        wide = np.pad(image, ((0, 0), (1, 1), (0, 0)), "edge")
        image = (0.66 * wide[:, 1:-1] + 0.17 * (wide[:, 2:] + wide[:, :-2])).transpose(1, 0, 2)
    return image


def test_splatted_noise_goes(denoise):
    color, albedo, normal, clean = map(splatted, scene())
    assert error(denoise(color, albedo, normal), clean) < error(color, clean) / 2


def test_a_flat_backdrop_stays_flat(denoise):
    grey = np.full((HEIGHT, WIDTH, 3), 0.55)
    assert denoise(grey, grey, 0 * grey + (0.6, 0, 0.8)) == pytest.approx(grey, rel=1e-3)


@pytest.mark.parametrize("setting", ["both guides", "fast", "albedo", "prefilter"])
def test_stars_and_a_backplate_stay_where_no_ray_hit(denoise_layers, setting):
    (color, albedo, normal, clean), random = scene(), np.random.default_rng(3)
    color[:32], albedo[:32], normal[:32] = (0.02, 0.02, 0.04), 0, 0
    stars = random.integers(2, 28, 20), random.integers(2, WIDTH - 2, 20)
    color[stars] = random.uniform(0.5, 2, (20, 1))
    layers = {"": color, "albedo": albedo, "N": normal}
    assert np.median(denoise_layers(layers, **SETTINGS[setting])[""][stars] / color[stars]) == pytest.approx(1, abs=0.1)
    color[:32] = splatted(clean)[32:] / 4
    assert error(denoise_layers(layers, **SETTINGS[setting])[""][:28], color[:28]) < 0.002


def test_a_nearly_converged_frame_gets_no_worse(denoise):
    _, albedo, normal, clean = map(splatted, scene())
    color = clean * noise(3000)
    assert error(denoise(color, albedo, normal), clean) < error(color, clean)


def test_negative_colour_keeps_its_mean(denoise):
    color, albedo, normal, clean = scene()
    tint = (1, 0.6, -0.15)
    assert denoise(color * tint, albedo, normal).mean((0, 1)) == pytest.approx((clean * tint).mean((0, 1)), rel=0.05)


def test_a_negative_firefly_makes_no_blotch(denoise):
    color, albedo, normal, _ = scene()
    expected = denoise(color, albedo, normal)
    color[30, 40] = -1000
    assert (abs(denoise(color, albedo, normal) - expected).max(2) > 0.1 * expected.mean()).sum() < 30


def test_a_block_of_nans_is_filled(denoise):
    color, grey = noise(8) * (0.7, 0.7, 0.7), np.full((HEIGHT, WIDTH, 3), 0.5)
    color[20:29, 33:42] = np.nan
    result = denoise(color, grey, 0 * grey + (0, -0.6, 0.8))
    assert result[20:29, 33:42].mean() == pytest.approx(0.7, rel=0.1)
    assert result[14:35, 27:48].min() > 0.55


def test_grey_stays_grey(denoise):
    color, albedo, normal, _ = scene()
    result = denoise(*(x.mean(2, keepdims=True).repeat(3, 2) for x in (color, albedo)), normal)
    assert (np.ptp(result, axis=2) / result.mean(2)).max() < 1e-5


def cutout():
    """A disc with a soft edge at 4 samples, and its converged alpha."""
    y, x = np.indices((HEIGHT, WIDTH, 1))[:2]
    true_alpha = ((24 - np.hypot(y - 32, x - 30)) / 10).clip(0, 1)
    alpha = np.random.default_rng(5).binomial(4, true_alpha) / 4
    color, albedo, normal, _ = (image * alpha for image in scene())
    return np.dstack([color, alpha]), albedo, normal, true_alpha


def test_alpha_is_denoised_and_empty_film_stays_empty(denoise):
    color, albedo, normal, true_alpha = cutout()
    color[4:16, 64:76, :3] = 0.5  # a glow
    result = denoise(color, albedo, normal)
    assert error(result[..., 3:], true_alpha) < 0.7 * error(color[..., 3:], true_alpha)
    assert (result[28:36, 26:34, 3] == 1).all()
    assert (result[:, 58:, 3] == 0).all()
    assert result[6:14, 66:74, :3].mean() == pytest.approx(0.5, rel=0.1)
    assert not result[20:][result[20:, :, 3] == 0].any()


def test_nans_in_alpha_make_no_hole(denoise_layers):
    color = np.dstack([scene()[0], np.ones((HEIGHT, WIDTH))])
    color[20:28, :8] = color[40] = color[5, 50, 3] = np.nan
    assert (denoise_layers({"": color})[""][..., 3] == 1).all()
    color[:40, 70:] = 0
    assert denoise_layers({"": color}, lightmap=True)[""][:, :70, :3].min() > 0


def test_alpha_that_is_no_coverage_is_kept(denoise_layers):
    color = cutout()[0]
    color[:4, :, 3], color[-4:, :, 3] = 2.5, -0.5
    alpha = denoise_layers({"": color})[""][..., 3]
    assert (alpha[:4] == 2.5).all()
    assert (alpha[-4:] == -0.5).all()


@pytest.mark.parametrize("options", [{"keep_alpha": True}, {"network": "oidn"}])
def test_alpha_can_be_kept(denoise_layers, options):
    color = cutout()[0]
    assert (denoise_layers({"": color}, **options)[""][..., 3] == color[..., 3]).all()


@pytest.mark.parametrize("has_alpha", [True, False])
def test_the_rims_of_charts_keep_their_light_and_gutters_stay_empty(denoise_layers, has_alpha):
    chart, middle = np.pad(np.ones((11, 11)), 1), np.pad(np.ones((9, 9)), 2)
    truth = np.kron(np.exp(np.random.default_rng(4).uniform(-3, 1, (6, 6))), chart)[..., None] * (0.7, 0.9, 1)
    color, rim, inside = truth * noise(16, 78, 78), np.tile(chart - middle, (6, 6)) > 0, truth[..., 0] > 0
    result = denoise_layers({"": np.dstack([color, inside]) if has_alpha else color}, lightmap=True)[""]
    assert (result[rim, :3] / truth[rim]).mean() == pytest.approx(1, abs=0.03)
    assert not result[~inside].any()


def test_black_samples_of_a_lightmap_count(denoise_layers):
    color = (np.random.default_rng(6).random((HEIGHT, WIDTH, 1)) < 0.6) * np.ones(3)
    result = denoise_layers({"": color}, lightmap=True)[""]
    assert result.mean() == pytest.approx(0.6, rel=0.1)
    assert result.min() > 0


def test_a_margin_around_charts_is_left_as_it_is(denoise_layers):
    color = np.dstack([noise(16) * (0.2, 0.2, 0.2), np.ones((HEIGHT, WIDTH))])
    color[:, 40:] = 9, 0, 9, 0
    result = denoise_layers({"": color}, lightmap=True)[""]
    assert (result[:, 40:] == color[:, 40:]).all()
    assert result[:, 39, :3].mean(0) == pytest.approx([0.2] * 3, rel=0.06)


def test_a_noisy_picture_of_8_bits_keeps_its_light():
    linear = (0.15 * noise(2, 96, 96)).clip(0, 1).repeat(3, 2)
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    result = unspeckle.denoise(np.round(encoded * 255).astype(np.uint8)) / 255
    assert (((result + 0.055) / 1.055) ** 2.4).mean() == pytest.approx(linear.mean(), rel=0.03)


def test_the_drop_in_is_exact_unless_the_environment_asks_for_ours():
    color = scene()[0]
    command = [
        Path(os.environ["BUILD_DIR"]) / "oidn/oidnDenoise",
        "--device",
        "cpu",
        "--hdr",
        write_pfm("in.pfm", color),
    ]
    for asked, network in (("", "oidn"), ("unspeckle", "unspeckle")):
        run(*command, "-o", "out.pfm", env=os.environ | {"UNSPECKLE_NETWORK": asked})
        assert (read_pfm("out.pfm") == unspeckle.denoise(color, network=network)).all()
