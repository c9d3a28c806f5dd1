#include "backend/webgpu/command_runner.h"

#include <cstring>
#include <utility>

#include "backend/webgpu/images.h"

namespace usp::webgpu {

using shader::Binding;
using shader::Transfer;

constexpr WGPUBufferUsage kMappable = WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst;

CommandRunner::CommandRunner(Context& context, const Pipelines& pipelines, std::span<const Counted<WGPUBuffer>> weights,
                             size_t stages)
    : context_(context),
      pipelines_(pipelines),
      weights_(weights),
      uniforms_(context.create_buffer(kUniformBytes, WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst)),
      mappable_readback_(context.create_buffer(sizeof(Readback), kMappable)),
      timer_(context),
      stage_seconds_(stages) {
  context.checked([&] {
    const WGPUTextureDescriptor descriptor{.usage = WGPUTextureUsage_TextureBinding,
                                           .dimension = WGPUTextureDimension_2D,
                                           .size = {1, 1, 1},
                                           .format = WGPUTextureFormat_R8Unorm,
                                           .mipLevelCount = 1,
                                           .sampleCount = 1};
    spare_texture_ = context.count(api().DeviceCreateTexture(context.device(), &descriptor), api().TextureRelease);
    spare_view_ = context.count(api().TextureCreateView(spare_texture_.get(), nullptr), api().TextureViewRelease);
  });
  commands_.reserve(kMostCommands);
  params_.reserve(kUniformBytes);
}

void CommandRunner::allocate(std::span<const uint64_t> buffers, uint64_t download_bytes, int upload_width) {
  constexpr WGPUBufferUsage kWorking = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
  constexpr size_t kUploadRows = 16;
  const auto provide = [&](Counted<WGPUBuffer>& buffer, uint64_t bytes, WGPUBufferUsage usage) {
    if (bytes == 0 || (buffer && api().BufferGetSize(buffer.get()) == bytes)) return;
    buffer.reset();
    buffer = context_.create_buffer(bytes, usage);
  };
  buffers_.resize(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) provide(buffers_[i], buffers[i], kWorking);
  provide(mappable_output_, download_bytes, kMappable);
  upload_scratch_.resize(3 * kUploadRows * upload_width);
}

void CommandRunner::begin(std::span<const shader::ImageAccess> images, ReadbackSources sources, bool profile) {
  // A run that failed or was abandoned may have left any of these behind.
  commands_.clear();
  staging_in_use_.assign(buffers_.size(), false);
  next_download_ = download_ = std::nullopt;
  timer_.discard();
  uncollected_seconds_ = 0;

  images_ = images;
  sources_ = sources;
  profile_ = profile;
  std::ranges::fill(stage_seconds_, 0);
  texture_views_.clear();
  texture_views_.resize(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    if (!images[i].in_texture() || images[i].staged()) continue;
    const WGPUTextureViewDescriptor first_level{.dimension = WGPUTextureViewDimension_2D,
                                                .mipLevelCount = 1,
                                                .arrayLayerCount = 1,
                                                .aspect = WGPUTextureAspect_All};
    context_.checked([&] {
      texture_views_[i] =
          context_.count(api().TextureCreateView(texture_of(images[i].view()), &first_level), api().TextureViewRelease);
    });
  }
}

void CommandRunner::add(const shader::Command& command) {
  const auto* transfer = std::get_if<Transfer>(&command);
  const bool on_host = transfer != nullptr && !images_[transfer->image].in_texture();
  if (on_host && transfer->direction == Transfer::Direction::kToBuffer) return stage_from_host(*transfer);

  if (commands_.size() >= batch_ || (on_host && next_download_)) submit();
  if (on_host) next_download_ = *transfer;
  commands_.push_back(command);
}

// The queue writes before anything in the next submission runs, so a staging buffer serves once in each.
void CommandRunner::stage_from_host(const Transfer& transfer) {
  if (staging_in_use_[transfer.buffer]) submit();
  staging_in_use_[transfer.buffer] = true;
  const shader::ImageAccess& image = images_[transfer.image];
  upload(context_, image.view(), transfer.rect, image.is_signed(), buffers_[transfer.buffer].get(), upload_scratch_);
}

void CommandRunner::submit() {
  if (commands_.empty()) return;
  if (timer_.room() < commands_.size()) uncollected_seconds_ = wait();
  if (next_download_) collect_download();

  params_.clear();
  context_.submit([&](WGPUCommandEncoder encoder) {
    encode_commands(encoder);
    api().QueueWriteBuffer(context_.queue(), uniforms_.get(), 0, params_.data(), params_.size());
  });
  timer_.mark_submitted();
  commands_.clear();
  staging_in_use_.assign(buffers_.size(), false);
  if (next_download_) download_ = std::exchange(next_download_, std::nullopt);
  in_flight_ = true;
  batch_ = std::min(2 * batch_, kMostCommands);
}

double CommandRunner::wait() {
  const double seconds = std::exchange(uncollected_seconds_, 0);
  if (!std::exchange(in_flight_, false)) return seconds;
  batch_ = kFirstBatch;
  context_.submit([&](WGPUCommandEncoder encoder) {
    timer_.resolve(encoder);
    const auto bring = [&](int buffer, size_t offset, size_t bytes) {
      api().CommandEncoderCopyBufferToBuffer(encoder, buffers_[buffer].get(), 0, mappable_readback_.get(), offset,
                                             bytes);
    };
    bring(sources_.summary, offsetof(Readback, summary), sizeof(shader::Summary));
    if (sources_.census) bring(*sources_.census, offsetof(Readback, census), sizeof(FrameCensus));
  });
  collect_download();
  return seconds + timer_.collect(stage_seconds_);
}

void CommandRunner::collect_download() {
  const std::optional<Transfer> done = std::exchange(download_, std::nullopt);
  if (!done) return;
  const shader::ImageAccess& output = images_[done->image];
  download(context_, mappable_output_.get(), output.view(), done->rect, output.is_signed());
}

CommandRunner::Readback CommandRunner::read_back() {
  wait();
  Readback home{};
  context_.read(mappable_readback_.get(), sizeof home,
                [&](const std::byte* bytes) { std::memcpy(&home, bytes, sizeof home); });
  return home;
}

// Dispatches share a pass, which is cheaper, unless a profile needs their times apart.
void CommandRunner::encode_commands(WGPUCommandEncoder encoder) {
  Counted<WGPUComputePassEncoder> pass;
  int stage = 0;
  const auto end_pass = [&] {
    if (pass) api().ComputePassEncoderEnd(pass.get());
    pass.reset();
  };
  for (const shader::Command& command : commands_) {
    const auto* dispatch = std::get_if<shader::Dispatch>(&command);
    if (dispatch == nullptr || (profile_ && dispatch->stage != stage)) end_pass();
    if (dispatch == nullptr) {
      encode(encoder, std::get<Transfer>(command));
      continue;
    }
    stage = dispatch->stage;
    if (!pass) {
      const WGPUComputePassDescriptor timed{.timestampWrites = timer_.begin_pass(stage)};
      pass = context_.count(api().CommandEncoderBeginComputePass(encoder, &timed), api().ComputePassEncoderRelease);
    }
    encode(pass.get(), *dispatch);
  }
  end_pass();
}

void CommandRunner::encode(WGPUComputePassEncoder pass, const shader::Dispatch& dispatch) {
  std::array<WGPUBindGroupEntry, 1 + shader::Dispatch::kMaxBindings> entries{};
  entries[0] = {.buffer = uniforms_.get(), .offset = params_.size(), .size = dispatch.params.size()};
  params_.insert(params_.end(), dispatch.params.begin(), dispatch.params.end());
  for (uint32_t i = 0; i < dispatch.binding_count; ++i) entries[i + 1] = entry_for(dispatch.bindings[i], i + 1);

  const Pipeline& pipeline = *pipelines_[dispatch.shader];
  const WGPUBindGroupDescriptor bindings{
      .layout = pipeline.layout.get(), .entryCount = 1 + dispatch.binding_count, .entries = entries.data()};
  const auto group = context_.count(api().DeviceCreateBindGroup(context_.device(), &bindings), api().BindGroupRelease);
  api().ComputePassEncoderSetPipeline(pass, pipeline.handle.get());
  api().ComputePassEncoderSetBindGroup(pass, 0, group.get(), 0, nullptr);
  api().ComputePassEncoderDispatchWorkgroups(pass, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
}

void CommandRunner::encode(WGPUCommandEncoder encoder, const Transfer& transfer) {
  const shader::ImageAccess& image = images_[transfer.image];
  WGPUBuffer staging = buffers_[transfer.buffer].get();
  if (!image.in_texture()) {
    return api().CommandEncoderCopyBufferToBuffer(encoder, staging, 0, mappable_output_.get(), 0,
                                                  packed_rgb_bytes(transfer.rect.size()));
  }
  const auto& [x, y] = transfer.rect;
  const WGPUExtent3D extent{static_cast<uint32_t>(x.size()), static_cast<uint32_t>(y.size()), 1};
  const WGPUTexelCopyBufferInfo rows{{.bytesPerRow = transfer.row_bytes, .rowsPerImage = extent.height}, staging};
  const WGPUTexelCopyTextureInfo texels{.texture = texture_of(image.view()),
                                        .origin = {static_cast<uint32_t>(x.begin), static_cast<uint32_t>(y.begin), 0},
                                        .aspect = WGPUTextureAspect_All};
  if (transfer.direction == Transfer::Direction::kToBuffer) {
    api().CommandEncoderCopyTextureToBuffer(encoder, &texels, &rows, &extent);
  } else {
    api().CommandEncoderCopyBufferToTexture(encoder, &rows, &texels, &extent);
  }
}

WGPUBindGroupEntry CommandRunner::entry_for(const Binding& binding, uint32_t number) const {
  WGPUBindGroupEntry entry{
      .binding = number, .offset = binding.offset, .size = binding.bytes > 0 ? binding.bytes : WGPU_WHOLE_SIZE};
  switch (binding.kind) {
    case Binding::Kind::kWorking: entry.buffer = buffers_[binding.index].get(); break;
    case Binding::Kind::kWeights: entry.buffer = weights_[binding.index].get(); break;
    case Binding::Kind::kImageBuffer: entry.buffer = buffer_of(images_[binding.index].view()); break;
    case Binding::Kind::kImageTexture: entry.textureView = texture_views_[binding.index].get(); break;
    case Binding::Kind::kSpareTexture: entry.textureView = spare_view_.get(); break;
  }
  return entry;
}

}  // namespace usp::webgpu
