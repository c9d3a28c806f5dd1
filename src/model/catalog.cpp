#include "model/catalog.h"

#include <cassert>

namespace usp {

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

}  // namespace usp
