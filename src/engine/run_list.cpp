#include "engine/run_list.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/job.h"

namespace usp {
namespace {

constexpr int kCoarsestGrid = 1 << kMaxLevel;
// In one run. On WebGPU and WebGL2 they lie in one buffer or texture. Each run predicts the same weights.
constexpr size_t kMostLayers = 32;
constexpr int kOidnReach = 128;  // of any of OIDN's trained networks

// How far from a cell of the coarsest grid a network reads, in whole cells.
int reach_of(const Program& program) {
  const Range support = program.support({0, program.alignment()});
  return round_up(std::max(-support.begin, support.end - program.alignment()), kCoarsestGrid);
}

Range read_for(Range wanted, int reach, int side) {
  const Range read{round_down(wanted.begin, kCoarsestGrid) - reach, round_up(wanted.end, kCoarsestGrid) + reach};
  return read.within({0, side});
}

// Along an axis that wraps, the network sees the image with margins copied from its opposite edges.
// Unless the side is a multiple of the network's alignment, its two ends meet the pooling grid differently, and their
// results differ a little. So the first `overlap` pixels are denoised again past the far end, and the two are faded.
struct PaddedAxis {
  static constexpr int kOverlap = 32;

  static PaddedAxis of(int side, bool wraps, int reach) {
    return wraps ? PaddedAxis{side, reach, std::min(side, kOverlap)} : PaddedAxis{side};
  }
  [[nodiscard]] int padded() const { return side + overlap + 2 * margin; }
  [[nodiscard]] Range needed_for(Range wanted) const {
    return (wanted.begin < overlap ? Range{0, side + overlap} : wanted).shifted(margin);
  }

  int side = 0, margin = 0, overlap = 0;
};

// Each step writes new images, and take() finds them their memory.
class ListWriter {
 public:
  ImageId given(const std::optional<ImageView>& view) {
    list_.images.push_back({view.value_or(ImageView{})});
    return view ? static_cast<ImageId>(list_.images.size()) - 1 : kNoImage;
  }
  ImageId scratch(Size size, int channels) {
    list_.images.push_back({{.size = size, .channels = channels}, 0});
    return static_cast<ImageId>(list_.images.size()) - 1;
  }
  [[nodiscard]] ImageView view(ImageId image) const { return list_.images[image].view; }
  [[nodiscard]] bool is_scratch(ImageId image) const { return list_.images[image].slot.has_value(); }
  [[nodiscard]] bool is_on_host() const { return list_.is_on_host(); }

  void add(RunList::Step step) { list_.steps.push_back(std::move(step)); }

  // The result has the channels of the first source, and its size unless one is given.
  ImageId operate(const Operation& operation, std::vector<ImageId> sources, std::optional<Size> size = {}) {
    const ImageId result = scratch(size.value_or(view(sources[0]).size), view(sources[0]).channels);
    add({operation, std::move(sources), {result}});
    return result;
  }
  ImageId load(ImageId image, Rect rect, bool is_signed) {
    return image == kNoImage ? image : operate({.rect = rect, .is_signed = is_signed}, {image});
  }
  void store(ImageId image, ImageId output, Rect rect, bool is_signed) {
    add({Operation{.kind = OperationKind::kStore, .rect = rect, .is_signed = is_signed}, {image}, {output}});
  }

  // A scratch image takes a free slot of its size when it is written, and frees it after its last reader.
  RunList take(Family family = Family::kDirect) {
    std::vector<int> last_use(list_.images.size()), operations(list_.images.size());
    for (int index = 0; const RunList::Step& step : list_.steps) {
      for (const std::vector<ImageId>* images : {&step.reads, &step.writes}) {
        for (const ImageId image : *images) {
          if (image == kNoImage) continue;
          last_use[image] = index;
          operations[image] += std::holds_alternative<NetworkRun>(step.work) ? 0 : 1;
        }
      }
      ++index;
    }
    std::vector<int> busy_until;
    for (int index = 0; const RunList::Step& step : list_.steps) {
      for (const ImageId image : step.writes) {
        if (!is_scratch(image)) continue;
        const RunList::Slot wanted{view(image).size, operations[image] == 0};
        size_t slot = 0;
        while (slot < busy_until.size() && (busy_until[slot] >= index || list_.slots[slot] != wanted)) ++slot;
        if (slot == busy_until.size()) list_.slots.push_back(wanted);
        busy_until.resize(list_.slots.size());
        busy_until[slot] = last_use[image];
        list_.images[image].slot = static_cast<int>(slot);
      }
      ++index;
    }
    list_.family = family;
    return std::move(list_);
  }

