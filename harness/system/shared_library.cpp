#include "harness/system/shared_library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <cstdlib>

#include "harness/errors.h"

namespace tilefuzz {

std::optional<SharedLibrary> SharedLibrary::find(const std::vector<std::string>& names) {
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "CONDA_PREFIX"}) {
    if (const char* root = std::getenv(variable)) {
      folders.push_back(std::string(root) + "/lib64/");
      folders.push_back(std::string(root) + "/lib/");
    }
  }
  folders.insert(folders.end(), {"/usr/local/cuda/lib64/", "/opt/rocm/lib/"});
  for (const std::string& name : names) {
    for (const std::string& folder : folders) {
      if (void* handle = dlopen((folder + name).c_str(), RTLD_LAZY | RTLD_LOCAL)) return SharedLibrary(handle);
    }
  }
  return std::nullopt;
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void* SharedLibrary::find_symbol(const char* name) const { return dlsym(handle_, name); }

void* SharedLibrary::require_symbol(const char* name) const {
  void* symbol = find_symbol(name);
  if (symbol == nullptr) throw CannotCheck(fmt::format("{} lacks {}: it is too old", path(), name));
  return symbol;
}

}  // namespace tilefuzz
