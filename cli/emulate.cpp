#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "base/errors.h"
#include "cli/commands.h"
#include "harness/device/device.h"
#include "harness/target/support.h"

namespace tilefuzz {

namespace {

void prepend(const char* variable, const std::string& folder) {
  const char* path = std::getenv(variable);
  setenv(variable, (path != nullptr && *path != '\0' ? folder + ":" + path : folder).c_str(), 1);
}

}  // namespace

int emulate_command(std::vector<std::string> program, const std::string& device) {
  if (!device.starts_with("emu:") || DeviceSpec::find(device).is_host())
    throw BadInput("emulate needs an emulated GPU, such as --device emu:sm_90a");
  prepend("LD_LIBRARY_PATH", shim_folder());
  // Any Python that the program starts runs this folder's sitecustomize.
  prepend("PYTHONPATH", support_folder() / "python/tilefuzz/_no_gpu/startup");
  setenv("TILEFUZZ_EMULATED_ARCH", DeviceSpec::find(device).arch.c_str(), 1);
  std::vector<char*> arguments(program.size() + 1);
  std::ranges::transform(program, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments[0], arguments.data());
  throw BadInput(fmt::format("cannot run {}: {}", program[0], std::strerror(errno)));
}

}  // namespace tilefuzz
