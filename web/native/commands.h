// What passes between the shader back end's dispatcher and a runner in JavaScript.
#pragma once

#include "backend/wgsl/dispatcher.h"
#include "pass.h"

namespace usp::web {

// Commands as two flat arrays, which src/webgpu/commands.ts reads without making an object of each.
class CommandList final : public shader::CommandSink {
 public:
  void clear() {
    words_.clear();
    params_.clear();
  }
  void add(const shader::Command& command) override {
    std::visit([this](const auto& specific) { this->append(specific); }, command);
  }
  [[nodiscard]] js::Value words() const { return js::Value::view_of(std::as_bytes(std::span(words_))); }
  [[nodiscard]] js::Value params() const { return js::Value::view_of(std::as_bytes(std::span(params_))); }

 private:
  static constexpr int kToBuffer = -1, kToImage = -2;  // in place of a shader
  using Words = std::array<int, 6 + 4 * shader::Dispatch::kMaxBindings>;

  void append(const shader::Dispatch& dispatch) {
    const auto [x, y, z] = dispatch.groups;
    Words words{dispatch.shader, dispatch.stage, x, y, z, static_cast<int>(dispatch.binding_count)};
    size_t at = 6;
    for (const auto& [kind, index, offset, bytes] : dispatch.bindings) {
      for (const int word : {static_cast<int>(kind), index, static_cast<int>(offset), static_cast<int>(bytes)})
        words[at++] = word;
    }
    words_.push_back(words);
    params_.push_back(dispatch.params);
  }

  void append(const shader::Transfer& transfer) {
    const auto [x, y] = transfer.rect;
    words_.push_back({transfer.direction == shader::Transfer::Direction::kToBuffer ? kToBuffer : kToImage,
                      transfer.image, transfer.buffer, static_cast<int>(transfer.row_bytes), x.begin, y.begin, x.size(),
                      y.size()});
    params_.emplace_back();
  }

  std::vector<Words> words_;
  std::vector<decltype(shader::Dispatch::params)> params_;
};

inline shader::Capabilities capabilities_from(js::Value device) {
  return {.half = device["half"].truth(),
          .largest_binding = static_cast<uint64_t>(device["largestBinding"].number()),
          .largest_buffer = static_cast<uint64_t>(device["largestBuffer"].number()),
          .matrices = device["matrices"].truth(),
          .smallest_subgroup = device["smallestSubgroup"].integer(),
          .largest_subgroup = device["largestSubgroup"].integer()};
}

// The images as the dispatcher takes them. Throws unless the model does.
inline Frame frame_for_shaders(const Pass& pass, const Model& model) {
  pass.check_against(model);
  Frame frame = pass.frame;
  // Only the neutral albedo is on the host. The runner binds a buffer with its one value.
  if (frame.albedo && frame.albedo->memory == MemoryKind::kHost) frame.albedo->memory = MemoryKind::kWebGpuBuffer;
  if (pass.channels == Channels::kAlpha) {
    frame.color = shader::alpha_of(frame.color);
    frame.output = shader::alpha_of(frame.output);
  }
  return frame;
}

inline bool copies_alpha(const Pass& pass) {
  return pass.channels == Channels::kRgbAndAlpha && pass.frame.color.data != pass.frame.output.data;
}

}  // namespace usp::web
