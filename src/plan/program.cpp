#include "plan/program.h"

#include <algorithm>
#include <climits>

#include "base/error.h"

namespace usp {
namespace {

constexpr int kTrainedAlignment = 16;

class Lowering {
 public:
  explicit Lowering(const Model& model) : model_(model), tensor_of_(model.values().size(), -1) {
    program_.tensors.push_back({model.input_channels(), 0});
    tensor_of_[0] = 0;
  }

  Program run() && {
    if (!is_stored(model_.output())) refuse(model_.output(), "is the output, which must be a convolution");
    store(model_.output());
    return std::move(program_);
  }

 private:
  [[noreturn]] void refuse(int value, std::string_view reason) const {
    fail(Fault::kBadModel, "node ", quote(model_.node_of(value).id), " cannot be fused: it ", reason);
  }

  [[nodiscard]] bool is(int value, Op op) const { return value > 0 && model_.node_of(value).op == op; }

  // Upsampling and concatenation never are: the steps that read them do that work.
  [[nodiscard]] bool is_stored(int value) const { return !is(value, Op::kUpsample2d) && !is(value, Op::kConcat); }

  // Returns the tensor that holds a value, after adding the steps that make it. A convolution that is read both
  // pooled and not becomes two steps.
  int store(int value) {
    if (tensor_of_[value] >= 0) return tensor_of_[value];
    const bool pooled = is(value, Op::kMaxPool2d);
    const int conv = pooled ? model_.values()[value].inputs[0] : value;
    if (!is(conv, Op::kConv2d)) refuse(value, "pools something other than the result of a convolution");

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

int Program::depth() const { return std::ranges::max(tensors, {}, &TensorShape::level).level; }

int Program::alignment() const { return std::max(kTrainedAlignment, 1 << depth()); }

Range Program::support(Range output) const {
  std::vector<Range> needed(tensors.size(), {INT_MAX, INT_MIN});
  needed.back() = output;
  for (size_t i = steps.size(); i-- > 0;) {
    const int scale = steps[i].pooled ? 2 : 1;
    const Range read{needed[i + 1].begin * scale - 1, needed[i + 1].end * scale + 1};
    for (const Source& source : steps[i].sources) {
      const Range part = source.upsampled ? Range{read.begin >> 1, (read.end + 1) >> 1} : read;
      Range& all = needed[source.tensor];
      all = {std::min(all.begin, part.begin), std::max(all.end, part.end)};
    }
  }
  return needed[0];
}

Program lower(const Model& model) { return Lowering(model).run(); }

}  // namespace usp
