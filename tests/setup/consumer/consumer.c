/* Denoises a speckled grey image from C99, and succeeds if nine tenths of the squared error are gone. */
#include <unspeckle/unspeckle.h>

#include <stdio.h>
#include <stdlib.h>

enum { kSide = 64, kValues = kSide * kSide * 3 };

static double squared_error(const float* rgb) {
  double sum = 0;
  for (int i = 0; i < kValues; ++i) sum += (rgb[i] - 0.5) * (rgb[i] - 0.5);
  return sum;
}

int main(void) {
  static float rgb[kValues];
  for (int i = 0; i < kValues; i += 3) rgb[i] = rgb[i + 1] = rgb[i + 2] = (float)rand() / (float)RAND_MAX;
  const double before = squared_error(rgb);

  unspeckle_image image = {.struct_size = sizeof image, .data = rgb, .width = kSide, .height = kSide, .channels = 3};
  unspeckle_frame frame = {.struct_size = sizeof frame, .color = &image, .output = &image};
  unspeckle_denoiser* denoiser = NULL;
  const int failed = unspeckle_denoiser_create(NULL, NULL, &denoiser) || unspeckle_denoise(denoiser, &frame);
  unspeckle_denoiser_release(denoiser);
  if (failed) {
    fprintf(stderr, "%s\n", unspeckle_last_error());
    return EXIT_FAILURE;
  }

  const double after = squared_error(rgb);
  printf("denoised with %s: squared error from %g to %g\n", unspeckle_version(), before, after);
  return after < before / 10 ? EXIT_SUCCESS : EXIT_FAILURE;
}
