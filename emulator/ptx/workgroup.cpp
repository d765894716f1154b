#include "emulator/ptx/workgroup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <utility>

namespace tilefuzz::emu::ptx {
namespace {

constexpr u64 kWideGarbage = u64{kGarbage} << 32 | kGarbage;

class RunningCluster final : public Workgroup, private Running {
 public:
  RunningCluster(Kernel& kernel, const Grid& grid)
      : kernel_(kernel),
        layout_(kernel.layout),
        probe_(grid.launch.probe),
        warps_per_cta_((volume(grid.launch.block) + kLanes - 1) / kLanes),
        warps_(warps_per_cta_ * volume(grid.cluster)),
        order_(warps_.size()),
        cluster_{.grid = grid,
                 .shared = SharedMemory(volume(grid.cluster), shared_end(grid.launch), layout_.has_tensor_memory,
                                        static_cast<int>(warps_.size()),
                                        {.wave = [this](int wave) { return name_wave(wave); },
                                         .site = [&kernel](u32 site) { return kernel.describe(site); }},
                                        probe_, grid.global.memory.reports)} {
    for (u32 wave = 0; wave < warps_.size(); ++wave) {
      const u32 rank = wave / warps_per_cta_;
      if (rank == cluster_.ctas.size())
        cluster_.ctas.push_back({.rank = rank, .tensor_memory = {cluster_.shared, rank, probe_}});
      Warp& warp = warps_[wave];
      warp.cluster = &cluster_;
      warp.cta = &cluster_.ctas.back();
      warp.cta->warps.push_back(&warp);
      warp.number = wave % warps_per_cta_;
      warp.wave = static_cast<int>(wave);
      warp.own.narrow.resize(layout_.rows[0]);
      warp.own.wide.resize(layout_.rows[1]);
      warp.constants = &layout_.constants;
      warp.local.resize(layout_.local_bytes * kLanes);
    }
  }

  void start(uint64_t index, uint64_t schedule_seed) override {
    cluster_.random = Random(schedule_seed);
    cluster_.shared.reset();
    cluster_.start_time = cluster_.shared.races.tick();
    cluster_.mbarriers.reset();
    cluster_.actor = {.clocks = &cluster_.shared.races, .workgroup = static_cast<u32>(index)};
    cluster_.has_heard_global = false;
    const bool allocates_from_top = cluster_.random.one_in(2);
    for (Cta& cta : cluster_.ctas) {
      cta.id = cluster_.grid.first_cta_of(index);
      for (int axis = 0; axis < 3; ++axis) cta.id[axis] += place_in(cluster_.grid.cluster, cta.rank)[axis];
      cta.live_warps = warps_per_cta_;
      cta.barriers = {};
      cta.freed = {};
      for (Warpgroup& group : cta.warpgroups) group.arrived = 0;
      cta.tensor_memory.reset(allocates_from_top);
    }
    for (Warp& warp : warps_) start_warp(warp);
    if (probe_ != nullptr) used_lanes_.assign(warps_.size(), {});
    std::iota(order_.begin(), order_.end(), 0);
    cluster_.random.shuffle(order_);
    if (cluster_.grid.launch.reverses_waves) std::ranges::reverse(order_);
    lateness_ = cluster_.random.pick(std::array{1, 2, 16});
    stall_.end();
  }

  Turn take_turn() override {
    constexpr int64_t kTurn = 200'000;
    cluster_.grid.global.memory.reports.follow(this);
    cluster_.has_listened = cluster_.polls_global = false;
    int64_t spent = 0;
    while (spent < kTurn) {
      cluster_.has_progressed = false;
      int64_t round = 0;
      for (const u32 wave : order_) round += run_warp(warps_[wave]);
      deliver_signals();
      if (finished()) return {.end = Turn::End::finished, .instructions = spent + round};
      if (cluster_.has_progressed || cluster_.has_listened) {
        spent += round;
        stall_.end();
      } else if (stall_.is_endless(round, [this] { return digest(); })) {
        report_deadlock();
      }
      if (cluster_.has_listened) return Turn::at_poll(cluster_.polls_global, spent, warps_.size());
    }
    return {.end = Turn::End::out_of_time, .instructions = spent};
  }

  [[nodiscard]] u64 digest() const override {
    u64 sum = cluster_.actor.workgroup;
    const auto add = [&](const auto& values) { sum = digest_of(std::as_bytes(std::span(values)), sum); };
    for (const Warp& warp : warps_) {
      add(warp.own.narrow);
      add(warp.own.wide);
      add(warp.predicates);
      add(warp.local);
      for (const Paths::Path& path : warp.paths.parked()) sum += Random::mix(u64{path.site} << 32 | path.lanes);
    }
    return sum;
  }

