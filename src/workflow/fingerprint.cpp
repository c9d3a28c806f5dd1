#include "workflow/fingerprint.h"

#include <xxhash.h>

#include <ctime>

#include "files/file_reader.h"

namespace usp::workflow {
namespace {

FileStatus current_status(const files::FileReader& file) {
  const std::optional<FileStatus> status = status_of(file.stream());
  if (!status) files::refuse("{}", system_reason());
  return *status;
}

std::string digest_of(files::FileReader& file) {
  constexpr uint64_t kBlockBytes = uint64_t{1} << 17;  // stays in the cache between reading and hashing
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_128bits_reset(state.get());
  std::vector<std::byte> block;
  while (file.position() < file.size()) {
    block.resize(std::min(kBlockBytes, file.size() - file.position()));
    file.read(block);
    XXH3_128bits_update(state.get(), block.data(), block.size());
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

Fingerprint::Fingerprint(files::Path path) : path_(std::move(path)) {
  constexpr int kCoarsestClockSeconds = 2;  // FAT's
  try {
    files::FileReader file(path_);
    const FileStatus status = current_status(file);
    was_fresh_ = std::time(nullptr) - status.changed / 1'000'000'000 <= kCoarsestClockSeconds;
    digest_ = digest_of(file);
    // Otherwise it grew as it was opened, and must never look untouched.
    if (status.size == file.size()) status_ = status;
  } catch (const Error&) {  // whoever wants its pixels will say why
    std::error_code ignored;
    digest_ = std::filesystem::exists(path_, ignored) ? kUnreadable : kMissing;
  }
}

bool Fingerprint::looks_untouched() const {
  try {
    return current_status(files::FileReader(path_)) == status_;
  } catch (const Error&) {
    return false;
  }
}

bool Fingerprint::has_changed() const {
  return (was_fresh_ || !looks_untouched()) && Fingerprint(path_).digest() != digest_;
}

const Fingerprint& Fingerprints::of(const files::Path& path) {
  const auto [entry, is_new] = taken_.try_emplace(path, path);
  if (!is_new && !entry->second.looks_untouched()) entry->second = Fingerprint(path);
  return entry->second;
}

}  // namespace usp::workflow
