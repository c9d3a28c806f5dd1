#include "backend/cuda/frame_images.h"

#include "backend/cuda/images.h"

namespace usp::cuda {
namespace {

bool needs_staging(const std::optional<ImageView>& image) {
  return image && image->memory == MemoryKind::kHost && image->data != neutral_albedo({}).data;
}

}  // namespace

std::bitset<kImageRoles> staged_roles(const Frame& frame) {
  std::bitset<kImageRoles> roles;
  roles[kAlbedo] = needs_staging(frame.albedo);
  roles[kNormal] = needs_staging(frame.normal);
  roles[kCoverage] = needs_staging(frame.coverage);
  for (int i = 0; i < frame.filtered_images(); ++i) {
    if (needs_staging(frame.filtered_image(i).input)) roles.set(kColor);
    if (needs_staging(frame.filtered_image(i).output)) roles.set(kOutput);
  }
  return roles;
}

FrameImages::FrameImages(const CudaNetwork& network, const Plan& plan) : network_(network), plan_(plan) {
  if (plan.holding_bytes() > 0) holding_ = network.gpu().context().allocate(plan.holding_bytes());
  for (size_t role = 0; role < kImageRoles; ++role) {
    if (plan.staging_bytes[role] > 0) staging_[role].emplace(network.gpu(), plan.staging_bytes[role]);
  }
}

void FrameImages::begin(const Frame& frame, CUstream stream) {
  frame_ = frame;
  is_signed_ = coding_for(frame.kind).is_signed;
  stream_ = stream;
  in_launch_.reset();
  if (staging_[kOutput]) staging_[kOutput]->forget_downloads();
}

void FrameImages::finish() {
  if (staging_[kOutput]) staging_[kOutput]->finish();
}

Pixels FrameImages::input(ImageRole role, const std::optional<ImageView>& image, Rect rect) {
  if (!image) return {};
  if (needs_staging(image)) {
    in_launch_.set(role);
    // Sanitising an infinity looks one pixel further.
    const auto widened = [](Range range, int side) { return Range{range.begin - 1, range.end + 1}.within({0, side}); };
    return staging_[role]->upload(*image, role == kNormal || (role == kColor && is_signed_),
                                  {widened(rect.x, image->size.width), widened(rect.y, image->size.height)}, stream_);
  }
  Pixels pixels = pixels_of(*image);
  if (image->memory == MemoryKind::kHost) pixels.origin = network_.neutral_albedo();
  return pixels;
}

Pixels FrameImages::output(int filtered_image, Rect rect) {
  const ImageView image = frame_.filtered_image(filtered_image).output;
  if (!needs_staging(image)) return pixels_of(image);
  in_launch_.set(kOutput);
  return staging_[kOutput]->receive(image, is_signed_, rect);
}

void FrameImages::after_launch() {
  for (size_t role = 0; role < kImageRoles; ++role) {
    if (in_launch_[role]) role == kOutput ? staging_[role]->download(stream_) : staging_[role]->uploaded(stream_);
  }
  in_launch_.reset();
}

Pixels FrameImages::holding(int filtered_image) const {
  return pixels_of(ImageView::packed(static_cast<std::byte*>(holding_.get()) + plan_.holding_offset(filtered_image),
                                     plan_.holding, frame_.filtered_image(filtered_image).output.channels));
}

}  // namespace usp::cuda
