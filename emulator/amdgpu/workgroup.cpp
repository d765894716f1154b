#include "emulator/amdgpu/workgroup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "emulator/amdgpu/bits.h"
#include "emulator/amdgpu/valu.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

// Under s_set_gpr_idx_on, M0 holds an index, and which of a vector instruction's operands it is added to.
Instruction with_indexed_registers(Instruction in, u32 m0) {
  for (int i = 0; i < 4; ++i) {
    Operand& operand = in.operands[i];
    if (operand.kind != Operand::Kind::vector || !has_bit(m0, 12 + (i + 3) % 4)) continue;
    operand.index += m0 & 0xff;
    if (operand.index + operand.count > kVectorRegisters) {
      throw Stop(Stop::Reason::out_of_bounds, "an index leads outside the register file");
    }
  }
  return in;
}

// `index` is one of kAllRegisters.
std::string describe_use(int index, int lane) {
  if (index >= kVectorRegisters) return fmt::format("the wave uses s{}", index - kVectorRegisters);
  return fmt::format("lane {} uses {}{}", lane, index < kFirstAgpr ? 'v' : 'a', index % kFirstAgpr);
}

u64 lanes_of(const Wave& wave, const Instruction& in) {
  return in.effects.crosses_lanes ? wave.all_lanes : wave.exec();
}

// An unrolled kernel's instructions outgrow the host's caches. A prefetch past the last one does no harm.
void prefetch_after(const Instruction* in) {
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(in) + 6 * sizeof(Instruction);
  for (const uintptr_t line : {ahead, ahead + 64}) __builtin_prefetch(std::bit_cast<const void*>(line));
}

class AmdWorkgroup final : public Workgroup, private Running {
 public:
  explicit AmdWorkgroup(const Dispatch& dispatch)
      : dispatch_(dispatch),
        gpu_(dispatch.program.gpu()),
        order_((dispatch.threads + gpu_.lanes - 1) / gpu_.lanes),
        group_{.program = dispatch.program,
               .memory = dispatch.global.memory,
               .global = dispatch.global,
               .probe = dispatch.launch.probe,
               .lds_bytes = dispatch.lds_bytes,
               .lds = std::vector<std::byte>(size_t{(dispatch.lds_bytes + gpu_.lds_granule - 1) / gpu_.lds_granule} *
                                             gpu_.lds_granule),
               .races = {dispatch.lds_bytes,
                         static_cast<int>(order_.size()),
                         {.memory = [](u64) { return "LDS"; },
                          .place = [](u64 offset) { return fmt::format("offset {} of LDS", offset); },
                          .wave = [](int wave) { return fmt::format("wave {}", wave); },
                          .site = [&dispatch](u32 site) { return dispatch.program.describe(site); }},
                         dispatch.global.memory.reports}} {
    for (size_t i = 0; i < order_.size(); ++i) {
      // Not value-initialised: only the registers that the kernel names, in the lanes that it has, ever matter.
      Wave& wave = *waves_.emplace_back(std::make_unique_for_overwrite<Wave>());
      wave.features = gpu_.features;
      wave.all_lanes = kAllLanes >> (kLanes - gpu_.lanes);
      wave.number = static_cast<int>(i);
      wave.group = &group_;
      wave.scratch.resize(size_t{dispatch.scratch_bytes} * gpu_.lanes);
    }
  }

  void start(uint64_t index, uint64_t schedule_seed) override {
    id_ = place_in(dispatch_.launch.grid, index);
    fill_with_garbage(group_.lds);
    group_.races.settle();
    stall_.end();
    random_ = Random(schedule_seed, 1);
    group_.actor = {.clocks = &group_.races, .workgroup = static_cast<u32>(index), .member = static_cast<u32>(index)};
    if (group_.probe != nullptr) {
      group_.used_lds.reset(group_.lds.size());
      used_lanes_.assign(waves_.size(), {});
    }
    std::iota(order_.begin(), order_.end(), 0);
    Random(schedule_seed).shuffle(order_);
    if (dispatch_.launch.reverses_waves) std::ranges::reverse(order_);
    for (const auto& wave : waves_) start_wave(*wave);
  }

