#include "base/shared_library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <cstdlib>

#include "base/errors.h"
#include "base/text.h"

namespace tilefuzz {

std::optional<SharedLibrary> SharedLibrary::find(const std::vector<std::string>& names, std::string* why_not) {
  // One that the process already has, such as PyTorch's own HIP runtime, comes before any other.
  for (const std::string& name : names) {
    if (void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD)) return SharedLibrary(handle);
  }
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
      const std::string error = dlerror();
      if (why_not != nullptr && !error.starts_with(folder + name + ": cannot open"))
        *why_not = name + " does not load: " + error;
    }
  }
  return std::nullopt;
}

SharedLibrary SharedLibrary::require(const std::vector<std::string>& names) {
  std::string why_not =
      join_words(names, "or") + " was not found, on the loader's path or under CUDA_HOME or ROCM_PATH";
  const std::optional<SharedLibrary> library = find(names, &why_not);
  if (!library) throw CannotCheck(why_not);
  return *library;
}

void SharedLibrary::load_globally(const std::string& path) {
  if (dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL) == nullptr) throw CannotCheck(dlerror());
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
