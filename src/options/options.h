// Each option of denoising, once. The command's parser, the record and Python read this table, and tests hold the C
// interface and TypeScript to it. It is all constants, so WebAssembly carries only what it uses.
#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace usp {

// The word for each value of an enumeration, in its order. A value that cannot be asked for has an empty one.
using Words = std::span<const std::string_view>;

inline constexpr auto kKindWords = std::to_array<std::string_view>(
    {"hdr", "ldr", "srgb", "albedo", "srgb-albedo", "normal", "lightmap", "directional-lightmap"});
inline constexpr auto kNetworkWords = std::to_array<std::string_view>({"auto", "unspeckle", "oidn"});
inline constexpr auto kQualityWords = std::to_array<std::string_view>({"high", "balanced", "fast"});
inline constexpr auto kPrecisionWords = std::to_array<std::string_view>({"auto", "fp32", "fp16", "int8"});
inline constexpr auto kWrapWords = std::to_array<std::string_view>({"none", "x", "y", "xy"});
inline constexpr auto kAlbedoEncodingWords = std::to_array<std::string_view>({"", "linear", "srgb"});
inline constexpr auto kNormalEncodingWords = std::to_array<std::string_view>({"", "signed", "", "encoded"});

std::string word_for(Words words, auto value) { return std::string(words[static_cast<size_t>(value)]); }

struct Option {
  static constexpr std::string_view kAuto = "auto";

  std::string_view name;  // as the command spells it, without the dashes. Python has _ for -
  std::string_view help;
  std::string_view placeholder;  // for its value, in the help. With neither this nor words, it is a flag
  Words words;
  double least = 0, most = 0;              // of a number
  std::string_view wanted;                 // what a good value is, where the words or the range do not say so
  std::string_view default_value = kAuto;  // "auto" is worked out from the input, and the help says how
  // Whether an output's record holds its value. Not if it changes no more than the rounding, since a farm's machines
  // differ in such, nor if it names a file, which is known by its digest.
  bool is_recorded = true;

  [[nodiscard]] constexpr bool is_flag() const { return placeholder.empty() && words.empty(); }

  // "FILE", "x|y|xy", or nothing for a flag.
  [[nodiscard]] std::string form() const {
    std::string text(placeholder);
    for (const std::string_view word : words) text += join(text.empty() || word.empty() ? "" : "|", word);
    return text;
  }

  [[nodiscard]] std::string full_help() const {
    return default_value == kAuto ? std::string(help) : join(help, "; by default ", default_value);
  }

  // Follows "must be".
  [[nodiscard]] std::string good_value() const {
    if (!wanted.empty()) return std::string(wanted);
    if (!words.empty()) return "one of " + form();
    if (least == most) return "a name";
    return join(placeholder == "N" ? "a whole number" : "a number", " from ", static_cast<int64_t>(least), " to ",
                static_cast<int64_t>(most));
  }
};

// clang-format off
inline constexpr auto kLayerOptions = std::to_array<Option>({
    {"layer", "Layers or view layers of an EXR, as A,B or a pattern; by default the colour", "NAME"},
    {"all-layers", "Every lighting pass of every view, and no data pass"},
    {.name = "exclude", .help = "Layers to leave out of those, as A,B or a pattern", .placeholder = "NAME",
     .default_value = "none"},
    {"keep-alpha", "Leave alpha as it is; by default it is denoised with the colour"},
    {"denoise-alpha", "Denoise alpha also under --network oidn"},
    {"keep-sum", "Write the colour too, and fail unless the passes add up to it"},
    {.name = "region", .help = "Only these pixels, with the result that the whole frame would give",
     .placeholder = "X,Y,W,H", .wanted = "X,Y,WIDTH,HEIGHT or WIDTHxHEIGHT+X+Y", .default_value = "all"},
    {"albedo", "The albedo guide; also FILE:LAYER, or none", "FILE|LAYER"},
    {"normal", "The normal guide; also FILE:LAYER, or none", "FILE|LAYER"},
    {"no-guides", "Use no albedo and no normal"}});

inline constexpr auto kMeaningOptions = std::to_array<Option>({
    {.name = "kind", .help = "By default hdr in float files, else srgb", .words = kKindWords},
    {"lightmap", "The same as --kind lightmap"},
    {.name = "albedo-encoding", .help = "By default linear in float files, else srgb", .words = kAlbedoEncodingWords},
    {.name = "normal-encoding", .help = "By default signed in float files, else encoded (2v - 1)",
     .words = kNormalEncodingWords},
    {.name = "input-scale", .help = "The exposure; by default measured for HDR, else 1", .placeholder = "X",
     .least = FLT_MIN, .most = FLT_MAX, .wanted = "a positive number such as 0.5, or auto"}});

