// The record in each output, and the runs that resume by it.
#include <csignal>
#include <nlohmann/json.hpp>
#include <random>
#include <regex>
#include <thread>

#include "cli/shots.h"
#include "workflow/denoise_file.h"
#include "workflow/denoise_shot.h"

namespace usp::workflow {
namespace {

namespace fs = std::filesystem;
using fixtures::ExrPart;
using fixtures::Folder;
using fixtures::kFramePixels;
using fixtures::kFrameSize;
using fixtures::noise;
using fixtures::read_bytes;
using fixtures::write_bytes;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Does something to the files when the first frame has been read, and is being denoised.
class Meddler final : public Observer {
 public:
  explicit Meddler(std::function<void()> action) : action_(std::move(action)) {}

  void note(const std::string& /*message*/) override {}
  void warn(const std::string& /*message*/) override {}
  void error(const std::string& /*message*/) override {}
  bool progress(double /*fraction*/) override {
    if (action_) std::exchange(action_, {})();
    return true;
  }

 private:
  std::function<void()> action_;
};

class Resume : public fixtures::ShotTest {
 protected:
  static ExrPart albedo(unsigned seed) { return ExrPart(kFrameSize).add("", "RGB", noise(3 * kFramePixels, seed)); }

  [[nodiscard]] nlohmann::json record_of(const std::string& name) const {
    return nlohmann::json::parse(shell_.run("inspect --json " + name).out)["record"];
  }

  void patch(const std::string& name, const std::string& from, const std::string& to) const {
    std::string bytes = read_bytes(shell_ / name);
    write_bytes(shell_ / name, bytes.replace(bytes.find(from), from.size(), to));
  }

