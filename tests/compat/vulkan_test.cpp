// A Vulkan renderer hands its frames to the CUDA device and back, through external memory and semaphores.
#include <fcntl.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include <cstring>

#include "compat/client.h"

namespace usp::oidn {
namespace {

void check(VkResult result) {
  if (result != VK_SUCCESS) throw std::runtime_error("Vulkan failed with " + std::to_string(result));
}

// Finds the first GPU that both interfaces know. Vulkan's objects all go with the process.
class OidnVulkan : public ::testing::TestWithParam<unsigned> {
 protected:
  struct Allocation {
    VkBuffer buffer = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    size_t bytes = 0;
  };

  void SetUp() override {
    if (!oidnIsCUDADeviceSupported(0)) GTEST_SKIP() << "there is no CUDA device";
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance = VK_NULL_HANDLE;
    if (vkCreateInstance(&info, nullptr, &instance) != VK_SUCCESS) GTEST_SKIP() << "there is no Vulkan driver";
    std::array<VkPhysicalDevice, 16> gpus{};
    uint32_t count = gpus.size();
    vkEnumeratePhysicalDevices(instance, &count, gpus.data());
    for (uint32_t i = 0; i < count && !denoiser_; ++i) {
      VkPhysicalDeviceIDProperties ids{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
      VkPhysicalDeviceProperties2 properties{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &ids};
      vkGetPhysicalDeviceProperties2(gpu_ = gpus[i], &properties);
      denoiser_.reset(oidnNewDeviceByUUID(ids.deviceUUID));
      oidnGetDeviceError(nullptr, nullptr);
    }
    if (!denoiser_) GTEST_SKIP() << "Vulkan knows none of the CUDA devices";
    oidnCommitDevice(denoiser_.get());
    open_device();
  }

  // Shared memory is the GPU's own and can be exported. The rest can be mapped.
  [[nodiscard]] Allocation allocate(size_t bytes, bool shared) const {
    Allocation allocation;
    const VkExternalMemoryBufferCreateInfo external{.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                    .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                    .pNext = shared ? &external : nullptr,
                                    .size = bytes,
                                    .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    check(vkCreateBuffer(device_, &buffer, nullptr, &allocation.buffer));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device_, allocation.buffer, &needs);
    VkPhysicalDeviceMemoryProperties kinds{};
    vkGetPhysicalDeviceMemoryProperties(gpu_, &kinds);
    const VkMemoryPropertyFlags wanted =
        shared ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT : VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t kind = 0;
    while ((needs.memoryTypeBits >> kind & 1) == 0 || (kinds.memoryTypes[kind].propertyFlags & wanted) == 0) ++kind;

    const VkMemoryDedicatedAllocateInfo dedicated{.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                                  .buffer = allocation.buffer};
    const VkExportMemoryAllocateInfo exported{.sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                              .pNext = is_timeline() ? &dedicated : nullptr,
                                              .handleTypes = external.handleTypes};
    const VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                      .pNext = shared ? &exported : nullptr,
                                      .allocationSize = allocation.bytes = needs.size,
                                      .memoryTypeIndex = kind};
    check(vkAllocateMemory(device_, &memory, nullptr, &allocation.memory));
    check(vkBindBufferMemory(device_, allocation.buffer, allocation.memory, 0));
    return allocation;
  }

  [[nodiscard]] Handle<Buffer> import(const Allocation& allocation) const {
    const VkMemoryGetFdInfoKHR request{.sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
                                       .memory = allocation.memory,
                                       .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
    int fd = -1;
    check(reinterpret_cast<PFN_vkGetMemoryFdKHR>(vkGetDeviceProcAddr(device_, "vkGetMemoryFdKHR"))(device_, &request,
                                                                                                   &fd));
    const unsigned type = kOpaqueMemoryFd | (is_timeline() ? kDedicatedMemory : 0);
    return owned(oidnNewSharedBufferFromFD(denoiser_.get(), type, fd, allocation.bytes));
  }

  [[nodiscard]] std::pair<VkSemaphore, Handle<Semaphore>> share_semaphore() const {
    const VkSemaphoreTypeCreateInfo type{
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
        .semaphoreType = is_timeline() ? VK_SEMAPHORE_TYPE_TIMELINE : VK_SEMAPHORE_TYPE_BINARY};
    const VkExportSemaphoreCreateInfo exported{.sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
                                               .pNext = &type,
                                               .handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
    const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &exported};
    VkSemaphoreGetFdInfoKHR request{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
                                    .handleType = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
    check(vkCreateSemaphore(device_, &info, nullptr, &request.semaphore));
    int fd = -1;
    check(reinterpret_cast<PFN_vkGetSemaphoreFdKHR>(vkGetDeviceProcAddr(device_, "vkGetSemaphoreFdKHR"))(
        device_, &request, &fd));
    return {request.semaphore, owned(oidnNewSharedSemaphoreFromFD(denoiser_.get(), GetParam(), fd))};
  }

  // Waits for the semaphore first, or else signals it afterwards.
  void submit_copy(const Allocation& from, const Allocation& to, size_t bytes, VkSemaphore semaphore, uint64_t value,
                   bool waits) const {
    const VkCommandBufferAllocateInfo one{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_, .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    check(vkAllocateCommandBuffers(device_, &one, &commands));
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin));
    const VkBufferCopy whole{.size = bytes};
    vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &whole);
    check(vkEndCommandBuffer(commands));

    const uint32_t wait_count = waits ? 1 : 0, signal_count = 1 - wait_count;
    const VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, wait_count, &value, signal_count, &value};
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkSubmitInfo submission{
        VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, wait_count, &semaphore, &stage, 1, &commands, signal_count, &semaphore};
    check(vkQueueSubmit(queue_, 1, &submission, VK_NULL_HANDLE));
  }

