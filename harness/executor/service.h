// Keeps an executor alive for one target on one device, and is its watchdog. A crash or a hang costs one executor,
// and is pinned to the job that it held. A GPU's executor takes seconds to start, so after one fault spares are kept.
#pragma once

#include <atomic>
#include <set>
#include <thread>

#include "harness/executor/protocol.h"
#include "harness/target/target.h"

namespace tilefuzz {

class ExecutorService {
 public:
  // Each client has a channel of its own.
  ExecutorService(const Target& target, DeviceSpec device, uint32_t channels, double watchdog_seconds,
                  bool keeps_spares = true);
  ~ExecutorService();
  ExecutorService(const ExecutorService&) = delete;
  ExecutorService& operator=(const ExecutorService&) = delete;

  // What a client maps, in this process or a child.
  [[nodiscard]] int shared_fd() const { return shared_.fd(); }

  // Adds a note if the target has printed anything. Its output goes nowhere else, unless it crashes.
  void note_output(std::set<std::string>& notes) const;

 private:
  void supervise();
  [[nodiscard]] Command executor_command(int number) const;
  // How it ended; nothing where the watchdog or the destructor ended it.
  std::optional<Exit> watch(Process& process, int number);
  void give_up(const std::optional<Exit>& exit);
  void settle_job(const std::optional<Exit>& exit, protocol::Phase phase);
  [[noreturn]] void explain_death(const Exit& exit, protocol::Phase phase) const;

  const Target& target_;
  DeviceSpec device_;
  double watchdog_seconds_;
  bool keeps_spares_;
  Descriptor shared_;
  protocol::SharedArea area_;
  Descriptor output_ = Descriptor::anonymous_file();
  std::atomic<bool> closing_ = false;
  std::thread supervisor_;
};

}  // namespace tilefuzz
