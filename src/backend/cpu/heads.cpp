#include "backend/cpu/heads.h"

#include <numbers>

namespace usp::cpu {
namespace {

void pack_logit(const Head& head, int output, PackedHead& packed, int logit) {
  std::vector<float> row(1 + head.input_channels);
  head.bias->read(output, std::span(row).first(1));
  head.weight->read(size_t{1} * output * head.input_channels, std::span(row).subspan(1));
  const size_t first = logit / kHeadGroup * row.size() * kHeadGroup + logit % kHeadGroup;
  for (size_t i = 0; i < row.size(); ++i)
    packed.weights[first + i * kHeadGroup] = row[i] * std::numbers::log2e_v<float>;
}

}  // namespace

PackedHeads pack_heads(const Program& program) {
  PackedHeads heads;
  for (size_t level = 0; level < program.heads.size(); ++level) {
    const Head& head = program.heads[level];
    const int own = level == 0 ? head.output_channels : kFirstBlockWeight, logits = std::max(own, kDownwardLogits);
    heads[level] = {head.input_channels, logits / kHeadGroup,
                    std::vector<float>(size_t{1} * logits * (1 + head.input_channels))};
    for (int logit = 0; logit < own; ++logit) pack_logit(head, logit, heads[level], logit);
    for (int pixel = 0; pixel < 4 && level == 1; ++pixel)
      pack_logit(program.heads[0], pixel * kFullLogits + kPoolLogit, heads[level], kFirstBlockWeight + pixel);
  }
  return heads;
}

}  // namespace usp::cpu
