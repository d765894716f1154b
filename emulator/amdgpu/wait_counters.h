// A wave's memory instructions that no s_waitcnt has yet covered (CDNA3 ISA, 4.4; RDNA4 ISA, 5.7). The emulator
// finishes each at once. On hardware, a register that such a load fills may still hold its old value.
#pragma once

#include <algorithm>
#include <vector>

#include "emulator/amdgpu/instruction.h"
#include "emulator/checks/shared_races.h"

namespace tilefuzz::emu {

class WaitCounters {
 public:
  struct Load {
    const Instruction* instruction;
    uint64_t lanes;
    SharedRaces::Event access;  // Where it loads LDS, or reads it plainly.
  };
  struct EarlyUse {
    const Instruction* load = nullptr;  // Null where there is none.
    int index = 0;                      // Of kAllRegisters.
    int lane = 0;
  };

  void reset();
  [[gnu::always_inline]] void issue(Counter counter, const Load& load) {
    Queue& queue = queues_[static_cast<size_t>(counter)];
    const Effects& effects = load.instruction->effects;
    const int64_t number = queue.issued++;
    if (counter != effects.counter || !(effects.loads_register || effects.loads_lds)) return;
    queue.entries.emplace_back() = {.load = load, .number = number};
    mark(load);
  }

  // Returns once at most `left` are under way. Scalar loads end in any order, so only zero tells of any one.
  // `on_copied` is given the loads to LDS that have ended.
  template <class OnCopied>
  void wait(Counter counter, int64_t left, const OnCopied& on_copied) {
    Queue& queue = queues_[static_cast<size_t>(counter)];
    if (counter == Counter::scalar_memory && left > 0) return;
    const auto is_running = [&](const Entry& e) { return e.number >= queue.issued - left; };
    if (queue.entries.empty() || is_running(queue.entries.front())) return;
    const auto running = std::ranges::find_if(queue.entries, is_running);
    std::for_each(queue.entries.begin(), running, [&](const Entry& entry) {
      if (entry.load.instruction->effects.loads_lds) on_copied(entry.load.access);
    });
    queue.entries.erase(queue.entries.begin(), running);
    recount();
  }

  template <class Visit>
  void for_each_lds_read(const Visit& visit) const {
    for (const Entry& entry : queues_[static_cast<size_t>(Counter::lds)].entries) {
      if (entry.load.access != 0) visit(entry.load);
    }
  }

  // A quick test, which `take_early_use` settles.
  [[nodiscard]] bool may_block(const Instruction& in) const {
    return has_pending_ && pending_.may_meet(in.effects.registers);
  }
  // The load then counts as ended. Else one missing wait would be reported wherever the compiler reuses its register.
  EarlyUse take_early_use(const Instruction& in, uint64_t lanes);

 private:
  struct Entry {
    Load load;
    int64_t number;
  };
  struct Queue {
    int64_t issued = 0;
    std::vector<Entry> entries;
  };

  void mark(const Load& load) {
    if (!load.instruction->effects.loads_register) return;
    pending_.add(load.instruction->operands[0]);
    has_pending_ = true;
  }
  void recount();

  std::array<Queue, 3> queues_;
  RegisterFilter pending_;
  bool has_pending_ = false;
};

}  // namespace tilefuzz::emu
