#include "base/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "base/text.h"

namespace tilefuzz {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(std::vector<std::string> added) {
  const size_t count = added.size();
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto same_name = [&](const std::string& other) {
      return other.starts_with(text.substr(0, text.find('=') + 1));
    };
    if (std::none_of(added.begin(), added.begin() + static_cast<ptrdiff_t>(count), same_name)) added.emplace_back(text);
  }
  return added;
}

// Runs between vfork and exec, so it makes system calls and nothing else.
[[noreturn]] void become(const Command& command, char* const* arguments, char* const* environment, pid_t parent,
                         int lifeline) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // That signal reaches none of its own children. When the pipe's other end closes, this one reaches its whole group.
  fcntl(lifeline, F_SETFD, 0);
  fcntl(lifeline, F_SETOWN, -getpid());
  fcntl(lifeline, F_SETSIG, SIGKILL);
  fcntl(lifeline, F_SETFL, O_ASYNC);
  if (getppid() != parent) _exit(127);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  if (command.output >= 0) {
    dup2(command.output, STDOUT_FILENO);
    dup2(command.output, STDERR_FILENO);
  }
  for (const int fd : command.inherited) fcntl(fd, F_SETFD, 0);
  if (command.folder.empty() || chdir(command.folder.c_str()) == 0) execve(arguments[0], arguments, environment);
  _exit(127);
}

}  // namespace

bool Exit::was_ended_from_outside() const {
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

std::string Exit::describe() const {
  if (signal == 0) return fmt::format("exited with code {}", code);
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name) : fmt::format("was killed by signal {}", signal);
}

// posix_spawn cannot ask for the child to die with its parent, and fork would copy a large process's page tables.
Process::Process(const Command& command) {
  const std::vector<std::string> variables = environment_with(command.environment);
  const std::vector<char*> arguments = pointers_to(command.arguments);
  const std::vector<char*> environment = pointers_to(variables);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const Descriptor far_end(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  const pid_t parent = getpid();
  const pid_t pid = vfork();  // NOLINT(clang-analyzer-security.insecureAPI.vfork, bugprone-unsafe-functions)
  if (pid == 0)
    become(command, arguments.data(), environment.data(), parent, ends[0]);  // NOLINT(clang-analyzer-unix.Vfork)
  if (pid < 0) throw_errno("cannot start " + command.arguments.front());
  pid_ = pid;
}

std::optional<Exit> Process::wait(std::chrono::milliseconds timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  while (!exit_) {
    int status = 0;
    const pid_t done = waitpid(pid_, &status, WNOHANG);
    if (done == pid_) {
      exit_ = WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{.code = WEXITSTATUS(status)};
    } else if (done < 0 && errno == ECHILD) {
      exit_ = Exit{.code = 127};
    } else if (Clock::now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(4));
    }
  }
  return exit_;
}

void Process::kill() {
  if (exit_) return;
  ::kill(-pid_, SIGKILL);
  while (!wait(std::chrono::seconds(1))) {
  }
}

Finished run_command(Command command, const Cancel& cancel) {
  const Descriptor output = Descriptor::anonymous_file();
  command.output = output.fd();
  Process process(command);
  for (;;) {
    if (const std::optional<Exit> exit = process.wait(std::chrono::milliseconds(20))) {
      return {.exit = *exit, .output = output.read_from(0)};
    }
    if (cancel && cancel()) throw Cancelled{};
  }
}

std::optional<fs::path> find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  const bool search = name.find('/') == std::string::npos;
  for (const std::string& folder : split(search && path != nullptr ? path : "", ':')) {
    const fs::path file = fs::path(folder) / name;
    if (access(file.c_str(), X_OK) == 0 && !fs::is_directory(file)) return fs::absolute(file);
  }
  return std::nullopt;
}

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace tilefuzz