  // In this process. Returns the error, or "".
  [[nodiscard]] std::string denoise_while(const std::string& input, const std::string& output,
                                          const std::function<void()>& action, const std::string& guide = "") const {
    const ShotNames names{{shell_ / input}, shell_ / output};
    DenoiseOptions options;
    options.quality = UNSPECKLE_QUALITY_FAST;
    if (!guide.empty()) options.selection.albedo = shell_ / guide;
    Meddler meddler(action);
    if (!names.is_shot()) return fixtures::error_of([&] { denoise_file(names, options, meddler); });
    Denoisers denoisers(options);
    return denoise_shot(names, denoisers, meddler).frames[0].error;
  }
};

TEST_F(Resume, TheRecordHoldsWhatWasAskedForAndNoPath) {
  save_frames(2);
  save("alb.exr", albedo(1));
  denoise(join("'in.####.exr' -o out/ --temporal --albedo '", (shell_ / "alb.exr:RGB").native(), "'"));
  const nlohmann::json record = record_of("out/in.0001.exr");
  EXPECT_EQ(record["version"], 1);
  EXPECT_EQ(record["revision"], unspeckle_filter_revision());
  EXPECT_EQ(record["options"]["precision"], "auto");
  EXPECT_EQ(record["options"]["input-scale"], "auto");
  EXPECT_EQ(record["options"]["albedo"], "FILE:RGB");
  EXPECT_EQ(record["neighbors"]["-1"]["image"], "missing");
  EXPECT_EQ(record["neighbors"]["+1"], record_of("out/in.0002.exr")["inputs"]);
  EXPECT_THAT(read_bytes(shell_ / "out/in.0001.exr"), Not(HasSubstr(shell_.folder().folder().filename())));
  EXPECT_THAT(shell_.run("inspect out/in.0001.exr").out,
              AllOf(HasSubstr("record version 1"), testing::ContainsRegex("--quality +fast"),
                    HasSubstr(record["inputs"]["albedo"].get<std::string>())));
  EXPECT_TRUE(record_of("in.0001.exr").is_null());
}

TEST_F(Resume, TheRecordNamesTheModelsThatRan) {
  save_frames(1);
  using Names = std::set<std::string>;
  const std::map<std::string, Names> cases{{"", {"fast"}},
                                           {"--albedo none", {"fast"}},
                                           {"--lightmap", {"fast"}},
                                           {"--no-guides", {"fast", "rt_hdr_small"}},
                                           {"--prefilter", {"fast", "rt_hdr_calb_cnrm_small", "rt_alb", "rt_nrm"}},
                                           {"--prefilter --network unspeckle", {"fast"}},
                                           {"--kind ldr --network oidn", {"rt_ldr_alb_nrm_small"}}};
  for (const auto& [options, expected] : cases) {
    denoise("in.0001.exr -o out.exr " + options);
    const nlohmann::json models = record_of("out.exr")["models"];
    Names names;
    for (const auto& model : models.items()) {
      if (model.value().get<std::string>().size() == 32) names.insert(model.key());
    }
    EXPECT_EQ(names, expected) << options;
  }
}

// So that a new option cannot be forgotten.
TEST_F(Resume, EveryOptionIsInTheRecordOrKnownToLeaveThePixelsAlone) {
  save_frames(1);
  std::set<std::string> known{"frames",   "skip-existing", "overwrite", "denoise-again", "device",
                              "threads",  "max-memory",    "json",      "profile",       "no-guides",
                              "lightmap", "weights",       "model",     "calibration"};
  for (const char* output : {"out.exr", "out.png"}) {
    denoise(join("in.0001.exr -o ", output));
    const nlohmann::json options = record_of(output)["options"];
    for (const auto& [name, value] : options.items()) known.insert(name);
  }
  const std::string help = shell_.run("denoise --help").out;
  const std::regex option("\n  --([a-z-]+)");
  std::set<std::string> listed;
  for (std::sregex_iterator match(help.begin(), help.end(), option); match != std::sregex_iterator(); ++match)
    listed.insert(match->str(1));
  EXPECT_EQ(listed, known);
}

TEST_F(Resume, AStaleOutputIsMadeAgainAndTheLineSaysWhy) {
  save_frames(2);
  save("alb.exr", albedo(1));
  const std::string run = "'in.####.exr' -o out/ --albedo alb.exr --skip-existing";
  const auto expect = [&](const std::string& line, const std::string& options = "") {
    EXPECT_THAT(denoise(run + options), HasSubstr(line));
    EXPECT_THAT(denoise(run + options), AllOf(HasSubstr("already done: 1-2"), HasSubstr("wrote 0 of 2")));
  };
  expect("wrote 2 of 2");
  save("in.0002.exr", frame(9));
  expect("making 2 again: the input has changed");
  save("alb.exr", albedo(2));
  expect("making 1-2 again: the albedo file has changed");
  expect("making 1-2 again: --strength has changed from '1' to '0.5'", " --strength .5");
  expect("--strength has changed");
  expect("wrote 0 of 2", " --threads 1 --device cpu --precision auto --preview-exposure 2");

  const std::string revision = join("\"revision\":", unspeckle_filter_revision());
  patch("out/in.0001.exr", revision, revision.substr(0, revision.size() - 1) + "0");
  expect("making 1 again: the filter has changed");
  patch("out/in.0001.exr", "{\"version\":1", "{\"version\":2");
  expect("making 1 again: another release made it");
  patch("out/in.0001.exr", "{\"version\":1", "{\"version\":[");
  expect("making 1 again: the output's record is damaged");
  save("out/in.0001.exr", frame(1));
  expect("making 1 again: the output does not say how it was made");
  fs::resize_file(shell_ / "out/in.0001.exr", fs::file_size(shell_ / "out/in.0001.exr") - 1);
  write_bytes(shell_ / "out/in.0002.exr", "");
  expect("making 1-2 again: the output is not whole");

  denoise("'in.####.exr' -o 'out.####.pfm'");
  EXPECT_THAT(denoise("'in.####.exr' -o 'out.####.pfm' --skip-existing"), HasSubstr("1-2 again: a PFM cannot say"));
  for (const char* extension : {"png", "jpg", "tif", "hdr"}) {
    const std::string to_other = join("'in.####.exr' --skip-existing -o 'out.####.", extension, "'");
    denoise(to_other);
    EXPECT_THAT(denoise(to_other), HasSubstr("already done: 1-2")) << extension;
  }
  EXPECT_THAT(denoise("'in.####.exr' --skip-existing -o 'out.####.png' --preview-exposure 1"),
              HasSubstr("wrote 2 of 2"));
}

TEST_F(Resume, OtherWeightsOfTheSameNameAreAChange) {
  save_frames(1);
  const auto install = [&](const std::string& model) {
    write_bytes(shell_ / "rt_hdr_alb_nrm_small.tza", read_bytes(join(UNSPECKLE_WEIGHTS_FOLDER "/", model, ".tza")));
  };
  for (const char* options : {"--network oidn", "--weights rt_hdr_alb_nrm_small.tza"}) {
    const auto resume = [&] {
      return shell_
          .run(join("denoise in.0001.exr -o out.exr --quality fast --skip-existing ", options),
               "export UNSPECKLE_WEIGHTS_DIR=.")
          .err;
    };
    install("rt_hdr_alb_nrm_small");
    resume();
    EXPECT_THAT(resume(), HasSubstr("already done"));
    install("rt_hdr_calb_cnrm_small");
    EXPECT_THAT(resume(), HasSubstr(std::string_view(options) == "--network oidn" ? "rt_hdr_alb_nrm_small has changed"
                                                                                  : "--weights has changed"));
  }
}

TEST_F(Resume, FramesThatArriveOneByOneEndAsACleanRun) {
  std::string said;
  for (int count = 1; count <= 5; ++count) {
    save_frames(count);
    said = denoise("'in.####.exr' -o out/ --temporal --skip-existing");
  }
  EXPECT_THAT(said, AllOf(HasSubstr("already done: 1-2"), HasSubstr("making 3-4 again: frame 5 has arrived")));
  denoise("'in.####.exr' -o clean/ --temporal");
  EXPECT_EQ(files_in("out"), files_in("clean"));
}

TEST_F(Resume, InPlaceAFrameIsDenoisedOnce) {
  save_frames(3);
  denoise("'in.####.exr' -o expected/");
  const std::string in_place = "'in.####.exr' -o 'in.%04d.exr'";
  denoise(in_place + " --frames 1-2");
  EXPECT_THAT(denoise(in_place), AllOf(HasSubstr("already done: 1-2"), HasSubstr("wrote 1 of 3")));
  EXPECT_THAT(denoise(in_place + " --skip-existing"), HasSubstr("already done: 1-3"));
  EXPECT_THAT(denoise("in.0001.exr -o in.0001.exr"), HasSubstr("--denoise-again"));
  EXPECT_THAT(denoise(in_place + " --fireflies", 1), HasSubstr("was denoised before, but --fireflies has changed"));
  EXPECT_THAT(denoise("in.0001.exr -o twice.exr", 1), HasSubstr("--denoise-again"));
  EXPECT_THAT(denoise(in_place + " --denoise-again --skip-existing", 2), HasSubstr("cannot resume"));
  for (const auto& [name, bytes] : files_in("expected")) EXPECT_EQ(read_bytes(shell_ / name), bytes) << name;

  save("in.0002.exr", frame(2));
  EXPECT_THAT(denoise(in_place), HasSubstr("already done: 1,3"));
  denoise("in.0001.exr -o in.0001.exr --denoise-again");
  EXPECT_NE(load("in.0001.exr").planes, load("expected/in.0001.exr").planes);

  write_bytes(shell_ / "in.1.pfm", fixtures::pfm_bytes(kFrameSize, 3, noise(3 * kFramePixels, 1)));
  EXPECT_THAT(denoise("'in.#.pfm' -o 'in.#.pfm' --skip-existing", 2), HasSubstr("a PFM cannot say"));
  EXPECT_THAT(denoise("'in.#.pfm' -o 'in.#.pfm'"), HasSubstr("cannot be resumed"));
}

TEST_F(Resume, AShotThatIsKilledInPlaceEndsAsOneRun) {
  fs::create_directory(shell_ / "in");
  for (int number = 1; number <= 8; ++number) save(join("in/", number, ".exr"), frame(number));
  const auto start = std::chrono::steady_clock::now();
  denoise("'in/#.exr' -o expected/");
  const auto duration = std::chrono::steady_clock::now() - start;
  for (int tenths = 3; tenths < 10; ++tenths) {
    const pid_t process = shell_.start("denoise --quality fast 'in/#.exr' -o 'in/#.exr'");
    std::this_thread::sleep_for(duration * tenths / 10);
    kill(process, SIGKILL);
    static_cast<void>(shell_.finish(process));
  }
  denoise("'in/#.exr' -o 'in/#.exr'");
  EXPECT_EQ(files_in("in"), files_in("expected"));
}

TEST_F(Resume, AnInputThatChangesMeanwhileFailsItsFrameAndNothingIsReplaced) {
  save("new.exr", frame(2));
  const std::string new_render = read_bytes(shell_ / "new.exr");
  const std::function<void()> overwrite = [&] { write_bytes(shell_ / "in.0001.exr", new_render); };
  const std::function<void()> replace = [&] {
    write_bytes(shell_ / "moved", new_render);
    fs::rename(shell_ / "moved", shell_ / "in.0001.exr");
  };
  write_bytes(shell_ / "out.0001.exr", "earlier");
  for (const auto& change : {overwrite, replace}) {
    for (const auto& [input, output] : {std::pair("in.0001.exr", "out.0001.exr"),
                                        {"in.0001.exr", "in.0001.exr"},
                                        {"in.####.exr", "out.####.exr"},
                                        {"in.####.exr", "in.####.exr"}}) {
      save_frames(1);
      EXPECT_THAT(denoise_while(input, output, change), HasSubstr("in.0001.exr' changed while it was being denoised"));
      EXPECT_EQ(files_in("."),
                (Folder{{"in.0001.exr", new_render}, {"new.exr", new_render}, {"out.0001.exr", "earlier"}}));
    }
  }
  save("alb.exr", albedo(1));
  EXPECT_THAT(denoise_while(
                  "new.exr", "out.0001.exr", [&] { save("alb.exr", albedo(2)); }, "alb.exr"),
              HasSubstr("alb.exr' changed"));
  EXPECT_THAT(denoise_while("in.0001.exr", "in.0001.exr", [&] { fs::remove(shell_ / "in.0001.exr"); }),
              HasSubstr("changed"));
  overwrite();
  EXPECT_EQ(denoise_while("in.0001.exr", "out.0001.exr", replace), "") << "its copy is no change";
}

// A shot's life, in random order. The test keeps its own account of what each output depends on.
class ShotLife : public Resume, public testing::WithParamInterface<unsigned> {
 protected:
  static constexpr int kFrames = 7;
  static constexpr std::array kOptions{"--temporal", "--temporal --strength 0.5", "--temporal --fireflies", ""};

