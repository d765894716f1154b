#include "base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/errors.h"

namespace tilefuzz {
namespace {

// The machine is named because its locks may mean nothing to another that shares the folder.
std::string scratch_prefix() {
  std::array<char, 65> machine{};
  gethostname(machine.data(), machine.size() - 1);
  return fmt::format("tilefuzz-scratch-{}-{}-", machine.data(), getuid());
}

}  // namespace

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

// The content is written to a file with no name where the file system allows, so that a killed writer leaves no part.
void write_file(const fs::path& path, std::string_view content) {
  const fs::path temporary = path.parent_path() / fmt::format(".{:08x}{:08x}.tmp", gettid(), std::random_device()());
  try {
    const Descriptor unnamed(open((path.parent_path() / ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
    if (unnamed.fd() >= 0) unnamed.write_all(content);
    const std::string self = fmt::format("/proc/self/fd/{}", unnamed.fd());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return;
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      const Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
      if (file.fd() < 0) throw_errno("");
      file.write_all(content);
    }
    if (rename(temporary.c_str(), path.c_str()) != 0) throw_errno("");
  } catch (const std::system_error& error) {
    unlink(temporary.c_str());
    throw std::system_error(error.code(), "cannot write " + path.string());
  }
}

// Where the file system has no locks, every caller gets one.
std::optional<Descriptor> lock_folder(const fs::path& folder, bool waits) {
  Descriptor file(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(file.fd(), LOCK_EX | (waits ? 0 : LOCK_NB)) != 0 && errno == EWOULDBLOCK) return std::nullopt;
  return file;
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
  std::string name = fs::temp_directory_path() / (scratch_prefix() + "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) throw_errno("cannot make the folder " + name);
  path_ = name;
  lock_ = lock_folder(path_, true);
}

void TemporaryFolder::remove_abandoned() {
  constexpr std::chrono::seconds kTimeToLock{2};
  std::error_code error;
  for (fs::directory_iterator entry(fs::temp_directory_path(error), error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(scratch_prefix())) continue;
    if (entry->last_write_time(error) > fs::file_time_type::clock::now() - kTimeToLock) continue;
    if (lock_folder(entry->path(), false)) fs::remove_all(entry->path(), error);
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::pair<fs::path, std::string> split_test_name(const std::string& name) {
  const size_t found = name.find(".py::");
  const size_t end = found == std::string::npos ? name.size() : found + 3;
  return {name.substr(0, end), name.substr(end)};
}

}  // namespace tilefuzz
