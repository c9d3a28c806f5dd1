// Reads a run of 2x2 blocks from the images, into the network's input and the pyramid's first level.
//
// A vector holds one channel of one of the four pixels of many blocks. That is how the pyramid's planes want it, and
// the network's kPackedChannels are then transposed. image/pyramid.h has the rules.
#if defined(USP_CPU_PACK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_PACK_INL_H
#undef USP_CPU_PACK_INL_H
#else
#define USP_CPU_PACK_INL_H
#endif

#include <limits>

#include "backend/cpu/census-inl.h"
#include "backend/cpu/coding-inl.h"
#include "backend/cpu/prefetcher.h"
#include "backend/cpu/pyramid_kernels.h"
#include "backend/cpu/shuffle-inl.h"
#include "image/pixels.h"
#include "platform/large_memory.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

// Of x >= 1, within 3e-7. The exponent is taken so that the rest lies between the root of 1/2 and that of 2.
HWY_INLINE Vector log_of(Vector x) {
  const auto bits = hn::BitCast(kIntegers, x);
  const auto exponent = hn::ShiftRight<23>(bits - hn::BitCast(kIntegers, splat(0.70710678F)));
  const Vector rest = hn::BitCast(kFloats, bits - hn::ShiftLeft<23>(exponent)) - splat(1);
  const Vector slope = polynomial(rest, std::array{1.00000325F, -0.500019652F, 0.33303298F, -0.248813381F, 0.206046757F,
                                                   -0.189019927F, 0.118274867F});
  return madd(0.69314718F, hn::ConvertTo(kFloats, exponent), rest * slope);
}

HWY_INLINE Vector feature_curve(Vector x) {
  const Vector log = log_of(madd(1 / kCurveKnee, hn::Abs(x), splat(1)));
  return madd(kCurveSlope, hn::CopySign(log, x), splat(kCurveOffset));
}

HWY_INLINE Vector within_filtered(Vector v) {
  return lesser(greater(v, splat(-kLargestFiltered)), splat(kLargestFiltered));
}
HWY_INLINE auto is_value(Vector v) { return v >= splat(-FLT_MAX); }  // and neither NaN nor -Inf

// Light as it is filtered. `v` is no NaN.
HWY_INLINE Vector linear_light(Kind kind, float exposure, Vector v) {
  if (kind == Kind::kHdr || kind == Kind::kLightmap) return within_filtered(v);
  const Vector unit = lesser(greater(v * splat(exposure), splat(0)), splat(1));
  return kind == Kind::kSrgb ? decode_curve(srgb_curve(), unit) : unit;
}

// The two rows of a run, as RGB triples.
struct alignas(kCacheLine) RunRows : std::array<std::array<float, size_t{3} * kMaxRun>, 2> {};

class Packer {
 public:
  Packer(const PyramidRun& run, const EncodeTask& task, Range x, int y)
      : run_(run),
        frame_(*run.frame),
        task_(task),
        x_(x),
        y_(y),
        padded_blocks_(round_up(x.size(), kLanes)),
        image_x_(Range{2 * x.begin, 2 * x.end}.shifted(task.origin.x).within({0, frame_.color.size.width})),
        values_{{{task.values, run.slots, 2 * y}, {task.values, run.slots, 2 * y + 1}}} {}

  void pack(FrameCensus& census) {
    read(frame_.color, run_.coding, run_.exposure, std::numeric_limits<float>::quiet_NaN(), color_, &census[0]);
    read(frame_.albedo, kAlbedoGuideCoding, 1, kMissingAlbedo, albedo_, &census[1]);
    read(frame_.normal, kNormalGuideCoding, 1, 0, normal_, &census[2]);
    if (frame_.coverage) read(frame_.coverage, {}, 1, 0, coverage_, nullptr);
    aim_prefetcher();
    pack_blocks();
    for (int image = 1; image < frame_.filtered_images(); ++image) keep_layer(image);

    if (x_.end < task_.target.size.width) return;
    for (const PlaneRow& row : values_) {
      for (const int plane : run_.planes) row.clear_halves_from(plane, x_.end);
      for (const int plane : {kPresencePlane, kMarkPlane}) row.clear_halves_from(plane, x_.end);
    }
  }

