// Converts between what files store and what it stands for.
#pragma once

#include "files/layers.h"
#include "files/picture.h"
#include "image/coding.h"
#include "image/view.h"

namespace usp::workflow {

void decode(files::Picture& picture, ValueEncoding from);
void encode(files::Picture& picture, ValueEncoding to);

// Multiplies by `factor`, and clamps to what a display shows.
void expose(files::Picture& picture, float factor);

// Linear colour is stored multiplied by its alpha in EXR, and not in PNG. Both do nothing without alpha.
void premultiply(files::Pixels& pixels);
void unpremultiply(files::Pixels& pixels);
// As premultiply, but light where alpha is 0 stays, as it did in unpremultiply.
void undo_unpremultiply(files::Pixels& pixels);

// Sets alpha to 0 where `storage` would. Dividing by such a trace would turn invisible pixels white.
void drop_faint_alpha(files::Pixels& pixels, files::Storage storage);

// Calls one of those on colour that is stored in `encoding`.
void in_linear_light(files::Pixels& pixels, ValueEncoding encoding, void (*change)(files::Pixels&));

}  // namespace usp::workflow
