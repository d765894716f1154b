#include "harness/runtime/host_code.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "harness/errors.h"
#include "harness/system/shared_library.h"
#include "harness/target/call.h"
#include "harness/target/user_target.h"

namespace tilefuzz {
namespace {

void* load_globally(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  if (handle == nullptr) throw CannotCheck(dlerror());
  return handle;
}

}  // namespace

fs::path stand_ins_folder() { return support_folder() / "stand-ins"; }

void load_stand_ins() {
  for (const fs::directory_entry& library : fs::directory_iterator(stand_ins_folder())) load_globally(library.path());
}

void attach_stand_ins(EmulatedRuntime& runtime) {
  load_stand_ins();
  reinterpret_cast<void (*)(EmulatedRuntime*)>(dlsym(RTLD_DEFAULT, "tilefuzz_attach"))(&runtime);
}

void load_real_runtime(DeviceSpec::Api api) {
  using Names = std::vector<std::vector<std::string>>;
  const Names cuda{{"libcuda.so.1"}, {"libcudart.so.13", "libcudart.so.12"}};
  for (const auto& names : api == DeviceSpec::Api::cuda ? cuda : Names{{"libamdhip64.so.7", "libamdhip64.so.6"}})
    load_globally(SharedLibrary::require(names).path());
}

std::optional<std::string> missing_runtime_function(const std::string& message) {
  constexpr std::string_view kMarker = "undefined symbol: ";
  const size_t at = message.rfind(kMarker);
  if (at == std::string::npos) return std::nullopt;
  const std::string rest = message.substr(at + kMarker.size());
  const std::string name = rest.substr(0, rest.find_first_of(", \n"));
  const bool is_theirs = std::ranges::any_of(std::array{"cu", "hip", "__cuda", "__hip"},
                                             [&](const char* start) { return name.starts_with(start); });
  return is_theirs ? std::optional(name) : std::nullopt;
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
