#include "harness/target/target.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>

#include "base/shared_library.h"
#include "base/text.h"
#include "harness/target/wire.h"

namespace tilefuzz {

namespace {

constexpr const char* kLoadTimeVariable = "TILEFUZZ_LOAD_TIME";

// Or else the first line.
std::string first_error(const std::string& diagnostics) {
  constexpr size_t kLongest = 400;
  const std::vector<std::string> lines = split(diagnostics, '\n');
  const auto error =
      std::ranges::find_if(lines, [](const std::string& line) { return line.find("error") != std::string::npos; });
  return (error == lines.end() ? lines.front() : *error).substr(0, kLongest);
}

struct CompilerDied : CaseEnded {
  using CaseEnded::CaseEnded;
};

}  // namespace

class TargetHost::Running {
 public:
  explicit Running(const Target& target) : Running(target, Connection::make_pair()) {}

  [[nodiscard]] std::string output() const { return output_.read_from(0); }

  Message ask(const Message& question, const char* activity, const Cancel& cancel) {
    const size_t printed_before = lseek(output_.fd(), 0, SEEK_END);
    connection_.send(question);
    const std::optional<Message> answer = connection_.receive(cancel);
    if (!answer) {
      const std::optional<Exit> exit = process_.wait(std::chrono::seconds(5));
      const std::string output = tail_of(output_.read_from(0), 30);
      if (exit && exit->was_ended_from_outside())
        throw Killed(fmt::format("the process of {} {} while {}", target_.name, exit->describe(), activity));
      // A compiler that runs inside the host has died, as on a failed assertion.
      if (question["ask"] == "code" && exit && (exit->signal == SIGABRT || exit->signal == SIGSEGV)) {
        throw CompilerDied(Result::failure(Kind::compile_error, "the compiler " + exit->describe(), output));
      }
      throw target_.mistake(fmt::format("its process {} while {}{}", exit ? exit->describe() : "stopped answering",
                                        activity, output.empty() ? "" : ". It wrote:\n" + output));
    }
    try {
      rethrow_if_error(*answer);
    } catch (const BadInput& error) {
      throw target_.mistake(error.what());
    } catch (CaseEnded& ended) {
      // A compiler that runs inside the host prints its diagnostics there.
      const std::string printed = output_.read_from(printed_before);
      if (!printed.empty()) ended.result.detail = first_error(printed) + "\n" + ended.result.detail;
      throw;
    }
    return *answer;
  }

 private:
  Running(const Target& target, std::pair<Connection, Descriptor> ends)
      : target_(target), connection_(std::move(ends.first)), process_(command(ends.second.fd())) {}

  [[nodiscard]] Command command(int socket) const {
    Command command{.arguments = target_.host_command,
                    .environment = target_.host_environment,
                    .output = output_.fd(),
                    .inherited = {socket}};
    command.arguments.insert(command.arguments.end(), {"answer", std::to_string(socket)});
    if (!target_.arch_at_import.empty())
      command.environment.push_back("TILEFUZZ_ARCH_AT_IMPORT=" + target_.arch_at_import);
    return command;
  }

  const Target& target_;
  Connection connection_;
  Descriptor output_ = Descriptor::anonymous_file();
  Process process_;
};

TargetHost::TargetHost(const Target& target) : target_(target) {}
TargetHost::~TargetHost() = default;

TargetHost::Running& TargetHost::running() {
  if (!running_) running_ = std::make_unique<Running>(target_);
  return *running_;
}

std::string TargetHost::output() { return running().output(); }

// Imports may take minutes. A declaration takes no time, unless it too imports.
Declaration TargetHost::declaration() {
  const char* setting = std::getenv(kLoadTimeVariable);
  const auto ask_within = [&](const char* what, const char* activity, double seconds) {
    if (setting != nullptr) seconds = parse_duration(setting, kLoadTimeVariable);
    const Clock::time_point started = Clock::now();
    try {
      return running().ask({{"ask", what}}, "it was loading or declaring itself",
                           [&] { return seconds_since(started) > seconds; });
    } catch (const Cancelled&) {
      throw target_.mistake(fmt::format("it was still {} after {} s. If it needs longer, set {} to a time such as 10m.",
                                        activity, seconds, kLoadTimeVariable));
    }
  };
  const bool is_python = !target_.python_file.empty();
  ask_within("load", "loading", is_python ? 300 : 60);
  return ask_within("declaration", "in its declare function", is_python ? 60 : 10)["declaration"];
}

Code TargetHost::code(const Space& space, const Point& point, int sm_count, const Cancel& cancel) {
  const Message question{{"ask", "code"},
                         {"arch", space.arch()},
                         {"point", to_message(point)},
                         {"sm_count", sm_count},
                         {"folder", target_.folder}};
  try {
    return running().ask(question, "it was building", cancel)["code"];
  } catch (const CompilerDied&) {
    running_.reset();
    throw;
  } catch (const CaseEnded&) {
    throw;
  } catch (...) {
    running_.reset();
    throw;
  }
}

void Target::load_declaration() {
  TargetHost host(*this);
  declaration = host.declaration();
  if (const std::string output(trim(host.output())); !output.empty()) {
    fmt::print(stderr, "note: {} prints as it loads, which is kept apart from this output. It began: {}\n", name,
               output.substr(0, std::min<size_t>(output.find('\n'), 200)));
  }
  if (declaration.name.empty()) declaration.name = fs::path(name).stem();
  if (const char* patch = std::getenv("TILEFUZZ_PATCH")) {
    if (!fs::is_regular_file(patch)) throw BadInput(fmt::format("TILEFUZZ_PATCH names {}, which is no file", patch));
    declaration.faults[fs::path(patch).stem()] = read_file(patch);
  }
}

std::string Target::missing_library() const {
  try {
    for (const std::string& names : declaration.libraries) SharedLibrary::require(split(names, ','));
  } catch (const CannotCheck& error) {
    return error.what();
  }
  return {};
}

BadInput Target::mistake(const std::string& what) const {
  return BadInput{fmt::format("the target {} is at fault, not its kernel: {}", name, what)};
}

}  // namespace tilefuzz
