#include "tests/unit/small_kernel.h"

#include "emulator/amdgpu/program.h"
#include "emulator/checks/global_races.h"
#include "harness/compile/compile.h"

namespace tilefuzz {

constexpr const char* kPrelude =
    "#define KERNEL extern \"C\" __attribute__((global))\n"
    "#define BOTH __attribute__((device, always_inline)) inline\n"
    "#define THREAD __builtin_amdgcn_workitem_id_x()\n"
    "#define BLOCK __builtin_amdgcn_workgroup_id_x()\n"
    "#define SHARED __attribute__((shared))\n"
    "#define SYNC __builtin_amdgcn_fence(__ATOMIC_RELEASE, \"workgroup\"), __builtin_amdgcn_s_barrier(), "
    "__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"workgroup\")\n"
    "#line 1\n";

std::string build(const std::string& source, const std::string& arch, std::vector<std::string> flags) {
  return compile({.name = "test.hip",
                  .bytes = kPrelude + source,
                  .include_paths = {SOURCE_DIR "/tests/unit"},
                  .flags = std::move(flags)},
                 arch)
      .at("")
      .code;
}

std::vector<uint32_t> run(const std::string& image, std::vector<uint32_t> data, uint32_t blocks, uint32_t threads,
                          uint64_t seed) {
  const size_t count = data.size();
  data.resize(count + emu::Memory::kOverhang);
  const uint64_t address = emu::Memory::middle_of(emu::Memory::kFirstFreeRegion) - 64;
  emu::Memory memory;
  memory.map({.name = "data",
              .address = address,
              .size = 4 * count,
              .data = reinterpret_cast<std::byte*>(data.data()),
              .writable = true});
  emu::GlobalRaces global(memory);
  emu::Program(image).launch({.kernel = "test",
                              .grid = {blocks, 1, 1},
                              .block = {threads, 1, 1},
                              .arguments = std::as_bytes(std::span(&address, 1)),
                              .schedule_seed = seed,
                              .budget = 20'000'000,
                              .multiprocessors = 16},
                             global);
  for (const emu::Report& report : memory.reports.all())
    throw emu::Stop(report.is_race() ? emu::Stop::Reason::race : emu::Stop::Reason::out_of_bounds, report.what,
                    report.where);
  data.resize(count);
  return data;
}

emu::Stop stop_of(const std::string& image, uint32_t blocks, uint32_t threads, uint64_t seed) {
  try {
    run(image, std::vector<uint32_t>(256), blocks, threads, seed);
  } catch (const emu::Stop& stop) {
    return stop;
  }
  throw std::runtime_error("the kernel ran to its end");
}

}  // namespace tilefuzz
