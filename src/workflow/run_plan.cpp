#include "workflow/run_plan.h"

#include "platform/path_spelling.h"
#include "workflow/frame_inputs.h"

namespace usp::workflow {
namespace {

namespace fs = std::filesystem;
using files::Path;
using files::quote_path;

// Folders are resolved once each, since a shot has many files in few.
class RealNames {
 public:
  // The same for any two spellings of one entry of a folder.
  Path of_entry(const Path& path) {
    std::error_code ignored;
    const auto [folder, is_new] = folders_.try_emplace(path.parent_path());
    if (is_new) folder->second = fs::weakly_canonical(fs::absolute(path).parent_path(), ignored);
    return spelling_for_comparison(folder->second / path.filename());
  }

  // The same for a symbolic link and its target too.
  Path of_file(const Path& path) {
    std::error_code ignored;
    return fs::is_symlink(path, ignored) ? fs::weakly_canonical(fs::absolute(path), ignored) : of_entry(path);
  }

 private:
  std::map<Path, Path> folders_;
};

bool are_frames_of_one_sequence(const Path& a, const Path& b) {
  for (const files::NumberedName& first : files::split_at_numbers(a)) {
    for (const files::NumberedName& second : files::split_at_numbers(b)) {
      if (first.before == second.before && first.after == second.after) return true;
    }
  }
  return false;
}

class OutputCheck {
 public:
  OutputCheck(const ShotNames& names, const DenoiseOptions& options, Messages& messages)
      : names_(names), options_(options), messages_(messages), is_folder_(names.output_is_folder()) {}

  void add_inputs(const ShotFrame& frame) {
    ++readers_[real_.of_file(frame.input)];
    for (const auto& [option, file] : guide_files(options_.selection, frame.number, frame.input))
      guides_[real_.of_file(file)] = option;
  }

  void check(ShotFrame& frame) {
    const Path input = real_.of_file(frame.input), output = real_.of_file(frame.output);
    frame.is_in_place = input == output;
    if (const auto [other, is_new] = writers_.emplace(output, frame.input); !is_new) {
      const bool is_one_file = !is_folder_ && frame.output == names_.output;
      throw UsageError(join(
          "several frames would be written to ", quote_path(frame.output), ", such as ", quote_path(other->second),
          " and ", quote_path(frame.input),
          is_one_file ? "; give the output as a pattern such as 'out.####.exr'" : "; denoise one sequence at a time"));
    }
    if (const std::optional<std::string> guide = find_guide_in(output, frame))
      throw UsageError(join(quote_path(frame.output), " holds the ", *guide, "; write to another name"));
    if (const auto readers = readers_.find(output);
        readers != readers_.end() && readers->second > (frame.is_in_place ? 1 : 0))
      throw UsageError(join(quote_path(frame.output), " is also an input of another frame; write to other names"));

    if (frame.is_in_place) return check_in_place(frame);
    if (!names_.overwrite && seems_to_be_a_render(output, input)) {
      throw UsageError(join(quote_path(frame.output), " looks like a render, and not like the output for ",
                            quote_path(frame.input), "; name another with -o, or use --overwrite to replace it"));
    }
  }

 private:
  // The option that names it: for a frame of this run, or by its pattern for any other.
  std::optional<std::string> find_guide_in(const Path& output, const ShotFrame& frame) {
    if (const auto guide = guides_.find(output); guide != guides_.end()) return guide->second;
    for (const Path& spelling : {frame.output, output}) {
      for (const files::NumberedName& name : files::split_at_numbers(spelling)) {
        for (const auto& [option, file] : guide_files(options_.selection, name.number, frame.input)) {
          if (real_.of_file(file) == output) return option;
        }
      }
    }
    return {};
  }