  Turn take_turn() override {
    constexpr int64_t kTurn = 200'000;
    group_.memory.reports.follow(this);
    has_listened_ = polls_global_ = false;
    int64_t spent = 0;
    while (spent < kTurn) {
      only_polled_ = true;
      int64_t round = 0;
      for (const u32 index : order_) round += run_wave(*waves_[index]);
      if (find(Wave::State::running) == nullptr) pass_barrier();
      if (finished()) return {.end = Turn::End::finished, .instructions = spent + round};
      if (!only_polled_ || has_listened_) {
        spent += round;
        stall_.end();
      } else if (stall_.is_endless(round, [this] { return digest(); })) {
        throw Stop(Stop::Reason::hang, "each running wave waits for a flag in LDS that none of them sets", position());
      }
      if (has_listened_) return Turn::at_poll(polls_global_, spent, waves_.size());
    }
    return {.end = Turn::End::out_of_time, .instructions = spent};
  }

  [[nodiscard]] u64 digest() const override {
    u64 sum = group_.actor.workgroup;
    const auto add = [&](const auto& values) { sum = digest_of(std::as_bytes(std::span(values)), sum); };
    for (const auto& wave : waves_) {
      for (int i = 0; i < dispatch_.registers.vgprs; ++i) add(std::span(wave->v[i]).first(gpu_.lanes));
      add(wave->s);
      add(wave->scratch);
      sum += dispatch_.program.site_of(wave->next);
    }
    return sum;
  }

  [[nodiscard]] std::string position() const override {
    const Wave* running = find(Wave::State::running);
    const Wave* waiting = find(Wave::State::at_barrier);
    std::string text = describe(*running, *running->next);
    if (waiting != nullptr) {
      text += fmt::format(", which never reaches the barrier that wave {} waits at, {}", waiting->number,
                          dispatch_.program.describe(waiting->next[-1]));
    }
    return text;
  }

 private:
  [[nodiscard]] bool finished() const {
    return std::ranges::all_of(waves_, [](const auto& wave) { return wave->state == Wave::State::ended; });
  }

  [[nodiscard]] u32 instruction() const override { return group_.actor.site; }
  [[nodiscard]] std::string where() const override {
    return describe(*waves_[group_.actor.wave], dispatch_.program.instruction(instruction()));
  }
  [[nodiscard]] Place place_of(u32 site) const override {
    return dispatch_.program.place_of(site, dispatch_.launch.kernel);
  }

  [[nodiscard]] const Wave* find(Wave::State state) const {
    const auto wave = std::ranges::find(waves_, state, [](const auto& w) { return w->state; });
    return wave == waves_.end() ? nullptr : wave->get();
  }

  // No wave is running. With one wave, a barrier does nothing.
  void pass_barrier() {
    for (const auto& wave : waves_) {
      if (wave->state == Wave::State::ended) continue;
      if (!wave->has_signalled && waves_.size() > 1) {
        throw Stop(Stop::Reason::hang, "a barrier can never be passed: the wave waits at it without having signalled",
                   describe(*wave, wave->next[-1]));
      }
      wave->has_signalled = false;
      wave->state = Wave::State::running;
    }
    for (const auto& wave : waves_) group_.races.acquire(wave->number, group_.barrier);
  }

  // The launch state follows LLVM's AMDGPUUsage guide, "Initial Kernel Execution State".
  void start_wave(Wave& wave) {
    const KernelDescriptor& descriptor = dispatch_.kernel.descriptor;
    for_each_half(wave, [&](int first) {
      for (int i = 0; i < dispatch_.registers.vgprs; ++i) std::fill_n(&wave.v[i][first], kHalfWave, kGarbage);
      for (int i = kFirstAgpr; i < dispatch_.registers.agprs; ++i) std::fill_n(&wave.v[i][first], kHalfWave, kGarbage);
    });
    fill_with_garbage(wave.scratch);
    if (group_.probe != nullptr) wave.used_scratch.reset(wave.scratch.size());
    wave.s.fill(kGarbage);

    auto* next_sgpr = std::ranges::copy(dispatch_.user_sgprs, wave.s.begin()).out;
    for (int axis = 0; axis < 3; ++axis) {
      if (has_bit(descriptor.rsrc2, 7 + axis)) *next_sgpr++ = id_[axis];
    }
    if (gpu_.has(Feature::buffer_scratch) && has_bit(descriptor.rsrc2, 0))
      *next_sgpr = 0;  // The wave's offset in scratch.
    if (gpu_.has(Feature::ids_in_ttmp)) {
      wave.s[kTtmp + 7] = id_[2] << 16 | id_[1];
      wave.s[kTtmp + 8] = 1U << 30 | wave.number << 25;
      wave.s[kTtmp + 9] = id_[0];
    }

    const u32 first = wave.number * gpu_.lanes;
    const u32 lanes = std::min<u32>(dispatch_.threads - first, gpu_.lanes);
    const bool is_flat = dispatch_.launch.block[0] == dispatch_.threads;
    for (u32 lane = 0; lane < lanes; ++lane) {
      const Dim3 thread = is_flat ? Dim3{first + lane, 0, 0} : place_in(dispatch_.launch.block, first + lane);
      wave.v[0][lane] = thread[0] | thread[1] << 10 | thread[2] << 20;
    }
    wave.set_pair(kExec, kAllLanes >> (kLanes - lanes));

    wave.next = dispatch_.entry;
    wave.state = Wave::State::running;
    wave.scc = wave.indexes_registers = wave.has_signalled = wave.has_stores_in_flight = false;
    wave.polls = {};
    wave.counters.reset();
  }

