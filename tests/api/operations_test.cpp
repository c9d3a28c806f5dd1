// Holds each GPU's operations on images to the host's.
#include <gmock/gmock.h>

#include <cmath>

#include "backend/host_image.h"
#include "backend/host_operator.h"
#include "base/error.h"
#include "conformance/strided_image.h"
#include "devices/registry.h"
#include "support/images.h"

namespace usp::test {
namespace {

// An operator, with scratch images that are filled from the host and read back.
class Bench {
 public:
  Bench(Backend& backend, std::unique_ptr<Operator> made, bool on_host)
      : backend_(backend), operator_(std::move(made)), on_host_(on_host) {}

  ImageView load(const ImageView& image, bool is_signed = false) {
    const ImageView scratch = images_
                                  .emplace_back(on_host_ ? std::make_unique<HostImage>(backend_.ledger(), image.size)
                                                         : backend_.create_image(image.size))
                                  ->view();
    operator_->run({.sources = {image}, .target = scratch, .rect = image.size.rect(), .is_signed = is_signed}, nullptr);
    return scratch;
  }

  void store(const ImageView& scratch, const ImageView& image, Rect rect, bool is_signed = false) {
    operator_->run(
        {.kind = OperationKind::kStore, .sources = {scratch}, .target = image, .rect = rect, .is_signed = is_signed},
        nullptr);
    operator_->wait(nullptr);
  }

  // The operation's images are on the host.
  Image result_of(Operation operation) {
    for (std::optional<ImageView>& source : operation.sources) {
      if (source) source = load(*source);
    }
    operation.target = load(operation.target);
    operator_->run(operation, nullptr);
    Image result(operation.target.size, 3);
    store(operation.target, result.view(), result.size.rect());
    return result;
  }

  Measurement measure(const Image& image) {
    ImageView scratch = load(image.view());
    scratch.channels = image.channels;
    return operator_->measure(scratch, true, nullptr);
  }

 private:
  Backend& backend_;
  std::vector<std::unique_ptr<OwnedImage>> images_;
  std::unique_ptr<Operator> operator_;
  bool on_host_;
};

Image speckled(Size size, Random& random, bool with_bad_values, int channels = 3) {
  Image image(size, channels);
  for (float& value : image.values) {
    value = random.one_in(4) ? 0 : random.uniform(-0.2F, 1.2F) * (random.one_in(60) ? 300.0F : 1.0F);
    if (with_bad_values && random.one_in(50)) value = random.among({NAN, INFINITY, -INFINITY});
  }
  return image;
}

Rect rect_within(Size size, Random& random) {
  if (random.one_in(2)) return size.rect();
  const auto range = [&](int side) {
    const int begin = random.between(0, side - 1);
    return Range{begin, random.between(begin + 1, side)};
  };
  return {range(size.width), range(size.height)};
}

void expect_alike(const Image& actual, const Image& expected, float step = 2e-6F) {
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const float a = actual.values[i], b = expected.values[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    // A fade or a mix may subtract values of some hundreds.
    ASSERT_NEAR(a, b, step * std::max(std::abs(b), 1.0F) + 5e-5F) << "value " << i;
  }
}

class Operations : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      device_ = select_device({GetParam()});
    } catch (const Error& error) {
      if (error.fault() != Fault::kUnsupported) throw;
      GTEST_SKIP() << error.what();
    }
    Backend& backend = device_->backend();
    std::unique_ptr<Operator> own = backend.create_operator();
    if (!own) GTEST_SKIP() << "the device has no operations of its own";
    gpu_.emplace(backend, std::move(own), false);
    host_.emplace(backend, std::make_unique<HostOperator>(threads_), true);
  }

  std::shared_ptr<Device> device_;
  ThreadPool threads_{1};
  std::optional<Bench> gpu_, host_;
};

