/* Unspeckle: a denoiser for path-traced images. This header is the stable interface, for C99 and C++.
 * SPDX-License-Identifier: Apache-2.0
 *
 *   unspeckle_image image = {.struct_size = sizeof image, .data = rgb, .width = w, .height = h, .channels = 3};
 *   unspeckle_frame frame = {.struct_size = sizeof frame, .color = &image, .output = &image};
 *   unspeckle_denoiser* denoiser = NULL;
 *   if (unspeckle_denoiser_create(NULL, NULL, &denoiser) || unspeckle_denoise(denoiser, &frame))
 *     fprintf(stderr, "%s\n", unspeckle_last_error());
 *   unspeckle_denoiser_release(denoiser);
 *
 * Structs. Each begins with `struct_size`, which the caller sets to its sizeof, also for structs that the library
 * fills. Zero is the default of every other field. Later versions only append fields, and an earlier library fills
 * those with zeros. A `reserved` field is 0, and keeps later ones out of this version's padding.
 *
 * Lifetimes. A call copies the structs, strings and weights that it is given. Only pixels are borrowed.
 *
 * Floating point. Traps are off during a call, also in its callbacks, and the caller's flags are kept.
 *
 * Threads. Separate denoisers are safe on separate threads, on one device or several. One denoiser takes one call at a
 * time, except that unspeckle_cancel and unspeckle_denoiser_release may come from any thread during a run. */
#ifndef UNSPECKLE_UNSPECKLE_H
#define UNSPECKLE_UNSPECKLE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define UNSPECKLE_API __attribute__((visibility("default")))
#else
#define UNSPECKLE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

typedef int32_t unspeckle_status;
enum {
  UNSPECKLE_OK = 0,
  UNSPECKLE_ERROR_INVALID_ARGUMENT = 1, /* includes sizes past the limits, and calls out of order */
  UNSPECKLE_ERROR_BAD_MODEL = 2,     /* weights, graph or calibration are missing, damaged, or do not suit the images */
  UNSPECKLE_ERROR_OUT_OF_MEMORY = 3, /* the denoiser stays usable; a lower max_memory_bytes may succeed */
  UNSPECKLE_ERROR_UNSUPPORTED = 4,   /* no such device, or it lacks the precision or the kind of memory */
  UNSPECKLE_ERROR_CANCELLED = 5,
  UNSPECKLE_ERROR_DEVICE = 6, /* a GPU was lost, or its driver refused something; the output is undefined */
  UNSPECKLE_ERROR_INTERNAL = 7
};

/* The cause of the calling thread's latest failure, as one sentence. Valid until that thread's next failure. */
UNSPECKLE_API const char* unspeckle_last_error(void);

/* "major.minor.patch" of the loaded library. */
UNSPECKLE_API const char* unspeckle_version(void);

/* Rises whenever the pixels that any device gives, for the same input, model and options, change by more than
 * rounding. A cache of results can hold it in its keys. */
UNSPECKLE_API uint32_t unspeckle_filter_revision(void);

/* ---- Devices ---- */

/* Owns threads, and the loaded models that its denoisers share. */
typedef struct unspeckle_device unspeckle_device;

typedef int32_t unspeckle_precision;
enum {
  UNSPECKLE_PRECISION_AUTO = 0, /* fp16 on CUDA, and for a trained model on any GPU that has it; else fp32 */
  UNSPECKLE_PRECISION_FP32 = 1, /* not on CUDA */
  UNSPECKLE_PRECISION_FP16 = 2, /* tensors are stored in half precision, and summed in full */
  /* On WebGPU only, and with a calibration. Prefilters and alpha keep the automatic precision. */
  UNSPECKLE_PRECISION_INT8 = 3
};

typedef struct unspeckle_device_options {
  size_t struct_size;
  /* "cpu", "cuda", "webgpu", or a name from unspeckle_device_info, in any case.
   * NULL or "auto": $UNSPECKLE_DEVICE, else the fastest. */
  const char* name;
  /* The folder of the trained models. NULL: $UNSPECKLE_WEIGHTS_DIR, else unspeckle/weights beside the library. */
  const char* weights_directory;
  /* At most this many CPU threads, up to 1,024; 0: all that the process may use. It never changes the result. */
  uint32_t threads;
  /* The host's own WGPUDevice, of wgpu-native 27, in place of a name. Work goes on its queue, after what the host has
   * submitted. Calls use its error scopes, so the host must not use those on another thread meanwhile. */
  void* webgpu_device;
  unspeckle_precision precision; /* "auto" passes over the devices that never have it. Each denoiser names its own */
  uint32_t reserved;
} unspeckle_device_options;

