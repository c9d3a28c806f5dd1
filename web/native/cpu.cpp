// The CPU back end, for a worker that denoises one strip of an image. src/wasm/protocol.ts has the types.
#include "backend/cpu/cpu_backend.h"
#include "backend/host_operator.h"
#include "image/exposure.h"
#include "image/pixels.h"
#include "run.h"

namespace usp::web {
namespace {

using js::Value;

// A narrower strip would be mostly overlap.
constexpr int kNarrowestStrip = 128;

Value to_js(Range range) { return Value::object({{"begin", range.begin}, {"end", range.end}}); }

void copy_alpha(ImageView from, ImageView to, Rect rect) {
  for (ImageView* view : {&from, &to}) {
    view->data += 3 * view->channel_stride;
    view->channels = 1;
  }
  std::array<float, size_t{3} * kMaxRun> rgb{};
  for_each_run(rect, [&](Range x, int y, size_t /*at*/) {
    read_pixels(from, x, y, false, rgb.data());
    write_pixels(to, x, y, false, rgb.data());
  });
}

// Copies of the images of the latest run, by their numbers. A worker does one run at a time, and gets
// its images in rising order, so the first drops all others.
std::vector<std::vector<std::byte>> images;

class StripNetwork {
 public:
  explicit StripNetwork(std::vector<std::byte> file)
      : model_(std::make_shared<TensorArchive>(std::move(file))),
        program_(lower(model_)),
        backend_(cpu::open(1)),
        network_(backend_->load(program_, Precision::kFloat32, {})) {}

  // Each strip's input starts on the grid and holds all that its output depends on, so there are no seams.
  [[nodiscard]] Value split(Range columns, int width, int most) const {
    const int grid = program_.alignment();
    const int step = round_up(divide_up(columns.size(), std::clamp(columns.size() / kNarrowestStrip, 1, most)), grid);
    const Value strips = Value::empty_array();
    for (int x = columns.begin; x < columns.end; x += step) {
      const Range output = Range{x, x + step}.within(columns), support = program_.support(output);
      // Sanitising an infinity looks one pixel further.
      const Range input{round_down(std::max(support.begin - 1, 0), grid),
                        std::min(round_up(support.end + 1, grid), width)};
      strips.push(Value::object({{"input", to_js(input)}, {"output", to_js(output)}}));
    }
    return strips;
  }

  // The run brings its exposure, which is that of the whole image.
  void begin(Value given, uint64_t memory_limit) {
    const Run& run = run_.emplace(given);
    if (run.copies_alpha) copy_alpha(run.request.frame.color, run.request.frame.output, run.request.wanted());
    job_.prepare(run.request, memory_limit);
  }

  Value next_band() {
    job_.run_slice(job_.paced_rows(), {});
    return Value::object({{"rows", job_.finished_rows()},
                          {"fraction", static_cast<double>(job_.work_done()) / static_cast<double>(job_.total_work())},
                          {"done", job_.done()}});
  }

  Value finish() {
    job_.finish();
    const Results results = job_.results();
    return Value::object(
        {{"stageMilliseconds", Value::array(results.stage_seconds, [](double seconds) { return 1000 * seconds; })},
         {"census", web::to_js(results.census)}});
  }

  void release() { job_.release(); }

 private:
  Model model_;
  Program program_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Network> network_;
  std::optional<Run> run_;
  Job job_{program_, *network_};
};

}  // namespace

USP_JS_FUNCTION(load) { return Value::make<StripNetwork>(in.at(0).bytes()); }

USP_JS_FUNCTION(split) {
  return in.at(0).as<StripNetwork>().split(rect_from(in.at(1))->x, in.at(2).integer(), in.at(3).integer());
}

USP_JS_FUNCTION(measureExposure) {
  std::vector<std::byte> pixels = in.at(1).bytes();
  ImageView color = *view_from(in.at(0));
  color.data = pixels.data();
  return measure_exposure(color);
}

USP_JS_FUNCTION(put) {
  const auto image = static_cast<size_t>(in.at(0).integer());
  images.resize(image + 1);
  images[image] = std::vector<std::byte>();  // first, so that the two never add up
  return reinterpret_cast<uintptr_t>((images[image] = in.at(1).bytes()).data());
}

USP_JS_FUNCTION(take) {
  const std::span pixels(images.at(in.at(0).integer()));
  return Value::copy_of(pixels.subspan(in.at(1).integer(), in.at(2).integer()));
}

USP_JS_FUNCTION(operate) {
  ThreadPool one_thread(1);
  HostOperator(one_thread).run(operation_from(in.at(0)), nullptr);
  return {};
}

USP_JS_FUNCTION(begin) {
  in.at(0).as<StripNetwork>().begin(in.at(1), static_cast<uint64_t>(in.at(2).number()));
  return {};
}

USP_JS_FUNCTION(nextBand) { return in.at(0).as<StripNetwork>().next_band(); }

USP_JS_FUNCTION(finish) { return in.at(0).as<StripNetwork>().finish(); }

USP_JS_FUNCTION(release) {
  in.at(0).as<StripNetwork>().release();
  return {};
}

}  // namespace usp::web
