// All that a frame takes, as plain data: the runs of networks, and the operations on images around them.
//
//   guides      -> [pad] -> [prefilter] ------+
//                                             v
//   each image  -> [tame fireflies] -> [pad] -> network -> [unpad] -> [confine or clear] -> [mix] -> [share out]
//
// OIDN's networks take a run for each image, and ours one for all that share its weights. Where both run, their results
// are reconciled, and only OIDN's sees prefiltered guides. A front only does what the list says, in order.
// No output is written before the last run, by when every other step has read the inputs, so the two may overlap.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "backend/operation.h"
#include "engine/request.h"
#include "image/findings.h"
#include "plan/program.h"

namespace usp {

struct Effects {
  bool prefilter = false, fireflies = false;
  Wrap wrap;
  float noise_kept = 0;
};

// Throws unless images of this kind can have these effects.
void validate(const Effects& effects, Kind kind);

// An index into RunList::images. The frame's *filtered images* are the colour and then the passes. Filtered image i is
// read from 2 i and written to 2 i + 1. The albedo, the normal and the coverage follow, also if the frame lacks them.
using ImageId = int;
inline constexpr ImageId kNoImage = -1;

// Which model a run takes. Only the first is the user's own, or runs in int8. The others are OIDN's: for the colour
// beside ours, and for one image alone.
enum class ModelRole { kMain, kSecond, kAlbedo, kNormal, kAlpha };
inline constexpr size_t kModelRoles = 5;

// The networks that suit a frame.
struct Networks {
  const Program& main;
  bool has_second = false;
};

// Reads the colour, the albedo, the normal, the coverage and then each layer. Writes the colour and then each layer.
struct NetworkRun {
  static constexpr size_t kFirstLayer = 4;  // of what it reads

  ModelRole role = ModelRole::kMain;
  Kind kind = Kind::kHdr;
  std::optional<float> exposure;         // empty: to be measured
  bool takes_measured_exposure = false;  // that of the latest Measuring, in place of `exposure`
  Rect region, counted;
  std::vector<int> filtered;  // which of the frame's images its colour and its layers are; none for a guide
  std::vector<LayerKind> layers;
};

// Operator::measure() of the one image that it reads.
struct Measuring {
  bool statistics = false;  // they are those of the frame
};

struct RunList {
  struct Step {
    // An operation's images are left blank, and it is still to take the measured exposure.
    std::variant<NetworkRun, Operation, Measuring> work;
    std::vector<ImageId> reads, writes;
  };
  struct Image {
    ImageView view;           // of a scratch image, only the size and the channels
    std::optional<int> slot;  // of a scratch image
  };
  // The memory of scratch images that are never needed at once.
  struct Slot {
    Size size;
    bool only_for_networks = false;  // so it may lie on the device, wherever the operations run
    bool operator==(const Slot&) const = default;
  };

  Family family = Family::kDirect;
  std::vector<Image> images;
  std::vector<Slot> slots;
  std::vector<Step> steps;

  [[nodiscard]] bool is_on_host() const;
  // Takes what each step has counted, in their order. Returns the census of the frame, and then of each pass.
  [[nodiscard]] std::vector<FrameCensus> gather(std::span<const FrameCensus> counted) const;
};

// The request and its passes are valid.
RunList list_frame(const Request& request, std::span<const Pass> passes, const Effects& effects, Networks networks,
                   bool statistics = false);

// The two halves of that, for a caller that has work of its own in between. The outputs of the first overlap no input.
// The second takes a result for each filtered image, in host memory and with three floats to a pixel.
RunList list_denoising(const Request& request, std::span<const Pass> passes, const Effects& effects, Networks networks);
RunList list_finishing(const Request& request, std::span<const Pass> passes, const Effects& effects, Family family,
                       std::span<const ImageView> results);

struct ImageCopy {
  ImageView from, to;
  bool is_signed = false;
};
RunList list_copies(std::span<const ImageCopy> copies);

// From what RunList::gather() gives.
std::vector<Finding> findings_of(const Request& request, std::span<const FrameCensus> censuses);

}  // namespace usp
