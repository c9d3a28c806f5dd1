// Reads cases.json, whose fields README.md explains, and makes the images and the network of a run.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "options/options.h"
#include "support/images.h"
#include "support/networks.h"

namespace usp::test {

using Json = nlohmann::json;

struct Case {
  std::string name;
  std::vector<Json> runs;  // each with all its fields
};

const std::vector<Case>& cases();

// By a JSON merge patch (RFC 7396): objects merge, null removes, and anything else replaces.
Json patched(Json target, const Json& patch);

// JSON has no NaN and no infinities, so they are written as strings.
float number_of(const Json& value);

template <class Enumeration>
Enumeration value_of(Words words, const std::string& word) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) fail(Fault::kInvalidArgument, "cases.json has the unknown word '", word, "'");
  return static_cast<Enumeration>(found - words.begin());
}

// `role` is "color", "albedo", "normal" or "output".
Format format_of(const Json& run, const std::string& role);

// Packed floats, before any format or encoding.
Scene scene_of(const Json& run);

Family family_of(const Json& run);

// For a run whose network is not a trained one.
TestNetwork network_of(const Json& run);

}  // namespace usp::test
