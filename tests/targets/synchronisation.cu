// Split-K in f32, with each of the usual ways to join the splits. PROTOCOL names one, and WRONG breaks it.
// Every wait is bounded, so that a wrong one cannot hold a GPU.
#define DEVICE static __attribute__((device, always_inline)) inline

constexpr int kThreads = 128;
constexpr int kSplits = 4;
constexpr int kPatience = 1 << 20;

struct Problem {
  const float* a;
  const float* b;
  float* d;
  float* partials;  // [split][output], zeroed.
  int* flags;       // [tile][split], zeroed.
  int m, n, k;
};

#define SPECIAL(name, text)                       \
  DEVICE int name() {                             \
    int value;                                    \
    asm("mov.u32 %0, %%" text ";" : "=r"(value)); \
    return value;                                 \
  }
SPECIAL(thread, "tid.x")
SPECIAL(split, "ctaid.x")
SPECIAL(tile, "ctaid.y")
SPECIAL(tiles, "nctaid.y")

DEVICE void barrier() { asm volatile("bar.sync 0;" ::: "memory"); }
DEVICE void fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
DEVICE void publish(int* flag, int value) {
  asm volatile("st.release.gpu.b32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}
DEVICE void add(float* sum, float value) { asm volatile("red.add.f32 [%0], %1;" ::"l"(sum), "f"(value) : "memory"); }

DEVICE int peek(const int* flag) {
  int value;
  asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}

DEVICE int increment(int* counter) {
  int old;
  asm volatile("atom.acq_rel.gpu.add.s32 %0, [%1], 1;" : "=r"(old) : "l"(counter) : "memory");
  return old;
}

DEVICE bool try_lock(int* lock) {
  int old;
  asm volatile("atom.acquire.gpu.cas.b32 %0, [%1], 0, 1;" : "=r"(old) : "l"(lock) : "memory");
  return old == 0;
}

// Thread 0 waits, and the others wait for it.
template <class Condition>
DEVICE void wait_until(Condition holds) {
  for (int tries = 0; thread() == 0 && tries < kPatience && !holds();) ++tries;
  barrier();
}

DEVICE int from_thread_0(int value) {
  static __attribute__((shared)) int room;
  barrier();
  if (thread() == 0) room = value;
  barrier();
  return room;
}

DEVICE int output() { return tile() * kThreads + thread(); }
DEVICE int* flag(const Problem& p, int index = 0) { return &p.flags[tile() * kSplits + index]; }
DEVICE float& partial(const Problem& p, int index) { return p.partials[index * tiles() * kThreads + output()]; }

DEVICE float product(const Problem& p, int part = split()) {
  float sum = 0;
  for (int k = part; k < p.k && output() < p.m * p.n; k += kSplits) {
    sum += p.a[output() / p.n * p.k + k] * p.b[k * p.n + output() % p.n];
  }
  return sum;
}

DEVICE void store(const Problem& p, float value) {
  if (output() < p.m * p.n) p.d[output()] = value;
}

DEVICE float total(const Problem& p) { return partial(p, 0) + partial(p, 1) + partial(p, 2) + partial(p, 3); }

DEVICE bool is_last(int* counter) { return from_thread_0(thread() == 0 ? increment(counter) : 0) == kSplits - 1; }

DEVICE void finish_sum(const Problem& p) {
  barrier();
  if (is_last(flag(p, 1))) store(p, partial(p, 0));
}

// Wrong: the sum is no atomic.
DEVICE void atomic_sum(const Problem& p) {
  if (WRONG) {
    partial(p, 0) += product(p);
  } else {
    add(&partial(p, 0), product(p));
  }
  finish_sum(p);
}

// Wrong: the ticket is taken before the work.
DEVICE void ticket(const Problem& p) {
  const bool was_last = WRONG && is_last(flag(p));
  partial(p, split()) = product(p);
  fence();
  barrier();
  if (WRONG ? was_last : is_last(flag(p))) store(p, total(p));
}

// Wrong: thread 0 takes the ticket without waiting for the other warps.
DEVICE void ticket_of_warps(const Problem& p) {
  partial(p, split()) = product(p);
  fence();
  if (!WRONG) barrier();
  if (is_last(flag(p))) store(p, total(p));
}

// Wrong: a split waits for the turn before its own.
DEVICE void turn(const Problem& p) {
  const float sum = product(p);
  wait_until([&] { return peek(flag(p)) >= split() - WRONG; });
  partial(p, 0) += sum;
  if (split() == kSplits - 1) store(p, partial(p, 0));
  barrier();
  if (thread() == 0) increment(flag(p));
}

// Wrong: the turn is passed on before the work.
DEVICE void turn_passed_on(const Problem& p) {
  wait_until([&] { return peek(flag(p)) == split(); });
  if (WRONG && thread() == 0) publish(flag(p), split() + 1);
  partial(p, 0) += product(p);
  if (split() == kSplits - 1) store(p, partial(p, 0));
  barrier();
  if (!WRONG && thread() == 0) publish(flag(p), split() + 1);
}

// Wrong: the test and the set are two accesses.
DEVICE void spin_lock(const Problem& p) {
  const float sum = product(p);
  wait_until([&] { return WRONG ? peek(flag(p)) == 0 : try_lock(flag(p)); });
  if (WRONG && thread() == 0) publish(flag(p), 1);
  partial(p, 0) += sum;
  barrier();
  if (thread() == 0) publish(flag(p), 0);
  finish_sum(p);
}

// Wrong: the owner of the tile waits only for its first helper.
DEVICE void stream_k(const Problem& p) {
  partial(p, split()) = product(p);
  barrier();
  if (split() > 0) {
    if (thread() == 0) publish(flag(p, split()), 1);
    return;
  }
  for (int helper = 1; helper < (WRONG ? 2 : kSplits); ++helper) wait_until([&] { return peek(flag(p, helper)) == 1; });
  store(p, total(p));
}

// Wrong: the head of the queue is read, and then written.
DEVICE void work_queue(const Problem& p) {
  for (int taken = 0; taken < kSplits; ++taken) {
    int head = 0;
    if (thread() == 0) head = WRONG ? peek(flag(p)) : increment(flag(p));
    const int part = from_thread_0(head);
    if (part >= kSplits) break;
    if (WRONG && thread() == 0) publish(flag(p), part + 1);
    add(&partial(p, 0), product(p, part));
  }
  finish_sum(p);
}

DEVICE void meet(const Problem& p, int arrivals) {
  barrier();
  if (thread() == 0) increment(p.flags);
  wait_until([&] { return peek(p.flags) >= arrivals; });
}

// Wrong: it waits for too few workgroups.
DEVICE void grid_barrier(const Problem& p) {
  partial(p, split()) = product(p);
  meet(p, WRONG ? kSplits - 1 : kSplits * tiles());
  if (split() == 0) store(p, total(p));
}

// Wrong: the second barrier waits for the count of the first.
DEVICE void grid_barrier_reused(const Problem& p) {
  meet(p, kSplits * tiles());
  partial(p, split()) = product(p);
  meet(p, (WRONG ? 1 : 2) * kSplits * tiles());
  if (split() == 0) store(p, total(p));
}

extern "C" __attribute__((global)) void gemm(Problem p) { PROTOCOL(p); }
