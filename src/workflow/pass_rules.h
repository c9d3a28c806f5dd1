// What is done to passes after the network. training/layers.py defines it.
//
// A pass takes weights of its own, since on the colour's it is up to 2 dB worse. A blend drops outliers, so it has then
// lost some light, and the passes no longer add up. All pictures here have one size; noisy ones need not be finite.
#pragma once

#include <span>

#include "files/picture.h"

namespace usp::workflow {

struct DenoisedPass {
  const files::Picture* noisy;
  files::Picture* result;
};

class PassRules {
 public:
  struct Settings {
    int threads = 1;
    bool wraps_x = false, wraps_y = false;
    bool returns_light = true;  // not where fireflies were to be lost
  };

  explicit PassRules(const Settings& settings) : settings_(settings) {}

  // Gives the light that was lost nearby to the pixels by their square, since most is lost at peaks.
  void return_light(DenoisedPass pass) const;
  // That for each pass, and then they add up to `total`.
  void settle(const files::Picture& total, std::span<const DenoisedPass> passes) const;

  // Cycles' DiffDir and its like are denoised times their colour pass, the factor. Where that is black they can hold no
  // light, so hold() takes it out before they are settled. divide() gives what is stored; `kept` is 1 less the
  // strength.
  void hold(files::Picture& product, const files::Picture& factor) const;
  void divide(DenoisedPass product, const files::Picture& factor, float kept) const;
  // Takes out of the colour what it has spread onto empty pixels where the settled product cannot hold it.
  void drop_unheld(DenoisedPass color, const files::Picture& product, const files::Picture& factor) const;

  // A matte, such as AO or a shadow catcher: grey if it was, and within the range of the noisy values around it.
  void confine(DenoisedPass matte) const;

 private:
  void share_out(const files::Picture& total, std::span<const DenoisedPass> passes) const;

  Settings settings_;
};

}  // namespace usp::workflow
