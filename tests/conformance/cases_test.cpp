// Runs the cases of cases.json on every back end.
#include "conformance/cases.h"

#include <cctype>
#include <map>

#include "conformance/conformance.h"
#include "shot/shot.h"

namespace usp::test {
namespace {

// What the options of a run come to.
struct Call {
  ShotSettings settings;
  Request request;
  ValueEncoding albedo_encoding = ValueEncoding::kDefault, normal_encoding = ValueEncoding::kDefault;
  bool has_passes = false;  // the layers are those

  [[nodiscard]] bool needs_shot() const {
    return has_passes || settings.prefilter || settings.fireflies || settings.wrap.any() || settings.noise_kept > 0;
  }
};

// A case with an option that is not here is skipped.
const std::map<std::string, void (*)(Call&, const Json&)> kOptionSetters{
    {"quality", [](Call& to, const Json& v) { to.settings.network.quality = value_of<Quality>(kQualityWords, v); }},
    {"clean-guides", [](Call& to, const Json& v) { to.settings.network.clean_guides = v; }},
    {"memory-limit", [](Call& to, const Json& v) { to.settings.network.memory_limit = 1e6 * v.get<double>(); }},
    {"tallest-band", [](Call& to, const Json& v) { to.settings.network.tallest_band = v.get<int>(); }},
    {"input-scale", [](Call& to, const Json& v) { to.request.exposure = v.get<float>(); }},
    {"albedo-encoding",
     [](Call& to, const Json& v) { to.albedo_encoding = value_of<ValueEncoding>(kAlbedoEncodingWords, v); }},
    {"normal-encoding",
     [](Call& to, const Json& v) { to.normal_encoding = value_of<ValueEncoding>(kNormalEncodingWords, v); }},
    {"strength", [](Call& to, const Json& v) { to.settings.noise_kept = 1 - v.get<float>(); }},
    {"fireflies", [](Call& to, const Json& v) { to.settings.fireflies = v; }},
    {"passes", [](Call& to, const Json& v) { to.has_passes = v; }},
    {"prefilter", [](Call& to, const Json& v) { to.settings.prefilter = v; }},
    {"wrap",
     [](Call& to, const Json& v) {
       to.settings.wrap = {v == "x" || v == "xy", v == "y" || v == "xy"};
     }},
    {"region", [](Call& to, const Json& v) {
       const auto [x, y, width, height] = v.get<std::array<int, 4>>();
       to.request.region = Rect{{x, x + width}, {y, y + height}};
     }}};

Call call_of(const Json& run, const Device& device) {
  Call call;
  const Json& network = run.at("network");
  if (network.contains("weights")) {
    call.settings.network.weights = device.trained_weights(network["weights"]);
  } else if (!network.contains("trained")) {
    call.settings.network = custom_settings(network_of(run));
  }
  for (const auto& [name, value] : run.at("options").items()) kOptionSetters.at(name)(call, value);
  return call;
}

Image encoded_as(Image image, ValueEncoding encoding) {
  for (float& v : image.values) {
    if (encoding == ValueEncoding::kUnit) v = v / 2 + 0.5F;
    if (encoding == ValueEncoding::kSrgb) v = v <= 0.0031308F ? 12.92F * v : 1.055F * std::pow(v, 1 / 2.4F) - 0.055F;
  }
  return image;
}

// The images of a run in their formats. An output that is none of the inputs begins as NaN, if it has floats.
class StoredFrame {
 public:
  StoredFrame(const Json& run, const Call& call, Scene scene) : floats(std::move(scene)) {
    const bool is_signed = coding_for(floats.kind).is_signed;
    const Size size = floats.color.size;
    const int ahead = run.value("rowsAhead", 0);
    frame.kind = floats.kind;
    frame.color = put(floats.color, format_of(run, "color"), is_signed, ValueEncoding::kDefault, ahead);
    if (floats.albedo) frame.albedo = put(*floats.albedo, format_of(run, "albedo"), false, call.albedo_encoding);
    if (floats.normal) frame.normal = put(*floats.normal, format_of(run, "normal"), true, call.normal_encoding);

    if (ahead > 0 || run.contains("output")) {
      frame.output = run.value("output", "color") == "normal" ? *frame.normal : frame.color;
      frame.output.data += ahead * frame.output.row_stride;
    } else {
      const Format format = format_of(run, "output");
      Image blank(size, floats.color.channels, format == Format::kFloat ? NAN : 0);
      frame.output = put(blank, format, is_signed, ValueEncoding::kDefault);
    }

    if (floats.coverage)
      frame.coverage = put(*floats.coverage, format_of(run, "coverage"), false, ValueEncoding::kDefault);
    for (auto& [kind, image] : floats.layers) {
      const ImageView input = put(image, format_of(run, "layers"), false, ValueEncoding::kDefault);
      Image blank(size, image.channels, NAN);
      layers_.push_back(
          {kind, input, run.contains("output") ? input : put(blank, Format::kFloat, false, ValueEncoding::kDefault)});
    }
    frame.layers = layers_;
  }