 private:
  RunList list_;
};

class FrameLister {
 public:
  FrameLister(const Request& request, std::span<const Pass> passes, const Effects& effects)
      : request_(request), effects_(effects), whole_(request.frame.color.size.rect()), region_(request.wanted()) {
    images_.push_back({request.frame.color, request.frame.output});
    images_.insert(images_.end(), passes.begin(), passes.end());
    for (const Pass& image : images_) {
      list_.given(image.input);
      list_.given(image.output);
    }
    albedo_ = list_.given(request.frame.albedo);
    normal_ = list_.given(request.frame.normal);
    coverage_ = list_.given(request.frame.coverage);
    results_.assign(images_.size(), kNoImage);
    loaded_.assign(2 * images_.size() + 3, kNoImage);
    if (!region_.empty()) return;
    // There is still a run, which chooses the model.
    images_.resize(1);
    effects_ = {};
  }

  RunList denoise(Networks networks, bool finishes, bool statistics) {
    family_ = networks.main.family();
    finishes_ = finishes;
    statistics_ = statistics;
    // Reconciling is not linear, so layers of light would no longer add up to the colour.
    has_second_ = networks.has_second && !region_.empty();
    for (int i = 1; i < count(); ++i) has_second_ &= !is_layer(i) || images_[i].is_alpha;
    prepare_guides(std::max(reach_of(networks.main), has_second_ ? kOidnReach : 0));

    std::vector<int> shared{0};
    for (int i = 1; i < count(); ++i) {
      if (images_[i].is_kept) {
        results_[i] = list_.load(input(i), region_, false);
      } else if (is_layer(i)) {
        if (shared.size() > kMostLayers) run(std::exchange(shared, {0}), Colour::kDropped);
        shared.push_back(i);
      } else {
        run({i});
      }
    }
    run(shared);
    return deliver();
  }

  RunList finish(Family family, std::span<const ImageView> results) {
    family_ = family;
    if (region_.empty()) return {};
    // The host's operator reads a result where it lies.
    const bool on_host = list_.is_on_host();
    for (int i = 0; i < count(); ++i) {
      const ImageId result = list_.given(results[i]);
      load_for_finish(i);
      results_[i] = finished(i, on_host ? result : list_.load(result, region_, false));
    }
    return deliver();
  }

 private:
  enum class Colour { kWanted, kDropped };
  using Guides = std::array<ImageId, 3>;  // albedo, normal and coverage

  [[nodiscard]] int count() const { return static_cast<int>(images_.size()); }
  [[nodiscard]] static ImageId input(int image) { return 2 * image; }
  [[nodiscard]] static ImageId output(int image) { return 2 * image + 1; }
  [[nodiscard]] Kind kind_of(int image) const { return images_[image].is_alpha ? Kind::kAlbedo : request_.frame.kind; }
  [[nodiscard]] bool is_signed(int image) const {
    return !images_[image].is_kept && coding_for(kind_of(image)).is_signed;
  }
  [[nodiscard]] bool is_layer(int image) const {
    return image > 0 && family_ == Family::kPyramid && images_[image].can_be_layer();
  }
  // Where alpha is confined to 0, no light must be left but what was there.
  [[nodiscard]] bool is_cleared(int image) const {
    return family_ == Family::kPyramid && coverage_ != kNoImage && request_.frame.kind != Kind::kLightmap &&
           !images_[image].is_alpha && std::ranges::any_of(images_, &Pass::is_alpha);
  }
  [[nodiscard]] bool is_in_a_sum(int image) const {
    return image == 0 ? std::ranges::any_of(images_, &Pass::sum) : images_[image].sum != 0;
  }

