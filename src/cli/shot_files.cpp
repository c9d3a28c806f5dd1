#include "cli/shot_files.h"

#include <numeric>
#include <set>

#include "cli/observer.h"
#include "files/image_file.h"

namespace usp::cli {
namespace {

namespace fs = std::filesystem;
using files::FramePattern;
using files::Path;

bool is_folder(const Path& output) {
  std::error_code ignored;
  return !output.has_filename() || (!files::format_of_extension(output) && fs::is_directory(output, ignored));
}

// Includes the gaps, so that they are reported; but a shot that is rendered on twos has none.
std::vector<int> span_of(const std::vector<int>& found) {
  int step = 0;
  for (const int number : found) step = std::gcd(step, number - found[0]);
  step = found.size() < 3 ? 1 : std::max(step, 1);
  if ((found.back() - found[0]) / step >= files::kMostFrames) {
    files::refuse("the frames run from {} to {}, and the limit is {} frames; pick some with --frames", found[0],
                  found.back(), files::kMostFrames);
  }
  std::vector<int> numbers;
  for (int number = found[0]; number <= found.back(); number += step) numbers.push_back(number);
  return numbers;
}

class Naming {
 public:
  explicit Naming(const ShotNames& names)
      : output_(names.output),
        is_folder_(is_folder(output_)),
        output_pattern_(is_folder_ ? std::nullopt : FramePattern::parse(output_)),
        pattern_(names.inputs.size() == 1 ? input_pattern(names.inputs[0]) : std::nullopt) {
    if (!pattern_) listed_ = number_files(names.inputs);
  }

  [[nodiscard]] std::vector<int> all_numbers() const {
    if (pattern_) return span_of(pattern_->find_frames());
    std::vector<int> numbers;
    for (const auto& [number, input] : listed_) numbers.push_back(number);
    return numbers;
  }

  [[nodiscard]] ShotFrame frame(int number, bool is_wanted) const {
    const Path input = pattern_ ? Path(pattern_->at(number)) : listed_.contains(number) ? listed_.at(number) : Path();
    return {number, input, input.empty() ? Path() : output_for(number, input), is_wanted};
  }

 private:
  [[nodiscard]] Path output_for(int number, const Path& input) const {
    if (!is_folder_) return output_pattern_ ? Path(output_pattern_->at(number)) : output_;
    Path output = output_ / input.filename();
    return files::format_of_extension(input) == files::FileFormat::kJpeg ? output.replace_extension(".png") : output;
  }

  Path output_;
  bool is_folder_;
  std::optional<FramePattern> output_pattern_, pattern_;
  std::map<int, Path> listed_;
};

// Folders are resolved once each, since a shot has many files in few.
class RealNames {
 public:
  Path operator()(const Path& path) {
    std::error_code ignored;
    if (fs::is_symlink(path, ignored)) return fs::weakly_canonical(fs::absolute(path), ignored);
    const auto [folder, is_new] = folders_.try_emplace(path.parent_path());
    if (is_new) folder->second = fs::weakly_canonical(fs::absolute(path).parent_path(), ignored);
    return folder->second / path.filename();
  }

 private:
  std::map<Path, Path> folders_;
};

void check_outputs(const std::vector<ShotFrame>& frames, bool rereads_inputs) {
  RealNames real_name;
  std::map<Path, int> inputs;
  for (const ShotFrame& frame : frames) {
    if (!frame.input.empty()) inputs[real_name(frame.input)] = frame.number;
  }
  std::set<Path> outputs;
  for (const ShotFrame& frame : frames) {
    if (!frame.is_wanted || frame.output.empty()) continue;
    const Path output = real_name(frame.output);
    if (!outputs.insert(output).second) {
      throw UsageError(join("several frames would be written to ", files::quote_path(frame.output),
                            "; give the output as a pattern such as 'out.####.exr'"));
    }
    const auto input = inputs.find(output);
    if (input != inputs.end() && (rereads_inputs || input->second != frame.number)) {
      throw UsageError(join(files::quote_path(frame.output), " is also an input",
                            rereads_inputs ? ", and --temporal and --skip-existing need the inputs to stay as they are"
                                           : " of another frame",
                            "; write to other names"));
    }
  }
}

}  // namespace

std::optional<FramePattern> input_pattern(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) ? std::nullopt : FramePattern::parse(path);
}

std::map<int, Path> number_files(const std::vector<Path>& inputs) {
  for (const Path& input : inputs) {
    if (input_pattern(input))
      throw UsageError(join(files::quote_path(input), " is a pattern, so it must be the only input"));
  }
  for (const files::NumberedName& first : files::split_at_numbers(inputs.empty() ? Path() : inputs[0])) {
    std::map<int, Path> by_name;
    for (const Path& input : inputs) {
      for (const files::NumberedName& name : files::split_at_numbers(input)) {
        if (name.before == first.before && name.after == first.after) by_name[name.number] = input;
      }
    }
    if (by_name.size() == inputs.size()) return by_name;
  }
  std::map<int, Path> by_place;
  for (const Path& input : inputs) by_place[static_cast<int>(by_place.size()) + 1] = input;
  return by_place;
}

bool ShotNames::is_shot() const {
  if (inputs.size() != 1 || frames || skip_existing || input_pattern(inputs[0]) || is_folder(output)) return true;
  // A shell pattern may have matched one frame. A lone # is more likely part of a name.
  const std::optional<FramePattern> pattern = FramePattern::parse(output);
  return pattern && pattern->digits > 1 && !files::split_at_numbers(inputs[0]).empty();
}

std::vector<ShotFrame> list_frames(const ShotNames& names, int radius) {
  if (names.inputs.empty()) throw UsageError("there is no input");
  if (std::error_code ignored; fs::is_directory(names.inputs[0], ignored)) {
    files::refuse("{} is a folder; name its frames with a pattern such as {}", files::quote_path(names.inputs[0]),
                  files::quote_path(names.inputs[0] / "in.####.exr"));
  }
  const Naming naming(names);
  const std::vector<int> wanted = names.frames ? *names.frames : naming.all_numbers();
  std::vector<ShotFrame> frames;
  for (const int centre : wanted) {
    for (int number = centre - radius; number <= centre + radius; ++number) {
      if (!frames.empty() && number <= frames.back().number) continue;
      frames.push_back(naming.frame(number, std::binary_search(wanted.begin(), wanted.end(), number)));
    }
  }
  check_outputs(frames, radius > 0 || names.skip_existing);
  return frames;
}

}  // namespace usp::cli
