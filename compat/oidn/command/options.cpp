#include "oidn/command/options.h"

#include <charconv>
#include <vector>

#include "files/text.h"

namespace usp::oidn::command {

const std::string_view kUsage = R"(oidnDenoise by Unspeckle, with the options of Open Image Denoise's command

usage: oidnDenoise --hdr FILE [--alb FILE [--nrm FILE]] -o FILE [OPTION...]

Images are PFM, PHM, EXR, PNG, JPEG, TIFF, Radiance, or PPM (written only).
  --hdr FILE, --ldr FILE    the colour, of high or low dynamic range
  --dir FILE                a directional lightmap
  --alb FILE, --nrm FILE    the guides; or without a colour, the image to denoise
  -o, --output FILE         the result
  -r, --ref FILE            fail unless the result is close to this image
  --maxerror NUMBER         the mean relative error that --ref allows

  -f, --filter NAME         RT (the default) or RTLightmap
  -q, --quality NAME        default, high (h), balanced (b) or fast (f)
  --srgb                    the image to denoise is display-encoded, and stays so
  --clean_aux               the guides have no noise
  --is, --input_scale X     the exposure, in place of a measured one
  -w, --weights FILE        your own trained model

  -d, --device NAME|ID      default, cpu, cuda, or an id from --list_devices
  --ld, --list_devices
  -t, --type float|half     the images' format in memory
  --buffer KIND             their storage: host, device or managed
  --inplace                 denoise into the input's memory
  --threads N, --affinity 0|1, --maxmem MB
  -n RUNS                   repeat, and fail unless all results are the same
  -v, --verbose 0-3
  -h, --help
)";

namespace {

using files::refuse;

// Intel's syntax is none that a parsing library knows: an option has any number of dashes, whatever its length.
class Words {
 public:
  explicit Words(std::span<const std::string> words) : rest_(words) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  void next_option() {
    option_ = take();
    if (!option_.starts_with('-')) refuse("{} is not an option; see --help", quote(option_));
  }
  [[nodiscard]] bool is(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, option_.substr(std::min(option_.find_first_not_of('-'), option_.size()))) > 0;
  }
  [[noreturn]] void refuse_option() const { refuse("there is no option {}; see --help", quote(option_)); }

  std::string text() {
    if (empty() || rest_[0][0] == '-') refuse("{} needs a value", option_);
    return std::string(take());
  }

  template <class Number>
  Number number() {
    const std::string value = text();
    Number parsed{};
    const char* const last = value.data() + value.size();
    const auto [end, error] = std::from_chars(value.data() + (value[0] == '+' ? 1 : 0), last, parsed);
    if (error != std::errc() || end != last) refuse("{} needs a number, not {}", option_, quote(value));
    return parsed;
  }

  [[nodiscard]] bool number_follows() const { return !empty() && rest_[0][0] >= '0' && rest_[0][0] <= '9'; }

  // Whatever its case.
  template <class Value>
  Value choice(const std::vector<std::pair<std::string_view, Value>>& choices) {
    const std::string given = text();
    std::string names;
    for (const auto& [name, value] : choices) {
      if (files::lower_case(given) == files::lower_case(std::string(name))) return value;
      names += join(names.empty() ? "" : ", ", name);
    }
    refuse("{} cannot be {}; the choices are {}", option_, quote(given), names);
  }

 private:
  std::string_view take() { return std::exchange(rest_, rest_.subspan(1))[0]; }

  std::span<const std::string> rest_;
  std::string_view option_;
};

void read_device(Words& words, Options& options) {
  options.device_id = words.number_follows() ? std::optional(words.number<int>()) : std::nullopt;
  if (options.device_id) return;
  std::vector<std::pair<std::string_view, DeviceType>> types;
  types.reserve(kDeviceNames.size());
  for (const std::string_view name : kDeviceNames) types.emplace_back(name, static_cast<DeviceType>(types.size()));
  options.device_type = words.choice(types);
}

void read_option(Words& words, Options& options) {
  words.next_option();
  if (words.is({"hdr", "ldr"})) {
    options.hdr = words.is({"hdr"});
    options.color = words.text();
  } else if (words.is({"dir"})) {
    options.directional = true;
    options.color = words.text();
  } else if (words.is({"alb", "albedo"})) {
    options.albedo = words.text();
  } else if (words.is({"nrm", "normal"})) {
    options.normal = words.text();
  } else if (words.is({"o", "out", "output"})) {
    options.output = words.text();
  } else if (words.is({"r", "ref", "reference"})) {
    options.reference = words.text();
  } else if (words.is({"maxerror", "maxError", "max_error", "maxerr"})) {
    options.max_error = words.number<double>();
  } else if (words.is({"f", "filter"})) {
    options.filter = words.text();
  } else if (words.is({"q", "quality"})) {
    options.quality = words.choice<int>({{"default", kQualityDefault},
                                         {"high", kQualityHigh},
                                         {"h", kQualityHigh},
                                         {"balanced", kQualityBalanced},
                                         {"b", kQualityBalanced},
                                         {"fast", kQualityFast},
                                         {"f", kQualityFast}});
  } else if (words.is({"srgb"})) {
    options.srgb = true;
  } else if (words.is({"clean_aux", "clean-aux", "cleanAux", "cleanaux"})) {
    options.clean_guides = true;
  } else if (words.is({"is", "input_scale", "input-scale", "inputScale", "inputscale"})) {
    options.input_scale = words.number<float>();
  } else if (words.is({"w", "weights"})) {
    options.weights = words.text();
  } else if (words.is({"d", "dev", "device"})) {
    read_device(words, options);
  } else if (words.is({"ld", "list_devices", "list-devices", "listDevices", "listdevices"})) {
    options.action = Action::kListDevices;
  } else if (words.is({"t", "type"})) {
    options.format = words.choice<Format>({{"float", Format::kFloat},
                                           {"f", Format::kFloat},
                                           {"fp32", Format::kFloat},
                                           {"half", Format::kHalf},
                                           {"h", Format::kHalf},
                                           {"fp16", Format::kHalf}});
  } else if (words.is({"buffer"})) {
    options.storage =
        words.choice<Storage>({{"host", Storage::kHost}, {"device", Storage::kDevice}, {"managed", Storage::kManaged}});
  } else if (words.is({"inplace"})) {
    options.in_place = true;
  } else if (words.is({"threads"})) {
    options.threads = words.number<int>();
  } else if (words.is({"affinity"})) {
    options.affinity = words.number<int>();
  } else if (words.is({"maxmem", "maxMemoryMB"})) {
    options.max_megabytes = words.number<int>();
  } else if (words.is({"n"})) {
    options.runs = std::max(words.number<int>(), 1);
  } else if (words.is({"v", "verbose"})) {
    options.verbose = words.number<int>();
  } else if (words.is({"h", "help"})) {
    options.action = Action::kHelp;
  } else {
    words.refuse_option();
  }
}

}  // namespace

Options parse_options(std::span<const std::string> words) {
  Options options{.action = words.empty() ? Action::kHelp : Action::kDenoise};
  for (Words rest(words); !rest.empty() && options.action == Action::kDenoise;) read_option(rest, options);
  return options;
}

}  // namespace usp::oidn::command
