// Lets training/tests/test_engines_reference.py hold the reference of this folder to that of training/.
//
//     print_reference WEIGHTS hdr|ldr|lightmap GUIDES WIDTH HEIGHT < inputs > results
//
// Both are images of packed floats, one after another. The inputs are the colour, the guides, a layer of light, a
// matte of one channel and, for a lightmap, the coverage. The results are those of the colour and of the two layers.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

#include "support/reference.h"

int main(int count, char** words) try {
  using namespace usp;
  const std::vector<std::string> arguments(words, words + count);
  const std::map<std::string, Kind> kinds{{"hdr", Kind::kHdr}, {"ldr", Kind::kLdr}, {"lightmap", Kind::kLightmap}};
  const auto read = [](std::istream&& stream, auto values) {
    stream.exceptions(std::ios::failbit);
    stream.read(reinterpret_cast<char*>(values.data()), std::ssize(std::as_bytes(std::span(values))));
    return values;
  };
  const auto next_image = [&](int channels) {
    test::Image image({std::stoi(arguments.at(4)), std::stoi(arguments.at(5))}, channels);
    image.values = read(std::istream(std::cin.rdbuf()), image.values);
    return image;
  };

  const std::vector<std::byte> file(std::filesystem::file_size(arguments.at(1)));
  const Model model(std::make_shared<TensorArchive>(read(std::ifstream(arguments[1], std::ios::binary), file)));
  test::Scene scene{kinds.at(arguments.at(2)), next_image(3)};
  if (std::stoi(arguments[3]) >= 1) scene.albedo = next_image(3);
  if (std::stoi(arguments[3]) >= 2) scene.normal = next_image(3);
  scene.layers = {{LayerKind::kLight, next_image(3)}, {LayerKind::kMatte, next_image(1)}};
  if (scene.kind == Kind::kLightmap) scene.coverage = next_image(1);
  for (const test::Image& result : reference_filter(model, scene)) {
    std::cout.write(reinterpret_cast<const char*>(result.values.data()),
                    std::ssize(std::as_bytes(std::span(result.values))));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
