#include "files/sequence.h"

#include <charconv>
#include <regex>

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

bool is_separator(char c) { return c == '.' || c == '_' || c == '-' || c == ' '; }

// Some programs pad the digits alone, and put the sign before them.
std::string with_sign_apart(int number, int digits) {
  return fmt::format("{}{:0{}d}", number < 0 ? "-" : "", std::abs(number), digits);
}

// A file that fits a pattern, and how its number is written.
struct Spelling {
  int number;
  std::string text;
};

std::vector<Spelling> list_spellings(const FramePattern& pattern) {
  const std::string folder = pattern.before.substr(0, start_of_name(pattern.before));
  const std::string prefix = pattern.before.substr(folder.size()), &suffix = pattern.after;
  std::error_code error;
  const std::filesystem::directory_iterator entries(folder.empty() ? "." : folder, error);
  if (error) refuse("its folder cannot be read: {}", error.message());
  std::vector<Spelling> spellings;
  for (const std::filesystem::directory_entry& entry : entries) {
    const std::string name = entry.path().filename().string();
    if (name.size() <= prefix.size() + suffix.size() || !name.starts_with(prefix) || !name.ends_with(suffix)) continue;
    std::string middle = name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
    if (const std::optional<int> number = whole_number(middle)) spellings.push_back({*number, std::move(middle)});
  }
  std::ranges::sort(spellings, {}, &Spelling::text);
  return spellings;
}

}  // namespace

std::optional<FramePattern> FramePattern::parse(const std::string& path) {
  // In "my%20dog.exr" the % stands for a space, and $FPS is another variable.
  static const std::regex kPlace(
      R"((#+|@+)|%(0?\d|01\d)?d|\$F(1?\d)?(?![A-Za-z\d])|\$\{F(1?\d)?\}|<(?:[Ff](?:rame)?|FRAME)(0?\d)?>)");
  constexpr size_t kLongestName = 1024;  // no file system has such, and std::regex recurses for each character
  constexpr int kUsualDigits = 4;
  const std::string name = path.substr(start_of_name(path));
  if (name.size() > kLongestName) return {};

  std::optional<FramePattern> found;
  for (std::sregex_iterator match(name.begin(), name.end(), kPlace); match != std::sregex_iterator(); ++match) {
    const size_t first = start_of_name(path) + match->position(), end = first + match->length();
    const std::optional<int> width = whole_number(match->format("$2$3$4$5"));
    FramePattern pattern{path.substr(0, first), path.substr(end), std::max(width.value_or(1), 1)};
    if ((*match)[1].matched) pattern.digits = static_cast<int>(match->length());
    if (path[first] == '<' && !width) {
      pattern.digits = kUsualDigits;
      pattern.takes_any_padding = true;
    }
    const bool stands_alone = (match->position() == 0 || is_separator(path[first - 1])) && is_separator(path[end]);
    pattern.may_be_literal = (match->length() == 1 || match->str() == "%d") && !stands_alone;
    const bool is_word = match->str() == "@" && !is_separator(path[end]);  // icon@2x.png
    if (!is_word && (!found || found->may_be_literal || !pattern.may_be_literal)) found = std::move(pattern);
  }
  return found;
}

std::string FramePattern::at(int number) const { return fmt::format("{}{:0{}d}{}", before, number, digits, after); }

std::string FramePattern::file_of(int number) const {
  constexpr int kMostDigits = 10;
  std::error_code ignored;
  if (std::filesystem::exists(at(number), ignored)) return at(number);
  for (int width = 1; width <= std::max(digits, kMostDigits); ++width) {
    if (width != 1 && width != digits && !takes_any_padding) continue;
    std::string name = before + with_sign_apart(number, width) + after;
    if (std::filesystem::exists(name, ignored)) return name;
  }
  return at(number);
}

FoundFrames FramePattern::find_frames() const {
  return naming_file("find", text(), [&] {
    const std::vector<Spelling> spellings = list_spellings(*this);
    if (spellings.empty()) refuse("no file has such a name");
    const bool none_is_padded =
        std::ranges::all_of(spellings, [](const Spelling& one) { return one.text == join(one.number); });
    // In shot-0002.exr, which shot####.exr fits, the dash is no sign.
    const bool may_be_negative = before.size() == start_of_name(before) || is_separator(before.back());

    FoundFrames found;
    for (const auto& [number, text] : spellings) {
      if (before + text + after == at(number)) found.files[number] = at(number);
    }
    for (const auto& [number, text] : spellings) {
      const Path file = before + text + after;
      if (file == at(number)) continue;
      const bool fits = takes_any_padding || none_is_padded || text == with_sign_apart(number, digits);
      if (!fits || (number < 0 && !may_be_negative) || !found.files.emplace(number, file).second)
        found.strays.push_back(file);
    }
    if (found.files.empty()) {
      refuse("no file has that many digits; give one # for each digit of {}", quote_path(found.strays[0].filename()));
    }
    return found;
  });
}

std::vector<NumberedName> split_at_numbers(const Path& path) {
  const std::string text = path.string();
  const std::string stem = text.substr(0, text.size() - path.extension().string().size());
  std::map<std::tuple<bool, bool, size_t>, NumberedName, std::greater<>> by_likelihood;
  for (size_t end = start_of_name(text), first = 0; (first = stem.find_first_of(kDigits, end)) != kNowhere;) {
    end = std::min(stem.find_first_not_of(kDigits, first), stem.size());
    const bool is_padded = end - first >= 3;
    // The minus of in.-003.exr, but not the dash of in-0003.exr.
    if (stem.substr(0, first).ends_with(".-") || stem.substr(0, first).ends_with("_-")) --first;
    const std::string before = stem.substr(0, first), lower = lower_case(before);
    if (lower.ends_with('v') && before.size() > 1 && is_separator(before[before.size() - 2])) continue;
    const bool is_certain =
        end == stem.size() && (before.ends_with('.') || (is_padded && !before.empty() && is_separator(before.back())));
    if (const std::optional<int> number = whole_number(stem.substr(first, end - first))) {
      by_likelihood[{is_certain, is_padded, first}] = {before, text.substr(end), *number, static_cast<int>(end - first),
                                                       is_certain};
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

std::string format_frames(std::span<const FrameRange> ranges) {
  std::string text;
  for (size_t i = 0; i < ranges.size();) {
    FrameRange range = ranges[i++];
    while (i < ranges.size() && range.step == 1 && ranges[i].step == 1 && ranges[i].first == range.last + 1)
      range.last = ranges[i++].last;
    text += join(text.empty() ? "" : ",", range.first);
    if (range.last > range.first) text += join("-", range.last, range.step > 1 ? join("x", range.step) : "");
  }
  return text;
}

std::string format_frames(std::span<const int> numbers) {
  std::vector<FrameRange> ranges;
  for (const int number : numbers) ranges.push_back({number});
  return format_frames(ranges);
}

}  // namespace usp::files