  // Until its next barrier, or for a slice, so that a wave that spins on its neighbour lets it run.
  int64_t run_wave(Wave& wave) {
    constexpr int64_t kSlice = 20'000;
    if (wave.state != Wave::State::running) return 0;
    group_.actor.wave = group_.actor.agent = wave.number;
    group_.actor.number = wave.number;
    has_repeated_ = false;
    int64_t count = 0;
    while (count < kSlice && wave.state == Wave::State::running) count += run_straight(wave, kSlice - count);
    if (wave.state == Wave::State::giving_way) wave.state = Wave::State::running;
    only_polled_ &= has_repeated_ && count <= Turn::kLongestPoll;
    return count;
  }

  // Until the wave jumps or stops, or for `most` instructions. Returns how many ran.
  int64_t run_straight(Wave& wave, int64_t most) {
    const bool is_probed = group_.probe != nullptr;
    const Instruction* const first = std::exchange(wave.next, nullptr);
    const Instruction* in = first;
    try {
      for (;; ++in) {
        prefetch_after(in);
        const int64_t idle = in->idle_after;
        if (wave.indexes_registers || in->effects.is_memory || is_probed || wave.counters.may_block(*in)) {
          step_with_checks(wave, *in);
        } else {
          in->execute(wave, *in);
        }
        if (wave.next != nullptr || wave.state != Wave::State::running || --most == 0) break;
        if (idle < most) [[likely]] {
          in += idle;
          most -= idle;
        }
      }
    } catch (Stop& stop) {
      dispatch_.program.mark_run(first, in);
      stop.where = describe(wave, *in);
      throw;
    }
    dispatch_.program.mark_run(first, in);
    if (wave.next == nullptr) wave.next = in + 1;
    return in + 1 - first;
  }

  [[gnu::noinline]] void step_with_checks(Wave& wave, const Instruction& in) {
    group_.actor.site = dispatch_.program.site_of(&in);
    if (wave.indexes_registers && in.text.starts_with("v_")) [[unlikely]] {
      step(wave, with_indexed_registers(in, wave.s[kM0]));
    } else {
      step(wave, in);
    }
  }

  void step(Wave& wave, const Instruction& in) {
    if (wave.counters.may_block(in)) check_waits(wave, in);
    if (group_.probe != nullptr) probe_registers(wave, in);
    if (in.effects.is_memory) begin_access(wave, in);
    if (in.effects.semantics.listens) [[unlikely]] {
      listen(wave, in);
    } else {
      in.execute(wave, in);
    }
  }

  // Runs an atomic load. A wave that finds what it found before is waiting, and gives up the rest of its turn.
  [[gnu::noinline]] void listen(Wave& wave, const Instruction& in) {
    u64 answer = group_.actor.site;
    for (const Operand& operand : std::span(in.operands).subspan(1)) answer = digest(wave, operand, answer);
    in.execute(wave, in);
    has_repeated_ = wave.polls.repeats(digest(wave, in.operands[0], answer));
    const bool is_global = in.effects.counter != Counter::lds;
    polls_global_ |= is_global && has_repeated_;
    const bool gives_way = is_global && (has_repeated_ || random_.one_in(2));
    has_listened_ |= gives_way;
    if (has_repeated_ || gives_way) wave.state = Wave::State::giving_way;
  }

  [[nodiscard]] u64 digest(const Wave& wave, const Operand& operand, u64 seed) const {
    for (int i = operand.index; i < operand.index + operand.count; ++i) {
      const bool is_scalar = operand.kind == Operand::Kind::scalar;
      seed = digest_of(std::as_bytes(std::span(is_scalar ? &wave.s[i] : wave.v[i].data(), is_scalar ? 1 : gpu_.lanes)),
                       seed);
    }
    return seed;
  }

