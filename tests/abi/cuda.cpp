// Compiles only if our declarations of the CUDA driver, NVRTC and cuBLASLt agree with the headers on the include path.
#include <cublasLt.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <nvrtc.h>

#include "base/gpu_api.h"
#include "emulator/runtime/shim/layouts.h"
#include "harness/compile/nvrtc_api.h"
#include "kernels/cublaslt/api.h"
#include "tests/abi/same_call.h"

using namespace tilefuzz;
using namespace tilefuzz::kernels;

#define SHARED(member, cuda, hip, ...) SAME_CALL(cuda, int, __VA_ARGS__)
#define NVRTC(name, ...) SAME_CALL(name, int, __VA_ARGS__)
#define CONSTANT(ours, theirs, value) static_assert(lt::ours == theirs);
TILEFUZZ_GPU_FUNCTIONS(SHARED)
TILEFUZZ_CUDA_FUNCTIONS(SAME_CALL)
TILEFUZZ_NVRTC_FUNCTIONS(NVRTC)
TILEFUZZ_CUBLASLT_FUNCTIONS(SAME_CALL)
TILEFUZZ_CUBLASLT_CONSTANTS(CONSTANT)

SAME_FIELD(gpu::AllocationProperties, type, CUmemAllocationProp, type)
SAME_FIELD(gpu::AllocationProperties, location, CUmemAllocationProp, location)
SAME_FIELD(gpu::AllocationProperties, flags, CUmemAllocationProp, allocFlags)
SAME_FIELD(gpu::AccessDescription, flags, CUmemAccessDesc, flags)
SAME_FIELD(lt::Heuristic, algorithm, cublasLtMatmulHeuristicResult_t, algo)
SAME_FIELD(lt::Heuristic, status, cublasLtMatmulHeuristicResult_t, state)

static_assert(gpu::kPinnedAllocation == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(gpu::kDeviceLocation == CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(gpu::kReadWrite == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
static_assert(gpu::kMinimumGranularity == CU_MEM_ALLOC_GRANULARITY_MINIMUM);
static_assert(gpu::kArgumentBuffer == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT);
static_assert(gpu::kArgumentBufferSize == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
static_assert(gpu::kCudaArgumentsEnd == CU_LAUNCH_PARAM_END_AS_INT);
static_assert(gpu::kErrorOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(gpu::kErrorNoDevice == CUDA_ERROR_NO_DEVICE);
static_assert(gpu::kErrorNotFound == CUDA_ERROR_NOT_FOUND);
static_assert(gpu::kErrorIllegalAddress == CUDA_ERROR_ILLEGAL_ADDRESS);
static_assert(gpu::kErrorUncorrectable == CUDA_ERROR_ECC_UNCORRECTABLE);
static_assert(gpu::kCudaErrorIllegalInstruction == CUDA_ERROR_ILLEGAL_INSTRUCTION);
static_assert(gpu::kCudaMapToDevice == CU_MEMHOSTREGISTER_DEVICEMAP);
static_assert(gpu::kCudaComputeMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(gpu::kCudaComputeMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(gpu::kCudaMaxDynamicShared == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);

static_assert(gpu::kErrorInvalidValue == cudaErrorInvalidValue && gpu::kErrorNoBinary == CUDA_ERROR_NO_BINARY_FOR_GPU);
static_assert(gpu::kErrorLaunchFailed == cudaErrorLaunchFailure && gpu::kErrorNotSupported == cudaErrorNotSupported);
#if CUDART_VERSION >= 13000
static_assert(sizeof(cudaDeviceProp) == shim::kCudaPropertiesBytes);
#define PROPERTY(field, bytes, cuda, hip, value) \
  static_assert(offsetof(cudaDeviceProp, field) == cuda && sizeof(cudaDeviceProp::field) == bytes);
TILEFUZZ_PROPERTIES(PROPERTY)
static_assert(sizeof(cudaFuncAttributes) == sizeof(shim::CudaFunctionAttributes));
#endif
SAME_FIELD(shim::LaunchConfig, shared_bytes, cudaLaunchConfig_t, dynamicSmemBytes)
SAME_FIELD(shim::LaunchConfig, attribute_count, cudaLaunchConfig_t, numAttrs)
SAME_FIELD(shim::CudaFunctionAttributes, most_dynamic_shared, cudaFuncAttributes, maxDynamicSharedSizeBytes)
SAME_FIELD(gpu::LaunchConfig, shared_bytes, CUlaunchConfig, sharedMemBytes)
SAME_FIELD(gpu::LaunchConfig, attribute_count, CUlaunchConfig, numAttrs)
SAME_FIELD(gpu::LaunchAttribute, value, cudaLaunchAttribute, val.clusterDim)
SAME_FIELD(gpu::LaunchAttribute, value, CUlaunchAttribute, value.clusterDim)
static_assert(sizeof(gpu::LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(gpu::kClusterDimension == cudaLaunchAttributeClusterDimension);
static_assert(gpu::kClusterDimension == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
static_assert(gpu::kStreamSerialization == cudaLaunchAttributeProgrammaticStreamSerialization);
static_assert(gpu::kStreamSerialization == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
static_assert(gpu::kCooperative == cudaLaunchAttributeCooperative && gpu::kPriority == cudaLaunchAttributePriority);
static_assert(gpu::kClusterSchedulingPolicy == cudaLaunchAttributeClusterSchedulingPolicyPreference);
static_assert(gpu::kCudaLargeClusters == cudaFuncAttributeNonPortableClusterSizeAllowed);
static_assert(gpu::kCudaLargeClusters == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
static_assert(gpu::kCudaComputeMode == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
static_assert(gpu::kCudaMultiprocessors == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(shim::kCudaClusterLaunch == cudaDevAttrClusterLaunch);
#define ATTRIBUTE(name, number, hip_name, hip, value) static_assert(cudaDevAttr##name == number);
TILEFUZZ_ATTRIBUTES(ATTRIBUTE)

int main() {}
