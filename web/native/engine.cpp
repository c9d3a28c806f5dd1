// The engine, for the caller's thread: models, the choice among them, and each frame's run list. src/core.ts has the
// types.
#include <bit>

#include "base/error.h"
#include "engine/model_choice.h"
#include "engine/run_list.h"
#include "run.h"

namespace usp::web {
namespace {

using js::Value;

Value to_js(const RunList::Step& step) {
  const auto numbers = [](const auto& list) { return Value::array(list, [](auto n) { return static_cast<int>(n); }); };
  Value work = Value::object({{"measures", true}});
  if (const auto* operation = std::get_if<Operation>(&step.work)) {
    work = Value::object({{"operation", Value::copy_of(std::as_bytes(std::span(operation, 1)))},
                          {"region", web::to_js(operation->rect)},
                          {"takesMeasured", true}});
  } else if (const auto* run = std::get_if<NetworkRun>(&step.work)) {
    work = Value::object({{"role", static_cast<int>(run->role)},
                          {"kind", static_cast<int>(run->kind)},
                          {"exposure", run->exposure ? Value(*run->exposure) : Value()},
                          {"takesMeasured", run->takes_measured_exposure},
                          {"region", web::to_js(run->region)},
                          {"counted", web::to_js(run->counted)},
                          {"layerKinds", numbers(run->layers)}});
  }
  return Value::object({{"work", work}, {"reads", numbers(step.reads)}, {"writes", numbers(step.writes)}});
}

class ListedFrame {
 public:
  // The images come in the order of ImageId.
  explicit ListedFrame(Value frame)
      : effects_{frame["prefilter"].truth(),
                 frame["fireflies"].truth(),
                 {frame["wrapsX"].truth(), frame["wrapsY"].truth()},
                 static_cast<float>(frame["noiseKept"].number())} {
    const Value images = frame["images"], passes = frame["passes"];
    int next = 0;
    const auto image = [&] { return view_from(images.at(next++)); };
    request_ = {.frame = {.kind = Kind(frame["kind"].integer()), .color = *image(), .output = *image()},
                .exposure = frame["exposure"].optional<float>(),
                .region = rect_from(frame["region"])};
    for (int i = 0; i < passes.length(); ++i) {
      const Value pass = passes.at(i);
      passes_.push_back({*image(), *image(), pass["isAlpha"].truth(), pass["sum"].optional<uint32_t>().value_or(0),
                         pass["ownWeights"].truth(), pass["isKept"].truth()});
    }
    request_.frame.albedo = image();
    request_.frame.normal = image();
    request_.frame.coverage = image();

    validate(request_);
    validate(effects_, request_.frame.kind);
    validate(request_.frame, passes_);
    validate_outputs_apart(request_.frame, passes_);
  }

  Value list(const Model& model, bool has_second) {
    const Program main = lower(model);
    frame_for(main, request_.frame);
    list_ = list_frame(request_, passes_, effects_, {main, has_second});
    const Value scratch = Value::empty_array();
    for (const auto& [view, slot] : list_.images) {
      if (slot) scratch.push(Value::object({{"slot", *slot}, {"channels", view.channels}}));
    }
    const auto size_of = [](const RunList::Slot& slot) {
      return Value::object({{"width", slot.size.width}, {"height", slot.size.height}});
    };
    return Value::object({{"scratch", scratch},
                          {"slots", Value::array(list_.slots, size_of)},
                          {"steps", Value::array(list_.steps, [](const auto& step) { return to_js(step); })}});
  }

  [[nodiscard]] Value findings(Value censuses, bool drops_alpha) const {
    std::vector<FrameCensus> counted;
    for (int step = 0; step < censuses.length(); ++step) {
      const Value counts = censuses.at(step);
      std::array<uint32_t, sizeof(FrameCensus) / sizeof(uint32_t)> words{};
      for (int i = 0; i < counts.length(); ++i) words.at(i) = static_cast<uint32_t>(counts.at(i).number());
      counted.push_back(std::bit_cast<FrameCensus>(words));
    }
    std::vector<Finding> findings = findings_of(request_, list_.gather(counted));
    // The colour's own alpha is no pass to the caller.
    for (Finding& finding : findings) {
      const bool is_own =
          finding.input == Input::kPass && passes_[finding.pass].input.data == request_.frame.color.data;
      if (is_own && passes_[finding.pass].is_alpha) finding.input = Input::kAlpha;
    }
    if (drops_alpha) findings.push_back({FindingKind::kDroppedAlpha});
    return Value::array(findings, [](const Finding& finding) {
      return Value::object({{"kind", static_cast<int>(finding.kind)},
                            {"input", static_cast<int>(finding.input)},
                            {"pass", finding.input == Input::kPass ? Value(finding.pass) : Value()},
                            {"nanValues", finding.census.nan},
                            {"infiniteValues", finding.census.infinite},
                            {"clampedValues", finding.census.clamped},
                            {"text", finding.text()}});
    });
  }

 private:
  Request request_;
  std::vector<Pass> passes_;
  Effects effects_;
  RunList list_;
};

}  // namespace

USP_JS_FUNCTION(modelFromTza) {
  check_weights_size(static_cast<uint64_t>(in.at(0)["byteLength"].number()));
  return Value::make<Model>(std::make_shared<TensorArchive>(in.at(0).bytes()));
}

USP_JS_FUNCTION(chooseModels) {
  const Value query = in.at(0), fitted = query["fitted"];
  const auto kind = Kind(query["kind"].integer());
  const auto guides = GuideSet(query["guides"].integer());
  if (guides != GuideSet::kNone && !takes_guides(kind)) fail(Fault::kInvalidArgument, "only color takes guides");
  const NetworkChoice network =
      narrowed(NetworkChoice(query["network"].integer()),
               fitted.present() ? std::optional(Family(fitted.integer())) : std::nullopt, query["hasPyramid"].truth());
  const ModelChoice choice =
      choose_models(network, kind, guides, query["cleanGuides"].truth(), Quality(query["quality"].integer()));
  const auto [ours, oidn] = Precision(query["precision"].integer()) == Precision::kInt8 ? only_one(choice) : choice;
  const Value names = Value::empty_array();
  if (!ours.empty()) names.push(ours);
  if (!oidn.empty()) names.push(oidn);
  return names;
}

USP_JS_FUNCTION(choosePrecision) {
  return static_cast<int>(choose_precision(Precision(in.at(0).integer()), in.at(1).truth(), in.at(2).truth(), true));
}

USP_JS_FUNCTION(stagesOf) {
  return Value::array(stages_of(lower(in.at(0).as<Model>())), [](const auto& stage) {
    return Value::object({{"stage", stage.first}, {"name", stage.second}});
  });
}

USP_JS_FUNCTION(checkSize) {
  checked_size(in.at(0).integer(), in.at(1).integer(), in.at(2).text());
  return {};
}

USP_JS_FUNCTION(checkPassCount) {
  check_pass_count(in.at(0).integer());
  return {};
}

USP_JS_FUNCTION(frame) { return Value::make<ListedFrame>(in.at(0)); }

USP_JS_FUNCTION(listFrame) { return in.at(0).as<ListedFrame>().list(in.at(1).as<Model>(), in.at(2).truth()); }

USP_JS_FUNCTION(findings) { return in.at(0).as<ListedFrame>().findings(in.at(1), in.at(2).truth()); }

}  // namespace usp::web
