// Fills in a record: for a frame that is being written, and for one that may not have to be.
#pragma once

#include <functional>
#include <set>

#include "workflow/denoisers.h"
#include "workflow/record.h"

namespace usp::workflow {

// The names of all that the library ran for a batch. Its report names the `model` of the first image.
std::set<std::string> trained_models_for(const Batch& batch, const DenoiseOptions& options, std::string_view model,
                                         bool has_mattes);

// The digests of the inputs of the frame with that number, which is the one to be written or one around it.
using InputsOfFrame = std::function<Record::Fields(int number)>;

Record make_record(int number, files::FileFormat format, const std::set<std::string>& trained_models,
                   const InputsOfFrame& inputs_of, Denoisers& denoisers);

}  // namespace usp::workflow