  int pick(int count) { return static_cast<int>(random_() % count); }
  static std::string name_of(int number) { return join("in.000", number, ".exr"); }

  [[nodiscard]] std::string arguments(const std::string& folder) const {
    return join("'in.####.exr' --albedo 'alb.####.exr' --skip-existing -o ", folder, "/ ", kOptions[option_]);
  }

  void render(int number) {
    save(name_of(number), frame(++takes_));
    render_albedo(number);
    takes_of_[number] = join(takes_);
  }

  void render_albedo(int number) {
    save(join("alb.000", number, ".exr"), albedo(++takes_));
    if (takes_of_.contains(number)) takes_of_[number] += join("+", takes_);
  }

  void touch(int number) {
    if (!takes_of_.contains(number)) return;
    fs::copy_file(shell_ / name_of(number), shell_ / "copy");
    fs::rename(shell_ / "copy", shell_ / name_of(number));
    fs::last_write_time(shell_ / join("alb.000", number, ".exr"),
                        fs::file_time_type::clock::now() + std::chrono::hours(1));
  }

  [[nodiscard]] std::string causes_of(int number) const {
    std::string causes = join(option_, ":", takes_of_.at(number));
    const int radius = *kOptions[option_] == '\0' ? 0 : UNSPECKLE_WINDOW_RADIUS;
    for (const int way : {-1, 1}) {
      for (int reach = 1; reach <= radius && takes_of_.contains(number + way * reach); ++reach)
        causes += join(" ", way * reach, ":", takes_of_.at(number + way * reach));
    }
    return causes;
  }

