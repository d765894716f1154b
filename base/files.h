// Files, descriptors and shared memory.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace tilefuzz {

namespace fs = std::filesystem;

// These throw std::system_error, whose message names the path.
std::string read_file(const fs::path& path);
// Atomically: a reader sees the old content or the new, whatever happens to the writer.
void write_file(const fs::path& path, std::string_view content);

// Creates the folder, and proves that it can be written. Throws BadInput, naming `option`.
void require_writable_folder(const fs::path& folder, std::string_view option);

fs::path own_executable();

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  ~Descriptor();
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }

  // A file with no name, which goes when its last holder does, however that ends. Writes append.
  static Descriptor anonymous_file(size_t size = 0);

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] std::string read_from(size_t offset) const;
  void write_all(std::string_view bytes) const;

 private:
  int fd_;
};

// Held until it is closed, or its process dies. Nothing where another holds it, unless this `waits`.
std::optional<Descriptor> lock_folder(const fs::path& folder, bool waits);

// The whole of a file, shared with the other processes that map it.
class Mapping {
 public:
  explicit Mapping(int fd);
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  std::byte* data_;
  size_t size_;
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }

  // Those of processes that were killed.
  static void remove_abandoned();

 private:
  fs::path path_;
  std::optional<Descriptor> lock_;
};

[[noreturn]] void throw_errno(const std::string& what);

// "a.py::test_b", as pytest names a test, gives "a.py" and "::test_b". Any other path stays whole.
std::pair<fs::path, std::string> split_test_name(const std::string& name);

}  // namespace tilefuzz