  // The warp that stands furthest back.
  [[nodiscard]] std::string position() const override {
    const Warp* last = nullptr;
    u32 site = UINT32_MAX;
    for (const Warp& warp : warps_) {
      for (const Paths::Path& path : warp.paths.parked()) {
        if (path.site >= site) continue;
        last = &warp;
        site = path.site;
      }
    }
    return last == nullptr ? "" : describe(*last, site);
  }

 private:
  [[nodiscard]] bool finished() const {
    return std::ranges::all_of(cluster_.ctas, [](const Cta& cta) { return cta.live_warps == 0; });
  }

  [[nodiscard]] u32 instruction() const override { return running_->paths.site(); }
  [[nodiscard]] std::string where() const override { return describe(*running_, instruction()); }
  [[nodiscard]] Place place_of(u32 site) const override { return kernel_.place_of(site); }

  [[nodiscard]] u32 shared_end(const Launch& launch) const {
    if (launch.dynamic_shared_bytes == 0) return kFirstSharedByte + layout_.static_shared_bytes;
    return layout_.dynamic_shared_start + launch.dynamic_shared_bytes;
  }

  void start_warp(Warp& warp) {
    for (u32 row = 0; row < layout_.lasting_rows[0]; ++row) warp.own.narrow[row].fill(kGarbage);
    for (u32 row = 0; row < layout_.lasting_rows[1]; ++row) warp.own.wide[row].fill(kWideGarbage);
    warp.predicates.assign(layout_.predicates, 0);
    warp.issue_times.assign(layout_.watched, 0);
    warp.waits = {};
    fill_with_garbage(warp.local);
    if (probe_ != nullptr) warp.used_local.reset(warp.local.size());
    for (const Layout::Preset& preset : layout_.presets) {
      for (int lane = 0; lane < kLanes; ++lane)
        warp.set(preset.value, lane, preset.compute(warp, lane, preset.argument));
    }
    const u64 threads = volume(cluster_.grid.launch.block) - u64{warp.number} * kLanes;
    warp.paths.start(kAllLanes >> (kLanes - std::min<u64>(threads, kLanes)));
  }

  void deliver_signals() {
    while (cluster_.mbarriers.has_signals() && (!cluster_.has_progressed || cluster_.random.one_in(lateness_))) {
      cluster_.mbarriers.deliver(cluster_.random);
      cluster_.has_progressed = true;
    }
  }

  // Until all its lanes wait. Lanes that spin give way after a slice.
  int64_t run_warp(Warp& warp) {
    constexpr int64_t kSlice = 20'000;
    Paths& paths = warp.paths;
    if (paths.live() == 0) return 0;
    cluster_.actor.member = cluster_.actor.workgroup * cluster_.ctas.size() + warp.cta->rank;
    cluster_.actor.number = warp.number;
    cluster_.actor.wave = warp.wave;
    running_ = &warp;
    int64_t count = 0;
    try {
      paths.wake();
      // Lanes that gave way may be taken along by others, so the turn itself has a limit too.
      for (int64_t end = kSlice; end < 4 * kSlice && paths.choose();) {
        for (; count < end && paths.may_go_on(); ++count) step(warp);
        if (count < end) continue;
        end += kSlice / 20;
        paths.yield(paths.active());
        cluster_.has_progressed = true;
      }
      if (paths.live() == 0) end_warp(warp);
    } catch (Stop& stop) {
      stop.where = where();
      throw;
    }
    return count + std::exchange(cluster_.extra_cost, 0);
  }

  void step(Warp& warp) {
    const u32 site = warp.paths.advance();
    const Instruction& in = kernel_.code[site];

    u32 lanes = warp.paths.active() & warp.test(in.guard);
    if (lanes == 0) return;
    if (in.copies_in_a_row > 1 && lanes == kAllLanes && probe_ == nullptr) {
      copy_registers(warp, site, in.copies_in_a_row);
      return;
    }
    kernel_.coverage.mark(site);
    if (!in.is_plain) {
      if (in.converges) lanes = converge(warp, in, lanes);
      if (lanes == 0) return;
      watch(warp, in);
    }
    if (probe_ != nullptr) [[unlikely]]
      probe_registers(warp, in, lanes);
    in.execute(warp, lanes);
  }

  void copy_registers(Warp& warp, u32 site, u32 count) {
    for (const Kernel::Copy& copy : std::span(kernel_.copies).subspan(site, count)) {
      warp.writable<u32>(copy.to) = warp.row<u32>(copy.from);
      if (copy.watched_to >= 0)
        warp.issue_times[copy.watched_to] = copy.watched_from < 0 ? 0 : warp.issue_times[copy.watched_from];
    }
    kernel_.coverage.mark(site, site + count - 1);
    warp.paths.skip(count - 1);
    cluster_.extra_cost += count - 1;
  }

