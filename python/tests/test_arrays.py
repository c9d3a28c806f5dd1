"""NumPy arrays of every type and layout, and wrong ones."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import COMMAND, error, read_pfm, render, run, with_alpha, write_pfm

import unspeckle

COLOR, ALBEDO, NORMAL, CLEAN = render()
# For tests that pass one render off as other kinds, or leave out channels.
ODD_VALUES = pytest.mark.filterwarnings("ignore::unspeckle.InputWarning")


def denoise(*images, **keywords):
    return unspeckle.denoise(*images, quality="fast", **keywords)


@pytest.fixture(scope="module")
def expected():
    return denoise(COLOR, ALBEDO, NORMAL)


def test_removes_noise_and_leaves_the_inputs():
    color, albedo, normal, _ = render()
    result = unspeckle.denoise(color, albedo, normal)
    assert (type(result), result.shape, result.dtype) == (np.ndarray, color.shape, np.float32)
    assert error(result, CLEAN) < error(color, CLEAN) / 2
    assert_array_equal([color, albedo, normal], [COLOR, ALBEDO, NORMAL])


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, ""),
        ({"quality": "fast", "input_scale": np.float32(0.25)}, "--quality fast --input-scale 0.25"),
        ({"quality": "balanced", "clean_guides": True}, "--quality balanced --clean-guides"),
        ({"quality": "FAST", "prefilter": np.True_}, "--quality fast --prefilter"),
        ({"kind": "ldr", "threads": np.int64(1), "max_memory": 0}, "--kind ldr"),
        ({"kind": "srgb", "precision": "fp32", "device": "cpu"}, "--kind srgb"),
        ({"wrap": "xy", "fireflies": True, "strength": 0.75}, "--wrap xy --fireflies --strength 0.75"),
        ({"region": (5, 3, 20, 30), "wrap": None, "fireflies": False}, "--region 5,3,20,30"),
    ],
)
@ODD_VALUES
def test_equals_the_command(keywords, words):
    color = COLOR.copy()
    color[20, 20] = 1000
    guides = ["--albedo", write_pfm("a.pfm", ALBEDO), "--normal", write_pfm("n.pfm", NORMAL)]
    run(COMMAND, "denoise", write_pfm("c.pfm", color), *guides, "-o", "out.pfm", *words.split())
    assert_array_equal(unspeckle.denoise(color, ALBEDO, NORMAL, **keywords), read_pfm("out.pfm"))


@pytest.mark.parametrize("kind", ["albedo", "normal", "lightmap", "directional-lightmap"])
@ODD_VALUES
def test_kinds_without_guides_equal_the_command(kind):
    run(COMMAND, "denoise", write_pfm("c.pfm", COLOR - 0.5), "-o", "out.pfm", "--kind", kind, "--quality", "fast")
    assert_array_equal(denoise(COLOR - 0.5, kind=kind), read_pfm("out.pfm"))


def test_srgb_albedo_is_a_kind():
    encoded = denoise(ALBEDO ** (1 / 2.2), kind="srgb-albedo")
    assert_allclose(encoded**2.2, denoise(ALBEDO, kind="albedo"), atol=0.03)
    assert not np.array_equal(encoded, denoise(ALBEDO ** (1 / 2.2), kind="albedo"))


def test_float16():
    halves = [image.astype(np.float16) for image in (COLOR, ALBEDO, NORMAL)]
    result = denoise(*halves)
    assert result.dtype == np.float16
    assert_array_equal(result, denoise(*(image.astype(np.float32) for image in halves)).astype(np.float16))


def test_uint8_is_srgb():
    color = np.uint8(COLOR.clip(0, 1) * 255)
    result = denoise(color)
    assert result.dtype == np.uint8
    assert_allclose(result, 255 * denoise(np.float32(color / 255), kind="srgb"), atol=0.501)


def scatter(image, random):
    """The same values with their axes in any order and direction, with gaps, and at any alignment."""
    order = random.permutation(image.ndim)
    steps = random.choice([-2, -1, 1, 1, 3], image.ndim)
    shape = [image.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    offset = int(random.integers(4))
    memory = np.full(np.prod(shape) * image.itemsize + offset, 0xFF, np.uint8)[offset:].view(image.dtype).reshape(shape)
    view = memory[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    view[...] = image
    return view


@pytest.mark.parametrize("seed", range(40))
@ODD_VALUES
def test_any_layout_gives_the_same(seed):
    random = np.random.default_rng(seed)
    height, width = random.choice([1, 2, 17, 33], 2)
    color, albedo, normal, _ = render(height, width, seed)
    color = with_alpha(color, random.random((height, width)))[..., : random.integers(1, 5)]
    color = (color.clip(0, 1) * 255 if seed % 3 == 2 else color).astype(["float32", "float16", "uint8"][seed % 3])
    expected = denoise(color, albedo, normal)

    images = [scatter(image, random) for image in (color, albedo, normal)]
    assert_array_equal(denoise(*images), expected)
    assert_array_equal(denoise(*images, out=scatter(np.zeros_like(color), random)), expected)
    assert_array_equal(denoise(*images, out=images[0]), expected)


def test_copies_no_pixels():
    color, albedo, normal, _ = render(200, 200)
    planar = np.ascontiguousarray(color.transpose(2, 0, 1)).transpose(1, 2, 0)
    out = np.empty_like(color)
    denoise(COLOR)
    tracemalloc.start()  # NumPy reports to it
    denoise(planar, albedo[::-1], normal[:, ::-1], out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < color.nbytes / 10


def test_fields_of_packed_records(expected):
    records = np.zeros(COLOR.shape[:2], [("id", "u1"), ("color", "f4", 3), ("albedo", "f4", 3)])
    records["id"], records["color"], records["albedo"] = 7, COLOR, ALBEDO
    denoise(records["color"], records["albedo"], NORMAL, out=records["color"])
    assert_array_equal(records["color"], expected)
    assert (records["id"] == 7).all()


def test_read_only_and_swapped_inputs(expected):
    mapped = np.memmap("albedo", np.float32, "w+", shape=ALBEDO.shape)
    mapped[:] = ALBEDO
    mapped.flags.writeable = False
    result = denoise(COLOR.astype(">f4"), mapped, np.frombuffer(NORMAL.tobytes(), "f4").reshape(NORMAL.shape))
    assert result.dtype.isnative and result.flags.writeable
    assert_array_equal(result, expected)


@pytest.mark.parametrize("part", [np.s_[:1], np.s_[:, :1], np.s_[..., :1], np.s_[:1, :1, :1]])
def test_broadcast_inputs(part):
    color, albedo = (np.broadcast_to(image[part], image.shape) for image in (COLOR, ALBEDO))
    assert_array_equal(denoise(color, albedo), denoise(color.copy(), albedo.copy()))


def test_two_dimensions_are_one_channel():
    grey = COLOR[..., 1]
    run(COMMAND, "denoise", write_pfm("c.pfm", grey), "-o", "out.pfm", "--quality", "fast")
    assert_array_equal(denoise(grey), read_pfm("out.pfm"), strict=True)
    assert_array_equal(denoise(grey[..., None]), read_pfm("out.pfm")[..., None], strict=True)


@pytest.mark.parametrize("shape", [(0, 5, 3), (5, 0), (0, 0, 4)])
def test_empty_images(shape):
    assert denoise(np.zeros(shape, np.float32)).shape == shape


def test_alpha_is_passed_on(expected):
    alpha = np.random.default_rng(1).random(COLOR.shape[:2], np.float32)
    color, wanted = with_alpha(COLOR, alpha), with_alpha(expected, alpha)
    guides = with_alpha(ALBEDO, np.nan), with_alpha(NORMAL, 0)
    assert_array_equal(denoise(color, *guides), wanted)
    assert_array_equal(denoise(color, *guides, out=np.zeros_like(color)), wanted)
    as_bytes = denoise(color, *guides, out=np.zeros(color.shape, np.uint8))
    assert_allclose(as_bytes, wanted.clip(0, 1) * 255, atol=0.501)
    assert_allclose(denoise(as_bytes, out=np.zeros_like(color))[..., 3], as_bytes[..., 3] / 255, rtol=1e-6)
    assert denoise(color, *guides, out=color) is color
    assert_array_equal(color, wanted)


def test_out_may_overlap_an_input(expected):
    color = COLOR.copy()
    assert_array_equal(denoise(color, ALBEDO, NORMAL, out=color[::-1]), expected)


def test_alpha_survives_an_out_that_overlaps_it(expected):
    alpha = np.random.default_rng(2).random(COLOR.shape[:2], np.float32)
    color = with_alpha(COLOR, alpha)
    assert_array_equal(denoise(color, ALBEDO, NORMAL, out=color[..., ::-1]), with_alpha(expected, alpha))
    pair = [with_alpha(COLOR, alpha), with_alpha(COLOR, 1 - alpha)]
    first, second = denoise(pair, out=pair[::-1])
    assert_array_equal([first[..., 3], second[..., 3]], [alpha, 1 - alpha])


def test_a_region_leaves_the_rest(expected):
    color, inside = with_alpha(COLOR, 0.5), np.s_[3:33, 5:25]
    fresh = denoise(color, ALBEDO, NORMAL, region=(5, 3, 20, 30))
    given = denoise(color, ALBEDO, NORMAL, region=np.array([5, 3, 20, 30]), out=np.full_like(color, -1))
    for result, rest in [(fresh, color.copy()), (given, np.full_like(color, -1))]:
        rest[inside] = with_alpha(expected, 0.5)[inside]
        assert_allclose(result, rest, rtol=1e-5)


class Foreign:
    """An array of a library that has only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_any_library_with_dlpack(expected):
    out = Foreign(np.zeros_like(COLOR)[::-1])
    assert denoise(Foreign(COLOR), Foreign(np.asfortranarray(ALBEDO)), NORMAL, out=out) is out
    assert_array_equal(out.array, expected)


