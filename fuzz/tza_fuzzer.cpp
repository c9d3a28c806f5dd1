// Any bytes are either refused, or are weights that can be read, validated, lowered and planned.
#include <memory>

#include "base/error.h"
#include "plan/plan.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const auto bytes = std::as_bytes(std::span(data, size));
    const auto archive = std::make_shared<const usp::TensorArchive>(std::vector(bytes.begin(), bytes.end()));
    for (const usp::StoredTensor& tensor : archive->tensors()) {
      std::vector<float> values(tensor.element_count());
      tensor.read(0, values);
    }
    const usp::Model model(archive);
    constexpr usp::Size kImage{100, 70};
    usp::make_plan(usp::lower(model), {}, {.image = kImage, .region = kImage.rect()});
  } catch (const usp::Error&) {
    return 0;
  }
  return 0;
}