  [[gnu::noinline]] void check_waits(Wave& wave, const Instruction& in) const {
    const WaitCounters::EarlyUse use = wave.counters.take_early_use(in, lanes_of(wave, in));
    if (use.load == nullptr) return;
    group_.memory.reports.add(Check::race, "registers", dispatch_.program.site_of(use.load), [&](Report& report) {
      report.what = fmt::format("{} before any {} has covered its load, at {}", describe_use(use.index, use.lane),
                                gpu_.has(Feature::split_wait_counters) ? "s_wait" : "s_waitcnt",
                                dispatch_.program.describe(*use.load));
      report.why = "A load fills its register at any time until it is waited for, so this may get the old value.";
    });
  }

  void begin_access(Wave& wave, const Instruction& in) {
    using Mode = SharedRaces::Mode;
    const Effects& e = in.effects;
    if (e.counter != Counter::lds) begin_global_access(wave, e);
    WaitCounters::Load load{.instruction = &in, .lanes = wave.exec()};
    if (e.loads_lds) {
      load.access = group_.races.begin(wave.number, group_.actor.site, Mode::asynchronous);
    } else if (e.reaches_lds) {
      // A flat access's cache policy means nothing to LDS.
      const bool is_plain = !e.semantics.modifies && !e.semantics.polls;
      const auto access = group_.races.begin(wave.number, group_.actor.site, is_plain ? Semantics{} : e.semantics);
      if (is_plain) load.access = access;
    }
    // A full counter holds the next instruction back. One of flat memory counts in LDS's too.
    constexpr i64 kFull = 63;
    const i64 full_lds = gpu_.most_lds_in_flight;
    if (e.counter != Counter::none) {
      wave.counters.issue(e.counter, load);
      wave.wait_for(e.counter, e.counter == Counter::lds ? full_lds : kFull);
    }
    if (e.reaches_lds && !e.loads_lds && e.counter != Counter::lds) {
      wave.counters.issue(Counter::lds, load);
      wave.wait_for(Counter::lds, full_lds);
    }
  }

  // Compilers make a release of a wait for the stores in flight, and leave that wait out where there are none.
  void begin_global_access(Wave& wave, const Effects& e) {
    Semantics& semantics = group_.actor.semantics = e.semantics;
    // On most of these GPUs an atomic store looks like any other. A flag is set by one lane.
    semantics.signals |= e.stores_global && !semantics.modifies && std::has_single_bit(wave.exec());
    if (e.invalidates) group_.global.fence(group_.actor, Fence::acquire);
    if (e.writes_back) group_.global.fence(group_.actor, Fence::release);
    if (semantics.signals && !wave.has_stores_in_flight) wave.drain_stores();
    wave.has_stores_in_flight |= e.stores_global;
    group_.global.begin(group_.actor);
  }

  // A first use that is a write counts too: zeroing what it overwrites changes nothing.
  [[gnu::noinline]] void probe_registers(Wave& wave, const Instruction& in) {
    for (const Operand& operand : in.operands) {
      const bool is_scalar = operand.kind == Operand::Kind::scalar;
      for (int i = operand.index; i < operand.index + operand.count; ++i) {
        const int index = i + (is_scalar ? kVectorRegisters : 0);
        u64& used = used_lanes_[wave.number][index];
        const u64 fresh = (is_scalar ? 1 : lanes_of(wave, in)) & ~used;
        used |= fresh;
        for_each_lane(fresh, [&](int lane) {
          u32& place = is_scalar ? wave.s[i] : wave.v[i][lane];
          if (place == kGarbage && group_.probe->finds_zero([&] { return describe_use(index, lane); })) place = 0;
        });
      }
    }
  }

  [[nodiscard]] std::string describe(const Wave& wave, const Instruction& in) const {
    return fmt::format("{}, in workgroup ({}), wave {}", dispatch_.program.describe(in), fmt::join(id_, ", "),
                       wave.number);
  }

  const Dispatch& dispatch_;
  const Gpu& gpu_;
  std::vector<u32> order_;
  Group group_;
  std::vector<std::unique_ptr<Wave>> waves_;
  std::vector<std::array<u64, kAllRegisters>> used_lanes_;  // Of each wave's registers, under a probe.
  Dim3 id_{};
  Random random_{0};
  Stall stall_;
  bool has_repeated_ = false;  // The running wave's last atomic load found what it found before.
  bool only_polled_ = false;   // Each wave that ran in this round did no more than that.
  bool has_listened_ = false;  // In this turn, to global memory.
  bool polls_global_ = false;
};

}  // namespace

std::unique_ptr<Workgroup> make_workgroup(const Dispatch& dispatch) { return std::make_unique<AmdWorkgroup>(dispatch); }

}  // namespace tilefuzz::emu