READ_ONLY = np.frombuffer(COLOR.tobytes(), "f4").reshape(COLOR.shape)
RGBA = with_alpha(COLOR, 1)
WRONG = [
    (TypeError, "color must be an array .* not NoneType", {"color": None}),
    (TypeError, "color must be an array .* not str; denoise_file", {"color": "render.exr"}),
    (TypeError, r"color\[0\] must be an array .* not list", {"color": COLOR.tolist()}),
    (TypeError, r"color\[0\] holds uint8 and color\[1\] holds float32.* kind=", {"color": [np.uint8(COLOR), COLOR]}),
    (TypeError, "albedo must be an array .* not float", {"albedo": 0.5}),
    (TypeError, "color must hold float32, float16 or uint8, not float64", {"color": np.float64(COLOR)}),
    (TypeError, "normal must hold .* not uint16", {"normal": NORMAL.clip(0).astype("u2")}),
    (TypeError, "color must hold .* not object", {"color": COLOR.astype(object)}),
    (TypeError, "albedo must hold .* not int32", {"albedo": Foreign(np.int32(ALBEDO))}),
    (TypeError, "Foreign, .* give out=", {"color": Foreign(COLOR)}),
    (ValueError, r"\(height, width, 1 to 4 channels\).* not \(3, 40, 52\); move", {"color": COLOR.transpose(2, 0, 1)}),
    (ValueError, r"not \(1, 40, 52, 3\); denoise a batch", {"color": COLOR[None]}),
    (ValueError, r"not \(6240,\)", {"color": COLOR.ravel()}),
    (ValueError, r"not \(40, 52, 0\)", {"color": COLOR[..., :0]}),
    (ValueError, "limits", {"color": np.broadcast_to(np.float32(0), (1 << 16, 1 << 16, 3))}),
    (ValueError, "limits", {"color": np.broadcast_to(np.float32(0), (1, 1 << 33))}),
    (ValueError, "overlap", {"color": np.lib.stride_tricks.sliding_window_view(COLOR[..., 0], 3, axis=1)}),
    (ValueError, r"albedo must have the height and width of color, \(40, 52\), not \(39, 52\)", {"albedo": ALBEDO[1:]}),
    (ValueError, r"out must have the shape of color, \(40, 52, 3\), not \(40, 52, 4\)", {"out": RGBA}),
    (ValueError, "out must be writable", {"out": READ_ONLY}),
    (ValueError, "out must be writable", {"out": Foreign(READ_ONLY)}),
    (ValueError, "bytes are swapped", {"out": COLOR.astype(">f4")}),
    (ValueError, "broadcast", {"out": np.lib.stride_tricks.as_strided(COLOR.copy(), strides=(0, 12, 4))}),
    (ValueError, "to take its alpha", {"color": RGBA, "out": Foreign(RGBA.copy())}),
    (TypeError, "out must be an array .* not list", {"out": [COLOR.copy()]}),
    (ValueError, "only color takes guides", {"albedo": ALBEDO, "kind": "lightmap"}),
    (ValueError, "denoise_alpha needs 4 channels, but color has 3", {"denoise_alpha": True}),
    (ValueError, r"width of 52 and height of 40, not \(40, 0, 13, 5\)", {"region": (40, 0, 13, 5)}),
    (ValueError, "region must be", {"region": (-1, 0, 5, 5)}),
    (ValueError, "region must be", {"region": (0, 0, 0, 0)}),
    (ValueError, "region must be", {"region": (0, 0, 5)}),
    (TypeError, "region must be", {"region": (0, 0, 5.5, 5)}),
    (ValueError, "input_scale must be a positive number, not 0", {"input_scale": 0}),
    (ValueError, "input_scale must be a positive number, not nan", {"input_scale": np.nan}),
    (ValueError, "input_scale must be a positive number", {"input_scale": 10**400}),
    (TypeError, "input_scale must be a positive number, not 'auto'", {"input_scale": "auto"}),
    (TypeError, "progress must be a function", {"progress": True}),
    (TypeError, "no option 'qualty'; did you mean 'quality'", {"qualty": "fast"}),
    (TypeError, "no option 'all_layers'", {"all_layers": True}),
    (ValueError, r"^quality must be one of high\|balanced\|fast, not '--best'$", {"quality": "--best"}),
    (TypeError, r"wrap must be a value of the form none\|x\|y\|xy, not True", {"wrap": True}),
    (ValueError, "^max_memory must be a number of megabytes, not '-1'$", {"max_memory": -1}),
    (ValueError, "strength must be a number from 0 to 1", {"strength": 50}),
    (ValueError, "kind must be one of hdr.*not 'log'", {"kind": "log"}),
    (TypeError, "prefilter must be True or False, not 'no'", {"prefilter": "no"}),
    (TypeError, "device must be a name", {"device": 0}),
    (ValueError, "null", {"weights": "a\0b"}),
    (ValueError, "null", {"device": "cpu\0"}),
    (ValueError, "temporal needs a Denoiser", {"temporal": "causal"}),
    (unspeckle.Error, "there is no device 'gpu'; the choices are", {"device": "gpu"}),
    (unspeckle.Error, "fp32 only", {"precision": "fp16"}),
    (ValueError, "^calibration needs precision int8$", {"calibration": "mine.txt"}),
    (unspeckle.Error, "none.txt", {"calibration": "none.txt", "precision": "int8"}),
    (unspeckle.Error, "none.tza", {"weights": "none.tza"}),
]