typedef struct unspeckle_device_info {
  size_t struct_size;
  const char* name;        /* "cpu", "cuda:0", "webgpu:0" */
  const char* description; /* for people: "AVX-512, 16 threads" */
  uint32_t threads;        /* 0 for a GPU */
  uint32_t reserved;
  const char* weights_directory; /* where it finds the trained models; NULL from unspeckle_device_describe */
} unspeckle_device_info;

/* What a device and its denoisers hold: packed weights, working memory, images, and every GPU object. */
typedef struct unspeckle_resources {
  size_t struct_size;
  uint64_t created, destroyed, live, peak_live; /* objects */
  uint64_t bytes, peak_bytes;
} unspeckle_resources;

/* Lists this machine's devices, fastest first, which loads the GPU drivers. The strings live as long as the library is
 * loaded. */
UNSPECKLE_API size_t unspeckle_device_count(void);
UNSPECKLE_API unspeckle_status unspeckle_device_describe(size_t index, unspeckle_device_info* info);

/* `options` may be NULL. On failure *device is NULL. */
UNSPECKLE_API unspeckle_status unspeckle_device_create(const unspeckle_device_options* options,
                                                       unspeckle_device** device);
/* Its denoisers stay valid. NULL is ignored. */
UNSPECKLE_API void unspeckle_device_release(unspeckle_device* device);

/* The strings live as long as the device. */
UNSPECKLE_API unspeckle_status unspeckle_device_get_info(const unspeckle_device* device, unspeckle_device_info* info);
UNSPECKLE_API unspeckle_status unspeckle_device_get_resources(const unspeckle_device* device,
                                                              unspeckle_resources* resources);

/* ---- Images ---- */

typedef int32_t unspeckle_format;
enum {
  UNSPECKLE_FORMAT_FLOAT = 0,
  UNSPECKLE_FORMAT_HALF = 1, /* results saturate at +-65504 */
  UNSPECKLE_FORMAT_UINT8 = 2 /* 0..255 stands for 0..1, or for -1..1 in normals and directional lightmaps */
};

typedef int32_t unspeckle_memory;
enum {
  UNSPECKLE_MEMORY_HOST = 0, /* works on every device */
  /* `data` is an unmapped WGPUBuffer with Storage usage. Offset and strides are multiples of the element's size. */
  UNSPECKLE_MEMORY_WEBGPU_BUFFER = 1,
  /* `data` is a 2D WGPUTexture: r, rg or rgba in 32float, 16float or 8unorm, or bgra8unorm. That decides the format and
   * strides. An input needs TextureBinding usage, and an output CopySrc and CopyDst. Other channels are kept. */
  UNSPECKLE_MEMORY_WEBGPU_TEXTURE = 2,
  /* `data` is an address that the device's kernels can reach in its primary context: device, managed or pinned. */
  UNSPECKLE_MEMORY_CUDA = 3
};

/* A view of the caller's pixels. Channel c of pixel (x, y) is at
 *   data + y * row_stride + x * pixel_stride + c * channel_stride.
 * Strides are in bytes, may be negative and need no alignment; 0 means tightly packed, and planar images give
 * their pixel_stride too. No other byte is read or written, so RGBA is three channels with a wider pixel_stride,
 * and its alpha is left alone. */
typedef struct unspeckle_image {
  size_t struct_size;
  void* data;
  uint32_t width, height; /* at most 65,536 each, and 2^30 pixels; 0 is an empty image */
  uint32_t channels;      /* 1 to 3. One is read as x x x, and two as x y y */
  unspeckle_format format;
  ptrdiff_t pixel_stride, row_stride, channel_stride;
  unspeckle_memory memory;
  uint64_t offset; /* bytes from the start of a WebGPU buffer to the first value */
} unspeckle_image;

/* An image of packed RGB floats in a device's own memory, for callers that keep frames there. It lives until it is
 * freed or the device handle is released. unspeckle_image_copy moves pixels between such an image and a host image. */
UNSPECKLE_API unspeckle_status unspeckle_image_allocate(unspeckle_device* device, uint32_t width, uint32_t height,
                                                        unspeckle_image* image);
UNSPECKLE_API unspeckle_status unspeckle_image_copy(unspeckle_device* device, const unspeckle_image* from,
                                                    const unspeckle_image* to);
