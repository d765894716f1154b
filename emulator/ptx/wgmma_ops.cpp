// A warpgroup's matrix product (PTX ISA, 9.7.15). It runs once all four warps have reached it.
#include "emulator/ptx/descriptor.h"
#include "emulator/ptx/fragments.h"
#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {
namespace {

constexpr int kWarpRows = 16;

Warpgroup& warpgroup_of(const Warp& w) { return w.cta->warpgroups[w.number / kWarpgroupWarps]; }

// A write of the value that a register already held is harmless.
void take_back_registers(Warp& w) {
  for (const LentRegister& lent : w.waits.lent) {
    if (w.row<u32>(lent.value) == lent.held) continue;
    w.report_race("registers", "the warp has changed a wgmma's A before any wgmma.wait_group covered it",
                  "A wgmma reads its registers at any time until it is waited for, so it may get the new values.");
  }
  std::erase_if(w.waits.lent, [&](const LentRegister& lent) { return lent.time <= w.waits.results_ready; });
}

class Wgmma {
 public:
  explicit Wgmma(Decoder& d) : shape_(d.shape()), sum_type_(d.type()), a_type_(d.type()), b_type_(d.type()) {
    d.require_feature(Feature::wgmma);
    d.converge();
    d_ = d.results(0);
    d.require(shape_[0] == 64 && shape_[1] % 8 == 0 && shape_[2] * a_type_.bits == 256 &&
              a_type_.bits == b_type_.bits && a_type_.bits >= 8 &&
              std::ssize(d_.values) * 64 == shape_[1] * sum_type_.bits);
    if (d.operand(1).kind == Node::Kind::list) {
      a_registers_ = d.sources(1);
      d.require(a_registers_.size() == 4);
    } else {
      a_descriptor_ = d.source(1, kB64);
    }
    b_descriptor_ = d.source(2, kB64);
    adds_ = d.predicate(d.operand(3));
    if (a_type_.is_real()) negates_ = {d.immediate(4) != 1, d.immediate(5) != 1};
    if (a_type_.bits == 16)
      is_k_major_ = {!a_registers_.empty() || d.immediate(6) == 0, d.immediate(d.operands() - 1) == 0};

    arithmetic_ = {.sum = sum_of(sum_type_), .saturates = d.take("satfinite")};
    if (a_type_.bits == 8) arithmetic_.grid_bits = arithmetic_.result_bits = 13;
  }

  void operator()(Warp& w, u32 lanes) const {
    w.require_whole(lanes);
    const size_t first = w.number - w.number % kWarpgroupWarps;
    if (first + kWarpgroupWarps > w.cta->warps.size()) illegal("wgmma needs a whole warpgroup of 128 threads");
    const std::span warps = std::span(w.cta->warps).subspan(first, kWarpgroupWarps);
    Warpgroup& group = warpgroup_of(w);
    if (w.waits.wgmma.enter(0) == 0 && w.waits.wgmma.enter(lanes) != 0) {
      if (group.arrived > 0 && group.site != w.paths.site()) illegal("the warps of a warpgroup are at different wgmma");
      if (!w.waits.has_wgmma_fence) {
        w.report_missing_fence("registers",
                               "no wgmma.fence lies between the warp's own use of registers and this wgmma",
                               "The PTX ISA asks for one, though ptxas may add it.");
      }
      group.site = w.paths.site();
      w.cluster->has_progressed = true;
      if (++group.arrived == kWarpgroupWarps) {
        multiply(w, warps);
        group.arrived = 0;
        group.last_product = w.races().tick();
        for (Warp* warp : warps) warp->waits.wgmma.open();
      }
    }
    w.waits.wgmma.pass(w.paths, lanes);
  }

 private:
  [[nodiscard]] Descriptor::Elements elements(int operand) const {
    return {.bytes = static_cast<u32>(a_type_.bits / 8), .is_k_major = is_k_major_[operand]};
  }