 private:
  // `outside` stands for what the image lacks, or for all of it.
  void read(const std::optional<ImageView>& image, const Coding& coding, float exposure, float outside, RunRows& rows,
            Census* census) const {
    for (int i = 0; i < 2; ++i) {
      const int y = task_.origin.y + 2 * y_ + i;
      const int pixels = image && y < image->size.height ? image_x_.size() : 0;
      float* rgb = rows[i].data();
      std::fill(rgb + 3 * pixels, rgb + 6 * padded_blocks_, outside);
      if (pixels == 0) continue;
      read_pixels(*image, image_x_, y, coding.is_signed, rgb);
      const Range counted = image_x_.within(task_.counted.x).shifted(-image_x_.begin);
      bool may_be_infinite = true;
      if (census != nullptr && !counted.empty() && task_.counted.y.contains(y)) {
        const Census own =
            count_pixels({rgb + 3 * counted.begin, size_t{3} * counted.size()}, image->channels, coding, exposure);
        *census += own;
        may_be_infinite = own.infinite > 0 || counted.size() < pixels;
      }
      if (coding.hdr && may_be_infinite) sanitise_infinities(*image, image_x_, y, rgb);
    }
  }

  // At what the run below this one reads and writes.
  void aim_prefetcher() {
    const Rect pixels{image_x_, Range{2 * y_ + 2, 2 * y_ + 4}.shifted(task_.origin.y)};
    for (const auto& guide : {frame_.albedo, frame_.normal, frame_.coverage}) {
      if (guide) prefetcher_.add(*guide, pixels);
    }
    prefetcher_.add(Tensor{task_.target, run_.slots, kLanes}, {x_, {y_ + 1, y_ + 2}}, {0, kPackedChannels / kLanes});
    for (const int row : {2 * y_ + 2, 2 * y_ + 3})
      prefetcher_.add_halves({task_.values, run_.slots, row}, run_.planes_in_use(), x_);
    for (int image = 0; image < frame_.filtered_images(); ++image)
      prefetcher_.add(frame_.filtered_image(image).input, pixels);
    prefetcher_.pace(padded_blocks_ / kLanes * 6 * (1 + frame_.filtered_images()));
  }

  void pack_blocks() {
    const Tensor target{task_.target, run_.slots, kLanes};
    float* const row = target.row(y_);
    std::array<Vector, kPackedChannels> features;
    const std::array flags{!frame_.albedo, !frame_.normal, !run_.coding.hdr, frame_.kind == Kind::kLightmap};
    for (int i = 0; i < kBlockFlags; ++i) features[4 * kPixelFeatures + i] = splat(flags[i] ? 1 : 0);

    for (int at = 0; at < padded_blocks_; at += kLanes) {
      for (int i = 0; i < 2; ++i) pack_pixels(i, at, &features[2 * i * kPixelFeatures]);
      const int blocks = std::min(kLanes, x_.size() - at);
      for (int channel = 0; channel < kPackedChannels; channel += kLanes) {
        Square square;
        USP_UNROLLED for (int k = 0; k < kLanes; ++k) square[k] = features[channel + k];
        prefetcher_.advance();
        transpose(square);
        float* const first = row + target.index(x_.begin + at, channel);
        USP_UNROLLED for (int k = 0; k < kLanes; ++k) {
          if (k < blocks) store(square[k], first + k * kLanes);
        }
      }
    }
    target.clear_margins(row, x_, {0, target.blocks()});
  }