  // What networks see: the image, or the image with its margins.
  [[nodiscard]] Size seen_size() const { return {x_.padded(), y_.padded()}; }
  [[nodiscard]] Rect seen_region() const { return {x_.needed_for(region_.x), y_.needed_for(region_.y)}; }
  [[nodiscard]] Rect seen_counted() const { return region_.shifted({x_.margin, y_.margin}); }
  [[nodiscard]] Rect denoised_region() const {
    const int more = has_second_ ? kReconcileRadius : 0;
    const auto [x, y] = seen_region();
    return overlap({{x.begin - more, x.end + more}, {y.begin - more, y.end + more}}, seen_size().rect());
  }

  // One of the frame's inputs as a scratch image, which is loaded once.
  ImageId loaded(ImageId image, bool has_sign = false) {
    if (image == kNoImage || list_.is_scratch(image)) return image;
    if (loaded_[image] == kNoImage) loaded_[image] = list_.load(image, whole_, has_sign);
    return loaded_[image];
  }

  ImageId padded(ImageId image, bool has_sign = false) {
    if (image == kNoImage || !effects_.wrap.any()) return image;
    return list_.operate({.kind = OperationKind::kPad, .rect = seen_size().rect(), .margin = {x_.margin, y_.margin}},
                         {loaded(image, has_sign)}, seen_size());
  }

  ImageId unpadded(ImageId image) {
    if (!effects_.wrap.any()) return image;
    return list_.operate({.kind = OperationKind::kUnpad,
                          .rect = region_,
                          .margin = {x_.margin, y_.margin},
                          .overlap = {x_.overlap, y_.overlap}},
                         {image}, whole_.size());
  }

  void prepare_guides(int reach) {
    const bool prefilters = effects_.prefilter && (family_ == Family::kDirect || has_second_);
    const int margin = prefilters ? reach + kOidnReach : reach;
    x_ = PaddedAxis::of(whole_.x.end, effects_.wrap.x, margin);
    y_ = PaddedAxis::of(whole_.y.end, effects_.wrap.y, margin);
    checked_size(x_.padded(), y_.padded(), "with the margins that wrapping takes, the image");

    our_guides_ = {padded(albedo_), padded(normal_, true), family_ == Family::kPyramid ? padded(coverage_) : kNoImage};
    oidn_guides_ = {our_guides_[0], our_guides_[1], kNoImage};
    const auto [x, y] = denoised_region();
    const Rect read{read_for(x, reach, x_.padded()), read_for(y, reach, y_.padded())};
    const auto prefilter = [&](ImageId& guide, ModelRole role, Kind kind) {
      if (guide == kNoImage || !prefilters) return;
      const ImageId noisy = std::exchange(guide, list_.scratch(seen_size(), list_.view(guide).channels));
      list_.add({NetworkRun{.role = role, .kind = kind, .exposure = 1, .region = read, .counted = seen_counted()},
                 {noisy, kNoImage, kNoImage, kNoImage},
                 {guide}});
    };
    prefilter(oidn_guides_[0], ModelRole::kAlbedo, Kind::kAlbedo);
    prefilter(oidn_guides_[1], ModelRole::kNormal, Kind::kNormal);
  }

  // An input as the network is to see it. An exposure is that of the image, without its margins.
  ImageId prepared(int image, bool leads_run) {
    const bool is_hdr = coding_for(kind_of(image)).hdr, tames = effects_.fireflies && is_hdr;
    if (!tames && !effects_.wrap.any()) return input(image);
    const bool lacks_exposure = is_hdr && !request_.exposure, gives_statistics = statistics_ && image == 0;
    ImageId values = loaded(input(image), is_signed(image));
    if (gives_statistics || (lacks_exposure && (tames || leads_run)))
      list_.add({Measuring{gives_statistics}, {values}});
    if (tames) {
      values = list_.operate({.kind = OperationKind::kTameFireflies,
                              .rect = whole_,
                              .amount = lacks_exposure ? 0 : 1 / *request_.exposure,
                              .wrap = effects_.wrap},
                             {values, loaded(albedo_)});
      if (lacks_exposure && leads_run && effects_.wrap.any()) list_.add({Measuring{}, {values}});
    }
    return padded(values);
  }