@pytest.mark.parametrize(("exception", "message", "keywords"), WRONG, ids=[case[1] for case in WRONG])
def test_wrong_arguments(exception, message, keywords):
    with pytest.raises(exception, match=message):
        unspeckle.denoise(**{"color": COLOR} | keywords)


def test_mended_values_are_counted_in_one_warning_that_points_at_the_caller():
    color = COLOR.copy()
    color[0, :3, 0], color[5, 5], color[9, 9, 1] = np.nan, -1, np.inf
    with pytest.warns(unspeckle.InputWarning) as caught:
        denoise(color, ALBEDO, NORMAL, network="oidn")
    assert [(str(warning.message), warning.filename) for warning in caught] == [
        ("the color image has 3 NaN, 1 infinite and 3 out-of-range values, which were mended", __file__)
    ]


def test_the_report_has_the_findings_of_passes_by_their_names():
    gloss = COLOR.copy()
    gloss[2, 2, 2] = np.nan
    denoiser = unspeckle.Denoiser(quality="fast")
    with pytest.warns(unspeckle.InputWarning):
        denoiser.denoise([with_alpha(COLOR, 2), COLOR, gloss], denoise_alpha=True)
    assert [(f["kind"], f["input"], f["nan_values"], f["clamped_values"]) for f in denoiser.report()["findings"]] == [
        ("mended-values", "color[2]", 1, 0),
        ("mended-values", "the alpha of color[0]", 0, 40 * 52),
    ]
    denoiser.denoise(COLOR)
    assert denoiser.report()["findings"] == []


