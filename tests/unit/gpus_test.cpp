// The table of GPUs, and how targets and expressions read it.
#include "base/gpus.h"

#include "emulator/ptx/tensor_memory.h"
#include "emulator/runtime/emulated_runtime.h"
#include "harness/device/device.h"
#include "harness/space/space.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

using Names = std::vector<std::string>;

Names declared(const Names& words) {
  Declaration declaration;
  for (const std::string& word : words) declaration.add("arch", word, "");
  return declaration.archs;
}

std::string value_in(const Space& space, const char* expression) {
  return to_string(space.compile(expression).evaluate(space.point_of(case_with(space, {}))));
}

}  // namespace

TEST_CASE("each GPU's row is whole") {
  for (const Gpu& gpu : listed_gpus()) {
    CAPTURE(gpu.name);
    CHECK(find_gpu(gpu.name) == &gpu);
    CHECK(gpu.sm == sm_of(gpu.name));
    CHECK(gpu.is_amd() == (gpu.lds_granule != 0));
    CHECK(gpu.static_shared_bytes > 0);
    CHECK(gpu.static_shared_bytes <= gpu.shared_bytes);
    CHECK(gpu.has(Feature::wmma) == (gpu.has(Feature::wmma_256b) || gpu.has(Feature::wmma_128b)));
    CHECK(gpu.tensor_memory_columns == (gpu.has(Feature::tcgen05) ? int{emu::ptx::TensorMemory::kColumns} : 0));
    CHECK(!find_feature(gpu.family));
    if (gpu.is_nvidia()) CHECK(nvidia_arch(gpu.sm / 10, gpu.sm % 10) == gpu.name);
  }
}

TEST_CASE("a GPU with no row has what its name implies, and no emulator") {
  CHECK(gpu_of("gfx908").lanes == 64);
  CHECK(!gpu_of("gfx908").has(Feature::mfma_double_k));
  CHECK(gpu_of("gfx1103").has(Feature::inexact_sums));
  CHECK(!gpu_of("gfx1103").has_emulator);
  CHECK(gpu_of("sm_90").shared_bytes == gpu_of("sm_90a").shared_bytes);
  CHECK(!gpu_of("sm_90").has_emulator);
  CHECK(gpu_of("sm_70").sm == 70);
  CHECK(gpu_of("sm_70").family == "turing");
  for (const char* word : {"cpu", "x86", "sm_", ""}) CHECK(gpu_of(word).vendor == Vendor::none);
}

TEST_CASE("a target declares its architectures by name, family or feature") {
  CHECK(declared({"cdna3", "cdna4", "gfx942", "sm_80+", "cpu"}) == Names{"gfx942", "gfx950", "sm_80+", "cpu"});
  CHECK(declared({"wgmma"}) == Names{"sm_90a"});
  for (const std::string& arch : declared({"tcgen05"})) CHECK(gpu_of(arch).has_emulator);
  CHECK_THROWS_WITH(declared({"rdna"}), CONTAINS("'rdna' is not an architecture"));
}

TEST_CASE("expressions read the GPU's row, and a target's own names come first") {
  const Space plain({.name = "plain"}, "gfx950");
  CHECK(value_in(plain, "gpu.shared_bytes / gpu.lanes") == "2560");
  CHECK(value_in(plain, "gpu.family == 'cdna4' and gpu.fp8 == 'ocp' and gpu.mfma and not gpu.wmma") == "1");
  CHECK(value_in(plain, "defined(lanes) or defined(gpu)") == "0");
  CHECK_THROWS_WITH(plain.compile("gpu.lane"), CONTAINS("gpu.lanes"));
  CHECK(value_in(Space({.name = "host"}, kHostArch), "gpu.vendor") == "none");

  const Space own({.name = "own", .choices = {{"gpu.mfma", "7"}}, .defines = {{"gpu.lanes", "3"}}}, "gfx950");
  CHECK(value_in(own, "gpu.mfma * gpu.lanes") == "21");
}

TEST_CASE("the runtime shim and the harness have one name for each way to stop") {
  using Reason = emu::Stop::Reason;
  for (int index = 0; index <= static_cast<int>(Reason::unsupported); ++index) {
    const emu::Stop stop(static_cast<Reason>(index), "why");
    const Result result = result_of(stop);
    CHECK(outcome_name(stop.reason) == (result.failed() ? name_of(result.kind) : name_of(result.status)));
  }
}

}  // namespace tilefuzz