  // The network predicts from the first of these images, and the others are its layers.
  void run(const std::vector<int>& filtered, Colour colour = Colour::kWanted) {
    const int first = filtered[0];
    const bool drops_first = colour == Colour::kDropped, reconciles = has_second_ && !drops_first;
    const bool is_alpha = images_[first].is_alpha;
    NetworkRun work{.role = is_alpha ? ModelRole::kAlpha : ModelRole::kMain,
                    .kind = kind_of(first),
                    .exposure = is_alpha ? 1 : request_.known_exposure(),
                    .region = denoised_region(),
                    .counted = seen_counted(),
                    .filtered = {first}};
    work.takes_measured_exposure = effects_.wrap.any() && !work.exposure;
    std::vector<ImageId> layers;
    for (const int image : std::span(filtered).subspan(1)) layers.push_back(prepared(image, false));
    const ImageId color = prepared(first, true);  // last, so that its measurement is the latest
    const auto reads_with = [&](Guides guides) {
      if (is_alpha) guides.fill(kNoImage);
      return std::vector{color, guides[0], guides[1], guides[2]};
    };
    const auto new_result = [&](int image) { return list_.scratch(seen_size(), images_[image].input.channels); };

    ImageId second = kNoImage, noisy = kNoImage;
    if (reconciles) {
      NetworkRun beside = work;
      beside.role = ModelRole::kSecond;
      noisy = loaded(color);
      second = new_result(first);
      list_.add({std::move(beside), reads_with(oidn_guides_), {second}});
    }

    std::vector<ImageId> reads = reads_with(family_ == Family::kPyramid ? our_guides_ : oidn_guides_), writes;
    reads.insert(reads.end(), layers.begin(), layers.end());
    work.filtered = filtered;
    for (const int image : filtered) {
      if (image != first) work.layers.push_back(images_[image].is_alpha ? LayerKind::kMatte : LayerKind::kLight);
      const bool is_final =
          !load_for_finish(image) && !effects_.wrap.any() && !((reconciles || drops_first) && image == first);
      const bool may_write = !finishes_ || (first == 0 && !drops_first && !is_in_a_sum(image));
      writes.push_back(is_final && may_write ? output(image) : new_result(image));
    }
    const float scale = work.exposure.value_or(1);
    list_.add({std::move(work), std::move(reads), writes});
    if (reconciles) {
      // A network writes only the channels that its image has, and this mixes all three.
      const auto whole_pixels = [&](ImageId result) {
        return list_.view(result).channels < 3 ? list_.load(result, denoised_region(), false) : result;
      };
      writes[0] = list_.operate({.kind = OperationKind::kReconcile, .rect = seen_region(), .amount = scale},
                                {whole_pixels(writes[0]), whole_pixels(second), noisy});
    }
    for (size_t i = drops_first ? 1 : 0; i < filtered.size(); ++i) {
      if (list_.is_scratch(writes[i])) results_[filtered[i]] = finished(filtered[i], unpadded(writes[i]));
    }
  }

  // The last run may overwrite the inputs, so this comes before it. Returns whether there is anything to finish.
  bool load_for_finish(int image) {
    if (!finishes_ || region_.empty()) return false;
    const bool reads_own = images_[image].is_alpha || effects_.noise_kept > 0;
    if (reads_own) loaded(input(image), is_signed(image));
    if (is_cleared(image)) {
      loaded(input(is_layer(image) ? 0 : image));
      loaded(coverage_);
    }
    return reads_own || is_cleared(image);
  }

  ImageId finished(int image, ImageId result) {
    if (!finishes_) return result;
    const auto apply = [&](OperationKind kind, ImageId b, ImageId c = kNoImage) {
      result = list_.operate({.kind = kind, .rect = region_, .amount = effects_.noise_kept, .wrap = effects_.wrap},
                             {result, loaded(b), loaded(c)});
    };
    // What was solid or empty stays exactly that.
    if (images_[image].is_alpha) apply(OperationKind::kConfine, input(image));
    if (is_cleared(image)) apply(OperationKind::kClear, input(is_layer(image) ? 0 : image), coverage_);
    if (effects_.noise_kept > 0) apply(OperationKind::kMix, input(image));
    return result;
  }