/* Freeing an image again does nothing. */
UNSPECKLE_API void unspeckle_image_free(unspeckle_device* device, unspeckle_image* image);

/* ---- Custom networks ---- */

typedef int32_t unspeckle_op;
enum {
  UNSPECKLE_OP_CONV2D = 0,     /* 3x3, zero padding, bias */
  UNSPECKLE_OP_MAX_POOL2D = 1, /* 2x2, stride 2 */
  UNSPECKLE_OP_UPSAMPLE2D = 2, /* 2x, nearest */
  UNSPECKLE_OP_CONCAT = 3      /* along channels */
};

typedef int32_t unspeckle_activation;
enum { UNSPECKLE_ACTIVATION_RELU = 0, UNSPECKLE_ACTIVATION_IDENTITY = 1 };

typedef struct unspeckle_node {
  size_t struct_size;        /* the same in all nodes of an array */
  const char* id;            /* unique; also names the node's result */
  const char* const* inputs; /* the graph's input or ids of earlier nodes: two or more for a concat, else one */
  size_t input_count;
  const char *weight, *bias; /* tensor names, for a convolution */
  unspeckle_op op;
  unspeckle_activation activation;
} unspeckle_node;

typedef struct unspeckle_graph {
  size_t struct_size;
  const char* id;              /* names the model in reports */
  const char *input, *output;  /* what the nodes call the input, and the id of the result */
  const unspeckle_node* nodes; /* in execution order; at most 256 */
  size_t node_count;
  uint32_t schema_version;           /* 1; 0 means the same */
  uint32_t allow_additional_tensors; /* nonzero: the weights may hold tensors that no node uses */
  /* For a network of our own family, in place of `output`: the ids of the five 1x1 convolutions that give the filter's
   * logits, from full size down. */
  const char* const* logits;
  size_t logit_count;
} unspeckle_graph;

/* ---- Denoisers ---- */

/* Holds a model and working memory from frame to frame. Frames may differ in size, format and guides. */
typedef struct unspeckle_denoiser unspeckle_denoiser;

/* What the image to denoise holds. Only the first three take guides. */
typedef int32_t unspeckle_kind;
enum {
  UNSPECKLE_KIND_HDR = 0,                 /* linear colour, 0 and up */
  UNSPECKLE_KIND_LDR = 1,                 /* linear colour, 0..1 */
  UNSPECKLE_KIND_SRGB = 2,                /* display-encoded colour, 0..1 */
  UNSPECKLE_KIND_ALBEDO = 3,              /* linear, 0..1 */
  UNSPECKLE_KIND_SRGB_ALBEDO = 4,         /* display-encoded, 0..1 */
  UNSPECKLE_KIND_NORMAL = 5,              /* -1..1 */
  UNSPECKLE_KIND_LIGHTMAP = 6,            /* linear, 0 and up */
  UNSPECKLE_KIND_DIRECTIONAL_LIGHTMAP = 7 /* -1..1 */
};

typedef int32_t unspeckle_quality;
enum { UNSPECKLE_QUALITY_HIGH = 0, UNSPECKLE_QUALITY_BALANCED = 1, UNSPECKLE_QUALITY_FAST = 2 };

/* The family of the trained models. Only OIDN's take albedos, normals and directional lightmaps. */
typedef int32_t unspeckle_network;
enum {
  UNSPECKLE_NETWORK_AUTO = 0,      /* the better for each kind of input, or that which a graph or calibration is for */
  UNSPECKLE_NETWORK_UNSPECKLE = 1, /* ours, which predict a filter. One run of them serves all passes */
  UNSPECKLE_NETWORK_OIDN = 2       /* those of Intel's Open Image Denoise, with its results */
};

typedef int32_t unspeckle_guides;
enum {
  UNSPECKLE_GUIDES_NOISY = 0,
  UNSPECKLE_GUIDES_CLEAN = 1,    /* free of noise; any that they do hold stays in the result */
  UNSPECKLE_GUIDES_PREFILTER = 2 /* denoise copies of them first, then treat those as clean */
};

