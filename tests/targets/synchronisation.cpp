// Twenty kernels that synchronise their workgroups, half of them wrongly: see synchronisation.cu.
#include <tilefuzz/target.hpp>

namespace {

constexpr int kThreads = 128;
constexpr int64_t kSplits = 4;

void declare(tilefuzz::Declare& t) {
  t.archs({"sm_80+"});
  t.choice("a_type", {"f32"});
  t.choice("protocol", {"atomic_sum", "ticket", "ticket_of_warps", "turn", "turn_passed_on", "spin_lock", "stream_k",
                        "work_queue", "grid_barrier", "grid_barrier_reused"});
  t.choice("wrong", {0, 1});
  // So that all workgroups are resident at once.
  t.range("m", 1, 48);
  t.range("n", 1, 48);
  t.range("k", 1, 256);
}

void build(tilefuzz::Build& b) {
  b.file("synchronisation.cu");
  b.define("PROTOCOL", b.text("protocol"));
  b.define("WRONG", b.integer("wrong"));
}

void run(tilefuzz::Run& r) {
  const int64_t tiles = (r.integer("m * n") + kThreads - 1) / kThreads;
  const struct {
    void *a, *b, *d, *partials, *flags;
    int m, n, k;
  } problem{r.data("a"),
            r.data("b"),
            r.data("d"),
            r.upload_writable("partials", std::vector<float>(kSplits * tiles * kThreads)),
            r.upload_writable("flags", std::vector<int>(kSplits * tiles)),
            static_cast<int>(r.integer("m")),
            static_cast<int>(r.integer("n")),
            static_cast<int>(r.integer("k"))};
  r.launch("gemm", {kSplits, tiles}, kThreads, 0, problem);
}

}  // namespace

TILEFUZZ_TARGET(declare, build, run)
