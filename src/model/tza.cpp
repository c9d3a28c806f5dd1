// Layout, little-endian:
//   header  u16 0x41D7, u8 major version (2), u8 minor version, u64 offset of the table
//   table   u32 count; then for each tensor: u16 length and name, u8 rank, u32 sizes, a letter for each axis,
//           'h' or 'f' for the element type, u64 offset of the data
#include "model/tza.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>

#include "base/error.h"
#include "base/half.h"

namespace usp {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint16_t kMagic = 0x41D7;
constexpr uint8_t kMajorVersion = 2;
constexpr size_t kMaxNameLength = 255;

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

class Reader {
 public:
  Reader(std::span<const std::byte> file, uint64_t offset) : file_(file), offset_(offset) {}

  std::span<const std::byte> take(uint64_t count, std::string_view what) {
    if (offset_ > file_.size() || count > file_.size() - offset_) {
      fail(Fault::kBadModel, "the weights are truncated or damaged: ", what, " needs ", count, " bytes at offset ",
           offset_, " of ", file_.size());
    }
    offset_ += count;
    return file_.subspan(offset_ - count, count);
  }

  template <class T>
  T take(std::string_view what) {
    T value;
    std::memcpy(&value, take(sizeof value, what).data(), sizeof value);
    return value;
  }

 private:
  std::span<const std::byte> file_;
  uint64_t offset_;
};

// A download that went wrong is by far the likeliest reason for a wrong magic number.
[[noreturn]] void refuse_foreign(std::string_view file) {
  if (file.starts_with("version https://git-lfs")) {
    fail(Fault::kBadModel, "the weights are a Git LFS pointer, not the file that it stands for; run 'git lfs pull'");
  }
  const size_t first = file.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first != std::string_view::npos && file[first] == '<') {
    fail(Fault::kBadModel, "the weights are an HTML page, not a TZA file; the download probably failed");
  }
  fail(Fault::kBadModel, file.empty() ? "the weights are empty" : "the weights are not a TZA file");
}

uint64_t bytes_for_shape(const StoredTensor& tensor) {
  uint64_t bytes = tensor.type == ElementType::kFloat16 ? 2 : 4;
  for (const uint32_t size : tensor.shape) {
    bytes *= size;
    if (bytes > kMaxWeightsBytes) {
      fail(Fault::kBadModel, "tensor ", quote(tensor.name), " is larger than the limit of 256 MiB for weights");
    }
  }
  return bytes;
}

void check_tensor_count(size_t count) {
  if (count > kMaxTensors) fail(Fault::kBadModel, "the weights list ", count, " tensors; the limit is ", kMaxTensors);
}

StoredTensor read_tensor(Reader& table, std::span<const std::byte> file) {
  constexpr std::string_view kTable = "the table of tensors";
  StoredTensor tensor;
  const auto name_length = table.take<uint16_t>(kTable);
  if (name_length == 0 || name_length > kMaxNameLength) {
    fail(Fault::kBadModel, "a tensor's name has ", name_length, " bytes; it must have 1 to ", kMaxNameLength);
  }
  tensor.name = as_text(table.take(name_length, kTable));
  const std::string label = "tensor " + quote(tensor.name);

  tensor.shape.resize(table.take<uint8_t>(kTable));
  for (uint32_t& size : tensor.shape) size = table.take<uint32_t>(kTable);
  tensor.layout = as_text(table.take(tensor.shape.size(), kTable));

  const std::string_view type = as_text(table.take(1, kTable));
  if (type != "h" && type != "f") {
    fail(Fault::kBadModel, label, " has element type ", quote(type), "; it must be 'h' (fp16) or 'f' (fp32)");
  }
  tensor.type = type == "h" ? ElementType::kFloat16 : ElementType::kFloat32;

  const uint64_t bytes = bytes_for_shape(tensor);
  tensor.bytes = Reader(file, table.take<uint64_t>(kTable)).take(bytes, label);
  return tensor;
}

}  // namespace

void StoredTensor::read(size_t first, std::span<float> values) const {
  assert(first + values.size() <= element_count());
  if (values.empty()) return;
  if (type == ElementType::kFloat32) {
    std::memcpy(values.data(), bytes.data() + 4 * first, values.size_bytes());
    return;
  }
  const std::byte* halves = bytes.data() + 2 * first;
  for (size_t i = 0; i < values.size(); ++i) {
    uint16_t half = 0;
    std::memcpy(&half, halves + 2 * i, sizeof half);
    values[i] = half_to_float(half);
  }
}

std::string StoredTensor::shape_text() const {
  std::string text;
  for (const uint32_t size : shape) text += join(text.empty() ? "" : "x", size);
  return text.empty() ? "a scalar" : text;
}

TensorArchive::TensorArchive(std::vector<std::byte> file) : file_(std::move(file)) {
  check_weights_size(file_.size());
  constexpr std::string_view kHeader = "the header";
  Reader header(file_, 0);
  if (file_.size() < sizeof kMagic || header.take<uint16_t>(kHeader) != kMagic) refuse_foreign(as_text(file_));
  const auto major = header.take<uint8_t>(kHeader), minor = header.take<uint8_t>(kHeader);
  if (major != kMajorVersion) {
    fail(Fault::kBadModel, "the weights are TZA version ", major, ".", minor, "; only ", kMajorVersion, ".x is known");
  }

  Reader table(file_, header.take<uint64_t>(kHeader));
  const auto count = table.take<uint32_t>("the table of tensors");
  check_tensor_count(count);
  for (uint32_t i = 0; i < count; ++i) add(read_tensor(table, file_));
}

TensorArchive TensorArchive::gather(std::vector<StoredTensor> tensors) {
  check_tensor_count(tensors.size());
  uint64_t total = 0;
  for (const StoredTensor& tensor : tensors) {
    assert(tensor.layout.size() == tensor.shape.size());
    if (tensor.bytes.size() != bytes_for_shape(tensor)) {
      fail(Fault::kBadModel, "tensor ", quote(tensor.name), " has ", tensor.bytes.size(), " bytes, but ",
           tensor.shape_text(), " takes ", bytes_for_shape(tensor));
    }
    total += tensor.bytes.size();
  }
  check_weights_size(total);

  TensorArchive archive;
  archive.file_.resize(total);
  std::byte* next = archive.file_.data();
  for (StoredTensor& tensor : tensors) {
    std::byte* const first = next;
    next = std::ranges::copy(tensor.bytes, first).out;
    tensor.bytes = {first, next};
    archive.add(std::move(tensor));
  }
  return archive;
}

void TensorArchive::add(StoredTensor tensor) {
  if (find(tensor.name) != nullptr) fail(Fault::kBadModel, "tensor ", quote(tensor.name), " is stored twice");
  tensors_.push_back(std::move(tensor));
}

const StoredTensor* TensorArchive::find(std::string_view name) const {
  const auto found = std::ranges::find(tensors_, name, &StoredTensor::name);
  return found == tensors_.end() ? nullptr : &*found;
}

void check_weights_size(uint64_t bytes) {
  if (bytes > kMaxWeightsBytes) fail(Fault::kBadModel, "the weights are ", bytes, " bytes; the limit is 256 MiB");
}

}  // namespace usp
