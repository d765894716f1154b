// Vendors' libraries, found at run time so that one binary starts on a machine that has none of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tilefuzz {

// It stays loaded for as long as the process lives.
class SharedLibrary {
 public:
  // Tries each name on the loader's own path, then where CUDA and ROCm install.
  static std::optional<SharedLibrary> find(const std::vector<std::string>& names, std::string* why_not = nullptr);
  // The same, but throws CannotCheck, saying why the library was not found or does not load.
  static SharedLibrary require(const std::vector<std::string>& names);

  // Its symbols then serve every library that is loaded later. Throws CannotCheck.
  static void load_globally(const std::string& path);

  [[nodiscard]] std::string path() const;
  [[nodiscard]] void* find_symbol(const char* name) const;

  // Throws CannotCheck where the symbol is missing.
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(require_symbol(name));
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  [[nodiscard]] void* require_symbol(const char* name) const;

  void* handle_;
};

}  // namespace tilefuzz
