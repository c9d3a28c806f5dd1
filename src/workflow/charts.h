// Which texels of a lightmap lie in a chart.
#pragma once

#include "files/picture.h"

namespace usp::workflow {

// One channel, which is above 0 in the charts. Alpha tells, or else black does, unless the samples can be black too.
// Nothing if all texels count.
std::optional<files::Picture> find_charts(const files::Pixels& lightmap);

}  // namespace usp::workflow