  // With `is_killed`, at any moment of about the time that a whole run takes.
  void run(const std::string& frames, bool is_killed) {
    const pid_t process = shell_.start(join("denoise --quality fast ", arguments("out"), frames));
    if (is_killed) {
      std::this_thread::sleep_for(duration_ * pick(100) / 100);
      kill(process, SIGKILL);
    }
    static_cast<void>(shell_.finish(process));
    for (const auto& [number, take] : takes_of_) {
      const fs::path output = shell_ / "out" / name_of(number);
      if (!fs::exists(output) || fs::last_write_time(output) == kSeen) continue;
      EXPECT_NE(std::exchange(made_for_[number], causes_of(number)), causes_of(number))
          << "frame " << number << " was made again without a cause";
      fs::last_write_time(output, kSeen);
    }
  }

  // Marks the outputs that have been accounted for.
  static inline const fs::file_time_type kSeen =
      std::chrono::floor<std::chrono::hours>(fs::file_time_type::clock::now()) - std::chrono::hours(1);

  std::mt19937 random_{GetParam()};
  std::chrono::steady_clock::duration duration_{};
  int option_ = 0, takes_ = 0;
  std::map<int, std::string> takes_of_, made_for_;  // by frame
};

TEST_P(ShotLife, EndsAsACleanRunAndMakesNothingAgainWithoutACause) {
  for (const int number : {2, 3, 4, 6}) render(number);
  const auto start = std::chrono::steady_clock::now();
  run("", false);
  duration_ = std::chrono::steady_clock::now() - start;

  for (int step = 0; step < 16; ++step) {
    const int number = 1 + pick(kFrames);
    switch (pick(6)) {
      case 0: render_albedo(number); break;
      case 1: touch(number); break;
      case 2: option_ = pick(kOptions.size()); break;
      case 3: break;
      default: render(number);
    }
    const int first = 1 + pick(kFrames);
    const std::string frames = pick(3) == 0 ? join(" --frames ", first, "-", first + 2) : "";
    run(frames, pick(2) == 0);
  }

  for (int number = 1; number <= kFrames; ++number) {
    if (!takes_of_.contains(number)) render(number);
  }
  run("", false);
  denoise(arguments("clean"));
  EXPECT_EQ(files_in("out"), files_in("clean"));
  EXPECT_THAT(denoise(arguments("out")), HasSubstr("wrote 0 of 7"));
}

INSTANTIATE_TEST_SUITE_P(Seeds, ShotLife, testing::Values(1, 2, 3));

}  // namespace
}  // namespace usp::workflow