TEST_P(Operations, EachGivesTheHostsResultAndWritesOnlyItsRectangle) {
  using enum OperationKind;
  for (uint32_t seed = 0; seed < 84; ++seed) {
    Random random(seed);
    const OperationKind kind = std::array{kPad, kUnpad, kTameFireflies, kConfine, kMix, kAccumulate, kShare}[seed % 7];
    SCOPED_TRACE(join("seed ", seed, ", kind ", static_cast<int>(kind)));
    const Size size = seed < 7 ? Size{1, 2} : Size{random.between(1, 300), random.between(1, 24)};
    Operation operation{.kind = kind, .amount = random.uniform(0.1F, 1), .wrap = {random.one_in(2), random.one_in(2)}};
    if (kind == kAccumulate) operation.amount = random.among({1.0F, -1.0F});
    Size padded = size;
    if (kind == kPad || kind == kUnpad) {
      operation.margin = {random.among({0, 64}), random.among({0, 64})};
      operation.overlap = {std::min({operation.margin.x, size.width, 32}),
                           std::min({operation.margin.y, size.height, 32})};
      padded = {size.width + 2 * operation.margin.x + operation.overlap.x,
                size.height + 2 * operation.margin.y + operation.overlap.y};
    }
    const Image a = speckled(kind == kUnpad ? padded : size, random, kind == kPad || kind == kTameFireflies);
    const Image b = speckled(size, random, kind == kConfine || kind == kMix), c = speckled(size, random, false);
    const Image before(kind == kPad ? padded : size, 3, -7);
    const bool may_lack_b = kind == kTameFireflies || kind == kAccumulate;
    operation.sources[0] = a.view();
    if (kind != kPad && kind != kUnpad && (!may_lack_b || random.one_in(2))) operation.sources[1] = b.view();
    if (kind == kShare) operation.sources[2] = c.view();
    operation.target = before.view();
    operation.rect = rect_within(before.size, random);
    expect_alike(gpu_->result_of(operation), host_->result_of(operation));
  }

  // These two look at a 5x5 for what speckles would always put there.
  for (uint32_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const bool clears = seed % 2 == 0;
    const Size size = seed < 2 ? Size{1, 2} : Size{random.between(1, 300), random.between(1, 24)};
    const auto nearly_all = [&](float least, float most, bool with_bad_values) {
      Image image(size, 3);
      for (float& value : image.values) {
        value = random.uniform(least, most);
        if (with_bad_values && random.one_in(300)) value = random.among({NAN, INFINITY, -0.5F, 0.5F});
      }
      return image;
    };
    const float most = clears ? 0 : 1;
    const Image a = nearly_all(0, 1, false), b = nearly_all(0, most * random.uniform(1, 4), clears);
    const Image c = nearly_all(0, most, true), before(size, 3, -7);
    const Operation operation{.kind = clears ? OperationKind::kClear : OperationKind::kReconcile,
                              .sources = {a.view(), b.view(), c.view()},
                              .target = before.view(),
                              .rect = rect_within(size, random),
                              .amount = random.uniform(0.1F, 1),
                              .wrap = {random.one_in(2), random.one_in(2)}};
    expect_alike(gpu_->result_of(operation), host_->result_of(operation));
  }
}

TEST_P(Operations, LoadAndStoreHostImagesOfAnyLayout) {
  for (uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const Size size{random.between(1, 300), random.between(1, 12)};
    const int channels = random.between(1, 3);
    const bool is_signed = random.one_in(2);
    const auto anyhow = [&] {
      return random_layout(size, channels, random.among({Format::kFloat, Format::kHalf, Format::kUint8}), random);
    };
    StridedImage from = anyhow();
    const StridedImage actual = anyhow(), expected = actual;
    Image values(size, channels);
    for (float& value : values.values) value = random.uniform(0, 1);
    store(values, from.view, is_signed);
    if (seed % 3 == 0) from.view.encoding = is_signed ? ValueEncoding::kUnit : ValueEncoding::kSrgb;

    const Rect rect = rect_within(size, random);
    gpu_->store(gpu_->load(from.view, is_signed), actual.view, rect, is_signed);
    host_->store(host_->load(from.view, is_signed), expected.view, rect, is_signed);
    const Format format = actual.view.format;
    expect_alike(load(actual.view, is_signed), load(expected.view, is_signed),
                 format == Format::kFloat  ? 2e-6F
                 : format == Format::kHalf ? 1e-3F
                                           : 2.0F / 255);
  }
}

TEST_P(Operations, MeasureAsTheHostDoes) {
  for (uint32_t seed = 0; seed < 6; ++seed) {
    Random random(seed);
    const Image image =
        speckled({random.between(1, 400), random.between(1, 60)}, random, true, 1 + static_cast<int>(seed % 3));
    const Measurement actual = gpu_->measure(image), expected = host_->measure(image);
    EXPECT_NEAR(actual.exposure / expected.exposure, 1, 1e-4) << seed;
    EXPECT_EQ(actual.statistics->bad_pixels, expected.statistics->bad_pixels) << seed;
    EXPECT_EQ(actual.statistics->largest.pixel, expected.statistics->largest.pixel) << seed;
    EXPECT_NEAR(actual.statistics->sum / expected.statistics->sum, 1, 1e-4) << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Slow, Operations, testing::Values("webgpu", "cuda"),
                         [](const auto& device) { return std::string(device.param); });

}  // namespace
}  // namespace usp::test
