// What the Python package needs beyond CUDA's and HIP's calls, to run kernels on tensors that lie in the host's memory.
#include <dlfcn.h>
#include <fmt/format.h>

#include "base/shared_library.h"
#include "emulator/runtime/shim/core.h"

using namespace tilefuzz;
using namespace tilefuzz::shim;

namespace {

template <class Work>
void on_runtime(const Work& work) {
  with_runtime([&](EmulatedRuntime& runtime) {
    work(runtime);
    return 0;
  });
}

}  // namespace

TILEFUZZ_EXPORT void tilefuzz_serve_python() { serve_python(); }

// cuda-python finds each of the driver's functions so. NVIDIA's own runtime does too, and then wants private tables.
TILEFUZZ_EXPORT int cuGetProcAddress_v2(const char* name, void** function, int, uint64_t, int* is_missing) {
  // PyTorch brings that runtime. It finds no GPU here, and nothing needs it to.
  if (!serves_python()) return lack("cuGetProcAddress, which a static CUDA runtime needs: link with -cudart shared");
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(serve_python), &own);
  const SharedLibrary shim = SharedLibrary::require({own.dli_fname});
  *function = shim.find_symbol(fmt::format("{}_v2", name).c_str());
  if (*function == nullptr) *function = shim.find_symbol(name);
  if (is_missing != nullptr) *is_missing = *function == nullptr ? 1 : 0;
  return 0;
}

// The GPU's row, as lines of "key=value".
TILEFUZZ_EXPORT const char* tilefuzz_describe() {
  static std::string text;
  on_runtime([](const EmulatedRuntime& runtime) {
    const Gpu& gpu = runtime.row();
    text = fmt::format(
        "model={}\nversion={}\nlanes={}\nshared_bytes={}\nstatic_shared_bytes={}\nshared_per_multiprocessor={}\n"
        "threads_per_multiprocessor={}\nl2_bytes={}",
        gpu.model, gpu.version(), gpu.lanes, gpu.shared_bytes, gpu.static_shared_bytes, gpu.shared_per_multiprocessor,
        gpu.threads_per_multiprocessor, gpu.l2_bytes);
  });
  return text.c_str();
}

TILEFUZZ_EXPORT int tilefuzz_count_multiprocessors() {
  int count = 0;
  on_runtime([&](EmulatedRuntime& runtime) { count = runtime.count_multiprocessors(); });
  return count;
}

TILEFUZZ_EXPORT uint64_t tilefuzz_count_launches() { return count_launches(); }

TILEFUZZ_EXPORT int tilefuzz_lend(uint64_t* address, std::byte* host, size_t bytes, const char* name) {
  return with_runtime([&](EmulatedRuntime& runtime) { return runtime.lend(address, {host, bytes}, name); });
}

TILEFUZZ_EXPORT void tilefuzz_rename(uint64_t address, const char* name) {
  on_runtime([&](EmulatedRuntime& runtime) { runtime.rename(address, name); });
}

TILEFUZZ_EXPORT std::byte* tilefuzz_host_address(uint64_t address) {
  std::byte* host = nullptr;
  on_runtime([&](EmulatedRuntime& runtime) { host = runtime.host_address(address); });
  return host;
}

// "KIND: what", and where; or nothing.
TILEFUZZ_EXPORT const char* tilefuzz_take_failure() {
  static std::string text;
  const std::optional<emu::Stop> stop = take_failure();
  text = stop ? fmt::format("{}: {}", outcome_name(stop->reason), stop->what()) : "";
  if (stop && !stop->where.empty()) text += "\nat " + stop->where;
  return text.c_str();
}
