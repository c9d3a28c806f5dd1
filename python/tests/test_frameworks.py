"""PyTorch, CuPy and JAX, where they are installed. Each result must equal that of NumPy arrays on the same device."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import render, run_python, with_alpha

import unspeckle

COLOR, ALBEDO, NORMAL, _ = render(270, 480)
PLACES = ["torch-cpu", "torch-cuda", "cupy-cuda", "jax-cpu", "jax-cuda"]
MUTABLE = PLACES[:3]
ON_GPU = [place for place in PLACES if place.endswith("cuda")]
BUSY_CYCLES = 1 << 30  # half a second of a GPU


@functools.cache
def has_gpu():
    return any(device["name"].startswith("cuda") for device in unspeckle.devices())


def library(place):
    name, device = place.split("-")
    if device == "cuda" and not has_gpu():
        pytest.skip("there is no CUDA GPU")
    return pytest.importorskip(name)


def put(image, place):
    module, device = library(place), place.split("-")[1]
    if module.__name__ == "torch":
        return module.tensor(image, device=device)
    return module.array(image) if module.__name__ == "cupy" else module.device_put(image, module.devices(device)[0])


def get(array):
    return array.cpu().numpy() if hasattr(array, "cpu") else array.get() if hasattr(array, "get") else np.asarray(array)


def denoise(*images, **keywords):
    return unspeckle.denoise(*images, quality="fast", **keywords)


def expected(place, *images, **keywords):
    return denoise(*images, device=place.split("-")[1], **keywords)


@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8"])
@pytest.mark.parametrize("channels", [np.s_[..., :3], np.s_[..., 0], np.s_[...]], ids=["rgb", "grey", "rgba"])
@pytest.mark.parametrize("place", PLACES)
def test_comes_back_as_it_was_given(place, channels, dtype):
    color = with_alpha(COLOR, ALBEDO[..., 0])[channels]
    images = (color.clip(0, 1) * 255 if dtype == "uint8" else color).astype(dtype), ALBEDO, NORMAL
    given = [put(image, place) for image in images]
    result = denoise(*given)
    assert (type(result), result.device, result.dtype) == (type(given[0]), given[0].device, given[0].dtype)
    assert_array_equal(get(result), expected(place, *images), strict=True)
    assert_array_equal(get(given[0] + 0), images[0])


@pytest.mark.parametrize("place", MUTABLE)
def test_views_and_out(place):
    planar = put(np.ascontiguousarray(COLOR.transpose(2, 0, 1)), place).swapaxes(0, 1).swapaxes(1, 2)
    albedo = library(place).broadcast_to(put(ALBEDO[:1], place), ALBEDO.shape)
    normal = put(with_alpha(NORMAL, 9), place)[..., :3]
    wanted = expected(place, COLOR, np.broadcast_to(ALBEDO[:1], ALBEDO.shape), NORMAL)
    assert_array_equal(get(denoise(planar, albedo, normal)), wanted)
    assert denoise(planar, albedo, normal, out=planar) is planar
    assert_array_equal(get(planar), wanted)

    out = denoise(put(with_alpha(COLOR, 0.2), place), albedo, normal, out=put(np.zeros((270, 480, 4), "u1"), place))
    assert_allclose(get(out), with_alpha(wanted, 0.2).clip(0, 1) * 255, atol=0.501)


@pytest.mark.parametrize("place", PLACES)
def test_a_region_and_numpy_guides(place):
    result = denoise(put(COLOR, place), ALBEDO, NORMAL, region=(20, 10, 100, 50))
    assert_array_equal(get(result), expected(place, COLOR, ALBEDO, NORMAL, region=(20, 10, 100, 50)))


@pytest.mark.parametrize("place", PLACES)
def test_what_whole_shots_need(place):
    images = [with_alpha(COLOR, ALBEDO[..., 0]), COLOR * ALBEDO, COLOR * (1 - ALBEDO)]
    keywords = {"denoise_alpha": True, "sums": [(1, 2)], "wrap": "x", "fireflies": True, "strength": 0.9}
    results = denoise([put(image, place) for image in images], put(ALBEDO, place), put(NORMAL, place), **keywords)
    for result, wanted in zip(results, expected(place, images, ALBEDO, NORMAL, **keywords), strict=True):
        assert_array_equal(get(result), wanted)


def test_cupy_with_negative_strides():
    flipped = put(COLOR, "cupy-cuda")[::-1, ::-1, ::-1]
    assert_array_equal(get(denoise(flipped)), expected("cupy-cuda", COLOR[::-1, ::-1, ::-1]))


def keep_busy(place, stream):
    """Holds up a stream, so that work which is not ordered after it reads its inputs too early."""
    torch = library("torch-cuda")
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr) if place == "cupy-cuda" else stream):
        torch.cuda._sleep(BUSY_CYCLES)


def side_stream(place):
    """One that does not wait for the default stream, what makes it current, and whether it is idle."""
    cuda = library(place).cuda
    if place == "cupy-cuda":
        stream = cuda.Stream(non_blocking=True)
        return stream, stream, lambda: stream.done
    stream = cuda.Stream()
    return stream, cuda.stream(stream), stream.query


@pytest.mark.parametrize("place", ["torch-cuda", "cupy-cuda"])
def test_runs_on_the_current_stream_and_does_not_wait(place):
    source, albedo, normal = (put(image, place) for image in (COLOR, ALBEDO, NORMAL))
    wanted, denoiser = expected(place, COLOR, ALBEDO, NORMAL), unspeckle.Denoiser(quality="fast")
    library("torch-cuda").cuda.synchronize()
    stream, current, is_idle = side_stream(place)
    with current:
        for is_warm in (False, True):  # loading a kernel and allocating may wait
            color = source * 0
            keep_busy(place, stream)
            color += source
            result = denoiser.denoise(color, albedo, normal)
            assert not (is_warm and is_idle())
            color *= 0
            assert_array_equal(get(result + 0), wanted)
            del color, result


@pytest.mark.parametrize(("place", "other"), [("torch-cuda", "cupy-cuda"), ("cupy-cuda", "torch-cuda")])
def test_follows_another_librarys_stream(place, other):
    color, source = put(COLOR, place), put(ALBEDO, other)
    wanted, denoiser = expected(place, COLOR, ALBEDO, NORMAL), unspeckle.Denoiser(quality="fast")
    library("torch-cuda").cuda.synchronize()
    stream, current, _ = side_stream(other)
    with current:
        for _ in range(2):
            albedo = source * 0
            keep_busy(other, stream)
            albedo += source
            assert_array_equal(get(denoiser.denoise(color, albedo, NORMAL)), wanted)


@pytest.mark.parametrize("place", ["jax-cpu", "jax-cuda"])
def test_waits_for_jax(place):
    jax, denoiser = library(place), unspeckle.Denoiser(quality="fast")
    wanted = expected(place, COLOR, ALBEDO, NORMAL)

    @jax.jit
    def slowly(color, matrix):
        return color + jax.lax.fori_loop(0, 300, lambda _, product: product @ matrix, matrix)[0, 0]

    matrix = put(np.zeros((2048 if place == "jax-cuda" else 128,) * 2, np.float32), place)
    color, albedo, normal = (put(image, place) for image in (COLOR, ALBEDO, NORMAL))
    for _ in range(2):
        assert_array_equal(get(denoiser.denoise(color, slowly(albedo, matrix), normal) + 0), wanted)


def test_what_jax_cannot_do():
    color = put(COLOR, "jax-cpu")
    with pytest.raises(TypeError, match="immutable"):
        denoise(color, out=color)
    with pytest.raises(TypeError, match="being traced"):
        library("jax-cpu").jit(denoise)(color)


@pytest.mark.parametrize("place", ["torch-cpu", "torch-cuda"])
def test_gradients(place):
    torch, color = library(place), put(COLOR, place).requires_grad_()
    with pytest.raises(ValueError, match="color requires grad"):
        denoise(color)
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            result = denoise(torch.nn.Parameter(color))
            assert type(result) is torch.Tensor and not result.requires_grad
            assert_array_equal(get(denoise(color, out=result)), expected(place, COLOR))

    needed = put(COLOR, place)
    loss = (color * needed).sum()
    denoise(needed, out=needed)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_wrong_tensors():
    color = put(COLOR, "torch-cpu")
    with pytest.raises(TypeError, match="not bfloat16"):
        denoise(color.bfloat16())
    with pytest.raises(ValueError, match="not torch.strided on meta"):
        denoise(color.to("meta"))
    with pytest.raises(ValueError, match="must be dense"):
        denoise(color.to_sparse())


def test_a_pytorch_device_is_a_device():
    color = put(COLOR, "torch-cpu")
    assert_array_equal(get(denoise(color, device=color.device)), expected("torch-cpu", COLOR))


@pytest.mark.parametrize("place", ON_GPU)
def test_the_cpu_refuses_gpu_arrays(place):
    with pytest.raises(ValueError, match="the arrays are on cuda:0, and the device is 'cpu'"):
        denoise(put(COLOR, place), device="cpu")


def test_a_forked_child_is_refused_the_gpu():
    if not has_gpu():
        pytest.skip("there is no CUDA GPU")
    run_python("""
import multiprocessing, pytest, unspeckle
from support import render
color = render()[0]
unspeckle.denoise(color, device="cuda", quality="fast")

def work():
    with pytest.raises(unspeckle.Error, match="'spawn'"):
        unspeckle.denoise(color, device="cuda", quality="fast")
    unspeckle.denoise(color, device="cpu", quality="fast")

child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
""")
