#include "harness/system/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "harness/errors.h"

namespace tilefuzz {

void throw_errno(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Descriptor Descriptor::anonymous_file(size_t size) {
  Descriptor file(memfd_create("tilefuzz", MFD_CLOEXEC));
  if (file.fd() < 0 || ftruncate(file.fd(), static_cast<off_t>(size)) != 0 ||
      fcntl(file.fd(), F_SETFL, O_APPEND) != 0) {
    throw_errno("cannot make shared memory");
  }
  return file;
}

std::string Descriptor::read_from(size_t offset) const {
  std::string content;
  std::array<char, 1 << 16> buffer;
  for (;;) {
    const ssize_t count = pread(fd_, buffer.data(), buffer.size(), static_cast<off_t>(offset + content.size()));
    if (count == 0) return content;
    if (count > 0) content.append(buffer.data(), count);
    if (count < 0 && errno != EINTR) throw_errno("cannot read");
  }
}

void Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(fd_, bytes.data(), bytes.size());
    if (count >= 0) bytes.remove_prefix(count);
    if (count < 0 && errno != EINTR) throw_errno("cannot write");
  }
}

std::string read_file(const fs::path& path) {
  try {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file.fd() < 0) throw_errno("");
    return file.read_from(0);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot read " + path.string());
  }
}

void write_file(const fs::path& path, std::string_view content) {
  const fs::path temporary = path.parent_path() / fmt::format(".{}.{}.tmp", path.filename().string(), gettid());
  try {
    const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (file.fd() < 0) throw_errno("");
    file.write_all(content);
    if (rename(temporary.c_str(), path.c_str()) != 0) throw_errno("");
  } catch (const std::system_error& error) {
    unlink(temporary.c_str());
    throw std::system_error(error.code(), "cannot write " + path.string());
  }
}

void require_writable_folder(const fs::path& folder, std::string_view option) {
  try {
    fs::create_directories(folder);
    const fs::path probe = folder / fmt::format(".probe-{}", getpid());
    write_file(probe, "probe");
    fs::remove(probe);
  } catch (const std::system_error& error) {
    throw BadInput(fmt::format("cannot write to the folder '{}': {}. Choose another with {}.", folder.string(),
                               error.code().message(), option));
  }
}

fs::path own_executable() { return fs::read_symlink("/proc/self/exe"); }

Mapping::Mapping(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) throw_errno("cannot map shared memory");
  size_ = status.st_size;
  void* address = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);
  if (address == MAP_FAILED) throw_errno("cannot map shared memory");
  data_ = static_cast<std::byte*>(address);
}

Mapping::~Mapping() { munmap(data_, size_); }

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "tilefuzz-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_errno("cannot make the folder " + name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace tilefuzz
