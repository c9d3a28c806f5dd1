"""The array libraries: where an array's values lie, which stream orders them, and how to make another like it.

None is imported here, since whoever holds one of its arrays has done so.
"""

import functools
import os
import sys
from typing import Any, NamedTuple, Protocol

from unspeckle import _native

# CUDA's and DLPack's name for the default stream, which PyTorch and CuPy call 0.
_LEGACY_STREAM = 1
_NO_ORDERING = -1
# DLPack's kinds of device.
_HOST_MEMORY = (1, 3)  # plain and pinned
_CUDA_MEMORY = (2, 13)  # plain and managed


class Array(Protocol):
    """An array of NumPy, PyTorch, CuPy, JAX or any other library with DLPack."""

    def __dlpack_device__(self) -> Any: ...


class Memory(NamedTuple):
    owner: object  # keeps the address valid
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: str
    writable: bool
    gpu: int | None
    swapped: bool = False  # its byte order is not the machine's


class Library:
    """Any library, through DLPack and the array API standard."""

    def stream(self, array: Any) -> int | None:
        """The CUDA stream that orders the library's work on the array and the reuse of its memory, if it tells."""
        return None

    def memory(self, array: Any, name: str, on_own_stream: bool) -> Memory:
        """Unless the run is on the library's own stream, this orders the default stream after the array's producer."""
        keywords = {"stream": _LEGACY_STREAM} if array.__dlpack_device__()[0] in _CUDA_MEMORY else {}
        try:
            capsule = array.__dlpack__(max_version=(1, 0), **keywords)
        except TypeError:  # before DLPack 1.0
            capsule = array.__dlpack__(**keywords)
        return _open(capsule, name)

    def like(self, array: Any, name: str, copy: bool) -> Any:
        """A new array on the same device, with no gaps or repeats in its memory."""
        if not hasattr(array, "__array_namespace__"):
            raise TypeError(
                f"{name} is a {type_name(array)}, and there is no standard way to make another; "
                "give out=, or convert it with numpy.from_dlpack or torch.from_dlpack"
            )
        namespace = array.__array_namespace__()
        return namespace.asarray(array, copy=True) if copy else namespace.empty_like(array)

    def before_writing(self, array: Any, name: str) -> None:
        """Called for an array of the caller's, and not for one from `like`."""


class _NumPy(Library):
    # Not through DLPack, which refuses swapped bytes and the fields of packed records.
    def memory(self, array: Any, name: str, on_own_stream: bool) -> Memory:
        address, read_only = array.__array_interface__["data"]
        dtype = array.dtype
        return Memory(array, address, array.shape, array.strides, dtype.name, not read_only, None, not dtype.isnative)

    def like(self, array: Any, name: str, copy: bool) -> Any:
        numpy = sys.modules["numpy"]
        make = numpy.array if copy else numpy.empty_like
        return make(array, dtype=array.dtype.newbyteorder("="), order="C" if 0 in array.strides else "K", subok=False)


class _PyTorch(Library):
    def stream(self, array: Any) -> int | None:
        if not array.is_cuda:
            return None
        return sys.modules["torch"].cuda.current_stream(array.get_device()).cuda_stream or _LEGACY_STREAM

    def memory(self, array: Any, name: str, on_own_stream: bool) -> Memory:
        torch = sys.modules["torch"]
        if array.requires_grad:
            if torch.is_grad_enabled():
                raise ValueError(
                    f"{name} requires grad, and denoising has no gradient; detach it or use torch.no_grad()"
                )
            array = array.detach()
        if array.layout != torch.strided or not (array.is_cuda or array.is_cpu):
            raise ValueError(f"{name} must be dense and on a CPU or CUDA, not {array.layout} on {array.device}")
        if array.is_neg():
            raise ValueError(f"{name} is negated only by a flag, which DLPack drops; give its resolve_neg()")
        if on_own_stream or array.is_cpu:
            return _open(torch.utils.dlpack.to_dlpack(array), name)  # far quicker than __dlpack__
        return super().memory(array, name, on_own_stream)

    def like(self, array: Any, name: str, copy: bool) -> Any:
        return array.detach().clone() if copy else sys.modules["torch"].empty_like(array)

    def before_writing(self, array: Any, name: str) -> None:
        # As after any operation in place, autograd then refuses a gradient that needed the old values.
        if not array.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(array)


class _CuPy(Library):
    def stream(self, array: Any) -> int | None:
        return sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr or _LEGACY_STREAM

    def memory(self, array: Any, name: str, on_own_stream: bool) -> Memory:
        return _open(array.__dlpack__(stream=_NO_ORDERING if on_own_stream else _LEGACY_STREAM), name)

    def like(self, array: Any, name: str, copy: bool) -> Any:
        with array.device:
            return array.copy() if copy else sys.modules["cupy"].empty_like(array)


class _Jax(Library):
    def memory(self, array: Any, name: str, on_own_stream: bool) -> Memory:
        if isinstance(array, sys.modules["jax"].core.Tracer):
            raise TypeError(f"{name} is being traced; denoise outside jit, grad and vmap, or through jax.pure_callback")
        return super().memory(array, name, on_own_stream)

    def like(self, array: Any, name: str, copy: bool) -> Any:
        return array.copy()  # in a buffer of its own, which may be written until the caller sees it

    def before_writing(self, array: Any, name: str) -> None:
        raise TypeError(f"{name} is a JAX array, and those are immutable; leave it out and use the result")


NUMPY = _NumPy()
_BY_PACKAGE = {"numpy": NUMPY, "torch": _PyTorch(), "cupy": _CuPy()} | dict.fromkeys(["jax", "jaxlib"], _Jax())


def library_of(array: Any, name: str) -> Library:
    library = _library_of_type(array.__class__)
    if library is None:
        hint = (
            "; denoise_file takes files" if isinstance(array, str | os.PathLike) else "; numpy.asarray may convert it"
        )
        raise TypeError(
            f"{name} must be an array of NumPy, PyTorch, CuPy, JAX or another library with DLPack, "
            f"not {type_name(array)}{hint}"
        )
    return library


def type_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("builtins.")


@functools.lru_cache
def _library_of_type(kind: type) -> Library | None:
    if not hasattr(kind, "__dlpack__"):
        return None
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((_BY_PACKAGE[package] for package in packages if package in _BY_PACKAGE), Library())


def _open(capsule: object, name: str) -> Memory:
    owner, address, shape, strides, dtype, writable, device_type, ordinal = _native.open_capsule(capsule)
    if device_type not in _HOST_MEMORY + _CUDA_MEMORY:
        raise ValueError(f"{name} must be in host or CUDA memory, not on DLPack's device type {device_type}")
    return Memory(owner, address, shape, strides, dtype, writable, ordinal if device_type in _CUDA_MEMORY else None)
