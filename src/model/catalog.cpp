#include "model/catalog.h"

#include <cassert>

#include "base/error.h"
#include "image/pyramid.h"

namespace usp {
namespace {

// Whether our network is far enough ahead of OIDN's on a kind of input to run alone. docs/networks.md has the figures.
struct Wins {
  bool as_default, as_fast;
};

constexpr Wins wins_on(Kind kind, GuideSet guides, bool clean_guides) {
  if (clean_guides && guides != GuideSet::kNone) return {false, false};
  if (kind == Kind::kLightmap) return {true, true};
  if (kind != Kind::kHdr) return {true, true};
  if (guides == GuideSet::kAlbedoAndNormal) return {true, true};
  if (guides == GuideSet::kAlbedo) return {false, false};
  return {false, false};
}

}  // namespace

std::string trained_model_name(Kind kind, GuideSet guides, bool clean_guides, Quality quality) {
  assert(guides == GuideSet::kNone || takes_guides(kind));
  const bool high = quality == Quality::kHigh;
  switch (kind) {
    case Kind::kLightmap: return "rtlightmap_hdr";
    case Kind::kDirectionalLightmap: return "rtlightmap_dir";
    case Kind::kAlbedo:
    case Kind::kSrgbAlbedo: return high ? "rt_alb_large" : "rt_alb";
    case Kind::kNormal: return high ? "rt_nrm_large" : "rt_nrm";
    case Kind::kHdr:
    case Kind::kLdr:
    case Kind::kSrgb:
    case Kind::kEncoded: break;
  }

  const bool hdr = kind == Kind::kHdr, clean = clean_guides && guides == GuideSet::kAlbedoAndNormal;
  std::string name = hdr ? "rt_hdr" : "rt_ldr";
  if (guides == GuideSet::kAlbedo) name += "_alb";
  if (guides == GuideSet::kAlbedoAndNormal) name += clean ? "_calb_cnrm" : "_alb_nrm";
  if (quality == Quality::kFast) name += "_small";
  if (high && hdr && clean) name += "_large";
  return name;
}

ModelChoice choose_models(NetworkChoice network, Kind kind, GuideSet guides, bool clean_guides, Quality quality) {
  if (network == NetworkChoice::kUnspeckle && !pyramid_takes(kind)) {
    fail(Fault::kUnsupported, "the network unspeckle takes colour and lightmaps, but no albedo, normal or directions");
  }
  const std::string oidn = trained_model_name(kind, guides, clean_guides, quality);
  if (network == NetworkChoice::kOidn || !pyramid_takes(kind)) {
    return {.oidn = oidn};
  }
  const bool fast = quality == Quality::kFast;
  const Wins wins = wins_on(kind, guides, clean_guides);
  const bool alone = network == NetworkChoice::kUnspeckle || (fast ? wins.as_fast : wins.as_default);
  return {fast ? "fast" : "default", alone ? "" : oidn};
}

}  // namespace usp