  // That case also has dedicated memory.
  static bool is_timeline() { return GetParam() == kTimelineSemaphoreFd; }

  Handle<Device> denoiser_{nullptr, oidnReleaseDevice};
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;

 private:
  // NVIDIA's first family of queues can do everything.
  void open_device() {
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    const VkPhysicalDeviceVulkan12Features features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                    .timelineSemaphore = VK_TRUE};
    const std::array extensions{VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
    const VkDeviceCreateInfo device{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                    .pNext = &features,
                                    .queueCreateInfoCount = 1,
                                    .pQueueCreateInfos = &queue,
                                    .enabledExtensionCount = extensions.size(),
                                    .ppEnabledExtensionNames = extensions.data()};
    check(vkCreateDevice(gpu_, &device, nullptr, &device_));
    vkGetDeviceQueue(device_, 0, 0, &queue_);
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    check(vkCreateCommandPool(device_, &pool, nullptr, &pool_));
  }

  VkPhysicalDevice gpu_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
};

TEST_P(OidnVulkan, FramesPassThroughSharedMemoryWithoutTheHost) {
  test::Image output({640, 360}, 3);
  const size_t bytes = bytes_of(output);
  const Allocation staging = allocate(bytes, false), frame = allocate(bytes, true);
  void* mapped = nullptr;
  check(vkMapMemory(device_, staging.memory, 0, bytes, 0, &mapped));
  const Handle<Buffer> buffer = import(frame);
  const auto [rendered, our_rendered] = share_semaphore();
  const auto [denoised, our_denoised] = share_semaphore();
  const Handle<Filter> filter = make_filter(denoiser_, {.color = output}, output);
  for (const char* name : {"color", "output"}) {
    oidnSetFilterImage(filter.get(), name, buffer.get(), PixelFormat::kFloat3, 640, 360, 0, 0, 0);
  }
  oidnCommitFilter(filter.get());
  ASSERT_TRUE(no_error(denoiser_));

  for (uint64_t number = 1; number <= 2; ++number) {
    const test::Scene scene = test::make_scene(output.size, 0, Kind::kHdr, number);
    std::memcpy(mapped, scene.color.values.data(), bytes);
    submit_copy(staging, frame, bytes, rendered, number, false);
    const std::array<Semaphore*, 2> ours{our_rendered.get(), our_denoised.get()};
    const uint64_t* value = is_timeline() ? &number : nullptr;
    oidnWaitSemaphoresAsync(denoiser_.get(), ours.data(), value, nullptr, 1);
    oidnExecuteFilterAsync(filter.get());
    oidnSignalSemaphoresAsync(denoiser_.get(), &ours[1], value, 1);
    ASSERT_TRUE(no_error(denoiser_));
    submit_copy(frame, staging, bytes, denoised, number, true);
    check(vkQueueWaitIdle(queue_));
    std::memcpy(output.values.data(), mapped, bytes);
    EXPECT_GE(test::psnr(output, expected_result(scene)), kLeastGpuPsnr);
  }
}

TEST_P(OidnVulkan, AFailedImportLeavesTheDescriptorWithTheProgram) {
  const int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
  EXPECT_EQ(oidnNewSharedBufferFromFD(denoiser_.get(), kOpaqueMemoryFd, fd, 4096), nullptr);
  EXPECT_NE(error_of(denoiser_), Status::kNone);
  EXPECT_EQ(oidnNewSharedSemaphoreFromFD(denoiser_.get(), GetParam(), fd), nullptr);
  EXPECT_NE(error_of(denoiser_), Status::kNone);
  EXPECT_EQ(close(fd), 0);
  EXPECT_EQ(oidnNewSharedSemaphoreFromFD(denoiser_.get(), GetParam(), -1), nullptr);
  EXPECT_EQ(error_of(denoiser_), Status::kInvalidArgument);
}

// "Slow" keeps it from the leak checker.
INSTANTIATE_TEST_SUITE_P(Slow, OidnVulkan, ::testing::Values(kOpaqueSemaphoreFd, kTimelineSemaphoreFd));

}  // namespace
}  // namespace usp::oidn
