"""Renders with OSPRay's path tracer, and denoises with its module for Open Image Denoise.

Usage: ospray_host.py LIBOSPRAY NOISY DENOISED
It writes the two pictures as RGBA floats.
"""

import ctypes as c
import sys
from pathlib import Path

WIDTH, HEIGHT = 96, 64

# From OSPEnums.h.
OBJECT = 0x8000000
TYPES = {"Data": 100, "GeometricModel": 104, "Geometry": 105, "Group": 106, "ImageOperation": 107, "Instance": 108}
TYPES |= {"Light": 109, "Material": 110}
FLOAT, VEC3F = 6000, 6002
FLOAT_PIXELS = 3
COLOR, ACCUMULATION, NORMAL, ALBEDO = 1, 4, 16, 32

ospray = c.CDLL(sys.argv[1], c.RTLD_GLOBAL)
shared = []  # OSPRay reads arrays where they lie


class Handle(c.c_void_p):
    data_type = 0


def create(kind, function_name, *arguments):
    function = getattr(ospray, function_name)
    function.restype = Handle
    handle = function(*arguments)
    assert handle, f"{function_name} failed"
    handle.data_type = OBJECT + TYPES.get(kind, 0)
    return handle


def data_of(items):
    if isinstance(items[0], Handle):
        array, data_type = (c.c_void_p * len(items))(*items), items[0].data_type
    else:
        array, data_type = (c.c_float * 3 * len(items))(*items), VEC3F
    shared.append(array)
    return create(
        "Data", "ospNewSharedData", array, data_type, *map(c.c_int64, (len(items), 0, 1, 0, 1, 0)), None, None
    )


def new(kind, *arguments, **parameters):
    """A tuple is a vector, and a list is data. `__` in a name stands for a dot."""
    handle = create(kind, f"ospNew{kind}", *(arguments or [None]))
    for name, given in parameters.items():
        value = data_of(given) if isinstance(given, list) else given
        if isinstance(value, Handle):
            data_type, address = value.data_type, c.byref(value)
        else:
            data_type, address = FLOAT + len(value) - 1, (c.c_float * len(value))(*value)
        ospray.ospSetParam(handle, name.replace("__", ".").encode(), data_type, address)
    ospray.ospCommit(handle)
    return handle


def ball(centre, radius, color):
    shape = new("Geometry", b"sphere", sphere__position=[centre], radius=(radius,))
    return new("GeometricModel", geometry=shape, material=new("Material", b"obj", kd=color))


def main(noisy, denoised):
    words = (c.c_char_p * 2)(b"host", b"--osp:error-output=cerr")
    assert ospray.ospInit(c.byref(c.c_int(len(words))), words) == 0
    assert ospray.ospLoadModule(b"denoiser") == 0

    balls = [ball((0, -101, 5), 100, (0.7, 0.7, 0.7)), ball((-1, 0, 5), 1, (0.8, 0.2, 0.1))]
    balls.append(ball((1, -0.3, 4.5), 0.7, (0.1, 0.3, 0.8)))
    lights = [new("Light", b"ambient", intensity=(0.5,))]
    lights.append(new("Light", b"sphere", position=(3, 4, 2), radius=(1,), intensity=(20,)))
    world = new("World", instance=[new("Instance", group=new("Group", geometry=balls))], light=lights)
    camera = new("Camera", b"perspective", aspect=(WIDTH / HEIGHT,))
    renderer = new("Renderer", b"pathtracer")

    for path, operations in (noisy, {}), (denoised, {"imageOperation": [new("ImageOperation", b"denoiser")]}):
        film = new("FrameBuffer", WIDTH, HEIGHT, FLOAT_PIXELS, COLOR | ACCUMULATION | NORMAL | ALBEDO, **operations)
        for _ in range(2):
            ospray.ospRenderFrameBlocking(film, renderer, camera, world)
        ospray.ospMapFrameBuffer.restype = c.c_void_p
        Path(path).write_bytes(c.string_at(ospray.ospMapFrameBuffer(film, COLOR), WIDTH * HEIGHT * 16))
        ospray.ospRelease(film)
    ospray.ospShutdown()


if __name__ == "__main__":
    main(*sys.argv[2:])
