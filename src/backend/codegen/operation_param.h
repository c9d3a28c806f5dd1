// An Operation as a uniform, and the numbers of its rules, for the shaders of any language.
#pragma once

#include "backend/codegen/template.h"
#include "backend/operation.h"

namespace usp::shader {

struct alignas(16) OperationParam {
  OperationKind kind;
  float amount;
  Point wrap, margin, overlap;
  Size size;  // of the target
  uint32_t has_b;
};

inline OperationParam operation_param(const Operation& operation) {
  return {operation.kind,    operation.amount,      {operation.wrap.x, operation.wrap.y}, operation.margin,
          operation.overlap, operation.target.size, operation.sources[1].has_value()};
}

// `literal` spells a float exactly.
inline Placeholders operation_placeholders(std::string (*literal)(float)) {
  return {{"PAD", static_cast<int>(OperationKind::kPad)},
          {"UNPAD", static_cast<int>(OperationKind::kUnpad)},
          {"TAME_FIREFLIES", static_cast<int>(OperationKind::kTameFireflies)},
          {"CONFINE", static_cast<int>(OperationKind::kConfine)},
          {"CLEAR", static_cast<int>(OperationKind::kClear)},
          {"RECONCILE", static_cast<int>(OperationKind::kReconcile)},
          {"MIX", static_cast<int>(OperationKind::kMix)},
          {"ACCUMULATE", static_cast<int>(OperationKind::kAccumulate)},
          {"SHARE", static_cast<int>(OperationKind::kShare)},
          {"FIREFLY_RADIUS", kFireflyRadius},
          {"CONFINE_RADIUS", kConfineRadius},
          {"RECONCILE_RADIUS", kReconcileRadius},
          {"FULL_AGREEMENT", literal(kFullAgreement)},
          {"FIREFLY_RATIO", literal(kFireflyRatio)},
          {"EMITTER_ALBEDO_STEP", literal(kEmitterAlbedoStep)}};
}

}  // namespace usp::shader
