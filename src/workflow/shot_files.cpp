#include "workflow/shot_files.h"

#include <numeric>

#include "workflow/file_lists.h"

namespace usp::workflow {
namespace {

namespace fs = std::filesystem;
using files::FramePattern;
using files::FrameRange;
using files::Path;
using NumberedFiles = std::map<int, Path>;

constexpr int kLongestSplitGap = 100;  // a stray number must not cost a report of a million frames

std::optional<FramePattern> pattern_of_inputs(const ShotNames& names) {
  return names.inputs.size() == 1 ? input_pattern(names.inputs[0]) : std::nullopt;
}

std::optional<FramePattern> pattern_of_outputs(const ShotNames& names) {
  if (names.output_is_folder()) return {};
  const std::optional<FramePattern> pattern = FramePattern::parse(names.output);
  const bool is_one_file = names.inputs.size() == 1 && !pattern_of_inputs(names);
  return pattern && is_one_file && (pattern->may_be_literal || names.output == names.inputs[0]) ? std::nullopt
                                                                                                : pattern;
}

// That which three or more frames share: a shot that is rendered on twos has no gaps.
int step_of(const NumberedFiles& found) {
  int step = 0;
  for (const auto& [number, file] : found) step = std::gcd(step, number - found.begin()->first);
  return found.size() < 3 ? 1 : step;
}

std::vector<FrameRange> gaps_between(const NumberedFiles& found, int step) {
  std::vector<FrameRange> gaps;
  for (int next = found.begin()->first; const auto& [number, file] : found) {
    if (number > next) gaps.push_back({next, number - step, step});
    next = number + step;
  }
  return gaps;
}

std::vector<FrameRange> gaps_among(const std::vector<int>& wanted, const NumberedFiles& found) {
  std::vector<FrameRange> gaps;
  bool is_in_gap = false;
  for (const int number : wanted) {
    const bool was_in_gap = std::exchange(is_in_gap, !found.contains(number));
    if (!is_in_gap) continue;
    if (was_in_gap && gaps.back().count() == 1) gaps.back().step = number - gaps.back().last;
    if (was_in_gap && number == gaps.back().last + gaps.back().step) {
      gaps.back().last = number;
    } else {
      gaps.push_back({number});
    }
  }
  return gaps;
}

// So that a frame's result does not depend on which others are listed with it.
NumberedFiles find_unlisted_neighbours(const FramePattern& pattern, const NumberedFiles& listed, int radius) {
  NumberedFiles neighbours;
  for (const auto& [number, file] : listed) {
    for (int other = number - radius; other <= number + radius; ++other) {
      if (listed.contains(other)) continue;
      const Path neighbour = pattern.file_of(other);
      if (std::error_code ignored; fs::exists(neighbour, ignored)) neighbours.emplace(other, neighbour);
    }
  }
  return neighbours;
}

// Otherwise a folder of that very name would be made.
void check_no_folder_is_a_pattern(const ShotNames& names) {
  std::error_code ignored;
  for (Path folder = names.output.parent_path(); folder.has_filename() && !fs::exists(folder, ignored);
       folder = folder.parent_path()) {
    const std::optional<FramePattern> pattern = FramePattern::parse(folder.string() + ".");
    if (pattern && !pattern->may_be_literal) {
      throw UsageError(join("the folder ", files::quote_path(folder),
                            " is a pattern, but only a file's own name can take a frame's number"));
    }
  }
}

class SequenceLister {
 public:
  SequenceLister(const ShotNames& names, const DenoiseOptions& options, Messages& messages)
      : names_(names),
        options_(options),
        messages_(messages),
        is_folder_(names.output_is_folder()),
        input_pattern_(pattern_of_inputs(names)),
        output_pattern_(pattern_of_outputs(names)) {}

  [[nodiscard]] std::vector<Sequence> list() const {
    if (input_pattern_) return {make_sequence("", find_frames(*input_pattern_, messages_), {}, 0)};
    for (const Path& input : names_.inputs) {
      if (input_pattern(input))
        throw UsageError(join(files::quote_path(input), " is a pattern, so it must be the only input"));
    }
    const std::vector<ListedSequence> listed = sort_into_sequences(names_.inputs, options_);
    std::vector<Sequence> sequences;
    for (const auto& [pattern, found] : listed) {
      if (!pattern && listed.size() > 1 && (output_pattern_ || names_.frames)) {
        throw UsageError(join(files::quote_path(found.begin()->second),
                              " has no frame number in its name, unlike the other inputs; leave it out"));
      }
      const std::string name = pattern ? pattern->text() : "*";
      const NumberedFiles neighbours =
          pattern ? find_unlisted_neighbours(*pattern, found, options_.radius()) : NumberedFiles();
      sequences.push_back(make_sequence(listed.size() == 1 ? "" : name, found, neighbours, sequences.size()));
    }
    return sequences;
  }

