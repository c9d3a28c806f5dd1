// Holds the workflow's fields and the C interface to the table of options.
#include "options/options.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "workflow/request.h"

namespace usp::workflow {
namespace {

std::vector<Option> all_options() {
  std::vector<Option> options;
  for (const OptionGroup& group : kOptionGroups)
    options.insert(options.end(), group.options.begin(), group.options.end());
  return options;
}

std::string read_back(const Option& option, const std::string& text) {
  return write_options(read_options({{std::string(option.name), {text}}})).at(std::string(option.name));
}

TEST(OptionTable, EachOptionHasAFieldWithItsDefault) {
  const std::set<std::string_view> held_elsewhere{"frames", "skip-existing", "overwrite", "no-guides", "lightmap"};
  std::map<std::string, std::string> defaults;
  for (const Option& option : all_options()) {
    if (!held_elsewhere.contains(option.name))
      defaults.emplace(option.name, option.is_flag() ? "off" : option.default_value);
  }
  EXPECT_EQ(write_options({}), defaults);
}

TEST(OptionTable, EachWordAndBothEndsOfEachRangeAreTakenAndNothingElse) {
  for (const Option& option : all_options()) {
    SCOPED_TRACE(option.name);
    for (const std::string_view word : option.words) {
      if (word.empty()) continue;
      EXPECT_EQ(read_back(option, std::string(word)), word);
    }
    if (option.words.empty() && option.least == option.most) continue;
    for (const char* text : {"", "nan", "1 ", "+-1"}) EXPECT_THROW(read_back(option, text), UsageError) << text;
    if (!option.words.empty()) continue;
    for (const double end : {option.least, option.most})
      EXPECT_NEAR(std::stod(read_back(option, fmt::format("{}", end))), end, 1e-7 * std::abs(end));
    for (const double beyond : {option.least - 1, option.most + std::max(1.0, option.most * 1e-6)})
      EXPECT_THROW(read_back(option, fmt::format("{}", beyond)), UsageError) << beyond;
  }
}

TEST(OptionTable, OnlyAListMayBeGivenTwice) {
  EXPECT_THAT(read_options({{"layer", {"A", "B,C"}}}).layers, testing::ElementsAre("A", "B,C"));
  EXPECT_THROW(read_options({{"quality", {"fast", "high"}}}), UsageError);
}

TEST(OptionTable, WhatMeansTheSameIsRecordedTheSame) {
  const auto record = [](const Arguments& arguments) { return write_options(read_options(arguments)); };
  EXPECT_EQ(record({{"no-guides", {}}}), record({{"albedo", {"None"}}, {"normal", {"none"}}}));
  EXPECT_EQ(record({{"lightmap", {}}}), record({{"kind", {"LIGHTMAP"}}}));
  EXPECT_EQ(record({{"prefilter", {}}}), record({{"prefilter", {}}, {"clean-guides", {}}}));
  EXPECT_EQ(record({{"region", {"1,2,3,4"}}}), record({{"region", {"3x4+1+2"}}}));
  EXPECT_EQ(record({{"input-scale", {"Auto"}}, {"strength", {"1.0"}}, {"wrap", {"none"}}}), record({}));
}

TEST(OptionTable, TheWordsAreInTheOrderOfTheCInterface) {
  EXPECT_EQ(kKindWords[UNSPECKLE_KIND_SRGB_ALBEDO], "srgb-albedo");
  EXPECT_EQ(kKindWords[UNSPECKLE_KIND_LIGHTMAP], "lightmap");
  EXPECT_EQ(kNetworkWords[UNSPECKLE_NETWORK_OIDN], "oidn");
  EXPECT_EQ(kQualityWords[UNSPECKLE_QUALITY_FAST], "fast");
  EXPECT_EQ(kPrecisionWords[UNSPECKLE_PRECISION_FP16], "fp16");
  EXPECT_EQ(kWrapWords[UNSPECKLE_WRAP_Y], "y");
  EXPECT_EQ(kAlbedoEncodingWords[UNSPECKLE_ENCODING_SRGB], "srgb");
  EXPECT_EQ(kNormalEncodingWords[UNSPECKLE_ENCODING_UNIT], "encoded");
}

TEST(OptionTable, TheCInterfaceHasTheSameLimits) {
  const auto is_valid = [](double threads, auto unspeckle_options::*field, double value) {
    unspeckle::Options options;
    options.*field = static_cast<std::remove_reference_t<decltype(options.*field)>>(value);
    try {
      const EngineSettings cpu{.device = "cpu", .threads = static_cast<uint32_t>(threads)};
      const unspeckle::Denoiser denoiser(cpu.make_device(), options);
    } catch (const unspeckle::Error& error) {
      return error.status() != UNSPECKLE_ERROR_INVALID_ARGUMENT;
    }
    return true;
  };
  for (const auto& [name, field] :
       {std::pair("kind", &unspeckle_options::kind), std::pair("quality", &unspeckle_options::quality),
        std::pair("network", &unspeckle_options::network), std::pair("precision", &unspeckle_options::precision),
        std::pair("wrap", &unspeckle_options::wrap)}) {
    const auto count = static_cast<double>(option_named(name).words.size());
    EXPECT_TRUE(is_valid(1, field, count - 1)) << name;
    EXPECT_FALSE(is_valid(1, field, count)) << name;
  }
  const Option &strength = option_named("strength"), &threads = option_named("threads");
  const auto noise_kept = &unspeckle_options::noise_kept;
  EXPECT_TRUE(is_valid(threads.least, noise_kept, 1 - strength.least));
  EXPECT_TRUE(is_valid(threads.most, noise_kept, 1 - strength.most));
  EXPECT_FALSE(is_valid(1, noise_kept, 1.01 - strength.least));
  EXPECT_FALSE(is_valid(1, noise_kept, 0.99 - strength.most));
  EXPECT_FALSE(is_valid(threads.most + 1, noise_kept, 0));
}

}  // namespace
}  // namespace usp::workflow