  void multiply(const Warp& last, std::span<Warp* const> warps) const {
    const auto [m, n, k] = shape_;
    Cluster& cluster = *last.cluster;
    TensorCore& core = cluster.grid.tensor_core;
    SharedRaces& races = last.races();
    const int agent = warpgroup_of(last).tensor_core.in(races);
    const u64 b_bits = last.uniform(b_descriptor_, kAllLanes);

    // Every warp reads all of B, and its own rows of A.
    std::array<std::byte, size_t{256} * kLineBytes> b;
    races.begin(races.meet(warps[0]->wave, kWarpgroupWarps), last.paths.site(), SharedRaces::Mode::queued, agent);
    races.read_through_proxy();
    Descriptor::of_wgmma(b_bits).read(cluster.shared, last.cta->rank, elements(1), 0,
                                      std::span(b).first(n * kLineBytes));
    core.b.read(b_type_, n, k, b.data(), negates_[1]);
    core.prepare(arithmetic_);

    for (Warp* warp : warps) {
      if (warp->get(b_descriptor_, 0) != b_bits) illegal("the warps of a warpgroup give different descriptors of B");
      std::array<u32, kWarpRows * kLineBytes / 4> a;
      if (a_registers_.empty()) {
        races.begin(warp->wave, last.paths.site(), SharedRaces::Mode::queued, agent);
        races.read_through_proxy();
        Descriptor::of_wgmma(warp->get(a_descriptor_, 0))
            .read(cluster.shared, last.cta->rank, elements(0), warp->number % kWarpgroupWarps * kWarpRows,
                  std::as_writable_bytes(std::span(a)));
      } else {
        gather_operand(*warp, a_registers_, kWarpRows, a);
        for (const Value value : a_registers_)
          warp->waits.lent.push_back({.held = warp->row<u32>(value), .value = value, .time = races.tick()});
      }
      core.a.read(a_type_, kWarpRows, k, bytes_of(a), negates_[0]);

      std::array<u32, size_t{kWarpRows} * 256> buffer;
      const std::span sums = std::span(buffer).first(size_t{kWarpRows} * n);
      if (warp->test(adds_) != 0) {
        gather_sums(*warp, d_.values, kWarpRows, sums);
      } else {
        std::ranges::fill(sums, 0);
      }
      for (int row = 0; row < kWarpRows; ++row) core.accumulate(row, 0, sums.subspan(static_cast<size_t>(row) * n, n));
      scatter_sums(*warp, d_.values, kWarpRows, sums);
      d_.mark(*warp, races.tick());
    }
    cluster.extra_cost += m * n * k / 256;
  }

  std::array<int, 3> shape_;
  Scalar sum_type_;
  Scalar a_type_;
  Scalar b_type_;
  Results d_;
  std::vector<Value> a_registers_;
  Value a_descriptor_;
  Value b_descriptor_;
  Predicate adds_;
  std::array<bool, 2> negates_{};
  std::array<bool, 2> is_k_major_{true, true};
  Arithmetic arithmetic_;
};

}  // namespace

void add_wgmma_ops(Opcodes& table) {
  table["wgmma.mma_async"] = [](Decoder& d) { return Wgmma(d); };
  table["wgmma.fence"] = [](Decoder& d) {
    d.converge();
    return [](Warp& w, u32) { w.waits.has_wgmma_fence = true; };
  };
  table["wgmma.commit_group"] = [](Decoder& d) {
    d.converge();
    return [](Warp& w, u32) { w.waits.wgmmas.commit(1, w.races().tick()); };
  };
  table["wgmma.wait_group"] = [](Decoder& d) {
    d.converge();
    return [left = d.immediate(0)](Warp& w, u32) {
      w.waits.results_ready = std::max(w.waits.results_ready, w.waits.wgmmas.wait(1, left));
      take_back_registers(w);
      w.wait_for(warpgroup_of(w).tensor_core, w.waits.results_ready);
      // A product that is over was reached by all four warps. CUTLASS has one of them release a stage for the others.
      const u32 first = w.number - w.number % kWarpgroupWarps;
      for (u32 other = first; other < std::min<size_t>(first + kWarpgroupWarps, w.cta->warps.size()); ++other)
        w.races().learn(w.wave, w.cta->warps[other]->wave,
                        std::min(w.waits.results_ready, warpgroup_of(w).last_product));
    };
  };
}

}  // namespace tilefuzz::emu::ptx
