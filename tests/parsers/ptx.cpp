// PTX is refused as damaged or unsupported, or each of its kernels is decoded.
#include "emulator/byte_reader.h"
#include "emulator/ptx/kernel.h"
#include "emulator/stop.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace tilefuzz::emu;
  try {
    const ptx::Module module = ptx::parse({data, size});
    for (const ptx::Function& function : module.functions) {
      if (function.is_kernel && function.is_defined)
        const ptx::Kernel kernel(module, function, {}, tilefuzz::gpu_of("sm_100a"));
    }
  } catch (const DamagedCode&) {
    return 0;
  } catch (const Stop&) {
    return 0;
  }
  return 0;
}
