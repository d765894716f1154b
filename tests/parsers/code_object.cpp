// A code object is refused as damaged or unsupported, or its instructions are decoded.
#include "emulator/amdgpu/program.h"
#include "emulator/byte_reader.h"
#include "emulator/stop.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace tilefuzz::emu;
  try {
    const Program program({data, size});
  } catch (const DamagedCode&) {
    return 0;
  } catch (const Stop&) {
    return 0;
  }
  return 0;
}
