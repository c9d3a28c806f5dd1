#include "conformance/cases.h"

#include <fstream>
#include <map>

#include "conformance/tolerances.h"

namespace usp::test {
namespace {

const Json& case_file() {
  static const Json kFile = Json::parse(std::ifstream(UNSPECKLE_CONFORMANCE_DIR "/cases.json"));
  return kFile;
}

void expand(const Json& parent, const Json& entry, std::vector<Json>& runs) {
  Json run = patched(patched(parent, entry), entry.value("native", Json::object()));
  run.erase("native");
  run.erase("web");
  for (const char* list : {"each", "by"}) {
    if (!run.contains(list)) continue;
    const Json variants = run[list];
    run.erase(list);
    for (const Json& variant : variants) expand(run, variant, runs);
    return;
  }
  runs.push_back(run);
}

void set_pixels(Image& image, const Json& edit) {
  const auto steps = [&](const char* axis, int length) {
    std::vector<int> range = edit.value(axis, std::vector{0, length});
    range.resize(3, 1);
    return range;
  };
  const std::vector<int> across = steps("x", image.size.width), down = steps("y", image.size.height);
  const Json& values = edit.at("set");
  for (int c = 0; c < std::min(image.channels, static_cast<int>(values.size())); ++c) {
    if (values[c].is_null()) continue;
    const float value = number_of(values[c]);
    for (int y = down[0]; y < down[1]; y += down[2]) {
      for (int x = across[0]; x < across[1]; x += across[2]) image.at(x, y, c) = value;
    }
  }
}

void apply_edit(Image& image, const Json& edit, Random& random) {
  const auto any = [&](size_t count) { return random.between(0, static_cast<int>(count) - 1); };
  if (edit.contains("scatter")) {
    const Json& among = edit.at("among");
    for (int left = edit["scatter"]; left > 0; --left)
      image.values[any(image.values.size())] = number_of(among[any(among.size())]);
  } else if (edit.contains("every")) {
    for (size_t i = 0; i < image.values.size(); i += edit["every"].get<size_t>()) image.values[i] = edit.at("value");
  } else if (edit.contains("set")) {
    set_pixels(image, edit);
  } else {
    const float factor = edit.at("times"), offset = edit.value("plus", 0.0F);
    for (float& value : image.values) value = value * factor + offset;
  }
}

bool has_guide(const Json& run, const char* role) {
  const Json& guides = run.at("guides");
  return std::find(guides.begin(), guides.end(), role) != guides.end();
}

}  // namespace

const std::vector<Case>& cases() {
  static const std::vector<Case> kCases = [] {
    std::vector<Case> all;
    for (const Json& entry : case_file().at("cases")) {
      all.push_back({entry.at("name")});
      expand(case_file().at("defaults"), entry, all.back().runs);
    }
    return all;
  }();
  return kCases;
}

double tolerance(const std::string& row, const std::string& measure) {
  return case_file().at("tolerances").at(row).at(measure);
}

Json patched(Json target, const Json& patch) {
  target.merge_patch(patch);
  return target;
}

float number_of(const Json& value) {
  return value.is_string() ? std::stof(value.get<std::string>()) : value.get<float>();
}

Format format_of(const Json& run, const std::string& role) {
  static constexpr auto kFormatWords = std::to_array<std::string_view>({"float32", "float16", "uint8"});
  const Json& formats = run.at("formats");
  if (role == "output" && !formats.contains(role)) return format_of(run, "color");
  return value_of<Format>(kFormatWords, formats.value(role, "float32"));
}

Scene scene_of(const Json& run) {
  const Size size{run.at("size").at(0), run.at("size").at(1)};
  Scene scene = make_scene(size, 2, value_of<Kind>(kKindWords, run.value("kind", "hdr")));
  scene.color = scene.color.times(run.at("brightness"));

  std::map<std::string, Image*> images{{"color", &scene.color}, {"albedo", &*scene.albedo}, {"normal", &*scene.normal}};
  if (run.value("coverage", false)) images["coverage"] = &scene.coverage.emplace(size, 1, 1);
  const Json layers = run.value("layers", Json::array());
  scene.layers.reserve(layers.size());
  for (const Json& layer : layers) {
    const bool is_light = layer.at("kind") == "light";
    const auto seed = static_cast<uint32_t>(2 + scene.layers.size());
    const Image painted = make_scene(size, 0, is_light ? scene.kind : Kind::kLdr, seed).color;
    scene.layers.push_back(
        {is_light ? LayerKind::kLight : LayerKind::kMatte, painted.first_channels(layer.at("channels"))});
    images[join("layer", scene.layers.size())] = &scene.layers.back().image;
  }
  Random random(1);
  for (const Json& edit : run.at("edits")) apply_edit(*images.at(edit.value("image", "color")), edit, random);
  for (const auto& [role, count] : run.at("channels").items())
    *images.at(role) = images.at(role)->first_channels(count);

  if (!has_guide(run, "albedo")) scene.albedo.reset();
  if (!has_guide(run, "normal")) scene.normal.reset();
  return scene;
}

Family family_of(const Json& run) {
  return run.at("network").value("family", "") == "pyramid" ? Family::kPyramid : Family::kDirect;
}

TestNetwork network_of(const Json& run) {
  if (family_of(run) == Family::kPyramid) {
    TestNetwork network = tiny_pyramid();
    for (const std::string& head : network.graph.logits) {
      for (float& bias : network.tensor(head + ".bias").values)
        bias = 0.3F + (bias - 0.3F) * run["network"].value("spread", 1.0F);
    }
    return network;
  }
  TestNetwork network = tiny_unet(has_guide(run, "normal") ? 9 : has_guide(run, "albedo") ? 6 : 3);
  for (const auto& [field, value] : run.at("network").items()) {
    if (field != "level") fail(Fault::kInvalidArgument, "the native runner's networks have no '", field, "'");
    std::ranges::fill(network.tensor("dec_conv0.bias").values, value.get<float>());
  }
  return network;
}

}  // namespace usp::test
