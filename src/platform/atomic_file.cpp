#include "platform/atomic_file.h"

#include <array>
#include <random>
#include <set>
#include <utility>

namespace usp {
namespace {

namespace fs = std::filesystem;

using Listing = std::atomic<const Path::value_type*>;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(Fault::kInvalidArgument, parts...);
}

template <class Unsigned>
std::string hexadecimal(Unsigned number) {
  std::string digits(2 * sizeof number, '0');
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, number /= 16)
    *digit = "0123456789abcdef"[number % 16];
  return digits;
}

// The hidden files that exist now. A signal handler can neither lock nor follow a container that is growing.
std::array<Listing, 256> unfinished;

Listing* list_unfinished(const Path::value_type* path) {
  for (Listing& slot : unfinished) {
    const Path::value_type* vacant = nullptr;
    if (slot.compare_exchange_strong(vacant, path)) return &slot;
  }
  refuse(unfinished.size(), " other outputs are open");
}

// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
Path follow_links(Path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; fs::is_symlink(path); ++links) {
    if (links == kMostLinks) refuse("its symbolic links form a loop");
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

Path checked_destination(const Path& path) {
  Path destination = follow_links(path);
  const Path folder = destination.has_parent_path() ? destination.parent_path() : ".";
  if (!fs::is_directory(folder)) refuse("there is no folder ", quote_path(folder));
  if (!may_write(folder)) refuse(system_reason());
  if (fs::exists(destination)) {
    if (!fs::is_regular_file(destination)) refuse("it exists and is not a regular file");
    // Renaming needs no permission on the file, but its owner has protected it.
    if (!may_write(destination)) refuse(system_reason());
  }
  return destination;
}

// How a destination's hidden files begin. Its own name might make theirs too long, so this has its FNV-1a hash.
std::string hidden_prefix(const Path& destination) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char c : destination.filename().string()) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return join(".unspeckle-", hexadecimal(hash), "-");
}

}  // namespace

AtomicFile::AtomicFile(const Path& path)
    : destination_(checked_destination(path)),
      temporary_(destination_.parent_path() /
                 join(hidden_prefix(destination_), hexadecimal(std::random_device()()), ".tmp")),
      listing_(list_unfinished(temporary_.c_str())),
      stream_(create_successor(temporary_, destination_)) {
  if (stream_ == nullptr) {
    forget();
    refuse(system_reason());
  }
}

AtomicFile::~AtomicFile() {
  stream_.reset();
  if (listing_ != nullptr) remove_file(temporary_.c_str());
  forget();
}

void AtomicFile::check(const Path& path) { checked_destination(path); }

void AtomicFile::remove_abandoned(const Path& folder, std::span<const Path> destinations) {
  std::set<std::string> prefixes;
  for (const Path& destination : destinations) prefixes.insert(hidden_prefix(destination));
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (prefixes.contains(name.substr(0, name.rfind('-') + 1))) remove_if_abandoned(entry.path());
  }
}

uint64_t AtomicFile::position() const noexcept { return position_of(stream_.get()); }

void AtomicFile::seek(uint64_t position) { require(seek_to(stream_.get(), position)); }

void AtomicFile::write(std::span<const std::byte> bytes) {
  require(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) == bytes.size());
}

void AtomicFile::commit(const std::function<void()>& last_check) {
  // Without the sync, a power cut could keep the new name and lose the data.
  require(sync_to_disk(stream_.get()));
  if (last_check) last_check();
  // Still open, and so still locked. After the sync, closing has nothing left to fail at.
  require(rename_over(temporary_, destination_));
  forget();
}

void AtomicFile::require(bool succeeded) {
  if (!succeeded && failure_.empty()) failure_ = system_reason();
  if (!failure_.empty()) refuse(failure_);
}

void AtomicFile::forget() noexcept {
  if (listing_ != nullptr) std::exchange(listing_, nullptr)->store(nullptr);
}

void remove_unfinished_outputs() noexcept {
  for (const Listing& slot : unfinished) {
    if (const Path::value_type* path = slot.load()) remove_file(path);
  }
}

}  // namespace usp
