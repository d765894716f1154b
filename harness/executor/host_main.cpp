#include "harness/executor/host_main.h"

#include <fmt/format.h>

#include "harness/executor/executor.h"

namespace tilefuzz {

int run_host(const TargetLoader& load, const std::vector<std::string>& arguments) {
  if (arguments.size() == 2 && arguments[0] == "answer") return answer_questions(load, std::stoi(arguments[1]));
  if (arguments.size() == 4 && arguments[0] == "execute")
    run_executor(load, std::stoi(arguments[1]), arguments[2], std::stoi(arguments[3]));
  fmt::print(stderr, "a host is started by tilefuzz, not by hand\n");
  return 2;
}

}  // namespace tilefuzz