  Scene floats;  // what the inputs stand for
  Frame frame;

 private:
  ImageView put(Image& image, Format format, bool is_signed, ValueEncoding encoding, int spare_rows = 0) {
    const size_t row_bytes = size_t{1} * image.size.width * image.channels * element_bytes(format);
    std::byte* data = memories_.emplace_back(row_bytes * (image.size.height + spare_rows)).data();
    ImageView view = ImageView::packed(data, image.size, image.channels, format);
    store(encoded_as(image, encoding), view, is_signed);
    if (format != Format::kFloat) image = load(view, is_signed);
    view.encoding = encoding;
    return view;
  }

  std::vector<std::vector<std::byte>> memories_;
  std::vector<FrameLayer> layers_;
};

struct Outcome {
  Scene floats;
  Image image;
  Report report;
  std::vector<Image> layers;
};

class CaseTest : public OnTarget {
 public:
  CaseTest(const Target& target, const Case& tested) : target_(target), case_(tested) {}

 private:
  enum class Reuse { kNever, kIfAlike };

  [[nodiscard]] const Target& target() const override { return target_; }

  void SetUp() override {
    for (const Json& run : case_.runs) {
      if (run.contains("skip")) GTEST_SKIP() << run["skip"].get<std::string>();
      if (run.at("expect").value("matches", "") == "cpu" && target().device == "cpu")
        GTEST_SKIP() << "the CPU is this case's reference";
      for (const auto& [name, value] : run.at("options").items()) {
        if (!kOptionSetters.contains(name)) GTEST_SKIP() << "the native runner has no option '" << name << "'";
      }
    }
    OnTarget::SetUp();
    if (device_ && family_of(case_.runs[0]) == Family::kPyramid && !device_->backend().has_pyramid())
      GTEST_SKIP() << "this back end does not run our networks";
  }

  void TearDown() override {
    kept_.reset();
    OnTarget::TearDown();
  }

  void TestBody() override {
    for (const Json& run : case_.runs) {
      SCOPED_TRACE(run.dump());
      const Outcome outcome = perform(run, Reuse::kIfAlike);
      for (const auto& [name, wanted] : run.at("expect").items()) expect(name, wanted, run, outcome);
      for (const Json& variant : run.at("same")) {
        SCOPED_TRACE(variant.dump());
        const Json other_run = patched(run, variant), own = variant.value("expect", Json::object());
        const Outcome other = perform(other_run);
        EXPECT_TRUE(other.image.values == outcome.image.values);
        for (size_t i = 0; i < other.layers.size(); ++i)
          EXPECT_TRUE(other.layers[i].values == outcome.layers.at(i).values) << "layer " << i + 1;
        for (const auto& [name, wanted] : own.items()) expect(name, wanted, other_run, other);
      }
    }
  }

  Outcome perform(const Json& run, Reuse reuse = Reuse::kNever) { return perform(run, scene_of(run), reuse); }

