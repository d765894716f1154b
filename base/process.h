// Child processes. Each is started with exec, leads a process group, and dies with the thread that started it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/errors.h"
#include "base/files.h"

namespace tilefuzz {

using Clock = std::chrono::steady_clock;
inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Command {
  std::vector<std::string> arguments;    // The first is the program's path.
  fs::path folder;                       // Where it runs, if not here.
  std::vector<std::string> environment;  // NAME=VALUE, added to this process's own.
  int output = -1;                       // Its stdout and stderr, if not ours.
  std::vector<int> inherited;            // Descriptors that it keeps, under the same numbers.
};

struct Exit {
  int code = 0;
  int signal = 0;

  [[nodiscard]] bool succeeded() const { return code == 0 && signal == 0; }
  // By a person, a scheduler, or the kernel for lack of memory.
  [[nodiscard]] bool was_ended_from_outside() const;
  // "exited with code 1", "was killed by SIGSEGV".
  [[nodiscard]] std::string describe() const;
};

class Process {
 public:
  explicit Process(const Command& command);
  ~Process() { kill(); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // Nothing, if it still runs after `timeout`.
  std::optional<Exit> wait(std::chrono::milliseconds timeout);
  // Ends it and its own children, and waits for it.
  void kill();

 private:
  pid_t pid_;
  Descriptor lifeline_;
  std::optional<Exit> exit_;
};

struct Finished {
  Exit exit;
  std::string output;
};

// Runs a command to its end. Throws Cancelled.
Finished run_command(Command command, const Cancel& cancel = {});

// Searches PATH, unless `name` holds a slash.
std::optional<fs::path> find_program(const std::string& name);

// The cores that this process may use.
int available_cores();

}  // namespace tilefuzz