  // Shares the colour out among the parts, each channel in proportion to their light, or evenly where all are black.
  // Negative values stay as they are, and the light makes up for them.
  void share_out(const std::vector<int>& parts) {
    ImageId light = kNoImage, shared = results_[0];
    for (const int part : parts) {
      const ImageId result = results_[part];
      light = list_.operate({.kind = OperationKind::kAccumulate, .rect = region_, .amount = 1}, {result, light});
      shared = list_.operate({.kind = OperationKind::kAccumulate, .rect = region_, .amount = -1}, {result, shared});
    }
    const Operation share{
        .kind = OperationKind::kShare, .rect = region_, .amount = 1 / static_cast<float>(parts.size())};
    for (const int part : parts) results_[part] = list_.operate(share, {results_[part], light, shared});
  }

  RunList deliver() {
    for (int first = 1; first < count() && finishes_; ++first) {
      std::vector<int> parts;
      for (int i = 1; i < count(); ++i) {
        if (images_[i].sum == images_[first].sum) parts.push_back(i);
      }
      if (images_[first].sum != 0 && parts[0] == first) share_out(parts);
    }
    for (int i = 0; i < count(); ++i) {
      if (results_[i] != kNoImage) list_.store(results_[i], output(i), region_, is_signed(i));
    }
    return list_.take(family_);
  }

  const Request& request_;
  Effects effects_;
  Rect whole_, region_;
  std::vector<Pass> images_;  // the filtered images
  Family family_ = Family::kDirect;
  bool has_second_ = false, finishes_ = true, statistics_ = false;
  PaddedAxis x_, y_;

  ListWriter list_;
  ImageId albedo_, normal_, coverage_;
  Guides our_guides_{}, oidn_guides_{};  // as the networks are to see them
  std::vector<ImageId> loaded_;          // by the frame's own images
  std::vector<ImageId> results_;         // of each filtered image, if it is still to be stored
};

}  // namespace

void validate(const Effects& effects, Kind kind) {
  if (effects.fireflies && !coding_for(kind).hdr) {
    fail(Fault::kInvalidArgument, "only HDR images and lightmaps can have fireflies");
  }
}

RunList list_frame(const Request& request, std::span<const Pass> passes, const Effects& effects, Networks networks,
                   bool statistics) {
  return FrameLister(request, passes, effects).denoise(networks, true, statistics);
}

RunList list_denoising(const Request& request, std::span<const Pass> passes, const Effects& effects,
                       Networks networks) {
  return FrameLister(request, passes, effects).denoise(networks, false, false);
}

RunList list_finishing(const Request& request, std::span<const Pass> passes, const Effects& effects, Family family,
                       std::span<const ImageView> results) {
  return FrameLister(request, passes, effects).finish(family, results);
}

RunList list_copies(std::span<const ImageCopy> copies) {
  ListWriter list;
  for (const ImageCopy& copy : copies) {
    const Rect whole = copy.from.size.rect();
    const ImageId loaded = list.load(list.given(copy.from), whole, copy.is_signed);
    list.store(loaded, list.given(copy.to), whole, copy.is_signed);
  }
  return list.take();
}

bool RunList::is_on_host() const {
  return std::ranges::all_of(images, [](const Image& image) { return image.view.memory == MemoryKind::kHost; });
}

std::vector<FrameCensus> RunList::gather(std::span<const FrameCensus> counted) const {
  std::vector<FrameCensus> censuses(1);
  // Backwards, since the main run has seen only the prefiltered copy of a guide.
  for (size_t i = steps.size(); i-- > 0;) {
    const auto* run = std::get_if<NetworkRun>(&steps[i].work);
    if (run == nullptr) continue;
    if (run->filtered.empty()) {
      censuses[0][run->role == ModelRole::kAlbedo ? 1 : 2] = counted[i][0];
      continue;
    }
    censuses.resize(std::max<size_t>(censuses.size(), 1 + std::ranges::max(run->filtered)));
    censuses[run->filtered[0]] = reported(counted[i], family, run->kind);
  }
  return censuses;
}

std::vector<Finding> findings_of(const Request& request, std::span<const FrameCensus> censuses) {
  if (request.wanted().empty()) return {};
  std::vector<Finding> findings = findings_of(request.frame, censuses[0], request.region);
  for (size_t i = 1; i < censuses.size(); ++i) {
    if (const auto mended = mended_values(censuses[i][0], Input::kPass, i - 1)) findings.push_back(*mended);
  }
  return findings;
}

}  // namespace usp