  Outcome perform(const Json& run, Scene scene, Reuse reuse, const std::shared_ptr<Device>& other_device = nullptr) {
    Call call = call_of(run, *device_);
    const StoredFrame stored(run, call, std::move(scene));
    call.request.frame = stored.frame;
    call.settings.kind = stored.frame.kind;
    if (!other_device) call.settings.network.precision = target().precision;
    const std::shared_ptr<Device>& device = other_device ? other_device : device_;

    const auto complete = [&](auto&& denoiser, const auto& request) {
      denoiser.prepare(request);
      denoiser.run({});
      const Image image = load(stored.frame.output, coding_for(stored.frame.kind).is_signed);
      Outcome outcome{stored.floats, image, image.values.empty() ? Report{} : denoiser.report()};
      for (const FrameLayer& layer : stored.frame.layers) outcome.layers.push_back(load(layer.output));
      return outcome;
    };
    if (call.needs_shot()) {
      ShotRequest request{call.request};
      for (const auto& [kind, input, output] : std::exchange(request.main.frame.layers, {}))
        request.passes.push_back({input, output, kind == LayerKind::kMatte});
      return complete(Shot(device, call.settings), request);
    }
    if (reuse == Reuse::kNever) return complete(Denoiser(device, call.settings.network), call.request);

    Json key = Json::array({run.at("network"), run.at("guides"), run.at("options")});
    key[2].erase("input-scale");
    if (key != kept_key_) kept_.emplace(device, call.settings.network);
    kept_key_ = key;
    return complete(*kept_, call.request);
  }

  void expect(const std::string& name, const Json& wanted, const Json& run, const Outcome& outcome) {
    const auto& [floats, image, report, layers] = outcome;
    if (name == "matches") {
      expect_match(wanted, run, outcome);
    } else if (name == "rounds") {
      expect_rounded_once(run, outcome);
    } else if (name == "meetsLimit") {
      expect_limit_met(wanted.get<double>() * static_cast<double>(report.bytes), run);
    } else if (name == "steady") {
      const uint64_t allocated = device_->backend().ledger().counts().bytes_ever;
      perform(run, Reuse::kIfAlike);
      EXPECT_GT(allocated, 0U);
      EXPECT_EQ(device_->backend().ledger().counts().bytes_ever, allocated);
    } else if (name == "centre") {
      for (int c = 0; c < image.channels; ++c) {
        if (wanted[c].is_null()) continue;
        const float value = image.at(image.size.width / 2, image.size.height / 2, c);
        EXPECT_GT(value, number_of(wanted[c][0]));
        EXPECT_LT(value, number_of(wanted[c][1]));
      }
    } else if (name == "mended") {
      static constexpr auto kRoles = std::to_array<std::string_view>({"color", "albedo", "normal"});
      for (const auto& [role, counts] : wanted.items()) {
        const Census& census = report.census[value_of<size_t>(kRoles, role)];
        EXPECT_EQ(Json::array({census.nan, census.infinite, census.clamped}).dump(), counts.dump()) << role;
      }
    } else if (name == "all") {
      EXPECT_THAT(image.values, ::testing::Each(wanted.get<float>()));
    } else if (name == "values") {
      for (const Json& area : wanted) expect_values(area, outcome);
    } else if (name == "finite") {
      EXPECT_TRUE(all_finite(image));
    } else if (name == "empty") {
      EXPECT_EQ(image.size, floats.color.size);
      EXPECT_TRUE(image.values.empty());
    } else if (name == "model") {
      EXPECT_EQ(report.model, wanted.get<std::string>());
    } else if (name == "note") {
      EXPECT_THAT(report.note, ::testing::HasSubstr(wanted.get<std::string>()));
    } else if (name == "columnsAbove") {
      EXPECT_GT(report.columns, wanted.get<int>());
    } else {
      ADD_FAILURE() << "the native runner cannot expect '" << name << "'";
    }
  }

  // The colour, and then the layers.
  static std::vector<Image> images_of(const Outcome& outcome) {
    std::vector<Image> images = outcome.layers;
    images.insert(images.begin(), outcome.image);
    return images;
  }

  std::vector<Image> expected_from(const std::string& source, const Json& run, const Outcome& outcome) {
    if (source == "cpu") return images_of(perform(run, scene_of(run), Reuse::kNever, open_device("cpu")));
    if (source == "whole")
      return images_of(perform(patched(run, Json::parse(R"({"options": {"memory-limit": null, "region": null}})"))));
    const Call call = call_of(run, *device_);
    const auto& weights = call.settings.network.weights;
    const Model model(weights ? weights : device_->trained_weights(outcome.report.model));
    if (model.family() == Family::kPyramid) return reference_filter(model, outcome.floats, call.request.exposure);
    Scene alone = outcome.floats;
    std::vector images{reference_denoise(model, alone, call.request.exposure)};
    for (const auto& layer : outcome.floats.layers) {
      alone.color = layer.image;
      images.push_back(reference_denoise(model, alone, call.request.exposure));
    }
    return images;
  }

