// The state of a running cluster, of its CTAs and of their warps.
#pragma once

#include <deque>
#include <functional>

#include "base/gpus.h"
#include "base/random.h"
#include "emulator/checks/global_races.h"
#include "emulator/ptx/mbarriers.h"
#include "emulator/ptx/registers.h"
#include "emulator/ptx/tensor_core.h"
#include "emulator/ptx/tensor_memory.h"
#include "emulator/waiting.h"

namespace tilefuzz::emu::ptx {

// Where the other spaces lie among generic addresses.
constexpr u64 kSharedWindow = Memory::middle_of(1);
constexpr u64 kLocalWindow = Memory::middle_of(2);
constexpr u64 kVariablesAddress = Memory::middle_of(3);
constexpr u64 kArgumentsAddress = Memory::middle_of(4);
constexpr u64 kConstantsAddress = Memory::middle_of(5);

constexpr int kWarpgroupWarps = 4;

struct Warp;

// What an instruction does, for the lanes that are active and pass its guard.
using Execute = std::function<void(Warp& warp, u32 lanes)>;

// An agent that does asynchronous work in order. It gets its number when it is first used.
struct Engine {
  int agent = -1;

  int in(SharedRaces& races) { return agent < 0 ? agent = races.add_agent() : agent; }
};

// Work that each lane commits in groups, and waits for by their count.
class CommittedGroups {
 public:
  void clear() { groups_.clear(); }
  void commit(u32 lanes, u32 time) { groups_.push_back({.lanes = lanes, .time = time}); }
  // Leaves each lane's newest `left`, and returns the time of the newest of the others: zero if there are none.
  u32 wait(u32 lanes, u32 left);

 private:
  struct Group {
    u32 lanes;
    u32 time;
  };
  std::vector<Group> groups_;
};

struct NamedBarrier {
  u32 threads = 0;  // That have arrived.
  u32 voters = 0;
  u32 votes = 0;
  std::vector<Warp*> waiting;
  SharedRaces::Clock clock;
};

// A register of A, and what it held when a wgmma took it.
struct LentRegister {
  Lanes<u32> held;
  Value value;
  u32 time;
};

struct Warpgroup {
  int arrived = 0;  // Warps, at a wgmma.
  u32 site = 0;
  u32 last_product = 0;  // Its time.
  Engine tensor_core;
};

struct Cta {
  // The last tensor memory that was freed, unless some has been allocated since.
  struct Freed {
    int wave = -1;
    u32 address = 0;
    u32 time = 0;
  };

  u32 rank;
  TensorMemory tensor_memory;
  Freed freed;
  Dim3 id{};
  std::vector<Warp*> warps;
  u32 live_warps = 0;
  std::array<NamedBarrier, 16> barriers;
  std::array<Warpgroup, 8> warpgroups;
  Engine tensor_core;
};

// What is the same for all of a launch.
struct Grid {
  const Launch& launch;
  const Gpu& gpu;
  Dim3 cluster;
  Dim3 clusters;
  GlobalRaces& global;
  Backlog& backlog;
  TensorCore& tensor_core;

  [[nodiscard]] Dim3 first_cta_of(u64 index) const {
    const Dim3 place = place_in(clusters, index);
    return {place[0] * cluster[0], place[1] * cluster[1], place[2] * cluster[2]};
  }
};

struct Cluster {
  const Grid& grid;
  SharedMemory shared;
  Mbarriers mbarriers{shared};
  std::deque<Cta> ctas;
  SharedRaces::Clock barrier;         // What has been released to the cluster barrier.
  SharedRaces::Clock passed_barrier;  // The same, when it last opened.
  Actor actor;
  Random random{0};
  u32 start_time = 0;  // As the races count it.
  u64 clock = 0;
  i64 extra_cost = 0;             // Of instructions that are worth many.
  bool has_progressed = false;    // In a way that could end another warp's wait.
  bool has_listened = false;      // In this turn, to global memory.
  bool polls_global = false;      // And found there what it found before.
  bool has_heard_global = false;  // Ever.
};

struct Warp : Registers {
  Cluster* cluster = nullptr;
  Cta* cta = nullptr;
  u32 number = 0;  // In the CTA.
  int wave = 0;    // In the cluster.
  Paths paths;

  std::vector<std::byte> local;  // [lane][byte]
  UsedBytes used_local;          // Under a probe.

  // What starts afresh with each CTA.
  struct Waits {
    Gate warp_barrier;
    Gate named_barrier;
    bool is_at_named_barrier = false;
    u32 barrier_voters = 0;
    u32 barrier_votes = 0;
    u32 at_cluster_barrier = 0;
    u32 past_cluster_barrier = 0;
    Gate wgmma;
    Polls polls;
    CommittedGroups copies;
    CommittedGroups bulk_copies;
    CommittedGroups wgmmas;
    std::vector<LentRegister> lent;
    bool has_wgmma_fence = false;  // Since it last used a wgmma's result.
    u32 tensor_fence_time = 0;     // Of its last tcgen05.fence::after_thread_sync.
    u32 results_ready = 0;         // The time before which asynchronous writes of registers are over.
  } waits;
  // For each register that may be written asynchronously, when that was issued.
  std::vector<u32> issue_times;

  Engine copier;
  Engine bulk_copier;
  Engine tensor_loader;
  Engine tensor_storer;

  [[nodiscard]] SharedRaces& races() const { return cluster->shared.races; }
  [[nodiscard]] SharedMemory& shared() const { return cluster->shared; }
  [[nodiscard]] Reports& reports() const { return cluster->grid.global.memory.reports; }
  // One that the instruction in hand has with work that is still under way.
  void report_race(std::string_view memory, const std::string& what, const char* why) const;

  void report_missing_fence(std::string_view memory, const char* what, const char* why) const;

  // Starts an instruction's accesses: the warp's own, or those that it hands to an agent.
  void begin_access(SharedRaces::Mode mode = SharedRaces::Mode::plain) const { begin_access(mode, wave); }
  void begin_access(SharedRaces::Mode mode, int agent) const;
  void begin_access(const Semantics& semantics, Space space) const;
  // For a global access alone.
  void begin_global_access(const Semantics& semantics, int agent) const;
  void fence(Fence fence) const;
  void wait_for(Engine& engine, u32 time) const { races().learn(wave, engine.in(races()), time); }
  // All that the warp has done or seen, and what it has handed to `agent`.
  [[nodiscard]] SharedRaces::Clock release(int agent) const;

  // These throw Stop.
  [[nodiscard]] bool is_shared(Space space, u64 address) const;
  [[nodiscard]] u32 shared_address(Space space, u64 address) const;
  [[nodiscard]] u32 shared_address(const Address& a, int lane) const { return shared_address(a.space, get(a, lane)); }
  [[nodiscard]] Mbarrier& mbarrier(u32 address, int lane) const;
  [[nodiscard]] const std::byte* load(Space space, u64 address, u32 bytes, int lane);
  void store(Space space, u64 address, std::span<const std::byte> bytes, int lane);
  void require_whole(u32 lanes) const;
  // A value that all the lanes must give.
  [[nodiscard]] u64 uniform(Value value, u32 lanes) const;

 private:
  std::byte* local_at(u64 address, u32 bytes, Access access, int lane);
};

bool is_local(Space space, u64 address);

// Throws Stop, as hardware faults.
void check_alignment(u64 address, u64 alignment, int lane);

}  // namespace tilefuzz::emu::ptx