  void end_warp(Warp& warp) {
    cluster_.has_progressed = true;
    // A barrier does not wait for a warp that has exited, and so comes after it.
    for (NamedBarrier& barrier : warp.cta->barriers) warp.races().release(warp.wave, barrier.clock);
    warp.races().release(warp.wave, cluster_.barrier);
    warp.races().retire(warp.wave);
    if (--warp.cta->live_warps > 0) return;
    warp.cta->tensor_memory.check_all_freed();
    cluster_.shared.retire(warp.cta->rank);
  }

  // Returns the lanes that run the instruction: none, while some that it needs are elsewhere.
  static u32 converge(Warp& warp, const Instruction& in, u32 lanes) {
    Paths& paths = warp.paths;
    if (paths.active() == paths.live()) return lanes;
    paths.gather();
    lanes = paths.active() & warp.test(in.guard);
    u32 needed = in.has_members ? 0 : kAllLanes;
    if (in.has_members) for_each_lane(lanes, [&](int lane) { needed |= warp.get32(in.members, lane); });
    if ((needed & paths.live() & ~paths.active()) == 0) return lanes;
    paths.hold(paths.active());
    return 0;
  }

  void watch(Warp& warp, const Instruction& in) const {
    u32 time = 0;
    for (const u32 read : in.watched_reads) time = std::max(time, warp.issue_times[read]);
    for (const u32 written : in.watched_writes) warp.issue_times[written] = in.moves ? time : 0;
    if (in.moves || time == 0) return;
    warp.waits.has_wgmma_fence = false;
    if (time <= warp.waits.results_ready) return;
    if (!layout_.has_tensor_memory) {
      warp.report_race("registers", "the warp uses the result of a wgmma before any wgmma.wait_group has covered it",
                       "A wgmma writes its sums at any time until it is waited for, so these may be the old ones.");
      // One missing wait is reported once, and not at each later use.
      warp.waits.results_ready = time;
      return;
    }
    // Hardware holds the warp until a load from tensor memory has filled the register.
    warp.wait_for(warp.tensor_loader, warp.waits.results_ready = time);
  }

  void probe_registers(Warp& warp, const Instruction& in, u32 lanes) {
    for (const Instruction::Use& use : in.lasting_reads) {
      u32& used = used_lanes_[warp.wave][use.symbol];
      for_each_lane(lanes & ~used, [&](int lane) {
        if (warp.get(use.value, lane) != (use.value.is_wide() ? kWideGarbage : kGarbage)) return;
        const auto say = [&] { return fmt::format("lane {} uses {}", lane, layout_.module.symbols[use.symbol].name); };
        if (probe_->finds_zero(say)) warp.set(use.value, lane, 0);
      });
      used |= lanes;
    }
  }

  [[noreturn]] void report_deadlock() const {
    std::map<u32, const Warp*> waits;
    for (const Warp& warp : warps_) {
      for (const Paths::Path& path : warp.paths.parked()) waits.emplace(path.site, &warp);
    }
    std::vector<std::string> places;
    for (const auto& [site, warp] : waits) {
      const auto waits_for_members = [&](const Paths::Path& path) { return kernel_.code[path.site].has_members; };
      if (std::ranges::count_if(warp->paths.parked(), waits_for_members) > 1) {
        unsupported("warp-wide operations whose lanes meet from different instructions");
      }
      if (places.size() < 6) places.push_back(describe(*warp, site));
    }
    throw Stop(Stop::Reason::hang, "every warp waits for a barrier that can never be passed",
               fmt::format("{}", fmt::join(places, "\nand at ")));
  }

  [[nodiscard]] std::string name_wave(int wave) const {
    if (wave == cluster_.shared.races.joint_wave()) return "a warpgroup";
    const Warp& warp = warps_[wave];
    return fmt::format("warp {}{}", warp.number,
                       cluster_.ctas.size() > 1 ? fmt::format(" of CTA {}", warp.cta->rank) : "");
  }

  [[nodiscard]] std::string describe(const Warp& warp, u32 site) const {
    return fmt::format("{}, in workgroup ({}), warp {}", kernel_.describe(site), fmt::join(warp.cta->id, ", "),
                       warp.number);
  }

  Kernel& kernel_;
  const Layout& layout_;
  GarbageProbe* probe_;
  u32 warps_per_cta_;
  std::vector<Warp> warps_;
  std::vector<u32> order_;
  Cluster cluster_;
  const Warp* running_ = nullptr;
  std::vector<std::unordered_map<u32, u32>> used_lanes_;  // Of each warp's registers, under a probe.
  int lateness_ = 1;  // One round in this many lands a signal, while warps have work.
  Stall stall_;
};

}  // namespace

std::unique_ptr<Workgroup> make_workgroup(Kernel& kernel, const Grid& grid) {
  return std::make_unique<RunningCluster>(kernel, grid);
}

}  // namespace tilefuzz::emu::ptx
