// A worker or the triager, as the campaign sees it.
#pragma once

#include <csignal>

#include "base/process.h"
#include "base/text.h"
#include "fuzz/campaign/assignment.h"

namespace tilefuzz {

class WorkerProcess {
 public:
  explicit WorkerProcess(Assignment assignment) : WorkerProcess(std::move(assignment), Connection::make_pair()) {}

  [[nodiscard]] const Assignment& assignment() const { return assignment_; }
  [[nodiscard]] const Connection& connection() const { return connection_; }
  [[nodiscard]] std::string output() const { return output_.read_from(0); }
  [[nodiscard]] std::vector<std::string> warnings() const { return split(warnings_.read_from(0), '\n'); }
  Exit wait() { return process_.wait(std::chrono::seconds(10)).value_or(Exit{.signal = SIGKILL}); }

 private:
  WorkerProcess(Assignment assignment, std::pair<Connection, Descriptor> ends)
      : assignment_(std::move(assignment)), connection_(std::move(ends.first)), process_(command(ends.second.fd())) {
    assignment_.warnings_fd = warnings_.fd();
    connection_.send(assignment_);
  }

  [[nodiscard]] Command command(int socket) const {
    Command command{
        .arguments = {own_executable(), "__worker", std::to_string(socket)},
        .output = output_.fd(),
        .inherited = {socket, assignment_.control_fd, assignment_.journal_fd, assignment_.queue_fd, warnings_.fd()}};
    if (assignment_.executor_fd >= 0) command.inherited.push_back(assignment_.executor_fd);
    return command;
  }

  Assignment assignment_;
  Connection connection_;
  Descriptor output_ = Descriptor::anonymous_file();
  Descriptor warnings_ = Descriptor::anonymous_file();
  Process process_;
};

}  // namespace tilefuzz