/* Steadies an animation by blending each denoised frame with others, along the motion vectors. */
typedef int32_t unspeckle_temporal;
enum {
  UNSPECKLE_TEMPORAL_OFF = 0,
  /* For viewports: each result is blended with the one before. A frame without vectors starts anew. */
  UNSPECKLE_TEMPORAL_CAUSAL = 1,
  /* For final frames: a result depends only on the frames within UNSPECKLE_WINDOW_RADIUS. See unspeckle_add_frame. */
  UNSPECKLE_TEMPORAL_WINDOW = 2
};
enum { UNSPECKLE_WINDOW_RADIUS = 2 };

/* The axes along which an image continues at its opposite edge: panoramas and tiling textures. */
typedef int32_t unspeckle_wrap;
enum { UNSPECKLE_WRAP_NONE = 0, UNSPECKLE_WRAP_X = 1, UNSPECKLE_WRAP_Y = 2, UNSPECKLE_WRAP_XY = 3 };

typedef struct unspeckle_options {
  size_t struct_size;
  unspeckle_kind kind;
  unspeckle_quality quality;
  unspeckle_guides guides;
  unspeckle_precision precision;
  /* A limit on packed weights and working memory, met as nearly as possible: 1 asks for the least. */
  uint64_t max_memory_bytes;
  const void* weights; /* a TZA file of at most 256 MiB, in place of the trained model */
  size_t weights_size;
  const unspeckle_graph* graph; /* NULL: one of OIDN's topologies or of ours, detected from the tensor names */
  uint32_t profile;             /* nonzero: time each layer */
  uint32_t statistics;          /* nonzero: summarise each `color` image, for unspeckle_get_statistics */
  /* WebGPU gets its work in slices, one at a time, sized to take about this long, so that a host keeps its frame rate
   * and cancelling is prompt. 0: 16 ms. Negative: the tallest bands that fit in memory, for offline use. */
  float slice_milliseconds;
  uint32_t fewest_slice_rows, most_slice_rows; /* 0: 16, and no limit */
  /* These four, and a frame's passes, work on every device, and all but `temporal` where the images lie. With any of
   * them a run ends with its output complete, and may take whole images of memory beyond max_memory_bytes. */
  unspeckle_temporal temporal;
  unspeckle_wrap wrap;
  uint32_t fireflies; /* nonzero: tame isolated, very bright pixels before the network. For HDR and lightmaps */
  float noise_kept;   /* 0..1: the share of the input that is mixed back into the result; 1 minus the strength */
  uint32_t calibrate; /* nonzero: measure the network in each run, for unspeckle_get_calibration. On the CPU only */
  /* For int8: a calibration file of at most 32 MiB. NULL: the one that is shipped for HDR with albedo and normal. */
  const void* calibration;
  size_t calibration_size;
  unspeckle_network network; /* `weights` bring their own */
  uint32_t reserved;
} unspeckle_options;

/* Called after each step of a run, on the thread that runs it, with a fraction that never falls and ends at exactly 1.
 * Returning 0 cancels. It may call unspeckle_cancel and unspeckle_denoiser_release, but not start or wait for a run. */
typedef int (*unspeckle_progress)(void* user, double fraction);

/* One more image of a frame: a lighting pass, which has the kind and the guides of `color`, or alpha. */
typedef struct unspeckle_pass {
  size_t struct_size; /* the same in all passes of an array */
  const unspeckle_image* input;
  const unspeckle_image* output; /* as many channels as `input`; may share memory with any input */
  uint32_t is_alpha;             /* nonzero: coverage, 0..1. Where it is constant it stays exactly so */
  uint32_t sum; /* nonzero: the results of the passes with this number are scaled to add up to that of `color` */
  /* With our networks, a pass takes the weights of `color`. That costs little, and passes that added up still do.
   * Nonzero, or a `sum`, gives it a run of its own, as OIDN's networks always do. */
  uint32_t own_weights;
  uint32_t reserved;
} unspeckle_pass;

/* What the values of a guide stand for, with bytes taken as 0..1. */
typedef int32_t unspeckle_encoding;
enum {
  UNSPECKLE_ENCODING_DEFAULT = 0, /* plain, but unit for a normal of bytes */
  UNSPECKLE_ENCODING_PLAIN = 1,   /* themselves: a linear albedo, or a signed normal */
  UNSPECKLE_ENCODING_SRGB = 2,    /* an albedo that is display-encoded, as in a PNG */
  UNSPECKLE_ENCODING_UNIT = 3     /* a normal that is stored as (n + 1) / 2 */
};

/* All images have one size, and no two outputs share a byte. NaN and values out of range are mended, which
 * unspeckle_get_finding tells, and every result is finite. */
