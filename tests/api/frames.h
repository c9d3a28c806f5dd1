// Test images, as the public interface takes them.
#pragma once

#include <unspeckle/unspeckle.hpp>

#include <cmath>

#include "support/images.h"

namespace usp::test {

inline unspeckle::Image borrow(const Image& image) {
  return {image.values.data(), static_cast<uint32_t>(image.size.width), static_cast<uint32_t>(image.size.height),
          static_cast<uint32_t>(image.channels)};
}

inline unspeckle::Frame frame_of(const Scene& scene, const Image& output) {
  unspeckle::Frame frame{.color = borrow(scene.color), .output = borrow(output)};
  if (scene.albedo) frame.albedo = borrow(*scene.albedo);
  if (scene.normal) frame.normal = borrow(*scene.normal);
  return frame;
}

inline Image denoised(unspeckle::Denoiser& denoiser, const Scene& scene) {
  Image output(scene.color.size, scene.color.channels, NAN);
  denoiser.denoise(frame_of(scene, output));
  return output;
}

inline unspeckle::Options options_with(const std::vector<std::byte>& weights) {
  unspeckle::Options options;
  options.weights = weights.data();
  options.weights_size = weights.size();
  return options;
}

}  // namespace usp::test
