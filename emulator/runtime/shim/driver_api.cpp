// The CUDA driver's calls, and HIP's of the same kind: modules, and virtual memory.
#include <cstring>

#include "base/gpu_api.h"
#include "emulator/ptx/tensor_map.h"
#include "emulator/runtime/shim/core.h"

using namespace tilefuzz;
using namespace tilefuzz::shim;

namespace {

constexpr size_t kPage = 4096;

// The caller may free its image, and the next may come at the same address: the handle is a byte of our own.
int load_module(void** module, const void* image) {
  *module = new char;
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.load(*module, image); });
}

int unload_module(char* module) {
  with_runtime([&](EmulatedRuntime& runtime) {
    runtime.unload(module);
    return 0;
  });
  delete module;
  return 0;
}

int get_function(Function** function, const void* module, const char* name) {
  *function = add_function(module, name);
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.find_kernel(module, name); });
}

int start(bool is_cuda) { return describe(is_cuda).count > 0 ? 0 : gpu::kErrorNoDevice; }

}  // namespace

TWO_NAMES(cuInit, hipInit, (), return start(kIsCuda))
TWO_NAMES(cuModuleLoadData, hipModuleLoadData, (void** module, const void* image), return load_module(module, image))
TWO_NAMES(cuModuleUnload, hipModuleUnload, (char* module), return unload_module(module))
TWO_NAMES(cuModuleGetFunction, hipModuleGetFunction, (Function * *function, const void* module, const char* name),
          return get_function(function, module, name))
TWO_NAMES(cuLaunchKernel, hipModuleLaunchKernel,
          (const Function* function, unsigned x, unsigned y, unsigned z, unsigned threads_x, unsigned threads_y,
           unsigned threads_z, unsigned shared_bytes, void*, void** parameters, void** extra),
          return launch(function, {x, y, z}, {threads_x, threads_y, threads_z}, shared_bytes, parameters, extra))

TWO_NAMES(cuMemcpyHtoD_v2, hipMemcpyHtoD, (void* to, const void* from, size_t bytes), return copy(to, from, bytes))
TWO_NAMES(cuMemcpyDtoH_v2, hipMemcpyDtoH, (void* to, const void* from, size_t bytes), return copy(to, from, bytes))
TWO_NAMES(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync, (void* to, const void* from, size_t bytes),
          return copy(to, from, bytes))
TWO_NAMES(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync, (void* to, const void* from, size_t bytes),
          return copy(to, from, bytes))
TWO_NAMES(cuMemsetD8Async, hipMemsetD8Async, (void* at, unsigned char value, size_t bytes),
          return fill(at, value, bytes))

// Memory belongs to its mapping, so an allocation's handle stands for nothing.
TWO_NAMES(cuMemGetAllocationGranularity, hipMemGetAllocationGranularity, (size_t* page), *page = kPage; return status())
TWO_NAMES(cuMemAddressReserve, hipMemAddressReserve, (uint64_t* address, size_t bytes),
          return with_runtime([&](EmulatedRuntime& runtime) { return runtime.reserve(address, bytes); }))
TWO_NAMES(cuMemCreate, hipMemCreate, (uint64_t* allocation), *allocation = 1; return status())
TWO_NAMES(cuMemRelease, hipMemRelease, (), return status())
TWO_NAMES(cuMemAddressFree, hipMemAddressFree, (), return status())
TWO_NAMES(cuMemSetAccess, hipMemSetAccess, (), return status())
TWO_NAMES(cuMemMap, hipMemMap, (uint64_t address, size_t bytes),
          return with_runtime([&](EmulatedRuntime& runtime) { return runtime.map({address, bytes}); }))
TWO_NAMES(cuMemUnmap, hipMemUnmap, (uint64_t address),
          return with_runtime([&](EmulatedRuntime& runtime) { return runtime.release(address); }))