  void check_in_place(const ShotFrame& frame) {
    if (options_.temporal) {
      throw UsageError(
          join(quote_path(frame.output),
               " is also an input, and --temporal needs the inputs to stay as they are; write to other names"));
    }
    if (!names_.overwrite && (is_folder_ || real_.of_entry(frame.input) != real_.of_entry(frame.output))) {
      throw UsageError(join(quote_path(frame.output), " would replace the render ", quote_path(frame.input),
                            "; write to other names, or use --overwrite to denoise in place"));
    }
    if (const std::optional<std::string> obstacle = find_obstacle_to_resuming(frame, options_)) {
      if (names_.skip_existing) throw UsageError(join("--skip-existing cannot resume in place, since ", *obstacle));
      if (names_.is_shot()) messages_.warn(join("if this run is stopped it cannot be resumed, since ", *obstacle));
    }
  }

  // With the output's name forgotten, a shell turns `-o *.exr` into an output and an input, in its locale's order.
  [[nodiscard]] bool seems_to_be_a_render(const Path& output, const Path& input) const {
    const bool may_be_first_match = names_.output_precedes_input && names_.inputs.size() == 1 &&
                                    !input_pattern(names_.inputs[0]) && !is_folder_ &&
                                    names_.output.extension() == names_.inputs[0].extension();
    const bool is_another_frame = are_frames_of_one_sequence(output, input);
    if (!may_be_first_match && !is_another_frame) return false;
    const std::optional<std::string> record = read_record(output);
    return record && (record->empty() || (may_be_first_match && is_another_frame));
  }

  const ShotNames& names_;
  const DenoiseOptions& options_;
  Messages& messages_;
  bool is_folder_;
  // The keys are real names.
  RealNames real_;
  std::map<Path, int> readers_;         // how many frames have that input
  std::map<Path, std::string> guides_;  // the option that names it
  std::map<Path, Path> writers_;        // the input for that output
};

std::map<Path, std::vector<Path>> outputs_by_folder(std::span<const Sequence> sequences) {
  std::map<Path, std::vector<Path>> outputs;
  for (const Sequence& sequence : sequences) {
    for (const ShotFrame& frame : sequence.frames) {
      if (frame.is_wanted) outputs[frame.output.parent_path()].push_back(frame.output);
    }
  }
  return outputs;
}

}  // namespace

std::vector<Sequence> plan_run(const ShotNames& names, const DenoiseOptions& options, Messages& messages) {
  std::vector<Sequence> sequences = list_sequences(names, options, messages);
  OutputCheck outputs(names, options, messages);
  for (const Sequence& sequence : sequences) {
    for (const ShotFrame& frame : sequence.frames) {
      if (frame.is_wanted || !names.part) outputs.add_inputs(frame);
    }
  }
  for (Sequence& sequence : sequences) {
    for (ShotFrame& frame : sequence.frames) {
      if (frame.is_wanted) outputs.check(frame);
    }
  }
  return sequences;
}

std::optional<std::string> find_obstacle_to_resuming(const ShotFrame& frame, const DenoiseOptions& options) {
  if (options.denoise_again) return "--denoise-again takes every frame, done or not";
  const files::FileFormat format = files::output_format(frame.output);
  if (files::has_room_for_record(format)) return {};
  return join("a ", files::format_name(format), " cannot say that it was denoised");
}

void prepare_folders(std::span<const Sequence> sequences) {
  for (const auto& [folder, outputs] : outputs_by_folder(sequences)) files::prepare_folder_for(outputs);
}

void check_folders(std::span<const Sequence> sequences) {
  for (const auto& [folder, outputs] : outputs_by_folder(sequences)) {
    const Path& first = outputs[0];
    files::naming_file("write", first, [&] { const AtomicFile never_committed(first); });
  }
}

void check_replaces_no_input(const Path& output, std::span<const Path> inputs) {
  for (const Path& input : inputs) {
    if (std::error_code ignored; fs::equivalent(output, input, ignored))
      throw UsageError(
          join(quote_path(output), " would replace the input ", quote_path(input), "; write to another name"));
  }
}

std::optional<std::string> read_record(const Path& path) {
  try {
    return files::ImageFile::open(path)->record();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace usp::workflow
