"""The passes of a file keep their light and add up, as training/layers.py defines."""

import sys

import exr
import numpy as np
import pytest
from support import SOURCE, error, render

import unspeckle

sys.path.append(str(SOURCE))
from training import layers as rules  # noqa: E402

HEIGHT, WIDTH = 48, 80
GROUPS, PRODUCTS = ["Combined_key", "Combined_rim"], ["DiffDir", "DiffInd", "GlossDir"]

pytestmark = pytest.mark.filterwarnings("ignore")


def factor_of(name):
    return name[:-3] + "Col"


def rebuilt(layers):
    return sum(layers[name] * layers[factor_of(name)] for name in PRODUCTS) + layers["Emit"]


@pytest.fixture
def passes():
    """As Cycles writes them. The gloss is sparse, and the emission has no noise."""
    _, albedo, normal, clean = render(HEIGHT, WIDTH)
    random, grey = np.random.default_rng(11), np.ones((HEIGHT, WIDTH, 3))

    def noise(samples):
        return random.gamma(samples, 1 / samples, (HEIGHT, WIDTH, 1)) * grey

    layers = {"Denoising Albedo": albedo, "Denoising Normal": normal, "DiffCol": albedo * noise(200).clip(0, 1.1)}
    layers |= {"DiffDir": clean / albedo * noise(4), "DiffInd": 0.3 * noise(1), "GlossDir": 2 * noise(0.3)}
    layers |= {"GlossCol": 0.05 * grey, "Emit": 0 * grey, "TransDir": 0 * grey, "TransCol": 0 * grey}
    layers["GlossCol"][:, :20] = 0
    layers["Emit"][8:14, 8:14], albedo[8:14, 8:14] = (5, 3, 1), 1
    layers["AO"] = random.binomial(8, np.linspace(0.3, 1.4, WIDTH).clip(0, 1)[:, None], (HEIGHT, WIDTH, 1)) / 8 * grey
    layers["Shadow Catcher"] = np.where(layers["AO"] < 1, layers["AO"] * (1, 0.9, 1.3), 1)
    layers["Combined"] = rebuilt(layers)
    layers["Combined_rim"] = layers["GlossDir"] * layers["GlossCol"]
    layers["Combined_key"] = layers["Combined"] - layers["Combined_rim"]
    return {name: image.astype(np.float32) for name, image in layers.items()}


def alone(passes, image):
    return unspeckle.denoise(image, passes["Denoising Albedo"], passes["Denoising Normal"]).astype(float)


@pytest.mark.parametrize("options", [{}, {"no_guides": True}, {"wrap": "xy"}, {"strength": 0.5}])
def test_passes_add_up_and_keep_their_light(denoise_layers, passes, options):
    result = denoise_layers(passes, all_layers=True, **options)
    assert sum(result[name] for name in GROUPS) == pytest.approx(result["Combined"], rel=1e-5)
    assert rebuilt(result) == pytest.approx(result["Combined"], rel=0.01, abs=0.01)
    for name in [*GROUPS, "DiffDir", "DiffInd", "Emit"]:
        assert result[name].sum() == pytest.approx(passes[name].sum(), rel=0.07), name
        assert result[name].min() >= 0, name
    assert error(result["DiffInd"], 0.3) < 0.6 * error(passes["DiffInd"], 0.3)
    assert not result["TransDir"].any()


def test_mattes_stay_grey_and_in_range(denoise_layers, passes):
    result = denoise_layers(passes, all_layers=True)
    assert not np.ptp(result["AO"], axis=2).any()
    assert 0 <= result["AO"].min() < result["AO"].max() <= 1
    assert result["AO"][:, :20].std(0).mean() < passes["AO"][:, :20].std(0).mean() / 2
    assert (result["Shadow Catcher"][:, 56:] == 1).all()


def test_the_result_is_that_of_the_reference(denoise_layers, passes):
    result, noisy = denoise_layers(passes, all_layers=True), [passes[name] for name in GROUPS]
    color = rules.return_light(passes["Combined"], alone(passes, passes["Combined"]))
    expected = dict(zip(GROUPS, rules.settle(color, noisy, [alone(passes, x) for x in noisy]), strict=True))
    expected |= {name: rules.confined(passes[name], alone(passes, passes[name])) for name in ("AO", "Shadow Catcher")}

    noisy = [passes[name] * passes[factor_of(name)] for name in PRODUCTS]
    factors = [result[factor_of(name)].astype(float) for name in PRODUCTS]
    parts = [rules.held_by(alone(passes, x), factor) for x, factor in zip(noisy, factors, strict=True)]
    *parts, emission = rules.settle(color, [*noisy, passes["Emit"]], [*parts, alone(passes, passes["Emit"])])
    expected |= dict(zip(PRODUCTS, map(rules.divided, parts, factors), strict=True)) | {"Emit": emission}
    for name, image in (expected | {"Combined": color}).items():
        assert result[name] == pytest.approx(image, rel=1e-3, abs=1e-5), name


