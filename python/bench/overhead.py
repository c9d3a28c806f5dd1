"""Times a 1080p frame through the package and through the C interface, taking turns. It prints Markdown.

Usage: overhead.py cpu|cuda [ROUNDS]

`cuda` uses PyTorch tensors, on a stream that is not the default. The C call goes through ctypes with its structs made
beforehand, which costs a microsecond, and always writes to the same output. A second C denoiser shows how far two
equal calls differ, by the machine's noise and by where their memory lies.
"""

import contextlib
import ctypes
import random
import statistics
import sys
import time
from collections.abc import Callable
from ctypes import c_char_p, c_float, c_int32, c_int64, c_size_t, c_ssize_t, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np

import unspeckle

WIDTH, HEIGHT = 1920, 1080
CUDA_MEMORY = 3


class DeviceOptions(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("name", c_char_p))


class Image(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("data", c_void_p),
        ("size_channels_and_format", c_uint32 * 4),
        ("strides", c_ssize_t * 3),
        ("memory", c_int32),
        ("offset", c_uint64),
    )


class Frame(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("images", ctypes.POINTER(Image) * 4),
        ("progress", c_void_p * 2),
        ("input_scale", c_float),
        ("pass_count", c_uint32),
        ("passes", c_void_p),
        ("region", c_uint32 * 4),
        ("motion", c_void_p * 3),
        ("number", c_int64),
        ("cuda_stream", c_void_p),
    )


def c_call(device_name: str, addresses: list[int], stream: int | None) -> Callable[[], None]:
    """For the colour, albedo, normal and output at these addresses."""
    library = ctypes.CDLL("libunspeckle.so.0")  # the one that the package has loaded
    library.unspeckle_last_error.restype = c_char_p

    def check(status: int) -> None:
        if status != 0:
            sys.exit(library.unspeckle_last_error().decode())

    device, denoiser = c_void_p(), c_void_p()
    options = DeviceOptions(ctypes.sizeof(DeviceOptions), device_name.encode())
    check(library.unspeckle_device_create(ctypes.byref(options), ctypes.byref(device)))
    check(library.unspeckle_denoiser_create(device, None, ctypes.byref(denoiser)))
    frame = Frame(ctypes.sizeof(Frame), cuda_stream=stream)
    for i, address in enumerate(addresses):
        image = Image(ctypes.sizeof(Image), address, (WIDTH, HEIGHT, 3, 0), memory=CUDA_MEMORY if stream else 0)
        frame.images[i] = ctypes.pointer(image)
    reference = ctypes.byref(frame)
    return lambda: check(library.unspeckle_denoise(denoiser, reference))


def main(device: str, rounds: int) -> None:
    generator = np.random.default_rng(0)
    arrays: list[Any] = [generator.random((HEIGHT, WIDTH, 3), np.float32) for _ in range(4)]
    stream, current = None, contextlib.nullcontext()
    if device == "cuda":
        import torch

        arrays = [torch.tensor(array, device="cuda") for array in arrays]
        torch.cuda.synchronize()
        stream = torch.cuda.Stream()
        current = torch.cuda.stream(stream)
    color, albedo, normal, out = arrays
    addresses = [array.data_ptr() if stream else array.ctypes.data for array in arrays]
    denoiser = unspeckle.Denoiser(device=device)
    calls: dict[str, Callable[[], Any]] = {
        "unspeckle_denoise": c_call(device, addresses, stream.cuda_stream if stream else None),
        "unspeckle_denoise (a second denoiser)": c_call(device, addresses, stream.cuda_stream if stream else None),
        "Denoiser.denoise(..., out=out)": lambda: denoiser.denoise(color, albedo, normal, out=out),
        "Denoiser.denoise(...)": lambda: denoiser.denoise(color, albedo, normal),
        "unspeckle.denoise(...)": lambda: unspeckle.denoise(color, albedo, normal, device=device),
    }

    seconds: dict[str, list[float]] = {name: [] for name in calls}
    with current:
        base, *others = calls
        out[...] = 0
        calls[base]()
        expected = out + 0
        for name in others:
            out[...] = 0
            result = calls[name]()
            if not expected.any() or not ((out if result is None else result) == expected).all():
                sys.exit(f"the result of {name} differs")
        for _ in range(rounds):
            for name in random.sample(list(calls), len(calls)):
                start = time.perf_counter()
                calls[name]()
                if stream:
                    stream.synchronize()
                seconds[name].append(time.perf_counter() - start)

    print(f"{denoiser.report()['device']}, medians of {rounds} rounds\n")
    print("| Call | ms | More than C, ms | Ratio to C | Its standard error |\n|---|---:|---:|---:|---:|")
    for name, times in seconds.items():
        pairs = list(zip(times, seconds[base], strict=True))
        more, ratios = statistics.median(a - b for a, b in pairs), [a / b for a, b in pairs]
        error = statistics.stdev(statistics.median(random.choices(ratios, k=rounds)) for _ in range(200))
        figures = (1000 * statistics.median(times), 1000 * more, statistics.median(ratios), error)
        print(f"| `{name}` |", *(f"{figure:.3f} |" for figure in figures))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 50)