  void expect_match(const std::string& source, const Json& run, const Outcome& outcome) {
    const Rect region = call_of(run, *device_).request.region.value_or(outcome.image.size.rect());
    const std::vector<Image> results = images_of(outcome), expected = expected_from(source, run, outcome);
    for (size_t i = 0; i < results.size(); ++i) {
      SCOPED_TRACE(i == 0 ? "the colour" : join("layer ", i));
      const bool is_matte = i > 0 && outcome.floats.layers[i - 1].kind == LayerKind::kMatte;
      const Kind kind = is_matte ? Kind::kLdr : outcome.floats.kind;
      const Image result = results[i].crop(region), right = expected.at(i).crop(region);
      expect_close(result, right, kind, family_of(run));
      // The measure of HDR takes what is negative as black.
      if (family_of(run) == Family::kPyramid && std::ranges::max(right.values) < 0)
        expect_close(result.times(-1), right.times(-1), kind, Family::kPyramid);
      const auto written = std::ranges::count_if(results[i].values, [](float value) { return !std::isnan(value); });
      EXPECT_EQ(written, result.channels * region.x.size() * region.y.size());
    }
  }

  static void expect_values(const Json& area, const Outcome& outcome) {
    const Image image = images_of(outcome).at(area.value("layer", 0));
    const auto range = [&](const char* axis, int side) {
      const auto [begin, end] = area.value(axis, std::array{0, side});
      return Range{begin, end};
    };
    const auto [least, most] =
        std::ranges::minmax(image.crop({range("x", image.size.width), range("y", image.size.height)}).values);
    EXPECT_GE(least, number_of(area.at("within").at(0))) << area.dump();
    EXPECT_LE(most, number_of(area.at("within").at(1))) << area.dump();
  }

  void expect_rounded_once(const Json& run, const Outcome& outcome) {
    Json in_floats = run;
    in_floats["formats"].clear();
    const Image expected = perform(in_floats, outcome.floats, Reuse::kIfAlike).image;
    const bool in_bytes = format_of(run, "output") == Format::kUint8;
    const double range = coding_for(outcome.floats.kind).is_signed ? 2 : 1;
    const double most = tolerance(target().tolerances, in_bytes ? "byteError" : "halfError");
    for (size_t i = 0; i < expected.values.size(); ++i) {
      const double value = expected.values[i], step = in_bytes ? range / 255 : std::max(value, 0.01) * 0x1p-10;
      ASSERT_LT(std::abs(outcome.image.values[i] - value) / step, most) << i;
    }
  }

  void expect_limit_met(double limit, Json run) {
    kept_.reset();
    kept_key_ = nullptr;
    run["options"]["memory-limit"] = limit / 1e6;
    EXPECT_LE(perform(run).report.bytes, limit);
    EXPECT_LE(device_->backend().ledger().counts().peak_bytes, limit);
    run["options"].erase("memory-limit");
    EXPECT_GT(perform(run).report.bytes, limit);
  }

  const Target& target_;
  const Case& case_;
  std::optional<Denoiser> kept_;  // from one run to the next, while `kept_key_` says that it suits
  Json kept_key_;
};

// "any size works" becomes "AnySizeWorks".
std::string test_name(const std::string& words) {
  std::string name;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] != ' ') name += i == 0 || words[i - 1] == ' ' ? static_cast<char>(std::toupper(words[i])) : words[i];
  }
  return name;
}

// As Cases.AnySizeWorks/Cpu, like the tests that take a target as their parameter.
[[maybe_unused]] const bool kCasesAreRegistered = [] {
  for (const Case& tested : cases()) {
    for (const Target& target : kTargets) {
      ::testing::RegisterTest("Cases", join(test_name(tested.name), "/", target.label).c_str(), nullptr, nullptr,
                              __FILE__, __LINE__, [&] { return new CaseTest(target, tested); });
    }
  }
  return true;
}();

}  // namespace
}  // namespace usp::test
