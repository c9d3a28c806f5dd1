#include "plan/window_schedule.h"

#include <gtest/gtest.h>

#include "model/topologies.h"
#include "support/networks.h"

namespace usp::test {
namespace {

constexpr Traits kTraits{.channel_block = 4};

// Runs a schedule on labels in place of pixels. A finished pixel's label is its own index.
class Simulator {
 public:
  Simulator(const Program& program, const Plan& plan, Size window, Aliasing aliasing)
      : program_(program),
        image_(plan.image),
        holding_(plan.holding),
        window_(window),
        aliasing_(aliasing),
        output_(static_cast<size_t>(image_.width) * image_.height, kEmpty),
        held_(static_cast<size_t>(holding_.width) * holding_.height, kEmpty) {}

  void operator()(const EncodeTask& task) {
    origin_ = task.origin;
    check_origin(origin_.x, window_.width, image_.width);
    check_origin(origin_.y, window_.height, image_.height);
    if (aliasing_ == Aliasing::kNone) return;
    const Rect with_halo = Rect{{-1, window_.width + 1}, {-1, window_.height + 1}}.shifted(origin_);
    const Rect read = aliasing_ == Aliasing::kInPlace ? with_halo : image_.rect();
    for_each({read.x.within({0, image_.width}), read.y.within({0, image_.height})},
             [&](int x, int y) { faults_ += static_cast<int>(output_.at(y * image_.width + x) != kEmpty); });
  }

  void operator()(const DecodeTask& task) {
    const Rect pixels = task.rect.shifted(origin_);
    check_support(pixels.x, origin_.x, window_.width, image_.width);
    check_support(pixels.y, origin_.y, window_.height, image_.height);
    for_each(pixels.size().rect(), [&](int x, int y) {
      write(task.held ? held_ : output_, task.destination.x + x, task.destination.y + y,
            (pixels.y.begin + y) * image_.width + pixels.x.begin + x);
    });
  }

  void operator()(const ReleaseTask& task) {
    for_each(task.rect.size().rect(), [&](int x, int y) {
      int& held = held_.at((task.rect.y.begin + y) * holding_.width + task.rect.x.begin + x);
      write(output_, task.destination.x + x, task.destination.y + y, std::exchange(held, kEmpty));
    });
  }

  void operator()(const auto& /*other*/) { ++faults_; }

  [[nodiscard]] int faults() const { return faults_; }
  [[nodiscard]] int finished_rows() {
    while (finished_ < std::ssize(output_) && output_[finished_] == finished_) ++finished_;
    return finished_ / image_.width;
  }

 private:
  static constexpr int kEmpty = -1;

  static void for_each(Rect rect, const auto& visit) {
    for (int y = rect.y.begin; y < rect.y.end; ++y) {
      for (int x = rect.x.begin; x < rect.x.end; ++x) visit(x, y);
    }
  }
  void write(std::vector<int>& pixels, int x, int y, int label) {
    faults_ += static_cast<int>(std::exchange(pixels.at(y * image_.width + x), label) != kEmpty);
  }
  void check_origin(int origin, int window, int side) const {
    EXPECT_EQ(origin % program_.alignment(), 0);
    EXPECT_GE(origin, 0);
    EXPECT_LE(origin + window, round_up(side, program_.alignment()));
  }
  void check_support(Range output, int origin, int window, int side) const {
    const Range needed = program_.support(output).within({0, round_up(side, program_.alignment())});
    EXPECT_EQ(needed.within({origin, origin + window}), needed);
  }

  const Program& program_;
  Size image_, holding_, window_;
  Aliasing aliasing_;
  std::vector<int> output_, held_;
  Point origin_;
  int faults_ = 0, finished_ = 0;
};

TEST(WindowSchedule, WritesEachPixelOnceFromAllThatItDependsOnAndOverwritesNoUnreadInput) {
  int held_in_a_ring = 0;
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Model model = random_network(3, random.between(0, 5), random).model();
    const Program program = lower(model);
    const Size image{random.between(1, 260), random.between(1, 400)};
    const Aliasing aliasing = random.among({Aliasing::kNone, Aliasing::kInPlace, Aliasing::kArbitrary});
    const Size window = choose_window(
        program, kTraits, image,
        {.memory = random.among<uint64_t>({0, 3'000'000, UINT64_MAX}), .tile = random.among({0, 40, 70})});

    WindowSchedule schedule(program, kTraits, image, window, aliasing, {});
    Simulator simulator(program, schedule.plan(), window, aliasing);
    while (!schedule.done()) {
      for (const Task& task : schedule.next_turn()) std::visit(simulator, task);
      ASSERT_EQ(schedule.finished_rows(), simulator.finished_rows());
    }
    EXPECT_EQ(schedule.finished_rows(), image.height);
    EXPECT_EQ(simulator.faults(), 0);
    held_in_a_ring += static_cast<int>(Range{1, image.height}.contains(schedule.plan().holding.height));
  }
  EXPECT_GT(held_in_a_ring, 3);
}

TEST(WindowSchedule, WindowsFollowTheLimitsAndNotTheImage) {
  Random random(1);
  const Model model = with_random_weights(unet_graph(), 9, 64, 64, random).model();
  const Program program = lower(model);
  const auto window = [&](Size image, const WindowLimits& limits, const Traits& traits = kTraits) {
    return choose_window(program, traits, image, limits);
  };
  const auto pixels = [](Size size) { return size.width * size.height; };
  constexpr Size kHuge{32768, 32768};

  EXPECT_EQ(window({1920, 1080}, {}), (Size{1920, 1088}));
  EXPECT_EQ(window(kHuge, {.memory = 0}), (Size{256, 256}));
  EXPECT_EQ(window({9000, 20}, {.tile = 384}), (Size{544, 32}));
  // The widest tensor has 73 floats a pixel, and the step that reads it 210.
  for (const int tile : {0, 4096}) {
    EXPECT_NEAR(pixels(window(kHuge, {.memory = 300'000'000, .tile = tile})), 300e6 / 4 / 242, 20'000);
    EXPECT_NEAR(pixels(window(kHuge, {.tile = tile}, {.largest_allocation = 73 * 4'000'000})), 950'000, 50'000);
  }
}

}  // namespace
}  // namespace usp::test
