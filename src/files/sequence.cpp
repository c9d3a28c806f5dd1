#include "files/sequence.h"

#include <charconv>
#include <map>

namespace usp::files {
namespace {

constexpr const char* kDigits = "0123456789";
constexpr size_t kNowhere = std::string::npos;

// Takes text from the front, skipping spaces.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool done() const { return rest_.find_first_not_of(' ') == kNowhere; }

  bool take_one_of(std::string_view characters) {
    skip_spaces();
    if (rest_.empty() || characters.find(rest_[0]) == kNowhere) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::optional<int> take_number() {
    skip_spaces();
    int number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc() || number < -kLargestFrameNumber || number > kLargestFrameNumber) return {};
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  std::string_view rest_;
};

std::optional<int> whole_number(std::string_view text) {
  Scanner scanner(text);
  const std::optional<int> number = scanner.take_number();
  return scanner.done() ? number : std::nullopt;
}

size_t start_of_name(const std::string& path) { return path.rfind('/') + 1; }

}  // namespace

std::optional<FramePattern> FramePattern::parse(const std::string& path) {
  constexpr int kMostDigits = 20;
  if (const size_t last = path.rfind('#'); last != kNowhere && last >= start_of_name(path)) {
    const size_t first = path.find_last_not_of('#', last) + 1;
    return FramePattern{path.substr(0, first), path.substr(last + 1), static_cast<int>(last + 1 - first)};
  }
  const size_t percent = path.rfind('%');
  if (percent == kNowhere || percent < start_of_name(path)) return {};
  const size_t letter = path.find_first_not_of(kDigits, percent + 1);
  if (letter == kNowhere || path[letter] != 'd') return {};
  const std::string width = path.substr(percent + 1, letter - percent - 1);
  // In "my%20dog.exr" the % stands for a space.
  const std::optional<int> digits = width.empty()                          ? 1
                                    : width.size() == 1 || width[0] == '0' ? whole_number(width)
                                                                           : std::nullopt;
  if (!digits || *digits > kMostDigits) return {};
  return FramePattern{path.substr(0, percent), path.substr(letter + 1), *digits};
}

std::string FramePattern::at(int number) const {
  return fmt::format("{}{:0{}d}{}", before, number, std::max(digits, 1), after);
}

std::vector<int> FramePattern::find_frames() const {
  const std::string folder = before.substr(0, start_of_name(before)), prefix = before.substr(folder.size());
  return naming_file("find", before + std::string(digits, '#') + after, [&] {
    std::error_code error;
    const std::filesystem::directory_iterator entries(folder.empty() ? "." : folder, error);
    if (error) refuse("its folder cannot be read: {}", error.message());
    std::vector<int> numbers;
    std::string padded_otherwise;
    for (const std::filesystem::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      if (name.size() <= prefix.size() + after.size() || !name.starts_with(prefix) || !name.ends_with(after)) continue;
      const std::string middle = name.substr(prefix.size(), name.size() - prefix.size() - after.size());
      const std::optional<int> number = whole_number(middle);
      if (number && at(*number) == folder + name) {
        numbers.push_back(*number);
      } else if (number) {
        padded_otherwise = name;
      }
    }
    if (numbers.empty() && !padded_otherwise.empty()) {
      refuse("no file has that many digits; give one # for each digit of {}", quote(padded_otherwise));
    }
    if (numbers.empty()) refuse("no file has such a name");
    std::sort(numbers.begin(), numbers.end());
    return numbers;
  });
}

std::vector<NumberedName> split_at_numbers(const Path& path) {
  const std::string& text = path.native();
  const std::string stem = text.substr(0, text.size() - path.extension().native().size());
  std::map<std::tuple<bool, bool, bool, size_t>, NumberedName, std::greater<>> by_likelihood;
  for (size_t end = start_of_name(text), first = 0; (first = stem.find_first_of(kDigits, end)) != kNowhere;) {
    end = std::min(stem.find_first_not_of(kDigits, first), stem.size());
    const bool is_padded = end - first >= 3;
    // The minus of in.-003.exr, but not the dash of in-0003.exr.
    if (stem.substr(0, first).ends_with(".-") || stem.substr(0, first).ends_with("_-")) --first;
    const std::string before = stem.substr(0, first), lower = lower_case(before);
    const bool stands_last = before.ends_with('.') && end == stem.size();
    const bool is_version = lower.ends_with("_v") || lower.ends_with(".v") || lower.ends_with("-v");
    if (const std::optional<int> number = whole_number(stem.substr(first, end - first))) {
      by_likelihood[{stands_last, !is_version, is_padded, first}] = {before, text.substr(end), *number};
    }
  }
  std::vector<NumberedName> names;
  names.reserve(by_likelihood.size());
  for (auto& [likelihood, name] : by_likelihood) names.push_back(std::move(name));
  return names;
}

std::optional<std::vector<int>> parse_frames(std::string_view text) {
  Scanner scanner(text);
  std::vector<int> numbers;
  do {
    const std::optional<int> first = scanner.take_number();
    const bool is_range = scanner.take_one_of("-");
    const std::optional<int> last = is_range ? scanner.take_number() : first;
    const std::optional<int> step = is_range && scanner.take_one_of("xX:") ? scanner.take_number() : 1;
    if (!first || !last || !step || *last < *first || *step < 1) return {};
    if ((*last - *first) / *step >= kMostFrames - std::ssize(numbers)) return {};
    for (int number = *first; number <= *last; number += *step) numbers.push_back(number);
  } while (scanner.take_one_of(","));
  if (!scanner.done()) return {};
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

std::string format_frames(std::span<const int> numbers) {
  std::string text;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    text += join(first > 0 ? "," : "", numbers[first], last > first ? join("-", numbers[last]) : "");
  }
  return text;
}

}  // namespace usp::files
