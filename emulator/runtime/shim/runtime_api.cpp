// The calls that the CUDA runtime and HIP have in common, each under both names.
// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#include <dlfcn.h>

#include <cstring>
#include <vector>

#include "base/gpu_api.h"
#include "emulator/runtime/shim/core.h"

using namespace tilefuzz;
using namespace tilefuzz::shim;

#define BOTH(name, parameters, ...) TWO_NAMES(cuda##name, hip##name, parameters, __VA_ARGS__)

namespace {

// As nvcc and clang both lay it out.
struct Wrapper {
  uint32_t magic, version;
  const void* image;
};

struct Configuration {
  Extent grid, block;
  size_t shared_bytes;
};
thread_local std::vector<Configuration> configurations;
thread_local int current_device = 0;

int pop_configuration(Extent* grid, Extent* block, size_t* shared_bytes, void** stream) {
  *grid = configurations.back().grid;
  *block = configurations.back().block;
  *shared_bytes = configurations.back().shared_bytes;
  *stream = nullptr;
  configurations.pop_back();
  return 0;
}

// Streams and events have nothing to keep, since nothing is ever pending.
int make_handle(void** handle) {
  *handle = &current_device;
  return status();
}

int release(void* pointer) {
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.release(reinterpret_cast<uint64_t>(pointer)); });
}

int find_shared(uint64_t* address, const std::byte* host) {
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.find_shared(address, host); });
}

int unregister(const std::byte* host) {
  uint64_t address = 0;
  const int error = find_shared(&address, host);
  return error != 0 ? error : with_runtime([&](EmulatedRuntime& runtime) { return runtime.release(address); });
}

int choose_device(bool is_cuda, int device) {
  if (device < 0 || device >= describe(is_cuda).count) return gpu::kErrorNoDevice;
  current_device = device;
  return 0;
}

int for_each_line(size_t lines, const std::function<int(size_t)>& work) {
  int error = 0;
  for (size_t line = 0; line < lines && error == 0; ++line) error = work(line);
  return error;
}

int find_entry_point(const char* name, void** function, int* result) {
  *function = dlsym(RTLD_DEFAULT, (std::string(name) + "_v2").c_str());
  if (*function == nullptr) *function = dlsym(RTLD_DEFAULT, name);
  if (result != nullptr) *result = *function == nullptr ? 1 : 0;
  return *function == nullptr ? lack(name) : 0;
}

}  // namespace

// What compilers generate.
TWO_NAMES(__cudaRegisterFatBinary, __hipRegisterFatBinary, (const Wrapper* wrapper),
          return static_cast<const void*>(wrapper))
TWO_NAMES(__cudaUnregisterFatBinary, __hipUnregisterFatBinary, (void*), return)
TWO_NAMES(__cudaRegisterFunction, __hipRegisterFunction,
          (const Wrapper* wrapper, const void* stub, char*, const char* name), add_function(wrapper->image, name, stub))
TWO_NAMES(__cudaRegisterVar, __hipRegisterVar, (), return)
TWO_NAMES(__cudaPushCallConfiguration, __hipPushCallConfiguration, (Extent grid, Extent block, size_t shared_bytes),
          configurations.push_back({grid, block, shared_bytes});
          return 0)
TWO_NAMES(__cudaPopCallConfiguration, __hipPopCallConfiguration,
          (Extent * grid, Extent* block, size_t* shared_bytes, void** stream),
          return pop_configuration(grid, block, shared_bytes, stream))
TILEFUZZ_EXPORT void __cudaRegisterFatBinaryEnd(void* /*handle*/) {}
TILEFUZZ_EXPORT char __cudaInitModule(void* /*handle*/) { return 1; }
TILEFUZZ_EXPORT int __cudaGetKernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return 0;
}

// Devices and errors.
BOTH(GetDeviceCount, (int* count), return count_devices(kIsCuda, count))
BOTH(GetDevice, (int* device), *device = current_device; return status())
BOTH(SetDevice, (int device), return choose_device(kIsCuda, device))
BOTH(DeviceSynchronize, (), return status())
BOTH(GetLastError, (), return take_last_error(true))
BOTH(PeekAtLastError, (), return take_last_error(false))
BOTH(GetErrorName, (int error), return error_name(error))
BOTH(GetErrorString, (int error), return error_name(error))
BOTH(DriverGetVersion, (int* version), *version = kIsCuda ? 13000 : 70'000'000; return 0)
BOTH(RuntimeGetVersion, (int* version), *version = kIsCuda ? 13000 : 70'000'000; return 0)

