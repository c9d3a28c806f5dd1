#include "engine/weights_folder.h"

#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "platform/resource_folder.h"

namespace usp {

namespace fs = std::filesystem;

fs::path default_weights_folder() {
  const char* named = std::getenv("UNSPECKLE_WEIGHTS_DIR");
  if (named != nullptr && *named != '\0') return named;
  return resource_folder() / "weights";
}

TensorArchive read_trained_weights(const fs::path& folder, const std::string& model_name) {
  fs::path path = folder / (model_name + ".tza");
  std::error_code error;
  const bool is_ours = !model_name.starts_with("rt");
  if (is_ours && fs::is_directory(folder, error) && !fs::exists(path, error)) {
    path = resource_folder() / "weights" / path.filename();
  }
  const uintmax_t size = fs::file_size(path, error);
  if (error) {
    fail(Fault::kBadModel, "cannot read the trained model ", path.string(), ": ", error.message(),
         " (UNSPECKLE_WEIGHTS_DIR names another folder)");
  }
  try {
    check_weights_size(size);
    std::vector<std::byte> bytes(size);
    std::ifstream file(path, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size))) {
      fail(Fault::kBadModel, "the file cannot be read");
    }
    return TensorArchive(std::move(bytes));
  } catch (const Error& cause) {
    fail(cause.fault(), path.string(), ": ", cause.what());
  }
}

}  // namespace usp
