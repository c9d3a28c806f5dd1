// Where the trained models are, and reading one.
#pragma once

#include <filesystem>
#include <string>

#include "model/tza.h"

namespace usp {

// $UNSPECKLE_WEIGHTS_DIR, else unspeckle/weights beside the library that holds this code.
std::filesystem::path default_weights_folder();

// A folder may hold only Intel's files. Our own networks then come from beside the library.
TensorArchive read_trained_weights(const std::filesystem::path& folder, const std::string& model_name);

}  // namespace usp
