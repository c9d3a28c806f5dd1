// A seeded sequence of calls, valid and not, to any library with Open Image Denoise's interface.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "oidn/interface.h"
#include "support/images.h"
#include "support/random.h"

namespace usp::test {

struct Observation {
  std::string transcript;  // each call with its arguments, its result and the errors that it left
  // After an execution: the output, and the memory around it with the output's values blanked.
  std::optional<Image> output;
  Kind kind = Kind::kLdr;
  Format format = Format::kFloat;
  std::vector<std::byte> surroundings;
};

// Two of these with one seed make the same calls for as long as their libraries answer alike.
class RandomCalls {
 public:
  RandomCalls(void* library, uint32_t seed);
  RandomCalls(const RandomCalls&) = delete;
  RandomCalls& operator=(const RandomCalls&) = delete;
  ~RandomCalls();

  Observation step();

 private:
  static constexpr size_t kMemoryBytes = 48 << 10;  // of each buffer and each shared block

  struct Layout {
    oidn::PixelFormat format;
    size_t width, height, offset = 0, pixel_stride = 0, row_stride = 0;
  };
  struct Binding {
    std::byte* memory;
    Layout layout;
  };
  struct FilterState {
    oidn::Filter* handle = nullptr;
    int device = 0;
    bool is_lightmap = false;
    std::map<std::string, Binding> images;
  };

  template <class Result, class... Parameters, class... Arguments>
  Result call(Result (*)(Parameters...), const char* name, Arguments... arguments);
  void collect_errors();

  void use_physical_device();
  void use_scratch_device();
  void use_interop(oidn::Device* device);
  void use_scratch_buffer();
  void replace_device(int index);
  void replace_filter(FilterState& filter);
  void use_parameter(FilterState& filter);
  void use_weights(FilterState& filter);
  void set_wild_image(FilterState& filter);
  void set_image(FilterState& filter, const char* name, const Layout& layout);
  void unset_image(FilterState& filter, const char* name);
  void configure(FilterState& filter);
  void commit(FilterState& filter);
  void execute(FilterState& filter);
  void observe_output(const FilterState& filter);

  const char* any_name(std::initializer_list<const char*> likely);
  const char* any_image_name();
  Size any_size();
  size_t any_magnitude();
  Layout plausible_layout(Size size, int channels);

  void* library_;
  Random random_;
  Observation observation_;
  bool failed_ = false;  // the latest call
  std::array<oidn::Device*, 2> devices_{};
  std::array<std::array<oidn::Buffer*, 3>, 2> buffers_{};  // by device
  std::array<FilterState, 2> filters_;
  std::array<std::vector<std::byte>, 3> shared_;
};

}  // namespace usp::test
