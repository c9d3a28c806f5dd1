// A device and one denoiser on it, for images that are given by address.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "process.h"
#include "workflow/custom_model.h"
#include "workflow/denoise_options.h"

namespace usp::python {
namespace {

// Address, height, width, channels, their three strides, format and memory.
using Pixels = std::tuple<uintptr_t, uint32_t, uint32_t, uint32_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, int32_t, int32_t>;
// Input, output, whether it is alpha, its sum, and whether it has weights of its own.
using PassPixels = std::tuple<Pixels, Pixels, bool, uint32_t, bool>;

unspeckle::Image to_image(const Pixels& pixels) {
  unspeckle::Image image;
  uintptr_t address = 0;
  std::tie(address, image.height, image.width, image.channels, image.row_stride, image.pixel_stride,
           image.channel_stride, image.format, image.memory) = pixels;
  image.data = std::bit_cast<void*>(address);
  return image;
}

unspeckle_encoding to_encoding(std::optional<ValueEncoding> stated) {
  return static_cast<unspeckle_encoding>(stated.value_or(ValueEncoding::kDefault));
}

nb::dict to_dict(const unspeckle::Statistics& statistics) {
  nb::dict dict;
  dict["sum"] = statistics.sum;
  dict["smallest"] = statistics.smallest;
  dict["smallest_at"] = nb::make_tuple(statistics.smallest_x, statistics.smallest_y);
  dict["largest"] = statistics.largest;
  dict["largest_at"] = nb::make_tuple(statistics.largest_x, statistics.largest_y);
  dict["bad_pixels"] = statistics.bad_pixels;
  return dict;
}

nb::dict to_dict(const workflow::LayerTime& layer) {
  nb::dict dict;
  dict["name"] = to_str(layer.name);
  dict["seconds"] = layer.seconds;
  dict["multiply_adds"] = layer.multiply_adds;
  return dict;
}

class Engine {
 public:
  // The arguments after `asked` are those that the arrays decide, and those that files do not have.
  Engine(const workflow::DenoiseOptions& asked, const std::string& device_name, unspeckle_kind kind,
         unspeckle_temporal temporal, bool statistics, float slice_milliseconds, std::array<uint32_t, 2> slice_rows)
      : wants_statistics_(statistics), selection_(asked.selection) {
    workflow::EngineSettings settings = asked.engine;
    settings.device = device_name;
    settings = usable_settings(settings);

    unspeckle::Options options = asked.for_library();
    options.kind = kind;
    options.statistics = statistics ? 1 : 0;
    options.slice_milliseconds = slice_milliseconds;
    options.fewest_slice_rows = slice_rows[0];
    options.most_slice_rows = slice_rows[1];
    options.temporal = temporal;
    const UnlockedRun unlocked{nb::none()};
    const unspeckle::Device device = settings.make_device();
    device_ = workflow::describe(device);
    denoiser_.reset(new unspeckle::Denoiser(
        workflow::make_denoiser(device, options, asked.weights, asked.model, asked.calibration)));
  }

  // The first of `passes` is the colour. `guides` are the albedo, the normal, both vectors, the depth and coverage.
  void run(bool only_adds, const std::vector<PassPixels>& passes, const std::array<std::optional<Pixels>, 6>& guides,
           std::array<uint32_t, 4> region, float input_scale, int64_t number, uintptr_t stream, nb::handle progress) {
    unspeckle::Frame frame;
    for (const auto& [input, output, is_alpha, sum, own_weights] : passes) {
      frame.passes.push_back({to_image(input), to_image(output), is_alpha, sum, own_weights});
    }
    frame.color = frame.passes.at(0).input;
    frame.output = frame.passes[0].output;
    frame.passes.erase(frame.passes.begin());
    for (size_t i = 0; auto* guide : {&frame.albedo, &frame.normal, &frame.to_previous, &frame.to_next, &frame.depth,
                                      &frame.coverage}) {
      if (const std::optional<Pixels>& given = guides[i++]) *guide = to_image(*given);
    }
    frame.region = {region[0], region[1], region[2], region[3]};
    frame.input_scale = input_scale;
    frame.number = number;
    frame.albedo_encoding = to_encoding(selection_.albedo_encoding);
    frame.normal_encoding = to_encoding(selection_.normal_encoding);
    frame.cuda_stream = std::bit_cast<void*>(stream);
    has_statistics_ = wants_statistics_ && frame.color.width > 0 && frame.color.height > 0;

    UnlockedRun unlocked(progress);
    frame.progress = [&](double fraction) {
      unlocked.report(fraction);
      return true;
    };
    only_adds ? denoiser_->add_frame(frame) : denoiser_->denoise(frame);
  }

  [[nodiscard]] nb::dict report() const {
    const workflow::Run run = [&] {
      const UnlockedRun unlocked{nb::none()};  // this waits for a GPU
      return workflow::latest_run(*denoiser_);
    }();
    nb::list layers;
    for (const workflow::LayerTime& layer : run.layers) layers.append(to_dict(layer));
    nb::dict dict;
    dict["device"] = to_str(device_);
    dict["model"] = to_str(run.model);
    dict["precision"] = run.precision;
    dict["note"] = denoiser_->report().note;
    dict["input_scale"] = run.input_scale;
    dict["seconds"] = run.seconds;
    dict["memory_bytes"] = run.memory_bytes;
    dict["layers"] = layers;
    dict["statistics"] = has_statistics_ ? nb::object(to_dict(denoiser_->statistics())) : nb::none();
    return dict;
  }

  [[nodiscard]] bool report_is_ready() const { return denoiser_->report_is_ready(); }

  // Once the report is ready.
  [[nodiscard]] nb::list findings() const {
    nb::list list;
    for (const unspeckle::Finding& found : denoiser_->findings()) {
      list.append(nb::make_tuple(found.kind, found.input, found.pass, found.nan_values, found.infinite_values,
                                 found.clamped_values, found.text));
    }
    return list;
  }

 private:
  bool wants_statistics_, has_statistics_ = false;
  workflow::Selection selection_;  // for its encodings
  std::string device_;
  ProcessOwned<unspeckle::Denoiser> denoiser_;
};

}  // namespace

void bind_engine(nb::module_& module) {
  using nb::arg;
  nb::class_<Engine>(module, "Engine")
      .def(nb::init<const workflow::DenoiseOptions&, const std::string&, unspeckle_kind, unspeckle_temporal, bool,
                    float, std::array<uint32_t, 2>>())
      .def("run", &Engine::run, arg(), arg(), arg(), arg(), arg(), arg(), arg(), arg().none())
      .def("report", &Engine::report)
      .def("report_is_ready", &Engine::report_is_ready)
      .def("findings", &Engine::findings);
}

}  // namespace usp::python
