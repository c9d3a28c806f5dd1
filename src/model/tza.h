// Reads the tensor archives (TZA) that hold trained weights. Nothing in a file is trusted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace usp {

inline constexpr size_t kMaxWeightsBytes = size_t{256} << 20;
inline constexpr size_t kMaxTensors = 4096;

enum class ElementType { kFloat16, kFloat32 };

struct StoredTensor {
  std::string name;
  std::vector<uint32_t> shape;
  std::string layout;  // a letter for each axis: "oihw" for kernels, "x" for biases
  ElementType type = ElementType::kFloat16;
  std::span<const std::byte> bytes;  // little-endian, inside the archive

  [[nodiscard]] size_t element_count() const { return bytes.size() / (type == ElementType::kFloat16 ? 2 : 4); }
  // Converts elements from `first` on, as many as fit.
  void read(size_t first, std::span<float> values) const;
  [[nodiscard]] std::string shape_text() const;  // "32x9x3x3"
};

// Owns a file's bytes and the tensors that point into them.
class TensorArchive {
 public:
  explicit TensorArchive(std::vector<std::byte> file);
  // Of tensors that come from no file. Their bytes are copied, and checked against their shapes.
  static TensorArchive gather(std::vector<StoredTensor> tensors);
  TensorArchive(TensorArchive&&) = default;
  TensorArchive& operator=(TensorArchive&&) = default;

  [[nodiscard]] const std::vector<StoredTensor>& tensors() const { return tensors_; }
  [[nodiscard]] const StoredTensor* find(std::string_view name) const;

 private:
  TensorArchive() = default;
  void add(StoredTensor tensor);

  std::vector<std::byte> file_;
  std::vector<StoredTensor> tensors_;
};

// Throws if a file of this size is past the limit, so that a caller can refuse it unread.
void check_weights_size(uint64_t bytes);

}  // namespace usp