def test_picked_groups_add_up_to_a_colour_that_is_not_written(denoise_layers, passes):
    result = denoise_layers(passes, layer="Combined_*")
    assert (result["Combined"] == passes["Combined"]).all()
    whole = denoise_layers(passes, all_layers=True)["Combined"]
    assert sum(result[name] for name in GROUPS) == pytest.approx(whole, rel=1e-5)


def test_a_colour_pass_changes_with_its_light_unless_it_is_excluded(denoise_layers, passes):
    def changed(**options):
        result = denoise_layers(passes, **options)
        return {name for name in passes if (result[name] != passes[name]).any()}

    assert changed(layer="DiffDir") == changed(layer="DiffDir,DiffCol") == {"DiffDir", "DiffCol"}
    assert changed(layer="DiffDir", exclude="DiffCol") == changed(layer="DiffDir", network="oidn") == {"DiffDir"}


def test_passes_that_overlap_keep_every_sum(denoise_layers, passes):
    color, gloss, indirect = passes["Combined"], passes["Combined_rim"], passes["DiffInd"] * passes["DiffCol"]
    layers = {"": color, "specular": gloss, "diffuse": color - gloss, "indirect": indirect, "direct": color - indirect}
    result = denoise_layers(layers, all_layers=True)
    assert result["diffuse"] + result["specular"] == pytest.approx(result[""], rel=1e-4)
    assert result["direct"] + result["indirect"] == pytest.approx(result[""], rel=1e-4)


def test_a_background_behind_a_transparent_film_stays_out_of_the_colour(denoise_layers, passes):
    alpha = np.ones((HEIGHT, WIDTH, 1), np.float32)
    alpha[:, 60:] = 0
    layers = {name: image * alpha for name, image in passes.items()} | {"Env": (1 - alpha) * (0.2, 0.3, 0.6)}
    layers |= {"Combined_sky": layers["Env"], "Combined": np.dstack([layers["Combined"], alpha])}
    result = denoise_layers(layers, all_layers=True)
    color = result["Combined"][..., :3]
    assert result["Combined_sky"][:, 64:] == pytest.approx(layers["Env"][:, 64:], rel=0.01)
    assert sum(result[name] for name in [*GROUPS, "Combined_sky"]) == pytest.approx(color + result["Env"], abs=1e-4)
    assert rebuilt(result)[:, :60] == pytest.approx(color[:, :60], rel=0.01, abs=0.01)
    assert rebuilt(result)[:, 60:] == pytest.approx(color[:, 60:], abs=1e-5)


def test_a_region_and_the_threads_change_no_pixel(denoise_layers, passes):
    whole = denoise_layers(passes, all_layers=True, threads=1)
    part = denoise_layers(passes, all_layers=True, threads=2, region=(10, 8, 30, 20))
    for name, image in passes.items():
        image[8:28, 10:40] = whole[name][8:28, 10:40]
        assert (part[name] == image).all(), name


def test_no_strength_changes_nothing(denoise_layers, passes):
    passes["Combined"] *= 1.001  # as in halves, the passes do not quite add up
    result = denoise_layers(passes, all_layers=True, strength=0)
    for name, image in passes.items():
        assert (result[name] == image).all(), name


def test_bad_values_in_passes_leave_finite_results(denoise_layers, passes):
    for i, name in enumerate(["Combined", *GROUPS, *PRODUCTS, "DiffCol", "AO"]):
        passes[name][20 + i, 30:34] = np.array([np.nan, np.inf, -np.inf, -1])[:, None]
    result = denoise_layers(passes, all_layers=True)
    assert all(np.isfinite(image).all() for image in result.values())
    assert sum(result[name] for name in GROUPS) == pytest.approx(result["Combined"], rel=1e-4, abs=1e-5)


def test_passes_add_up_in_an_animation(tmp_path, passes):
    layers = passes | {"Vector": np.zeros((HEIGHT, WIDTH, 4))}
    for number in (1, 2):
        exr.write(tmp_path / f"in.{number}.exr", layers)
    report = unspeckle.denoise_file(tmp_path / "in.#.exr", tmp_path / "out.#.exr", all_layers=True, temporal=True)
    result = exr.read_like(tmp_path / "out.2.exr", layers)
    assert report["frames"][1]["neighbors"] == [1]
    assert sum(result[name] for name in GROUPS) == pytest.approx(result["Combined"], rel=1e-5)


def test_arrays_add_up_on_the_weights_of_their_colour(passes):
    images, guides = [passes[name] for name in ["Combined", *GROUPS]], [passes["Denoising Albedo"]]
    color, key, rim = unspeckle.denoise(images, *guides)
    assert key + rim == pytest.approx(color, rel=1e-4)
    own = unspeckle.denoise(images, *guides, own_weights=True)[2]
    assert (own == unspeckle.denoise(images[2], *guides)).all()
