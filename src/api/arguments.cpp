#include "api/arguments.h"

#include <cmath>

namespace usp::api {
namespace {

static_assert(UNSPECKLE_FORMAT_UINT8 == static_cast<int>(Format::kUint8));
static_assert(UNSPECKLE_OP_CONCAT == static_cast<int>(Op::kConcat));
static_assert(UNSPECKLE_KIND_DIRECTIONAL_LIGHTMAP == static_cast<int>(Kind::kDirectionalLightmap));
static_assert(UNSPECKLE_QUALITY_FAST == static_cast<int>(Quality::kFast));
static_assert(UNSPECKLE_PRECISION_FP16 == static_cast<int>(Precision::kFloat16));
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
  const size_t stride = checked_struct_size(plain.nodes, "the graph's first node");
  for (size_t i = 0; i < plain.node_count; ++i) {
    const std::byte* node = reinterpret_cast<const std::byte*>(plain.nodes) + i * stride;
    graph.nodes.push_back(read_node(reinterpret_cast<const unspeckle_node*>(node)));
  }
  return graph;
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
  return {.name = options.name != nullptr ? options.name : "auto",
          .threads = static_cast<int>(std::min<uint32_t>(options.threads, INT32_MAX)),
          .weights_folder = text_or_empty(options.weights_directory),
          .webgpu_device = options.webgpu_device};
}

DenoiserOptions read_options(const unspeckle_options* given) {
  if (given == nullptr) return {};
  const unspeckle_options options = read_struct(given, "the options");
  const int32_t guides = read_enum(options.guides, UNSPECKLE_GUIDES_PREFILTER, "guides");
  Settings settings{.quality = read_enum<Quality>(options.quality, UNSPECKLE_QUALITY_FAST, "quality"),
                    .clean_guides = guides == UNSPECKLE_GUIDES_CLEAN,
                    .precision = read_enum<Precision>(options.precision, UNSPECKLE_PRECISION_FP16, "precision"),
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
  return {.settings = std::move(settings),
          .kind = read_enum<Kind>(options.kind, UNSPECKLE_KIND_DIRECTIONAL_LIGHTMAP, "kind"),
          .prefilter = guides == UNSPECKLE_GUIDES_PREFILTER};
}

FrameArguments read_frame(const unspeckle_frame* given, Kind kind) {
  const unspeckle_frame frame = read_struct(given, "the frame");
  Request request{.frame = {.kind = kind,
                            .color = read_image(frame.color, "the color image"),
                            .output = read_image(frame.output, "the output image")}};
  if (frame.albedo != nullptr) request.frame.albedo = read_image(frame.albedo, "the albedo image");
  if (frame.normal != nullptr) request.frame.normal = read_image(frame.normal, "the normal image");
  if (frame.input_scale != 0) request.exposure = frame.input_scale;
  request.cuda_stream = frame.cuda_stream;
  return {request, frame.progress, frame.progress_user};
}

}  // namespace usp::api