typedef struct unspeckle_frame {
  size_t struct_size;
  const unspeckle_image* color;  /* the image to denoise, whatever its kind */
  const unspeckle_image* albedo; /* optional; linear, 0..1 */
  const unspeckle_image* normal; /* optional; -1..1. Without an albedo, 0.5 stands in and the report says so */
  const unspeckle_image* output; /* as many channels as `color`; may share memory with any input */
  unspeckle_progress progress;   /* optional */
  void* progress_user;
  /* Multiplies `color` before the network, and is undone after it. 0: measured for HDR kinds, and 1 for the others. */
  float input_scale;
  uint32_t pass_count;          /* at most 1,024 */
  const unspeckle_pass* passes; /* denoised with `color`, so that the guides are prepared once */
  /* Only these pixels of the outputs are written, with what the whole frame would give. Width and height 0: all. */
  uint32_t region_x, region_y, region_width, region_height;
  /* For `temporal`: where each pixel's surface is in the frames before and after, as x and y offsets in pixels, with y
   * running the way the rows do. Either will do; both find hidden surfaces better. */
  const unspeckle_image *to_previous, *to_next;
  const unspeckle_image* depth; /* optional, for `temporal`: distance from the camera, in any unit */
  int64_t number;               /* for UNSPECKLE_TEMPORAL_WINDOW: the frame's place in its shot; within +-2^62 */
  /* A cudaStream_t or CUstream for a CUDA device's work; cudaStreamLegacy stands for the default stream, and
   * unspeckle_submit refuses cudaStreamPerThread. If all images are in CUDA memory and `profile` is off, the run ends
   * as soon as its work is on the stream, and the pixels stay in use until the stream gets past it. Progress and the
   * report's seconds are then of the queueing, and asking for the report waits for the work.
   * NULL: the run follows what is on the default stream, and ends when the output is complete. */
  void* cuda_stream;
  unspeckle_encoding albedo_encoding, normal_encoding;
  /* Optional: the alpha of `color`, in one channel. It is only read, and only by our networks. A lightmap's texels that
   * it does not cover have no weight and become 0. In other kinds, a background that is empty and black stays so. */
  const unspeckle_image* coverage;
} unspeckle_frame;

/* Describes the latest run, if it completed. The strings live until the denoiser's next run or its release. */
typedef struct unspeckle_report {
  size_t struct_size;
  const char* model;     /* "default", "rt_hdr_alb_nrm", or "default+rt_hdr" where both ran */
  const char* note;      /* what was assumed for the caller, or "" */
  uint64_t memory_bytes; /* packed weights and working memory */
  double seconds;
  size_t layer_count; /* 0 unless `profile` was set */
  float input_scale;  /* as given or measured; with `temporal`, smoothed over the frames, so that it suits a display */
  unspeckle_precision precision;
  uint32_t band_rows, columns, slices; /* how the image was streamed */
  uint32_t reserved;
  size_t finding_count;                 /* 0 if the inputs were sound */
  uint32_t frames_before, frames_after; /* with `temporal`: how many neighbours on each side it was blended with */
} unspeckle_report;

/* All but the first are doubts: the image is valid, but probably not what was meant. Later versions add kinds. */
typedef int32_t unspeckle_finding_kind;
enum {
  UNSPECKLE_FINDING_MENDED_VALUES = 0,
  UNSPECKLE_FINDING_BLANK = 1,            /* an albedo or normal is all black */
  UNSPECKLE_FINDING_UNSIGNED_NORMALS = 2, /* floats with no negative value, and no encoding was given */
  UNSPECKLE_FINDING_LONG_NORMALS = 3,     /* most are longer than 1.1, and no encoding was given */
  UNSPECKLE_FINDING_NO_MOTION = 4         /* to_previous and to_next are both all 0 */
};

typedef int32_t unspeckle_input;
enum {
  UNSPECKLE_INPUT_COLOR = 0,
  UNSPECKLE_INPUT_ALBEDO = 1,
  UNSPECKLE_INPUT_NORMAL = 2,
  UNSPECKLE_INPUT_MOTION = 3,
  UNSPECKLE_INPUT_PASS = 4
};

/* Something that the user should hear about one input. Every run looks for these as it reads its images, so with
 * UNSPECKLE_TEMPORAL_WINDOW they come from unspeckle_add_frame. With a region, values outside it may go uncounted, and
 * no guide is doubted. */
