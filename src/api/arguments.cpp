#include "api/arguments.h"

#include <cmath>

#include "options/options.h"

namespace usp::api {
namespace {

static_assert(UNSPECKLE_FORMAT_UINT8 == static_cast<int>(Format::kUint8));
static_assert(UNSPECKLE_OP_CONCAT == static_cast<int>(Op::kConcat));
static_assert(UNSPECKLE_KIND_DIRECTIONAL_LIGHTMAP == static_cast<int>(Kind::kDirectionalLightmap));
static_assert(UNSPECKLE_QUALITY_FAST == static_cast<int>(Quality::kFast));
static_assert(UNSPECKLE_NETWORK_OIDN == static_cast<int>(NetworkChoice::kOidn));
static_assert(UNSPECKLE_PRECISION_INT8 == static_cast<int>(Precision::kInt8));
static_assert(UNSPECKLE_TEMPORAL_WINDOW == static_cast<int>(Temporal::kWindow));
static_assert(UNSPECKLE_WINDOW_RADIUS == kTemporalRadius);
static_assert(UNSPECKLE_ENCODING_UNIT == static_cast<int>(ValueEncoding::kUnit));
static_assert(UNSPECKLE_FINDING_NO_MOTION == static_cast<int>(FindingKind::kNoMotion));
static_assert(UNSPECKLE_INPUT_PASS == static_cast<int>(Input::kPass));
static_assert(UNSPECKLE_MEMORY_CUDA == static_cast<int>(MemoryKind::kCuda));

// An older caller's struct is shorter, and the rest takes its defaults. A newer caller's is longer, which is fine as
// long as it asks for nothing new.
template <class Struct>
Struct read_struct(const Struct* given, std::string_view name) {
  const size_t size = checked_struct_size(given, name);
  const auto* bytes = reinterpret_cast<const std::byte*>(given);
  for (size_t i = sizeof(Struct); i < size; ++i) {
    if (bytes[i] != std::byte{0}) fail(Fault::kUnsupported, name, " sets a field that needs a newer library");
  }
  Struct value{};
  std::memcpy(&value, given, std::min(size, sizeof value));
  return value;
}

// Of an array whose first struct tells the size of all.
template <class Struct>
const Struct* element(const Struct* first, size_t index, std::string_view name) {
  const size_t stride = checked_struct_size(first, name);
  return reinterpret_cast<const Struct*>(reinterpret_cast<const std::byte*>(first) + index * stride);
}

template <class Enum = int32_t>
Enum read_enum(int32_t value, int32_t last, std::string_view name) {
  if (value < 0 || value > last) fail(Fault::kInvalidArgument, name, " is ", value, "; it must be 0 to ", last);
  return static_cast<Enum>(value);
}

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

std::optional<Pacing> read_pacing(const unspeckle_options& options) {
  if (options.slice_milliseconds < 0) return std::nullopt;
  Pacing pacing;
  const auto rows = [](uint32_t given, int otherwise) {
    return given == 0 ? otherwise : static_cast<int>(std::min<uint32_t>(given, INT32_MAX));
  };
  if (options.slice_milliseconds != 0) pacing.target_seconds = options.slice_milliseconds / 1000;
  pacing.most_rows = rows(options.most_slice_rows, pacing.most_rows);
  pacing.fewest_rows = rows(options.fewest_slice_rows, std::min(pacing.fewest_rows, pacing.most_rows));
  if (std::isnan(pacing.target_seconds) || pacing.fewest_rows > pacing.most_rows) {
    fail(Fault::kInvalidArgument, "slice_milliseconds must be a number, and fewest_slice_rows at most most_slice_rows");
  }
  return pacing;
}

Node read_node(const unspeckle_node* given) {
  const unspeckle_node plain = read_struct(given, "a node");
  Node node{.id = text_or_empty(plain.id), .weight = text_or_empty(plain.weight), .bias = text_or_empty(plain.bias)};
  const std::string name = "node " + quote(node.id);
  node.op = read_enum<Op>(plain.op, UNSPECKLE_OP_CONCAT, "the op of " + name);
  node.relu = read_enum(plain.activation, UNSPECKLE_ACTIVATION_IDENTITY, "the activation of " + name) ==
              UNSPECKLE_ACTIVATION_RELU;
  check_input_count(node.id, node.op, plain.input_count);
  require(plain.inputs, "the list of inputs of " + name);
  for (size_t i = 0; i < plain.input_count; ++i) node.inputs.push_back(text_or_empty(plain.inputs[i]));
  return node;
}

Graph read_graph(const unspeckle_graph* given) {
  const unspeckle_graph plain = read_struct(given, "the graph");
  Graph graph{.schema_version = static_cast<int>(std::clamp<uint32_t>(plain.schema_version, 1, INT32_MAX)),
              .id = text_or_empty(plain.id),
              .input = text_or_empty(plain.input),
              .output = text_or_empty(plain.output),
              .allow_additional_tensors = plain.allow_additional_tensors != 0};
  check_node_count(plain.node_count);
  if (plain.logit_count > kMaxGraphNodes) fail(Fault::kBadModel, "the graph has more logits than nodes");
  if (plain.logit_count > 0) require(plain.logits, "the graph's list of logits");
  for (size_t i = 0; i < plain.logit_count; ++i) graph.logits.push_back(text_or_empty(plain.logits[i]));
  for (size_t i = 0; i < plain.node_count; ++i) {
    graph.nodes.push_back(read_node(element(plain.nodes, i, "the graph's first node")));
  }
  return graph;
}

// A frame that is only added writes nothing, so its outputs are not looked at.
Pass read_pass(const unspeckle_pass* given, size_t index, Purpose purpose) {
  const unspeckle_pass pass = read_struct(given, "a pass");
  const ImageView input = read_image(pass.input, join("the input of pass ", index));
  return {.input = input,
          .output = purpose == Purpose::kAdd ? input : read_image(pass.output, join("the output of pass ", index)),
          .is_alpha = pass.is_alpha != 0,
          .sum = pass.sum,
          .own_weights = pass.own_weights != 0};
}

std::optional<Rect> read_region(const unspeckle_frame& frame) {
  if (frame.region_width == 0 && frame.region_height == 0) return {};
  // Capped just past the largest image, for validation to refuse.
  const auto range = [](uint32_t begin, uint32_t size) {
    const auto capped = [](uint32_t value) { return static_cast<int>(std::min<int64_t>(value, kMaxImageSide + 1)); };
    return Range{capped(begin), capped(begin) + capped(size)};
  };
  return Rect{range(frame.region_x, frame.region_width), range(frame.region_y, frame.region_height)};
}

}  // namespace

size_t checked_struct_size(const void* data, std::string_view name) {
  constexpr size_t kLargest = 4096;
  const size_t size = require(static_cast<const size_t*>(data), name);
  if (size <= sizeof(size_t) || size > kLargest) {
    fail(Fault::kInvalidArgument, name, " has a struct_size of ", size, "; set it to the sizeof the struct");
  }
  return size;
}

ImageView read_image(const unspeckle_image* given, const std::string& name) {
  const unspeckle_image image = read_struct(given, name);
  ImageView view{.data = static_cast<std::byte*>(image.data),
                 .size = checked_size(image.width, image.height, name),
                 .channels = static_cast<int>(std::min<uint32_t>(image.channels, INT32_MAX)),
                 .format = read_enum<Format>(image.format, UNSPECKLE_FORMAT_UINT8, name + "'s format"),
                 .memory = read_enum<MemoryKind>(image.memory, UNSPECKLE_MEMORY_CUDA, name + "'s memory"),
                 .offset = static_cast<int64_t>(image.offset)};

  // A product that overflows has a factor that validation refuses.
  const auto packed = [](ptrdiff_t stride, int count) {
    const auto bits = static_cast<size_t>(stride);
    return static_cast<ptrdiff_t>((stride < 0 ? 0 - bits : bits) * count);
  };
  view.channel_stride = image.channel_stride != 0 ? image.channel_stride : element_bytes(view.format);
  if (image.pixel_stride == 0 && view.channel_stride != element_bytes(view.format) &&
      view.channel_stride != -element_bytes(view.format)) {
    fail(Fault::kInvalidArgument, name, " has channels that lie apart, so it needs a pixel_stride too");
  }
  view.pixel_stride = image.pixel_stride != 0 ? image.pixel_stride : packed(view.channel_stride, view.channels);
  view.row_stride = image.row_stride != 0 ? image.row_stride : packed(view.pixel_stride, view.size.width);
  return view;
}

DeviceSettings read_device_options(const unspeckle_device_options* given) {
  if (given == nullptr) return {};
  const unspeckle_device_options options = read_struct(given, "the device options");
  constexpr auto kMostThreads = static_cast<uint32_t>(option_named("threads").most);
  if (options.threads > kMostThreads)
    fail(Fault::kInvalidArgument, "threads is ", options.threads, "; it must be 0 to ", kMostThreads);
  return {.name = options.name != nullptr ? options.name : "auto",
          .threads = static_cast<int>(options.threads),
          .weights_folder = text_or_empty(options.weights_directory),
          .webgpu_device = options.webgpu_device,
          .precision = read_enum<Precision>(options.precision, UNSPECKLE_PRECISION_INT8, "precision")};
}

ShotSettings read_options(const unspeckle_options* given) {
  const unspeckle_options options = given != nullptr ? read_struct(given, "the options") : unspeckle_options{};
  const int32_t guides = read_enum(options.guides, UNSPECKLE_GUIDES_PREFILTER, "guides");
  Settings settings{.choice = read_enum<NetworkChoice>(options.network, UNSPECKLE_NETWORK_OIDN, "network"),
                    .quality = read_enum<Quality>(options.quality, UNSPECKLE_QUALITY_FAST, "quality"),
                    .clean_guides = guides == UNSPECKLE_GUIDES_CLEAN,
                    .precision = read_enum<Precision>(options.precision, UNSPECKLE_PRECISION_INT8, "precision"),
                    .profile = options.profile != 0,
                    .statistics = options.statistics != 0,
                    .pacing = read_pacing(options)};
  if (options.max_memory_bytes != 0) settings.memory_limit = options.max_memory_bytes;
  if (options.graph != nullptr) settings.graph = read_graph(options.graph);
  if (options.weights != nullptr || options.weights_size != 0) {
    check_weights_size(options.weights_size);
    const auto* bytes = static_cast<const std::byte*>(options.weights);
    require(bytes, "the weights pointer");
    settings.weights = std::make_shared<TensorArchive>(std::vector(bytes, bytes + options.weights_size));
  }
  if (options.calibration != nullptr || options.calibration_size != 0) {
    check_calibration_size(options.calibration_size);
    settings.calibration.emplace(&require(static_cast<const char*>(options.calibration), "the calibration pointer"),
                                 options.calibration_size);
  }
  if (options.calibrate != 0) settings.calibrator = std::make_shared<Calibrator>();
  const int32_t wrap = read_enum(options.wrap, UNSPECKLE_WRAP_XY, "wrap");
  if (!(options.noise_kept >= 0 && options.noise_kept <= 1)) fail(Fault::kInvalidArgument, "noise_kept must be 0 to 1");
  return {.network = std::move(settings),
          .kind = read_enum<Kind>(options.kind, UNSPECKLE_KIND_DIRECTIONAL_LIGHTMAP, "kind"),
          .prefilter = guides == UNSPECKLE_GUIDES_PREFILTER,
          .fireflies = options.fireflies != 0,
          .temporal = read_enum<Temporal>(options.temporal, UNSPECKLE_TEMPORAL_WINDOW, "temporal"),
          .wrap = {(wrap & UNSPECKLE_WRAP_X) != 0, (wrap & UNSPECKLE_WRAP_Y) != 0},
          .noise_kept = options.noise_kept};
}

FrameArguments read_frame(const unspeckle_frame* given, Kind kind, Purpose purpose) {
  constexpr int64_t kLargestNumber = int64_t{1} << 62;
  const unspeckle_frame frame = read_struct(given, "the frame");
  check_pass_count(frame.pass_count);
  if (frame.number < -kLargestNumber || frame.number > kLargestNumber) {
    fail(Fault::kInvalidArgument, "the frame's number is ", frame.number, "; it must be within +-2^62");
  }
  const auto optional = [](const unspeckle_image* image, const char* name) {
    return image != nullptr ? std::optional(read_image(image, name)) : std::nullopt;
  };

  const ImageView color = read_image(frame.color, "the color image");
  ShotRequest request{
      .main = {.frame = {.kind = kind,
                         .color = color,
                         .albedo = optional(frame.albedo, "the albedo image"),
                         .normal = optional(frame.normal, "the normal image"),
                         .output = purpose == Purpose::kAdd ? color : read_image(frame.output, "the output image"),
                         .coverage = optional(frame.coverage, "the coverage image")},
               .region = read_region(frame),
               .cuda_stream = frame.cuda_stream},
      .motion = {.vectors = {optional(frame.to_previous, "to_previous"), optional(frame.to_next, "to_next")},
                 .depth = optional(frame.depth, "the depth image")},
      .number = frame.number,
      .purpose = purpose};
  const auto set_encoding = [](std::optional<ImageView>& guide, unspeckle_encoding encoding, const char* name) {
    const auto stated = read_enum<ValueEncoding>(encoding, UNSPECKLE_ENCODING_UNIT, name);
    if (guide) guide->encoding = stated;
  };
  set_encoding(request.main.frame.albedo, frame.albedo_encoding, "albedo_encoding");
  set_encoding(request.main.frame.normal, frame.normal_encoding, "normal_encoding");
  if (frame.input_scale != 0) request.main.exposure = frame.input_scale;
  for (size_t i = 0; i < frame.pass_count; ++i) {
    request.passes.push_back(read_pass(element(frame.passes, i, "the first pass"), i, purpose));
  }
  return {std::move(request), frame.progress, frame.progress_user};
}

}  // namespace usp::api
