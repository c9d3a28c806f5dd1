// What narrows the choice among the trained models, and that of the precision. model/catalog.h has the table.
#pragma once

#include "backend/backend.h"
#include "model/catalog.h"

namespace usp {

GuideSet guides_of(const Frame& frame);

// A graph or a calibration fits only the trained model of its own family, which then runs alone. Without either, a
// device that lacks our family takes OIDN's.
NetworkChoice narrowed(NetworkChoice wanted, std::optional<Family> fitted, bool has_pyramid);

// For int8 and for calibrating it, which take one network: ours where it runs alone, and else OIDN's.
ModelChoice only_one(ModelChoice choice);

// What to ask of a device. Throws if a calibration would go unused.
Precision choose_precision(Precision wanted, bool has_own_weights, bool has_calibration, bool has_float32);

}  // namespace usp
