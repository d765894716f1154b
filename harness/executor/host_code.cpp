#include "harness/executor/host_code.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "base/errors.h"
#include "base/shared_library.h"
#include "harness/target/call.h"
#include "harness/target/support.h"

namespace tilefuzz {

void attach_shim(EmulatedRuntime& runtime, bool is_host_code) {
  // A Python host may have loaded it already, and without those of its libraries that PyTorch has its own copy of.
  const std::string path = shim_folder() / "libtilefuzz_stand_ins.so";
  if (is_host_code || dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) load_shim();
  reinterpret_cast<void (*)(EmulatedRuntime*)>(SharedLibrary::require({path}).find_symbol("tilefuzz_attach"))(&runtime);
}

void load_real_runtime(DeviceSpec::Api api) {
  using Names = std::vector<std::vector<std::string>>;
  const Names cuda{{"libcuda.so.1"}, {"libcudart.so.13", "libcudart.so.12"}};
  for (const auto& names : api == DeviceSpec::Api::cuda ? cuda : Names{{"libamdhip64.so.7", "libamdhip64.so.6"}})
    SharedLibrary::load_globally(SharedLibrary::require(names).path());
}

HostCode::HostCode(std::string_view library) {
  file_.write_all(library);
  handle_ = dlopen(fmt::format("/proc/self/fd/{}", file_.fd()).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle_ == nullptr)
    throw CaseEnded(Status::unrunnable, fmt::format("the host code cannot be loaded: {}", dlerror()));
}

void HostCode::call(const char* function, std::span<const std::byte> arguments) const {
  auto* entry = reinterpret_cast<int (*)(const void*, const char**)>(dlsym(handle_, function));
  if (entry == nullptr)
    throw BadInput(fmt::format("its host code has no function named {}. Is it extern \"C\"?", function));
  const std::vector<std::byte> aligned(arguments.begin(), arguments.end());
  const char* message = "";
  if (const int why = entry(aligned.data(), &message); why != 0) throw_stop(why, message != nullptr ? message : "");
}

}  // namespace tilefuzz
