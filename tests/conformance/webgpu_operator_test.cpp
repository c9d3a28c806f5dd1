// Operations on images that no binding holds whole, and on those that stay on the host.
#include <gtest/gtest.h>

#include <cmath>

#include "backend/host_operator.h"
#include "backend/webgpu/images.h"
#include "backend/webgpu/operator.h"
#include "base/error.h"
#include "support/images.h"
#include "support/random.h"

namespace usp::test {
namespace {

Image speckled_image(Size size, Random& random) {
  Image image(size, 3);
  for (float& value : image.values) value = random.uniform(-0.2F, 1) * (random.one_in(40) ? 100 : 1);
  return image;
}

size_t source_count(OperationKind kind) {
  if (kind == OperationKind::kClear || kind == OperationKind::kReconcile || kind == OperationKind::kShare) return 3;
  return kind >= OperationKind::kTameFireflies ? 2 : 1;
}

// Noise alone would never take these kinds off their plainest way.
void suit_to(OperationKind kind, Image& source) {
  const size_t half = source.values.size() / 2;
  if (kind == OperationKind::kClear) std::fill_n(source.values.begin(), half, 0);
  for (size_t i = 0; kind == OperationKind::kReconcile && i < half; ++i) source.values[i] = std::abs(source.values[i]);
}

// Without its images.
Operation random_operation(OperationKind kind, Size size, Random& random) {
  const Point corner{random.between(0, size.width / 4), random.between(0, size.height / 4)};
  return {.kind = kind,
          .rect = {{corner.x, size.width}, {corner.y, size.height}},
          .amount = random.uniform(0.1F, 1),
          .wrap = {random.one_in(2), random.one_in(2)},
          .margin = {random.between(4, 9), random.between(4, 50)},
          .overlap = {random.between(0, 3), random.between(0, 3)}};
}

TEST(SlowWebGpuOperator, WorksInPiecesAndThroughStaging) {
  try {
    if (webgpu::adapters().empty()) GTEST_SKIP() << "WebGPU has no adapter";
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  Ledger ledger;
  webgpu::Context context(webgpu::request_device(webgpu::adapters()[0].handle, {}, nullptr), ledger);
  webgpu::WebGpuOperator device(context, {.largest_binding = 4096});
  ThreadPool thread(1);
  HostOperator host(thread);

  constexpr int kKinds = static_cast<int>(OperationKind::kShare) + 1;
  for (int seed = 0; seed < 12 * kKinds; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const auto kind = OperationKind(seed % kKinds);
    const Size size{random.between(3, 20), random.between(3, 60)};
    Operation on_host = random_operation(kind, size, random);
    const Size padded{size.width + 2 * on_host.margin.x, size.height + 2 * on_host.margin.y};
    if (kind == OperationKind::kPad) on_host.rect = padded.rect();

    Operation on_device = on_host;
    std::vector<std::unique_ptr<OwnedImage>> buffers;
    const auto place = [&](const Image& image) {
      if (random.one_in(3)) return image.view();
      buffers.push_back(webgpu::create_buffer_image(context, image.size));
      buffers.back()->write(image.view());
      return buffers.back()->view();
    };
    std::array<Image, Operation::kMaxSources> sources;
    for (size_t i = 0; i < source_count(kind); ++i) {
      sources[i] = speckled_image(kind == OperationKind::kUnpad ? padded : size, random);
      if (i > 0) suit_to(kind, sources[i]);
      on_host.sources[i] = sources[i].view();
      on_device.sources[i] = place(sources[i]);
    }
    const Image expected = speckled_image(kind == OperationKind::kPad ? padded : size, random);
    Image result = expected;
    on_host.target = expected.view();
    on_device.target = place(result);

    host.run(on_host, nullptr);
    device.run(on_device, nullptr);
    if (on_device.target.memory != MemoryKind::kHost) buffers.back()->read(result.view());
    for (size_t i = 0; i < result.values.size(); ++i)
      ASSERT_NEAR(result.values[i], expected.values[i], 2e-5 * (1 + std::abs(expected.values[i]))) << "value " << i;
    const float exposure = host.measure(*on_host.sources[0], false, nullptr).exposure;
    EXPECT_NEAR(device.measure(sources[0].view(), false, nullptr).exposure, exposure, 1e-5 * exposure);
  }
}

}  // namespace
}  // namespace usp::test
