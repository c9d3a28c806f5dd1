// Follows the run lists of random frames with labels in place of pixels.
#include "engine/run_list.h"

#include <gmock/gmock.h>

#include <map>

#include "base/error.h"
#include "support/networks.h"

namespace usp::test {
namespace {

bool holds(Rect outer, Rect inner) { return inner.x.within(outer.x) == inner.x && inner.y.within(outer.y) == inner.y; }

// Every scratch image is read from a slot that still holds it, and every output is written once, after the last step
// that reads an input has begun.
void follow(const RunList& list, int filtered_images, Rect region) {
  std::map<int, ImageId> slots;
  std::map<ImageId, Rect> written;
  bool has_output = false;
  for (const auto& [work, reads, writes] : list.steps) {
    const auto* operation = std::get_if<Operation>(&work);
    const auto* run = std::get_if<NetworkRun>(&work);
    for (const ImageId image : reads) {
      if (image == kNoImage) continue;
      const std::optional<int> slot = list.images[image].slot;
      ASSERT_TRUE(slot ? slots.at(*slot) == image : !has_output);
      ASSERT_TRUE(slot || run != nullptr || (operation != nullptr && operation->kind == OperationKind::kLoad));
      if (!slot || operation == nullptr || list.images[image].view.size != list.images[writes[0]].view.size) continue;
      ASSERT_TRUE(holds(written.at(image), operation->rect));
    }
    for (const ImageId image : writes) {
      ASSERT_TRUE(written.emplace(image, run != nullptr ? run->region : operation->rect).second);
      const std::optional<int> slot = list.images[image].slot;
      has_output |= !slot;
      if (!slot) continue;
      for (const ImageId source : reads) ASSERT_TRUE(source == kNoImage || list.images[source].slot != slot);
      ASSERT_EQ(list.slots[*slot].size, list.images[image].view.size);
      slots[*slot] = image;
    }
  }
  for (int i = 0; i < filtered_images; ++i) ASSERT_EQ(written.at(2 * i + 1), region);
}

class RunLists : public testing::Test {
 protected:
  [[nodiscard]] ImageView image(int channels = 3) const { return ImageView::packed(nullptr, size_, channels); }

  Size size_{200, 150};
  const Model direct_model_ = tiny_unet().model(), pyramid_model_ = tiny_pyramid().model();
  const Program direct_ = lower(direct_model_), pyramid_ = lower(pyramid_model_);
};

TEST_F(RunLists, AnyFrameReadsOnlyWhatIsThereAndWritesEachOutputOnceAtTheEnd) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(join("seed ", seed));
    Random random(seed);
    const auto maybe = [&](int channels) { return random.one_in(2) ? std::optional(image(channels)) : std::nullopt; };
    const Request request{.frame = {Kind::kHdr, image(), maybe(3), maybe(3), image(), maybe(1)},
                          .exposure = random.one_in(3) ? std::optional(2.0F) : std::nullopt,
                          .region = random.among({size_.rect(), Rect{{3, 40}, {100, 150}}})};
    std::vector<Pass> passes(random.one_in(40) ? 150 : random.between(0, 4), {image(), image()});
    for (Pass& pass : passes) {
      const int role = random.between(0, 5);
      pass = {image(), image(), role == 0, role == 1 || role == 2 ? 1U : 0U, role == 3, role == 4};
    }
    const Effects effects{
        random.one_in(3), random.one_in(3), {random.one_in(4), random.one_in(4)}, random.among({0.0F, 0.5F})};
    const bool is_ours = random.one_in(2);
    const RunList list =
        list_frame(request, passes, effects, {is_ours ? pyramid_ : direct_, is_ours && random.one_in(2)});
    ASSERT_NO_FATAL_FAILURE(follow(list, 1 + static_cast<int>(passes.size()), *request.region));
  }
}

TEST_F(RunLists, OursTakesOneStepForAllLightAndOidnsARunForEach) {
  const Request request{.frame = {.color = image(), .output = image()}};
  const std::vector<Pass> passes(8, {image(), image()});
  EXPECT_EQ(list_frame(request, {}, {}, {direct_}).steps.size(), 1U);
  EXPECT_EQ(list_frame(request, passes, {}, {pyramid_}).steps.size(), 1U);
  EXPECT_EQ(list_frame(request, passes, {}, {pyramid_, true}).steps.size(), 1U);
  const RunList many = list_frame(request, std::vector(65, passes[0]), {}, {pyramid_});
  EXPECT_EQ(std::ranges::count(many.steps, 0U, [](const RunList::Step& step) { return step.work.index(); }), 3);
  const RunList list = list_frame(request, passes, {.noise_kept = 0.5F}, {direct_});
  EXPECT_EQ(std::ranges::count(list.steps, 0U, [](const RunList::Step& step) { return step.work.index(); }), 9);
  // The results, and what is mixed into the last.
  EXPECT_EQ(list.slots.size(), 9U + 2);
}

}  // namespace
}  // namespace usp::test