@pytest.mark.parametrize(
    ("albedo", "normal", "words"),
    [
        (0 * ALBEDO, NORMAL, "the albedo image is all black"),
        (ALBEDO, NORMAL / 2 + 0.5, "no negative value.*normal_encoding='encoded'"),
        (ALBEDO, np.uint8(255 * NORMAL.clip(0, 1)), "too long.*normal_encoding='signed'"),
    ],
)
def test_doubts_guides_as_the_command_does(albedo, normal, words):
    with pytest.warns(unspeckle.InputWarning, match=words):
        denoise(COLOR, albedo, normal)


def test_takes_guides_in_the_encodings_of_a_png(expected):
    albedo, normal = 1.055 * ALBEDO ** (1 / 2.4) - 0.055, NORMAL / 2 + 0.5
    assert_allclose(denoise(COLOR, albedo, normal, albedo_encoding="srgb", normal_encoding="encoded"), expected, 1e-4)
    with pytest.raises(ValueError, match=r"albedo_encoding must be one of linear\|srgb"):
        denoise(COLOR, ALBEDO, albedo_encoding="encoded")


def test_one_array_cannot_be_two_outputs():
    out = np.zeros_like(COLOR)
    with pytest.raises(ValueError, match="one result would be lost"):
        denoise([COLOR, CLEAN], out=[out, out[::-1]])
    assert not out.any()
