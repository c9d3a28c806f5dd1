"""Uncompressed EXR files of floats, from and to arrays by layer."""

import struct
from pathlib import Path

import numpy as np

FLOAT = 2


def channels_of(name, count):
    return [f"{name}.{letter}".lstrip(".") for letter in "RGBA"[:count]]


def write(path, layers):
    planes = {c: x[..., i] for name, x in layers.items() for i, c in enumerate(channels_of(name, x.shape[2]))}
    names = sorted(planes)
    height, width = planes[names[0]].shape
    window = "box2i", struct.pack("<4i", 0, 0, width - 1, height - 1)
    attributes = {
        "channels": ("chlist", b"".join(n.encode() + struct.pack("<x4i", FLOAT, 0, 1, 1) for n in names) + b"\0"),
        "compression": ("compression", b"\0"),
        "dataWindow": window,
        "displayWindow": window,
        "lineOrder": ("lineOrder", b"\0"),
        "pixelAspectRatio": ("float", struct.pack("<f", 1)),
        "screenWindowCenter": ("v2f", bytes(8)),
        "screenWindowWidth": ("float", struct.pack("<f", 1)),
    }
    header = b"v/1\x01\x02\0\0\0"
    for name, (kind, value) in attributes.items():
        header += f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value
    rows = np.stack([planes[name] for name in names], 1).astype("<f4")
    offsets = len(header) + 1 + 8 * height + np.arange(height) * (8 + rows[0].nbytes)
    lines = b"".join(struct.pack("<2i", y, row.nbytes) + row.tobytes() for y, row in enumerate(rows))
    Path(path).write_bytes(header + b"\0" + offsets.astype("<u8").tobytes() + lines)
    return path


def read_like(path, layers):
    """A file with the layers and the size of `layers`, whose rows end it."""
    names = sorted(c for name, x in layers.items() for c in channels_of(name, x.shape[2]))
    height, width = next(iter(layers.values())).shape[:2]
    rows = np.frombuffer(Path(path).read_bytes()[-4 * height * (2 + len(names) * width) :], "<f4").reshape(height, -1)
    planes = dict(zip(names, rows[:, 2:].reshape(height, len(names), width).swapaxes(0, 1), strict=True))
    return {name: np.dstack([planes[c] for c in channels_of(name, x.shape[2])]) for name, x in layers.items()}