 private:
  [[nodiscard]] Sequence make_sequence(std::string name, const NumberedFiles& found, NumberedFiles neighbours,
                                       size_t place) const {
    static const std::vector<int> kNoFrames;
    const std::vector<int>* wanted = names_.frames ? &*names_.frames : nullptr;
    if (names_.part) wanted = names_.part->sequence == place ? &names_.part->frames : &kNoFrames;

    NumberedFiles readable = std::move(neighbours);
    readable.insert(found.begin(), found.end());
    Sequence sequence{.name = std::move(name), .span = span_of(readable)};
    for (const auto& [number, input] : readable) {
      const bool is_wanted =
          found.contains(number) && (wanted == nullptr || std::ranges::binary_search(*wanted, number));
      sequence.frames.push_back({number, input, output_for(number, input), is_wanted});
    }
    if (wanted != nullptr) {
      for (const FrameRange& gap : gaps_among(*wanted, found)) add_gap(sequence, gap);
    } else if (input_pattern_) {
      for (const FrameRange& gap : gaps_between(found, step_of(found))) add_gap(sequence, gap);
    }

    if (const int step = step_of(found); step > 1 && input_pattern_ && !names_.frames)
      messages_.note(join("the frames go in steps of ", step, ", so those between are not taken for missing"));
    if (options_.temporal && sequence.span.empty()) {
      messages_.warn(join("no two frames", sequence.name.empty() ? "" : " of " + files::quote_path(sequence.name),
                          " have numbers that follow each other, so --temporal has nothing to blend"));
    }
    return sequence;
  }

  [[nodiscard]] Range span_of(const NumberedFiles& found) const {
    if (std::ranges::none_of(found, [&](const auto& file) { return found.contains(file.first + 1); })) return {};
    const int first = found.begin()->first, last = found.rbegin()->first;
    if (!names_.frames) return {first, last + 1};
    return {std::min(first, names_.frames->front()), std::max(last, names_.frames->back()) + 1};
  }

  void add_gap(Sequence& sequence, const FrameRange& frames) const {
    const auto add = [&](const FrameRange& range) {
      const Path input = input_pattern_ ? input_pattern_->at(range.first) : "";
      sequence.gaps.push_back({range, input, input.empty() ? Path() : output_for(range.first, input)});
    };
    if (frames.count() > kLongestSplitGap) return add(frames);
    for (int number = frames.first; number <= frames.last; number += frames.step) add({number});
  }

  [[nodiscard]] Path output_for(int number, const Path& input) const {
    if (input_pattern_ && names_.output == names_.inputs[0]) return input;  // however its number is padded
    if (!is_folder_) return output_pattern_ ? Path(output_pattern_->at(number)) : names_.output;
    // A JPEG would be compressed a second time.
    Path output = names_.output / input.filename();
    return files::format_of_extension(input) == files::FileFormat::kJpeg ? output.replace_extension(".png") : output;
  }

  const ShotNames& names_;
  const DenoiseOptions& options_;
  Messages& messages_;
  bool is_folder_;
  std::optional<FramePattern> input_pattern_, output_pattern_;
};

}  // namespace

bool ShotNames::is_shot() const {
  return inputs.size() != 1 || frames || skip_existing || output_is_folder() || pattern_of_inputs(*this) ||
         pattern_of_outputs(*this);
}

bool ShotNames::output_is_folder() const {
  std::error_code ignored;
  return !output.has_filename() || (!files::format_of_extension(output) && fs::is_directory(output, ignored));
}

std::string Gap::error() const {
  return input.empty() ? "it is not among the inputs"
                       : join("cannot read ", files::quote_path(input), ": No such file or directory");
}

const ShotFrame* Sequence::find(int number) const {
  const auto found = std::ranges::lower_bound(frames, number, {}, &ShotFrame::number);
  return found != frames.end() && found->number == number ? &*found : nullptr;
}

std::optional<FramePattern> input_pattern(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) ? std::nullopt : FramePattern::parse(path);
}

NumberedFiles find_frames(const FramePattern& pattern, Messages& messages) {
  files::FoundFrames found = pattern.find_frames();
  if (const size_t count = found.strays.size(); count > 0) {
    constexpr size_t kMostNamed = 5;
    const std::vector<std::string> named(found.strays.begin(), found.strays.begin() + std::min(count, kMostNamed));
    messages.warn(join("left out, since the number is padded unlike the others: ", quoted_list(named),
                       count > kMostNamed ? join(" and ", count - kMostNamed, " more") : ""));
  }
  return std::move(found.files);
}

std::vector<Sequence> list_sequences(const ShotNames& names, const DenoiseOptions& options, Messages& messages) {
  if (names.inputs.empty()) throw UsageError("there is no input");
  if (std::error_code ignored; names.is_shot() && fs::is_directory(names.inputs[0], ignored)) {
    files::refuse("{} is a folder; name its frames with a pattern such as {}", files::quote_path(names.inputs[0]),
                  files::quote_path(names.inputs[0] / "in.####.exr"));
  }
  check_no_folder_is_a_pattern(names);
  return SequenceLister(names, options, messages).list();
}

}  // namespace usp::workflow
