#include "harness/target/support.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/process.h"
#include "base/shared_library.h"

namespace tilefuzz {

fs::path support_folder() {
  // In a Python host, the executable is Python.
  if (Dl_info own{}; dladdr(reinterpret_cast<void*>(support_folder), &own) != 0 &&
                     std::string_view(own.dli_fname).ends_with("/libtilefuzz_host.so"))
    return fs::path(own.dli_fname).parent_path();
  const fs::path folder = own_executable().parent_path();
  for (const fs::path& root : {folder, folder.parent_path()}) {
    if (fs::exists(root / "lib/tilefuzz/libtilefuzz_host.so")) return root / "lib/tilefuzz";
  }
  throw CannotCheck(
      fmt::format("lib/tilefuzz, which Python targets and host code need, is not in or beside {}", folder.string()));
}

fs::path find_python() {
  const char* chosen = std::getenv("TILEFUZZ_PYTHON");
  const char* environment = std::getenv("VIRTUAL_ENV");
  std::string name =
      environment != nullptr && *environment != '\0' ? std::string(environment) + "/bin/python" : "python3";
  if (chosen != nullptr) name = chosen;
  const std::optional<fs::path> path = find_program(name);
  if (!path) throw CannotCheck(name + " was not found: install Python 3.10 or later, or set TILEFUZZ_PYTHON");
  return *path;
}

fs::path shim_folder() { return support_folder() / "stand-ins"; }

void load_shim() {
  for (const fs::directory_entry& library : fs::directory_iterator(shim_folder()))
    SharedLibrary::load_globally(library.path());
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

}  // namespace tilefuzz
