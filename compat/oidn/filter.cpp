#include "oidn/filter.h"

#include <utility>

#include "oidn/environment.h"

namespace usp::oidn {
namespace {

// Both topologies that weights can have here halve the image four times.
constexpr int kTileAlignment = 16;

}  // namespace

Filter::Filter(Device& device, std::string_view type) : DeviceObject(device), is_lightmap_(type == "RTLightmap") {
  if (is_lightmap_) {
    for (const char* name : {"color", "output"}) images_.try_emplace(name);
    flags_ = {{"directional", false}};
  } else if (type == "RT") {
    for (const char* name : {"color", "albedo", "normal", "output"}) images_.try_emplace(name);
    flags_ = {{"hdr", false}, {"srgb", false}, {"cleanAux", false}};
  } else {
    refuse(Status::kInvalidArgument, "there is no filter ", quote(type), "; the choices are RT and RTLightmap");
  }
}

void Filter::set_image(std::string_view name, std::optional<Image> image) {
  if (const auto slot = images_.find(name); slot != images_.end()) {
    slot->second = std::move(image);
  } else {
    warn_unknown("image", name);
  }
  changed_ = true;
}

void Filter::set_data(std::string_view name, std::span<const std::byte> data) {
  const bool has_none_either_way = name == "weights" && data.data() == nullptr && weights_.data() == nullptr;
  if (name == "weights") weights_ = data;
  if (!has_none_either_way) update_data(name);
  changed_ = true;
}

void Filter::update_data(std::string_view name) {
  if (name == "weights") {
    ++weights_version_;
  } else {
    warn_unknown("data", name);
  }
  changed_ = true;
}

void Filter::set_int(std::string_view name, int value) {
  if (const auto found = flags_.find(name); found != flags_.end()) {
    found->second = value != 0;
  } else if (name == "quality") {
    if (value != kQualityDefault && (value < kQualityFast || value > kQualityHigh)) {
      refuse(Status::kInvalidArgument, "the quality is ", value, "; it must be 0, 4, 5 or 6");
    }
    quality_ = value == kQualityDefault ? kQualityHigh : value;
  } else if (name == "maxMemoryMB") {
    max_megabytes_ = value;
  } else {
    warn_unknown("integer", name);
  }
  changed_ = true;
}

void Filter::set_float(std::string_view name, float value) {
  if (is_input_scale(name)) {
    input_scale_ = value;
  } else {
    warn_unknown("float", name);
  }
  changed_ = true;
}

// Here and for the input scale, the second names are those of version 1.
int Filter::get_int(std::string_view name) const {
  if (flags_.contains(name)) return flag(name);
  if (name == "quality") return quality_;
  if (name == "maxMemoryMB") return max_megabytes_;
  if (name == "tileAlignment" || name == "alignment") return tile_alignment_;
  if (name == "tileOverlap" || name == "overlap") return tile_overlap_;
  refuse(Status::kInvalidArgument, "the filter has no integer parameter ", quote(name));
}

float Filter::get_float(std::string_view name) const {
  if (is_input_scale(name)) return input_scale_;
  refuse(Status::kInvalidArgument, "the filter has no float parameter ", quote(name));
}

void Filter::set_progress(ProgressCallback callback, void* user) {
  run_.progress = nullptr;
  if (callback != nullptr) run_.progress = [=](double fraction) { return callback(user, fraction); };
}

void Filter::commit() {
  if (!changed_) return;
  const Request request{.frame = make_frame(), .exposure = exposure()};
  if (const Setup setup = setup_for(request.frame); setup != setup_) rebuild(setup, request);
  run_.denoiser = denoiser_.get();
  run_.request = request;
  run_.memory.clear();
  for (const auto& [name, image] : images_) {
    if (image) run_.memory.push_back(image->memory);
  }
  changed_ = false;
}

void Filter::execute(Timing timing) {
  if (changed_) refuse(Status::kInvalidOperation, "the filter must be committed first, and again after each change");
  if (run_.request.frame.color.size.rect().empty()) return;
  runtime().execute(run_, timing);
  if (timing == Timing::kBlocking) runtime().sync();
}

bool Filter::flag(std::string_view name) const { return flags_.at(name); }

bool Filter::is_input_scale(std::string_view name) { return name == "inputScale" || name == "hdrScale"; }

void Filter::warn_unknown(std::string_view type, std::string_view name) const {
  device().warn(join("the filter has no ", type, " parameter ", quote(name), " that can be set"));
}

Kind Filter::choose_kind() const {
  const bool color = images_.at("color").has_value();
  if (is_lightmap_) {
    if (!color) refuse(Status::kInvalidOperation, "the filter has no color image");
    return flag("directional") ? Kind::kDirectionalLightmap : Kind::kLightmap;
  }
  const bool albedo = images_.at("albedo").has_value(), normal = images_.at("normal").has_value();
  const bool hdr = flag("hdr"), srgb = flag("srgb");
  const auto refuse_if = [](bool condition, std::string_view reason) {
    if (condition) refuse(Status::kInvalidOperation, reason);
  };
  refuse_if(!color && !albedo && !normal, "the filter has no input image");
  refuse_if(hdr && srgb, "hdr and srgb exclude each other");
  if (color) {
    refuse_if(normal && !albedo, "a normal image can guide a color image only together with an albedo image");
    return hdr ? Kind::kHdr : srgb ? Kind::kSrgb : Kind::kLdr;
  }
  refuse_if(albedo && normal, "without a color image, albedo and normal need a filter each");
  refuse_if(hdr, "hdr is for color images only");
  refuse_if(normal && srgb, "srgb is not for normal images");
  return normal ? Kind::kNormal : srgb ? Kind::kSrgbAlbedo : Kind::kAlbedo;
}

Frame Filter::make_frame() const {
  const Kind kind = choose_kind();
  const auto view_of = [&](std::string_view name) {
    const std::optional<Image>& image = images_.at(name);
    return image ? std::optional(image->view) : std::nullopt;
  };
  if (!view_of("output")) refuse(Status::kInvalidOperation, "the filter has no output image");
  const char* main = images_.at("color") ? "color" : kind == Kind::kNormal ? "normal" : "albedo";
  Frame frame{.kind = kind, .color = *view_of(main), .output = *view_of("output")};
  if (takes_guides(kind)) {
    frame.albedo = view_of("albedo");
    frame.normal = view_of("normal");
  }
  try {
    validate(frame);
  } catch (const Error& error) {
    refuse(Status::kInvalidOperation, error.what());
  }
  return frame;
}

std::optional<float> Filter::exposure() const {
  if (std::isfinite(input_scale_) && input_scale_ > 0) return input_scale_;
  if (!std::isnan(input_scale_)) device().warn("inputScale is not a finite number above 0, so it is chosen as for NaN");
  return std::nullopt;
}

Filter::Setup Filter::setup_for(Frame frame) const {
  Setup setup{.denoiser = {quality_, max_megabytes_, weights_version_, !is_lightmap_ && flag("cleanAux")},
              .plan = {static_cast<int>(frame.kind), static_cast<int>(frame.aliasing()), frame.color.size.width,
                       frame.color.size.height}};
  frame.for_each_image([&](const ImageView& view, std::string_view /*name*/) {
    setup.plan.insert(setup.plan.end(), {view.channels, static_cast<int>(view.format), static_cast<int>(view.memory)});
  });
  return setup;
}

void Filter::rebuild(const Setup& setup, const Request& request) {
  runtime().sync();
  const bool same_settings = std::exchange(setup_, {}).denoiser == setup.denoiser;  // a failure leaves no setup
  const std::optional<Settings> settings = same_settings ? std::nullopt : std::optional(make_settings());
  try {
    if (settings) {
      denoiser_.reset();
      denoiser_ = runtime().make_denoiser(*settings);
    }
    runtime().prepare(*denoiser_, request);
  } catch (const Error& error) {
    // Intel's status for weights that can be read, but that are not of a network for these images.
    // An empty image needs no network.
    if (error.fault() != Fault::kBadModel || weights_.data() == nullptr) throw;
    if (!denoiser_ || !request.frame.color.size.rect().empty()) refuse(Status::kUnknown, error.what());
  }
  setup_ = setup;

  tile_alignment_ = kTileAlignment;
  tile_overlap_ = round_up(denoiser_->model().receptive_field() / 2, kTileAlignment);
  if (!device().describes()) return;
  const Report report = denoiser_->report();
  const Size size = request.frame.color.size;
  device().describe(join("Filter: ", report.model, " on ", size.width, "x", size.height, " pixels, in ",
                         divide_up<uint64_t>(report.bytes, 1 << 20), " MB"));
}

Settings Filter::make_settings() const {
  // With kAuto, a denoiser runs our network on all that it takes, and OIDN's on the rest, such as a guide alone.
  const bool wants_ours = environment_word("UNSPECKLE_NETWORK") == "unspeckle";
  Settings settings{.choice = wants_ours ? NetworkChoice::kAuto : NetworkChoice::kOidn,
                    .quality = static_cast<Quality>(kQualityHigh - quality_),
                    .clean_guides = !is_lightmap_ && flag("cleanAux"),
                    // Also for the program's own weights, which Intel's GPU devices run in half precision too.
                    .precision = runtime().backend().resolve(Precision::kAuto)};
  if (max_megabytes_ >= 0) settings.memory_limit = static_cast<uint64_t>(max_megabytes_) << 20;
  if (weights_.data() != nullptr) {
    check_weights_size(weights_.size());
    settings.weights = std::make_shared<TensorArchive>(std::vector(weights_.begin(), weights_.end()));
  }
  return settings;
}

}  // namespace usp::oidn
