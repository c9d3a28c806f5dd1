#include "plan/program.h"

#include <algorithm>
#include <climits>

#include "base/error.h"

namespace usp {
namespace {

constexpr int kTrainedAlignment = 16;

Range hull(Range a, Range b) { return {std::min(a.begin, b.begin), std::max(a.end, b.end)}; }
Range widened(Range range) { return {range.begin - 1, range.end + 1}; }
Range halved(Range range) { return {range.begin >> 1, (range.end + 1) >> 1}; }
Range doubled(Range range) { return {2 * range.begin, 2 * range.end}; }

class Lowering {
 public:
  explicit Lowering(const Model& model) : model_(model), tensor_of_(model.values().size(), -1) {
    program_.tensors.push_back({model.input_channels(), model.values()[0].level});
    tensor_of_[0] = 0;
  }

  Program run() && {
    if (model_.family() == Family::kPyramid) return lower_pyramid();
    if (!is_stored(model_.output())) refuse(model_.output(), "is the output, which must be a convolution");
    store(model_.output());
    return std::move(program_);
  }

 private:
  // Stands for the unpooled result of a step until the steps have all been counted.
  static constexpr int kFirstUnpooled = 2 * kMaxGraphNodes;

  Program lower_pyramid() {
    for (const int index : model_.heads()) {
      const Value& head = model_.values()[index];
      const int input = head.inputs[0];
      if (!is(input, Op::kConv2d)) refuse(index, "gives logits from something other than the result of a convolution");
      program_.heads.push_back({store(input), model_.values()[input].channels, head.channels, head.weight, head.bias});
    }
    const auto number = [&](int& tensor) {
      if (tensor < kFirstUnpooled) return;
      Step& step = program_.steps[tensor - kFirstUnpooled];
      if (!step.unpooled) {
        step.unpooled = static_cast<int>(program_.tensors.size());
        program_.tensors.push_back({step.output_channels, step.level});
      }
      tensor = *step.unpooled;
    };
    for (Step& step : program_.steps) {
      for (Source& source : step.sources) number(source.tensor);
    }
    for (Head& head : program_.heads) number(head.tensor);
    return std::move(program_);
  }

  // The first node that pools a convolution and leads to a head, or 0. In Family::kDirect there is none.
  [[nodiscard]] int needed_pool_of(int conv) const {
    const std::vector<Value>& values = model_.values();
    std::vector<bool> needed(values.size());
    for (const int head : model_.heads()) needed[head] = true;
    int pool = 0;
    for (int value = static_cast<int>(values.size()) - 1; value > conv; --value) {
      if (!needed[value]) continue;
      for (const int input : values[value].inputs) needed[input] = true;
      if (is(value, Op::kMaxPool2d) && values[value].inputs[0] == conv) pool = value;
    }
    return pool;
  }

  [[noreturn]] void refuse(int value, std::string_view reason) const {
    fail(Fault::kBadModel, "node ", quote(model_.node_of(value).id), " cannot be fused: it ", reason);
  }

  [[nodiscard]] bool is(int value, Op op) const { return value > 0 && model_.node_of(value).op == op; }

  // Upsampling and concatenation never are: the steps that read them do that work.
  [[nodiscard]] bool is_stored(int value) const { return !is(value, Op::kUpsample2d) && !is(value, Op::kConcat); }

  // Returns the tensor that holds a value, after adding the steps that make it. A convolution that is read both
  // pooled and not becomes one step with two results in Family::kPyramid, and else two steps.
  int store(int value) {
    if (tensor_of_[value] >= 0) return tensor_of_[value];
    const bool pooled = is(value, Op::kMaxPool2d);
    const int conv = pooled ? model_.values()[value].inputs[0] : value;
    if (!is(conv, Op::kConv2d)) refuse(value, "pools something other than the result of a convolution");
    if (const int pool = pooled ? 0 : needed_pool_of(conv); pool > 0)
      return tensor_of_[value] = kFirstUnpooled + store(pool) - 1;

    const Value& result = model_.values()[conv];
    Step step{.name = model_.node_of(conv).id,
              .output_channels = result.channels,
              .level = result.level,
              .relu = model_.node_of(conv).relu,
              .pooled = pooled,
              .weight = result.weight,
              .bias = result.bias};
    add_sources(step, conv, result.inputs[0], false);
    program_.tensors.push_back({result.channels, model_.values()[value].level});
    program_.steps.push_back(std::move(step));
    return tensor_of_[value] = static_cast<int>(program_.steps.size());
  }

  void add_sources(Step& step, int conv, int value, bool upsampled) {
    if (is_stored(value)) {
      if (step.sources.size() == kMaxSources) refuse(conv, join("reads more than ", kMaxSources, " joined values"));
      step.sources.push_back({store(value), step.input_channels, upsampled});
      step.input_channels += model_.values()[value].channels;
      return;
    }
    const bool upsamples = is(value, Op::kUpsample2d);
    if (upsamples && upsampled) refuse(value, "is upsampled again with no convolution in between");
    for (const int input : model_.values()[value].inputs) add_sources(step, conv, input, upsampled || upsamples);
  }

  const Model& model_;
  std::vector<int> tensor_of_;
  Program program_;
};

}  // namespace

bool Step::has_upsampled_source() const { return std::ranges::any_of(sources, &Source::upsampled); }

int Program::step_of(int tensor) const {
  if (tensor <= std::ssize(steps)) return tensor - 1;
  return static_cast<int>(std::ranges::find(steps, tensor, &Step::unpooled) - steps.begin());
}

int Program::depth() const { return std::ranges::max(tensors, {}, &TensorShape::level).level; }

int Program::alignment() const { return std::max(kTrainedAlignment, 1 << depth()); }

Range Program::support(Range output) const {
  std::vector<Range> needed(tensors.size(), {INT_MAX, INT_MIN});
  const auto need = [&](int tensor, Range part) { needed[tensor] = hull(needed[tensor], part); };
  if (family() == Family::kDirect) {
    needed.back() = output;
  } else {
    // The last level's 3x3 reaches farthest, and all that is pooled into it takes its weight from a head.
    Range reach = output;
    for (int level = 1; level < kPyramidLevels; ++level) reach = halved(widened(reach));
    reach = widened(reach);
    for (int level = kPyramidLevels - 1; level >= 1; --level, reach = doubled(reach)) need(heads[level].tensor, reach);
  }
  for (size_t i = steps.size(); i-- > 0;) {
    const Step& step = steps[i];
    if (step.unpooled) need(static_cast<int>(i) + 1, halved(needed[*step.unpooled]));
    const Range read = widened(step.pooled ? doubled(needed[i + 1]) : needed[i + 1]);
    for (const Source& source : step.sources) need(source.tensor, source.upsampled ? halved(read) : read);
  }
  return tensors[0].level == 0 ? needed[0] : doubled(needed[0]);
}

Program lower(const Model& model) { return Lowering(model).run(); }

}  // namespace usp
