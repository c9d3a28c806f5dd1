#include "cli/sources.h"

#include <cmath>

#include "cli/names.h"
#include "cli/observer.h"
#include "model/catalog.h"

namespace usp::cli {
namespace {

using files::Layer;
using files::Role;

std::string option_for(Role role) { return join("--", files::role_name(role)); }

// Adds the file's name to the errors of picking a layer.
template <class Find>
const Layer* look_in(const files::ImageFile& file, Find find) {
  return files::naming_file("pick a layer of", file.path(), [&] { return find(file.layers()); });
}

Kind default_kind(const Layer& layer) {
  if (files::is_named_as(layer, Role::kAlbedo)) return Kind::kAlbedo;
  if (files::is_named_as(layer, Role::kNormal)) return Kind::kNormal;
  return files::is_integer(layer.storage) ? Kind::kSrgb : Kind::kHdr;
}

// Albedos and vectors are encoded in integer files and plain in float ones, unless the user says otherwise.
Source data_source(std::shared_ptr<files::ImageFile> file, const Layer& layer, Role role, const Selection& selection) {
  const std::optional<Encoding> stated = role == Role::kAlbedo ? selection.albedo_encoding : selection.normal_encoding;
  const Encoding usual = !files::is_integer(layer.storage) ? Encoding::kPlain
                         : role == Role::kAlbedo           ? Encoding::kSrgb
                                                           : Encoding::kUnit;
  return {std::move(file), &layer, role, stated.value_or(usual), !stated};
}

struct GuideName {
  files::Path file;
  std::string layer;
};

GuideName parse_guide_name(const std::string& name) {
  std::error_code ignored;
  if (files::format_of_extension(name) && std::filesystem::exists(name, ignored)) return {name, ""};
  for (size_t colon = name.find(':'); colon != std::string::npos; colon = name.find(':', colon + 1)) {
    if (files::format_of_extension(name.substr(0, colon))) return {name.substr(0, colon), name.substr(colon + 1)};
  }
  if (files::format_of_extension(name)) return {name, ""};
  return {"", name};
}

void check_fit(const Source& guide, const Source& image) {
  const Layer &ours = *guide.layer, &theirs = *image.layer;
  const auto refuse = [&](const std::string& guide_is, const std::string& image_is) {
    files::refuse("the {} ({} in {}) {}, but the image {}; give another with {}, or use --no-guides",
                  files::role_name(guide.role), quote(ours.name), files::quote_path(guide.file->path()), guide_is,
                  image_is, option_for(guide.role));
  };
  const auto size = [](const Layer& layer) { return join("is ", layer.size().width, "x", layer.size().height); };
  const auto origin = [](const Layer& layer) {
    return join("starts at ", layer.window.x.begin, ",", layer.window.y.begin);
  };
  if (ours.size() != theirs.size()) refuse(size(ours), size(theirs));
  if (guide.file == image.file && ours.window != theirs.window) refuse(origin(ours), origin(theirs));
}

std::optional<Source> choose_guide(Role role, const Source& image, const Selection& selection, int threads) {
  const std::string& wanted = role == Role::kAlbedo ? selection.albedo : selection.normal;
  if (wanted == kNoGuide) return {};
  GuideName name = parse_guide_name(wanted);
  // A file with an unusual extension is still a file, unless a layer could be meant.
  std::error_code ignored;
  if (name.file.empty() && image.file->layers().size() == 1 && std::filesystem::exists(wanted, ignored))
    name = {wanted, ""};

  const std::shared_ptr<files::ImageFile> file =
      name.file.empty() ? image.file : files::ImageFile::open(name.file, threads);
  const std::string option = option_for(role) + (name.file.empty() ? "" : " FILE:LAYER");
  const Layer* layer = look_in(*file, [&](std::span<const Layer> layers) {
    if (!name.layer.empty()) return &files::find_layer(layers, name.layer, option, image.layer);
    if (!name.file.empty()) return &files::pick_guide_of_file(layers, role, *image.layer, option);
    return files::pick_guide(layers, role, *image.layer, option);
  });
  if (layer == nullptr) return {};
  Source guide = data_source(file, *layer, role, selection);
  check_fit(guide, image);
  return guide;
}

std::string_view meaning_of(const Source& source, Kind kind) {
  if (source.role == Role::kNormal) return source.encoding == Encoding::kUnit ? "encoded (2v - 1)" : "signed";
  if (source.encoding == Encoding::kSrgb) return "sRGB";
  if (source.role == Role::kAlbedo) return "linear";
  return kind == Kind::kLdr ? "linear LDR" : "linear HDR";
}

// Encoded directions are no longer than 1 once decoded. Clamping leaves zeros, which decode to -1 and so overshoot.
bool looks_clamped(const files::Picture& stored) {
  constexpr float kLongest = 1.1F;
  if (stored.channels() != 3) return false;
  const std::span<const float> values = stored.values();
  size_t surfaces = 0, too_long = 0;
  for (size_t i = 0; i < values.size(); i += 3) {
    const float x = 2 * values[i] - 1, y = 2 * values[i + 1] - 1, z = 2 * values[i + 2] - 1;
    if (x == -1 && y == -1 && z == -1) continue;  // black is background
    ++surfaces;
    too_long += x * x + y * y + z * z > kLongest * kLongest ? 1 : 0;
  }
  return 2 * too_long > surfaces;
}

}  // namespace

Sources choose_image(const std::shared_ptr<files::ImageFile>& file, const Selection& selection) {
  const Layer* layer = look_in(*file, [&](std::span<const Layer> layers) {
    return selection.layer.empty() ? &files::pick_color(layers, "--layer")
                                   : &files::find_layer(layers, selection.layer, "--layer");
  });
  const Kind kind = selection.kind.value_or(default_kind(*layer));
  Source image{file, layer, Role::kColor, kind == Kind::kSrgb ? Encoding::kSrgb : Encoding::kPlain};
  if (kind == Kind::kAlbedo) image = data_source(file, *layer, Role::kAlbedo, selection);
  if (coding_for(kind).is_signed) image = data_source(file, *layer, Role::kNormal, selection);
  return {.kind = kind, .image = image, .target = layer};
}

Sources choose_sources(const std::shared_ptr<files::ImageFile>& file, const Selection& selection, int threads) {
  Sources sources = choose_image(file, selection);
  // Denoising twice would only blur, so even a Combined that was asked for by name is made from its original.
  if (const Layer* noisy = files::find_noisy_original(file->layers(), *sources.target)) sources.image.layer = noisy;

  if (takes_guides(sources.kind)) {
    sources.albedo = choose_guide(Role::kAlbedo, sources.image, selection, threads);
    sources.normal = choose_guide(Role::kNormal, sources.image, selection, threads);
  } else {
    for (const std::string& guide : {selection.albedo, selection.normal}) {
      if (guide.empty() || guide == kNoGuide) continue;
      throw UsageError(fmt::format("an image of kind {} takes no guides; leave out --albedo and --normal",
                                   name_of(kKindNames, sources.kind)));
    }
  }
  return sources;
}

std::string Pick::text() const {
  return fmt::format("{}: {} in {} ({}, taken as {})", role, quote(layer), files::quote_path(file), storage, meaning);
}

std::vector<Pick> describe(const Sources& sources) {
  std::vector<Pick> picks;
  for (const std::optional<Source>& source : {std::optional(sources.image), sources.albedo, sources.normal}) {
    if (!source) continue;
    const bool is_named_by_kind = picks.empty() && !takes_guides(sources.kind);
    picks.push_back(
        {.role = is_named_by_kind ? name_of(kKindNames, sources.kind) : join(files::role_name(source->role)),
         .file = source->file->path().string(),
         .layer = source->layer->name,
         .storage = join(files::storage_name(source->layer->storage)),
         .meaning = join(meaning_of(*source, sources.kind))});
  }
  return picks;
}

std::optional<std::string> find_suspicion(const Source& source, const files::Picture& stored) {
  const std::span<const float> values = stored.values();
  const auto none = [&](auto holds) { return std::none_of(values.begin(), values.end(), holds); };
  if (values.empty() || source.role == Role::kColor) return {};
  if (none([](float v) { return std::abs(v) > 0; })) {
    return fmt::format(
        "the {} is all black, so the renderer probably did not fill it; give another with {}, or use --no-guides",
        files::role_name(source.role), option_for(source.role));
  }
  if (source.role != Role::kNormal || !source.encoding_is_assumed) return {};
  if (source.encoding == Encoding::kPlain && none([](float v) { return v < 0; })) {
    return "the normals have no negative value, so they are probably encoded in 0..1; if so, use "
           "--normal-encoding encoded";
  }
  if (source.encoding == Encoding::kUnit && looks_clamped(stored)) {
    return "the normals are too long once decoded, so they were probably clamped to 0..1 and not encoded; use "
           "--normal-encoding signed to take what is left of them, or --normal none";
  }
  return {};
}

}  // namespace usp::cli