inline constexpr auto kShotOptions = std::to_array<Option>({
    {.name = "frames", .help = "Such as 1-240, 1-240x2 or 5,7-9; by default all that there are", .placeholder = "LIST",
     .wanted = "rising ranges such as 1-240, 1-240x2 or 5,7-9, and at most a million frames", .is_recorded = false},
    {.name = "skip-existing", .help = "Resume: leave the outputs that are up to date", .is_recorded = false},
    {.name = "overwrite", .help = "Let outputs replace renders, as with -o . for the inputs' own folder",
     .is_recorded = false},
    {.name = "denoise-again", .help = "Take inputs that say that they have been denoised", .is_recorded = false},
    {"temporal", "Steady the animation with the two frames on each side. The next four need it"},
    {"motion", "Offsets to the frame before; by default Cycles' Vector pass", "FILE|LAYER"},
    {"motion-next", "Offsets to the frame after", "FILE|LAYER"},
    {.name = "motion-scale", .help = "Turns them into pixels, right and down", .placeholder = "X,Y",
     .wanted = "two numbers such as 1,-1", .default_value = "1,-1"},
    {"depth", "By default a layer named as depth, if any; or none", "FILE|LAYER"}});

inline constexpr auto kResultOptions = std::to_array<Option>({
    {.name = "strength", .help = "How much of the noise to take out", .placeholder = "0..1", .least = 0, .most = 1,
     .default_value = "1"},
    {"keep-noisy", "Add the results as new layers, named NAME_denoised"},
    {.name = "wrap", .help = "Leave no seam in a panorama (x) or a tiling texture (xy)", .words = kWrapWords,
     .default_value = "none"},
    {"fireflies", "Tame isolated, very bright pixels first"},
    {"compression", "Of an EXR, such as zips, piz or dwaa; by default the input's, or zip", "NAME"},
    {.name = "preview-exposure", .help = "Brighten or darken a PNG or JPEG that is made from floats",
     .placeholder = "STOPS", .least = -64, .most = 64, .default_value = "0"}});

inline constexpr auto kNetworkOptions = std::to_array<Option>({
    {.name = "network", .help = "Ours, or Open Image Denoise's exact filter; by default what is best for the input",
     .words = kNetworkWords},
    {.name = "quality", .help = "A lower one takes less time", .words = kQualityWords, .default_value = "high"},
    {"clean-guides", "The guides are free of noise"},
    {"prefilter", "Denoise the guides first, for OIDN's large network: several times the time"},
    {.name = "weights", .help = "Your own weights, as TZA", .placeholder = "FILE", .is_recorded = false},
    {.name = "model", .help = "Your own network, described in JSON", .placeholder = "FILE", .is_recorded = false},
    {.name = "calibration", .help = "For --precision int8: your own, from 'unspeckle calibrate'", .placeholder = "FILE",
     .is_recorded = false}});

inline constexpr auto kRunOptions = std::to_array<Option>({
    {.name = "device", .help = "Or one from 'unspeckle devices'; by default the fastest",
     .placeholder = "auto|cpu|cuda|webgpu|NAME", .is_recorded = false},
    {.name = "precision", .help = "Of the tensors; fp16 needs a GPU, and int8 WebGPU", .words = kPrecisionWords},
    {.name = "threads", .help = "CPU threads, or 0 for all", .placeholder = "N", .least = 0, .most = 1024,
     .default_value = "0", .is_recorded = false},
    {.name = "max-memory", .help = "A limit on the denoiser's memory; 0 asks for the least", .placeholder = "MB",
     .least = 0, .most = 1e12, .wanted = "a number of megabytes", .is_recorded = false},
    {.name = "profile", .help = "Print the time of each layer", .is_recorded = false}});
// clang-format on

struct OptionGroup {
  std::string_view title;
  std::span<const Option> options;
};

inline constexpr auto kOptionGroups = std::to_array<OptionGroup>({{"What to denoise", kLayerOptions},
                                                                  {"What the values mean", kMeaningOptions},
                                                                  {"Shots", kShotOptions},
                                                                  {"The result", kResultOptions},
                                                                  {"The network", kNetworkOptions},
                                                                  {"Running", kRunOptions}});

constexpr const Option& option_named(std::string_view name) {
  for (const OptionGroup& group : kOptionGroups) {
    const auto found = std::ranges::find(group.options, name, &Option::name);
    if (found != group.options.end()) return *found;
  }
  fail(Fault::kInvalidArgument, "there is no option ", quote(name));
}

}  // namespace usp