// Memory.
BOTH(Malloc, (void** pointer, size_t bytes), return allocate(pointer, bytes))
BOTH(MallocAsync, (void** pointer, size_t bytes), return allocate(pointer, bytes))
BOTH(Free, (void* pointer), return release(pointer))
BOTH(FreeAsync, (void* pointer), return release(pointer))
TWO_NAMES(cudaMallocHost, hipHostMalloc, (void** pointer, size_t bytes), return allocate_host(pointer, bytes))
TWO_NAMES(cudaFreeHost, hipHostFree, (void* pointer), std::free(pointer); return 0)
BOTH(Memcpy, (void* to, const void* from, size_t bytes), return copy(to, from, bytes))
BOTH(MemcpyAsync, (void* to, const void* from, size_t bytes), return copy(to, from, bytes))
BOTH(Memset, (void* at, int value, size_t bytes), return fill(at, value, bytes))
BOTH(MemsetAsync, (void* at, int value, size_t bytes), return fill(at, value, bytes))
BOTH(Memset2D, (char* at, size_t pitch, int value, size_t width, size_t lines),
     return for_each_line(lines, [&](size_t line) { return fill(at + line * pitch, value, width); }))
BOTH(Memcpy2D, (char* to, size_t to_pitch, const char* from, size_t from_pitch, size_t width, size_t lines),
     return for_each_line(lines,
                          [&](size_t line) { return copy(to + line * to_pitch, from + line * from_pitch, width); }))

BOTH(Memcpy2DAsync, (char* to, size_t to_pitch, const char* from, size_t from_pitch, size_t width, size_t lines),
     return cudaMemcpy2D(to, to_pitch, from, from_pitch, width, lines))
BOTH(Memset2DAsync, (char* at, size_t pitch, int value, size_t width, size_t lines),
     return cudaMemset2D(at, pitch, value, width, lines))
BOTH(HostRegister, (std::byte * host, size_t bytes),
     return with_runtime([&](EmulatedRuntime& runtime) { return runtime.share({host, bytes}); }))
BOTH(HostGetDevicePointer, (uint64_t* address, const std::byte* host), return find_shared(address, host))
BOTH(HostUnregister, (const std::byte* host), return unregister(host))

// Streams and events.
BOTH(StreamIsCapturing, (void*, int* is_capturing), *is_capturing = 0; return status())

BOTH(StreamCreate, (void** stream), return make_handle(stream))
BOTH(StreamCreateWithFlags, (void** stream), return make_handle(stream))
BOTH(StreamDestroy, (), return status())
BOTH(StreamSynchronize, (), return status())
BOTH(StreamWaitEvent, (), return status())
BOTH(EventCreate, (void** event), return make_handle(event))
BOTH(EventCreateWithFlags, (void** event), return make_handle(event))
BOTH(EventRecord, (), return status())
BOTH(EventSynchronize, (), return status())
BOTH(EventDestroy, (), return status())
BOTH(EventElapsedTime, (float* milliseconds), *milliseconds = 0; return status())

// Launches.
BOTH(FuncSetAttribute, (const void* stub, int attribute, int value),
     return set_function_attribute(function_of(stub), attribute, value))
BOTH(OccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks), *blocks = 1; return status())
BOTH(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, (int* blocks), *blocks = 1; return status())
BOTH(LaunchKernel, (const void* stub, Extent grid, Extent block, void** parameters, size_t shared_bytes),
     return launch(function_of(stub), grid, block, shared_bytes, parameters))
TILEFUZZ_EXPORT int __cudaLaunchKernel(const void* stub, Extent grid, Extent block, void** parameters,
                                       size_t shared_bytes) {
  return cudaLaunchKernel(stub, grid, block, parameters, shared_bytes);
}

TILEFUZZ_EXPORT int cudaLaunchKernelExC(const LaunchConfig* config, const void* stub, void** parameters) {
  return launch(function_of(stub), config->grid, config->block, config->shared_bytes, parameters, nullptr,
                {config->attributes, config->attribute_count});
}

TILEFUZZ_EXPORT int hipExtLaunchKernel(const void* stub, Extent grid, Extent block, void** parameters,
                                       size_t shared_bytes) {
  return hipLaunchKernel(stub, grid, block, parameters, shared_bytes);
}

TILEFUZZ_EXPORT int cudaGetDriverEntryPoint(const char* name, void** function, uint64_t /*flags*/, int* result) {
  return find_entry_point(name, function, result);
}
TILEFUZZ_EXPORT int cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                                     uint64_t /*flags*/, int* result) {
  return find_entry_point(name, function, result);
}

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
