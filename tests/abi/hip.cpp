// Compiles only if base/gpu_api.h agrees with the HIP headers on the include path.
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>

#include "base/gpu_api.h"
#include "emulator/runtime/shim/layouts.h"
#include "tests/abi/same_call.h"

using namespace tilefuzz;

static_assert(HIP_VERSION_MAJOR == EXPECTED_MAJOR);
static_assert(HIP_VERSION / 10'000'000 == HIP_VERSION_MAJOR && HIP_VERSION / 100'000 % 100 == HIP_VERSION_MINOR);

#define SHARED(member, cuda, hip, ...) SAME_CALL(hip, int, __VA_ARGS__)
TILEFUZZ_GPU_FUNCTIONS(SHARED)
TILEFUZZ_HIP_FUNCTIONS(SAME_CALL)

SAME_FIELD(gpu::AllocationProperties, type, hipMemAllocationProp, type)
SAME_FIELD(gpu::AllocationProperties, location, hipMemAllocationProp, location)
SAME_FIELD(gpu::AllocationProperties, win32, hipMemAllocationProp, win32HandleMetaData)
SAME_FIELD(gpu::Location, type, hipMemLocation, type)
SAME_FIELD(gpu::Location, id, hipMemLocation, id)
SAME_FIELD(gpu::AccessDescription, location, hipMemAccessDesc, location)
SAME_FIELD(gpu::AccessDescription, flags, hipMemAccessDesc, flags)
SAME_FIELD(gpu::HipProperties, name, hipDeviceProp_tR0600, name)
SAME_FIELD(gpu::HipProperties, arch, hipDeviceProp_tR0600, gcnArchName)

static_assert(gpu::kPinnedAllocation == hipMemAllocationTypePinned);
static_assert(gpu::kDeviceLocation == hipMemLocationTypeDevice);
static_assert(gpu::kReadWrite == hipMemAccessFlagsProtReadWrite);
static_assert(gpu::kMinimumGranularity == hipMemAllocationGranularityMinimum);
static_assert(gpu::kErrorOutOfMemory == hipErrorOutOfMemory);
static_assert(gpu::kErrorNoDevice == hipErrorNoDevice);
static_assert(gpu::kErrorNotFound == hipErrorNotFound);
static_assert(gpu::kErrorIllegalAddress == hipErrorIllegalAddress);
static_assert(gpu::kErrorUncorrectable == hipErrorECCNotCorrectable);
static_assert(gpu::kErrorInvalidValue == hipErrorInvalidValue && gpu::kErrorNoBinary == hipErrorNoBinaryForGpu);
static_assert(gpu::kErrorLaunchFailed == hipErrorLaunchFailure && gpu::kErrorNotSupported == hipErrorNotSupported);

#define PROPERTY(field, bytes, cuda, hip, value) \
  static_assert(offsetof(hipDeviceProp_tR0600, field) == hip && sizeof(hipDeviceProp_tR0600::field) == bytes);
TILEFUZZ_PROPERTIES(PROPERTY)
#define ATTRIBUTE(cuda_name, cuda, name, number, value) static_assert(hipDeviceAttribute##name == number);
TILEFUZZ_ATTRIBUTES(ATTRIBUTE)
static_assert(gpu::kHipComputeMode == hipDeviceAttributeComputeMode);
static_assert(gpu::kHipMultiprocessors == hipDeviceAttributeMultiprocessorCount);
static_assert(offsetof(hipDeviceProp_tR0600, maxSharedMemoryPerMultiProcessor) == shim::kHipSharedPerMultiprocessorAt);
SAME_FIELD(shim::HipFunctionAttributes, shared_bytes, hipFuncAttributes, sharedSizeBytes)
SAME_FIELD(shim::HipFunctionAttributes, most_threads, hipFuncAttributes, maxThreadsPerBlock)

// These are pointers, and so no constant expressions.
int main() {
  return reinterpret_cast<uintptr_t>(HIP_LAUNCH_PARAM_BUFFER_POINTER) != gpu::kArgumentBuffer ||
         reinterpret_cast<uintptr_t>(HIP_LAUNCH_PARAM_BUFFER_SIZE) != gpu::kArgumentBufferSize ||
         reinterpret_cast<uintptr_t>(HIP_LAUNCH_PARAM_END) != gpu::kHipArgumentsEnd;
}