typedef struct unspeckle_finding {
  size_t struct_size;
  unspeckle_finding_kind kind;
  unspeckle_input input;
  uint32_t pass; /* for UNSPECKLE_INPUT_PASS: its index in `passes` */
  uint32_t reserved;
  /* For UNSPECKLE_FINDING_MENDED_VALUES. Clamped values are finite, and beyond the range by more than rounding. */
  uint64_t nan_values, infinite_values, clamped_values;
  const char* text; /* all that in one line, for people. It lives as long as the report's strings */
} unspeckle_finding;

typedef struct unspeckle_layer {
  size_t struct_size;
  const char* name; /* a convolution's id, or "exposure", "encode", "decode" or "copies" */
  double seconds;
  uint64_t multiply_adds; /* what a direct convolution would need; 0 for the rest */
} unspeckle_layer;

/* Of the values of `color` as they were given. A place is the first such pixel, or -1, -1 if no value is finite. */
typedef struct unspeckle_statistics {
  size_t struct_size;
  double sum; /* this and the extremes are of the finite values */
  float smallest, largest;
  int32_t smallest_x, smallest_y, largest_x, largest_y;
  uint64_t bad_pixels; /* with a NaN or an infinity */
} unspeckle_statistics;

/* `device` NULL: a default device of its own. `options` may be NULL. On failure *denoiser is NULL. */
UNSPECKLE_API unspeckle_status unspeckle_denoiser_create(unspeckle_device* device, const unspeckle_options* options,
                                                         unspeckle_denoiser** denoiser);
/* Cancels a run in flight, and returns when its host pixels are no longer in use. NULL is ignored. */
UNSPECKLE_API void unspeckle_denoiser_release(unspeckle_denoiser* denoiser);

/* Denoises a frame on the calling thread and the device's. A cancelled run leaves the output partly written, so in
 * place it leaves a partly denoised image. Bad arguments, bad models and lack of memory leave it untouched. */
UNSPECKLE_API unspeckle_status unspeckle_denoise(unspeckle_denoiser* denoiser, const unspeckle_frame* frame);

/* For UNSPECKLE_TEMPORAL_WINDOW: denoises a frame into the denoiser's own memory. It needs vectors, and no outputs.
 * Add frames in rising order; a number that does not rise starts a new shot, and blending never crosses a gap.
 * Once frame n + UNSPECKLE_WINDOW_RADIUS is added, or all that there are up to it, and before any later one is,
 * unspeckle_denoise or unspeckle_submit writes frame n. Give it the same number, color and passes again. */
UNSPECKLE_API unspeckle_status unspeckle_add_frame(unspeckle_denoiser* denoiser, const unspeckle_frame* frame);

/* Checks the frame, starts it in the background and returns. The pixels stay borrowed until unspeckle_wait, which
 * returns the run's status (or UNSPECKLE_OK if there is none) and must come before the next run. */
UNSPECKLE_API unspeckle_status unspeckle_submit(unspeckle_denoiser* denoiser, const unspeckle_frame* frame);
UNSPECKLE_API unspeckle_status unspeckle_wait(unspeckle_denoiser* denoiser);

/* Asks the run in flight, if any, to stop after its current step, or slice on a GPU. Later runs are not affected. */
UNSPECKLE_API void unspeckle_cancel(unspeckle_denoiser* denoiser);

UNSPECKLE_API unspeckle_status unspeckle_get_report(const unspeckle_denoiser* denoiser, unspeckle_report* report);
/* Nonzero if there is a report, and asking for it would not wait for a CUDA stream. */
UNSPECKLE_API int unspeckle_report_is_ready(const unspeckle_denoiser* denoiser);
UNSPECKLE_API unspeckle_status unspeckle_get_finding(const unspeckle_denoiser* denoiser, size_t index,
                                                     unspeckle_finding* finding);
UNSPECKLE_API unspeckle_status unspeckle_get_statistics(const unspeckle_denoiser* denoiser,
                                                        unspeckle_statistics* statistics);
UNSPECKLE_API unspeckle_status unspeckle_get_layer(const unspeckle_denoiser* denoiser, size_t index,
                                                   unspeckle_layer* layer);

/* The text of a calibration file, from all the runs of a denoiser with `calibrate`. They must take one model. The text
 * lives until the next call of this function or the denoiser's release. */
UNSPECKLE_API unspeckle_status unspeckle_get_calibration(unspeckle_denoiser* denoiser, const char** text);

#ifdef __cplusplus
}
#endif

#endif
