// What passes between the shader back end's dispatcher and a runner in JavaScript.
#pragma once

#include "backend/wgsl/dispatcher.h"
#include "run.h"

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

// What src/webgpu/network.ts runs: a network, the ends of one, or the operations on images. src/core.ts has the types.
class Commander {
 public:
  // JavaScript's handle.
  static js::Value own(std::unique_ptr<Commander> made) {
    return js::Value::make<std::unique_ptr<Commander>>(std::move(made));
  }
  static Commander& of(js::Value handle) { return *handle.as<std::unique_ptr<Commander>>(); }

  virtual ~Commander() = default;

  [[nodiscard]] virtual std::vector<std::string> sources() const = 0;
  [[nodiscard]] virtual js::Value weights() const { return js::Value::empty_array(); }
  virtual js::Value begin(js::Value run, uint64_t memory_limit) = 0;
  // Adds the commands of one band of at most this many rows, and returns how far the run will then have come.
  virtual js::Value advance(int rows) = 0;

  CommandList commands;

 protected:
  // The runner reads the start of buffer `result` at the end.
  static js::Value plan_of(js::Value extent, std::span<const uint64_t> buffers, int result, size_t result_bytes) {
    return js::Value::object({{"extent", extent},
                              {"buffers", js::Value::array(buffers, [](uint64_t bytes) { return bytes; })},
                              {"result", result},
                              {"resultBytes", result_bytes}});
  }
};

inline js::Value weights_of(const shader::ShaderProgram& shaders) {
  const js::Value list = js::Value::empty_array();
  for (size_t i = 0; i < shaders.weight_count(); ++i) {
    const auto weights = shaders.weights(i);
    list.push(js::Value::copy_of(std::as_bytes(std::span(weights))));
  }
  return list;
}

// The images as the dispatcher takes them. Throws unless the program does.
inline Frame frame_for_shaders(const Program& program, const Frame& given) {
  Frame frame = frame_for(program, given);
  // The runner binds a buffer with the one value of the albedo that stands in.
  if (frame.albedo && !given.albedo) frame.albedo->memory = MemoryKind::kWebGpuBuffer;
  return frame;
}

}  // namespace usp::web
