// Opens a DLPack capsule, and keeps its memory alive.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "base/error.h"
#include "module.h"

namespace usp::python {
namespace {

struct Tensor {
  nb::ndarray<nb::ro> array;
};

std::string type_name(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  const std::string size = type.lanes == 1 ? join(type.bits) : join(type.bits, "x", type.lanes);
  switch (static_cast<Code>(type.code)) {
    case Code::Int: return "int" + size;
    case Code::UInt: return "uint" + size;
    case Code::Float: return "float" + size;
    case Code::Bfloat: return "bfloat" + size;
    case Code::Complex: return "complex" + size;
    case Code::Bool: return "bool";
    default: return join("DLPack's type ", type.code);
  }
}

nb::tuple open_capsule(const nb::capsule& capsule) {
  nb::ndarray<> writable;
  const bool is_writable = nb::try_cast(capsule, writable, false);  // a refusal leaves the capsule unused
  const auto array = is_writable ? nb::ndarray<nb::ro>(writable) : nb::cast<nb::ndarray<nb::ro>>(capsule, false);
  nb::list shape, strides;
  for (size_t axis = 0; axis < array.ndim(); ++axis) {
    shape.append(array.shape(axis));
    // Unsigned, which also mends the negative strides that CuPy has divided as if they were.
    strides.append(static_cast<int64_t>(static_cast<uint64_t>(array.stride(axis)) * array.itemsize()));
  }
  return nb::make_tuple(Tensor{array}, reinterpret_cast<uintptr_t>(array.data()), nb::tuple(shape), nb::tuple(strides),
                        type_name(array.dtype()), is_writable, array.device_type(), array.device_id());
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor");  // NOLINT(bugprone-unused-raii): constructing it registers the type
  module.def("open_capsule", open_capsule);
}

}  // namespace usp::python
