#include "run.h"

#include <bit>
#include <cstring>

namespace usp::web {

using js::Value;

std::optional<ImageView> view_from(Value image) {
  if (!image.present()) return {};
  const auto format = Format(image["format"].integer());
  const int element = element_bytes(format), stored = image["channels"].integer();
  const Value part = image["part"];
  const int first = part.at(0).integer();
  const bool is_reversed = first == 0 && image["blueFirst"].truth();
  ImageView view{
      .data = image["address"].address<std::byte>(),
      .size = {image["width"].integer(), image["height"].integer()},
      .channels = part.at(1).integer() - first,
      .format = format,
      .channel_stride = is_reversed ? -element : element,
      .pixel_stride = ptrdiff_t{element} * stored,
      .row_stride = image["bytesPerRow"].integer(),
      .memory = MemoryKind(image["memory"].integer()),
      .offset = static_cast<int64_t>(image["offset"].number()) + int64_t{element} * (is_reversed ? 2 : first),
      .encoding = ValueEncoding(image["encoding"].integer())};
  if (view.has_address()) view.data += std::exchange(view.offset, 0);
  return view;
}

std::optional<Rect> rect_from(Value rect) {
  if (!rect.present()) return {};
  return Rect{{rect.at(0).integer(), rect.at(1).integer()}, {rect.at(2).integer(), rect.at(3).integer()}};
}

Value to_js(Rect rect) {
  return Value::array(std::array{rect.x.begin, rect.x.end, rect.y.begin, rect.y.end}, [](int edge) { return edge; });
}

Value to_js(const FrameCensus& census) {
  using Counts = std::array<uint32_t, sizeof(FrameCensus) / sizeof(uint32_t)>;
  return Value::array(std::bit_cast<Counts>(census), [](uint32_t count) { return count; });
}

Run::Run(Value run) : copies_alpha(run["copiesAlpha"].truth()) {
  constexpr int kFirstLayer = 5;
  const Value images = run["images"], kinds = run["layerKinds"];
  const auto image = [&](int index) { return view_from(images.at(index)); };
  for (int i = 0; i < kinds.length(); ++i) {
    layers_.push_back({LayerKind(kinds.at(i).integer()), *image(kFirstLayer + 2 * i), *image(kFirstLayer + 2 * i + 1)});
  }
  request = {.frame = {Kind(run["kind"].integer()), *image(0), image(1), image(2), *image(3), image(4), layers_},
             .exposure = run["exposure"].optional<float>(),
             .region = rect_from(run["region"]),
             .counted = rect_from(run["counted"])};
  validate(request);
  copies_alpha &= request.frame.color.data != request.frame.output.data;
}

Operation operation_from(Value run) {
  Operation operation;
  std::memcpy(&operation, run["operation"].bytes().data(), sizeof operation);
  const Value images = run["images"];
  for (int i = 0; std::optional<ImageView> & source : operation.sources) source = view_from(images.at(i++));
  operation.target = *view_from(images.at(Operation::kMaxSources));
  operation.take_exposure(run["exposure"].optional<float>().value_or(1));
  return operation;
}

Value extent_of(const Job& job) {
  return Value::object(
      {{"bandRows", job.plan().band_rows}, {"work", job.total_work()}, {"workPerRow", job.work_per_row()}});
}

Value position_of(const Job& job) {
  return Value::object({{"workDone", job.work_done()}, {"rows", job.finished_rows()}, {"done", job.done()}});
}

Value operation_extent() { return Value::object({{"bandRows", 1}, {"work", 1}, {"workPerRow", 1}}); }

Value operation_position(int height) { return Value::object({{"workDone", 1}, {"rows", height}, {"done", true}}); }

}  // namespace usp::web