TILEFUZZ_EXPORT int cuModuleLoadDataEx(void** module, const void* image) { return load_module(module, image); }
TILEFUZZ_EXPORT int cuDriverGetVersion(int* version) {
  *version = 13000;
  return 0;
}
TILEFUZZ_EXPORT int cuDeviceGetCount(int* count) { return count_devices(true, count); }
TILEFUZZ_EXPORT int cuDeviceGet(int* device, int index) {
  *device = index;
  return start(true);
}
TILEFUZZ_EXPORT int cuLaunchKernelEx(const gpu::LaunchConfig* config, const Function* function, void** parameters,
                                     void** extra) {
  return launch(function, config->grid, config->block, config->shared_bytes, parameters, extra,
                {config->attributes, config->attribute_count});
}
TILEFUZZ_EXPORT int cuDevicePrimaryCtxRetain(const void** context) {
  *context = &kPage;
  return start(true);
}
TILEFUZZ_EXPORT int cuDevicePrimaryCtxRelease() { return 0; }
TILEFUZZ_EXPORT int cuCtxSetCurrent() { return 0; }
TILEFUZZ_EXPORT int cuCtxSynchronize() { return status(); }
TILEFUZZ_EXPORT int cuStreamSynchronize() { return status(); }
// Work is over when its call returns, so streams and events stand for nothing.
TWO_NAMES(cuStreamCreate, cuEventCreate, (const void** handle), *handle = &kPage; return status())
TWO_NAMES(cuStreamDestroy, cuEventDestroy, (), return status())
TWO_NAMES(cuEventRecord, cuEventSynchronize, (), return status())
TILEFUZZ_EXPORT int cuEventElapsedTime(float* milliseconds) {
  *milliseconds = 1;
  return status();
}
TILEFUZZ_EXPORT int cuGetErrorName(int error, const char** name) {
  *name = error_name(error);
  return 0;
}
TILEFUZZ_EXPORT int cuGetErrorString(int error, const char** name) { return cuGetErrorName(error, name); }
TILEFUZZ_EXPORT int cuFuncSetAttribute(Function* function, int attribute, int value) {
  return set_function_attribute(function, attribute, value);
}
TILEFUZZ_EXPORT int cuMemAlloc_v2(void** pointer, size_t bytes) { return allocate(pointer, bytes); }
TILEFUZZ_EXPORT int cuMemFree_v2(uint64_t address) { return cuMemUnmap(address); }
TILEFUZZ_EXPORT int cuMemHostAlloc(void** pointer, size_t bytes) { return allocate_host(pointer, bytes); }
TILEFUZZ_EXPORT int cuMemFreeHost(void* pointer) {
  std::free(pointer);
  return 0;
}

TILEFUZZ_EXPORT int cuMemHostRegister_v2(std::byte* host, size_t bytes) {
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.share({host, bytes}); });
}
TILEFUZZ_EXPORT int cuMemHostGetDevicePointer_v2(uint64_t* address, const std::byte* host) {
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.find_shared(address, host); });
}

TILEFUZZ_EXPORT int cuDeviceGetName(char* name, int size) {
  name[kShimModel.copy(name, std::max(size, 1) - 1)] = '\0';
  return start(true);
}

// Libraries link these, and load only if they are there.
TILEFUZZ_EXPORT int cuPointerGetAttribute() { return lack("cuPointerGetAttribute"); }
TILEFUZZ_EXPORT int cuMemHostGetFlags() { return lack("cuMemHostGetFlags"); }
TILEFUZZ_EXPORT int cuCtxGetCurrent(const void** context) { return cuDevicePrimaryCtxRetain(context); }
TILEFUZZ_EXPORT int cuCtxGetDevice(int* device) { return cuDeviceGet(device, 0); }
TWO_NAMES(cuModuleGetGlobal, cuModuleGetGlobal_v2, (), return lack("cuModuleGetGlobal"))
TWO_NAMES(cuMemsetD32, cuMemsetD32_v2, (), return lack("cuMemsetD32"))
TILEFUZZ_EXPORT int cuCtxGetLimit() { return lack("cuCtxGetLimit"); }
TILEFUZZ_EXPORT int cuCtxSetLimit() { return lack("cuCtxSetLimit"); }
TILEFUZZ_EXPORT int cuCtxResetPersistingL2Cache() { return status(); }
TILEFUZZ_EXPORT int cuStreamSetAttribute() { return lack("cuStreamSetAttribute"); }
TILEFUZZ_EXPORT int cuLaunchCooperativeKernel() { return lack("cuLaunchCooperativeKernel"); }
TILEFUZZ_EXPORT int cuTensorMapEncodeIm2col() { return lack("cuTensorMapEncodeIm2col"); }
// NVRTC asks for this, and can do without.
TILEFUZZ_EXPORT int cuGetExportTable(const void** table) {
  *table = nullptr;
  return gpu::kErrorNotSupported;
}

TILEFUZZ_EXPORT int cuTensorMapEncodeTiled(void* map, int type, uint32_t rank, void* address, const uint64_t* extents,
                                           const uint64_t* strides, const uint32_t* box, const uint32_t* steps,
                                           int interleave, int swizzle, int promotion, int fill) {
  return emu::ptx::encode_tensor_map(map, type, rank, address, extents, strides, box, steps, interleave, swizzle,
                                     promotion, fill);
}