  // The even and the odd pixels of row `i` of a vector of blocks.
  HWY_INLINE void pack_pixels(int i, int at, Vector* features) {
    const auto colors = load_split_rgb(&color_[i][6 * at]), albedos = load_split_rgb(&albedo_[i][6 * at]),
               normals = load_split_rgb(&normal_[i][6 * at]);
    const bool has_coverage = frame_.coverage.has_value(), is_lightmap = frame_.kind == Kind::kLightmap;
    const Vector seen_exposure = splat(run_.coding.hdr ? run_.exposure : 1);
    USP_UNROLLED for (int parity = 0; parity < 2; ++parity) {
      const Triple& color = colors[parity];
      const auto keep = [&](int plane, Vector v) HWY_ATTR { store(v, values_[i].half(plane, parity) + x_.begin + at); };
      auto present = hn::And(hn::And(is_value(color[0]), is_value(color[1])), is_value(color[2]));
      if (has_coverage) {
        const Vector coverage = load_split_rgb(&coverage_[i][6 * at])[parity][0];
        const auto is_clear = hn::Abs(coverage) + hn::Abs(color[0]) + hn::Abs(color[1]) + hn::Abs(color[2]) == splat(0);
        const auto marked = is_lightmap ? coverage > splat(0) : hn::AndNot(is_clear, present);
        keep(kMarkPlane, hn::IfThenElseZero(marked, splat(1)));
        if (is_lightmap) present = hn::And(present, marked);
      }

      Vector* const own = features + parity * kPixelFeatures;
      Vector light = splat(0);
      USP_UNROLLED for (int c = 0; c < 3; ++c) {
        const Vector linear = linear_light(frame_.kind, run_.exposure, hn::IfThenElseZero(present, color[c]));
        const Vector seen = within_filtered(linear * seen_exposure);
        const Vector albedo = clean(albedos[parity][c], 0, 1) + splat(kAlbedoFloor);
        prefetcher_.advance();
        keep(c, linear);
        keep(kAlbedoPlane + c, hn::IfThenElseZero(present, albedo));
        own[c] = hn::IfThenElseZero(present, feature_curve(seen));
        own[3 + c] = hn::IfThenElseZero(present, madd(3, hn::Sqrt(albedo), splat(-1.5F)));
        own[6 + c] = hn::IfThenElseZero(present, clean(normals[parity][c], -1, 1));
        light += seen / albedo;
      }
      own[9] = hn::IfThenElseZero(present, feature_curve(light * splat(kMissingAlbedo / 3)));
      own[10] = hn::IfThenElseZero(present, splat(1));
      keep(kPresencePlane, own[10]);
    }
  }

  void keep_layer(int image) {
    const FrameLayer layer = frame_.filtered_image(image);
    const Kind kind = layer.kind == LayerKind::kLight ? frame_.kind : Kind::kHdr;
    read(layer.input, {.curve = {}, .hdr = kind != Kind::kLdr && kind != Kind::kSrgb}, 1, 0, color_, nullptr);
    for (int i = 0; i < 2; ++i) {
      for (int at = 0; at < padded_blocks_; at += kLanes) {
        const auto pixels = load_split_rgb(&color_[i][6 * at]);
        USP_UNROLLED for (int parity = 0; parity < 2; ++parity) {
          const auto present = load(values_[i].half(kPresencePlane, parity) + x_.begin + at) > splat(0);
          USP_UNROLLED for (int c = 0; c < 3; ++c) {
            prefetcher_.advance();
            if (c >= layer.input.channels) continue;
            const Vector v = hn::IfThenElseZero(hn::And(present, is_value(pixels[parity][c])), pixels[parity][c]);
            store(linear_light(kind, run_.exposure, v),
                  values_[i].half(first_plane_of(image) + c, parity) + x_.begin + at);
          }
        }
      }
    }
  }

  RunRows color_, albedo_, normal_, coverage_;
  const PyramidRun& run_;
  const Frame& frame_;
  const EncodeTask& task_;
  Range x_;
  int y_;
  int padded_blocks_;
  Range image_x_;
  std::array<PlaneRow, 2> values_;
  Prefetcher prefetcher_;
};

inline void pack(const PyramidRun& run, const EncodeTask& task, Range x, int y, FrameCensus& census) {
  Packer(run, task, x, y).pack(census);
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
