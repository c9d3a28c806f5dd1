#include "calibration/calibration.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include "base/error.h"

namespace usp {
namespace {

// Splits text at white space, and drops comments. The stream finds out whether it was saved as UTF-8, UTF-16 or UTF-32,
// and gives its code units, which is enough since every word is ASCII.
class Words {
 public:
  explicit Words(std::string_view saved)
      : bytes_(saved.data() != nullptr ? saved.data() : "", saved.size()), units_(bytes_) {}

  // Empty at the end of the text.
  const std::string& next() {
    word_.clear();
    for (bool in_comment = false; units_.Peek() != 0 || bytes_.Tell() < bytes_.size_; units_.Take()) {
      const char c = units_.Peek() < 0x80 ? static_cast<char>(units_.Peek()) : '?';
      in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
      if (!in_comment && c > ' ') {
        word_ += c;
      } else if (!word_.empty()) {
        break;
      }
      line_ += static_cast<int>(c == '\n');
    }
    return word_;
  }

  void expect(std::string_view word) {
    if (next() != word) refuse(word.empty() ? "nothing" : quote(word));
  }

  // Digits with at most one point. strtof would follow the locale, and take signs and NaN.
  float number() {
    double digits = 0, divisor = 0;
    bool good = next().size() <= kLongestCalibrationNumber && !word_.empty() && word_ != ".";
    for (const char c : word_) {
      if (c == '.' && divisor == 0) {
        divisor = 1;
        continue;
      }
      good &= c >= '0' && c <= '9';
      digits = 10 * digits + (c - '0');
      divisor *= 10;
    }
    if (!good) refuse("a number such as 0.25");
    return static_cast<float>(divisor > 0 ? digits / divisor : digits);
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    fail(Fault::kBadModel,
         "line " + std::to_string(line_) + " of the calibration " +
             (word_.empty() ? "ends the file" : "has " + quote(word_)),
         " where it needs ", wanted);
  }

 private:
  rapidjson::MemoryStream bytes_;
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> units_;
  std::string word_;
  int line_ = 1;
};

// Version 1 is of Family::kDirect. Version 2 names the family, and is otherwise the same.
Family read_heading(Words& words) {
  words.expect(kCalibrationSignature);
  const std::string version = words.next();
  if (version == "1") return Family::kDirect;
  if (version != "2") words.refuse("a version that this release knows: 1 or 2");
  words.expect("family");
  const std::string& family = words.next();
  if (family != "direct" && family != "pyramid") words.refuse("'direct' or 'pyramid'");
  return family == "direct" ? Family::kDirect : Family::kPyramid;
}

}  // namespace

// FNV-1a, with a whole number in place of a byte where one is at hand.
uint32_t fingerprint(const Program& program) {
  uint32_t hash = 2166136261;
  const auto add = [&](uint32_t value) { hash = (hash ^ value) * 16777619; };
  for (const Step& step : program.steps) {
    add(4 * step.output_channels + (step.relu ? 2 : 0) + (step.pooled ? 1 : 0));
    for (const Source& source : step.sources) add(2 * source.tensor + (source.upsampled ? 1 : 0));
    for (const StoredTensor* tensor : {step.weight, step.bias}) {
      for (const std::byte byte : tensor->bytes) add(static_cast<uint32_t>(byte));
    }
  }
  return hash;
}

void check_calibration_size(uint64_t bytes) {
  constexpr uint64_t kLargest = uint64_t{32} << 20;
  if (bytes > kLargest) fail(Fault::kBadModel, "the calibration is past the limit of 32 MiB");
}

Family calibrated_family(std::string_view text) {
  Words words(text);
  return read_heading(words);
}

Calibration read_calibration(std::string_view text, const Program& program, std::string_view model_name) {
  Words words(text);
  const Family family = read_heading(words);
  words.expect("weights");
  if (words.next() != std::to_string(fingerprint(program)) || family != program.family()) {
    fail(Fault::kBadModel, "the calibration was made for other weights than those of ", quote(model_name),
         "; calibrate with the quality, guides and weights that you denoise with");
  }

  Calibration calibration(program.steps.size());
  for (size_t i = 0; i < calibration.size(); ++i) {
    calibration[i].resize(program.steps[i].output_channels);
    words.expect("largest");
    for (ChannelRange& channel : calibration[i]) channel.largest = words.number();
    words.expect("mean");
    for (ChannelRange& channel : calibration[i]) {
      channel.mean = words.number();
      if (channel.mean > channel.largest) words.refuse("a mean within the largest value");
    }
  }
  words.expect("end");
  words.expect("");
  return calibration;
}

}  // namespace usp
