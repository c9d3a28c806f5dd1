// What a file holds at one moment, and whether it still does.
#pragma once

#include <map>
#include <string>

#include "files/text.h"
#include "platform/file_system.h"

namespace usp::workflow {

// These stand in place of a digest.
inline constexpr const char* kMissing = "missing";
inline constexpr const char* kUnreadable = "unreadable";

class Fingerprint {
 public:
  // Reads the whole file. Take it before the file is opened for its pixels, so that no change falls between the two.
  explicit Fingerprint(files::Path path);

  [[nodiscard]] const files::Path& path() const { return path_; }
  // XXH3's 128 bits in hexadecimal, as `xxh128sum` prints them.
  [[nodiscard]] const std::string& digest() const { return digest_; }
  // By what the file system says, which is quick.
  [[nodiscard]] bool looks_untouched() const;
  // By content: a file that was only touched, or replaced by its copy, has not.
  [[nodiscard]] bool has_changed() const;

 private:
  files::Path path_;
  std::string digest_;
  FileStatus status_;
  bool was_fresh_ = false;  // so that another write might have left the same times
};

// Reads each file once, though it may be the guide or the neighbour of many frames. For one thread at a time.
class Fingerprints {
 public:
  const Fingerprint& of(const files::Path& path);

 private:
  std::map<files::Path, Fingerprint> taken_;
};

}  // namespace usp::workflow
