// Repairs of values in a file that our filter would spread over their neighbours.
#pragma once

#include "files/picture.h"

namespace usp::workflow {

// The filter carries negative colour, and has not learned to reject a negative firefly as it does a bright one. So a
// value is raised to the negative of the largest magnitude around it, if it lies far below that.
void raise_negative_outliers(files::Picture& color);

// A value that is not finite takes that of the finite one before it in its row, or else after it, above or below.
// Returns how many there were.
size_t fill_gaps(files::Picture& alpha);

}  // namespace usp::workflow
