// Each kernel here is right, and goes wrong in one way when a piece of it is changed.
#include <fmt/format.h>

#include <cstring>
#include <numeric>

#include "emulator/ptx/tensor_map.h"
#include "tests/unit/small_ptx.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

struct Slip {
  std::string right;
  std::string wrong;
  Kind kind;
  std::string phrase;
};

void check_slips(const std::string& body, PtxRun how, const std::vector<Slip>& slips) {
  for (how.seed = 0; how.seed < 8; ++how.seed) {
    const Result clean = result_of_ptx(body, how);
    CAPTURE(how.seed, clean.reason, clean.detail);
    REQUIRE(clean.status == Status::passed);
    for (const Slip& slip : slips) {
      std::string changed = body;
      CAPTURE(slip.right, slip.wrong);
      const Result result = result_of_ptx(changed.replace(body.find(slip.right), slip.right.size(), slip.wrong), how);
      REQUIRE_THAT(result.reason, CONTAINS(slip.phrase));
      REQUIRE(result.kind == slip.kind);
    }
  }
}

// The body has no hazard. With `right` replaced it still runs, and has one.
void check_hazard(std::string body, PtxRun how, const std::string& right, const std::string& wrong,
                  const std::string& phrase) {
  std::vector<std::string> hazards;
  how.hazards = &hazards;
  CAPTURE(right, wrong);
  REQUIRE(result_of_ptx(body, how).reason.empty());
  CAPTURE(hazards);
  REQUIRE(hazards.empty());
  REQUIRE(result_of_ptx(body.replace(body.find(right), right.size(), wrong), how).reason.empty());
  REQUIRE(!hazards.empty());
  CHECK_THAT(hazards[0], CONTAINS(phrase));
}

}  // namespace

TEST_CASE("lanes that pass values through shared memory need a __syncwarp") {
  const std::string body =
      R"(st.shared.b32 [%mine], %t; bar.warp.sync -1; xor.b32 %r1, %mine, 4; ld.shared.b32 %r2, [%r1];
    bar.warp.sync 0xffffffff; st.shared.b32 [%mine], %r2;)";
  check_hazard(body, {}, "bar.warp.sync -1;", "", "which lane 1 of its warp writes");
  check_hazard(body, {}, "bar.warp.sync 0xffffffff;", "", "which lane 1 of its warp reads");
}

TEST_CASE("wgmma needs a fence for its registers, and one for what threads have stored") {
  const std::string body = R"(st.shared.b32 [%mine], 0; fence.proxy.async; bar.sync 0;
    shr.u32 %r4, %smem, 4; cvt.u64.u32 %rd2, %r4; wgmma.fence.sync.aligned;
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r6, %r7, %r8, %r9}, %rd2, %rd2, 0, 1, 1, 0, 0;
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)";
  check_hazard(body, {.threads = 128}, "fence.proxy.async;", "", "with no fence.proxy.async between them");
  check_hazard(body, {.threads = 128}, "wgmma.fence.sync.aligned;", "", "no wgmma.fence");
}

// An H200 gives wrong results for such a kernel of TileLang's, and right ones with the fence, or a later arrival.
TEST_CASE("TMA may overtake a read whose result has not been used") {
  const std::string refill = R"(@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%bar+8], 128;
    @%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%mine+128], [%data], 128, [%bar+8];
    WAIT(%bar+8, 0))";
  const auto body = [](const std::string& between, const std::string& producer) {
    return R"(st.shared.b32 [%mine], 7; @%p0 mbarrier.init.shared.b64 [%bar], 32;
      @%p0 mbarrier.init.shared.b64 [%bar+8], 1; fence.proxy.async; bar.sync 0; setp.eq.u32 %p1, %warp, 0; @%p1 bra fill;
      ld.shared.b32 %r1, [%mine]; mov.b32 %r2, %r1; )" +
           between + R"( mbarrier.arrive.shared.b64 _, [%bar]; st.global.b32 [%own], %r2; bra end;
      fill: WAIT(%bar, 0) )" +
           producer + " end:";
  };
  const auto check_needs = [&](const std::string& between) {
    check_slips(body(between, refill), {.threads = 64}, {{between, "", Kind::race, "before that has been waited for"}});
  };
  check_needs("fence.proxy.async.shared::cta;");
  check_needs("add.u32 %r2, %r2, 1;");
  check_slips(body("", "st.shared.b32 [%mine+128], 1;"), {.threads = 64}, {});
}

TEST_CASE("a flag in shared memory orders only what came before it") {
  check_slips(R"(@%p0 st.shared.b32 [%bar], 0; bar.sync 0; setp.eq.u32 %p1, %t, 32;
    @%p0 st.shared.b32 [%smem], 5; @%p0 st.release.cta.shared.b32 [%bar], 1; @!%p1 bra end;
    again: ld.acquire.cta.shared.b32 %r1, [%bar]; setp.eq.u32 %p2, %r1, 0; @%p2 bra again;
    ld.shared.b32 %r2, [%smem]; end:)",
              {.threads = 64},
              {{"st.shared.b32 [%smem], 5; @%p0 st.release.cta.shared.b32 [%bar], 1;",
                "st.release.cta.shared.b32 [%bar], 1; @%p0 st.shared.b32 [%smem], 5;", Kind::race,
                "offset 0 of shared memory"}});
}

TEST_CASE("a poll that gives up is no hang, and one that never does is") {
  const std::string poll = R"(@%p0 mbarrier.init.shared.b64 [%bar], 1; bar.sync 0; mov.u32 %r1, 0;
    again: mbarrier.try_wait.parity.shared.b64 %p1, [%bar], 0; add.u32 %r1, %r1, 1; setp.lt.and.u32 %p2, %r1, 20000, !%p1; @%p2 bra again;)";
  check_slips(poll, {}, {{"%r1, %r1, 1", "%r1, %r1, 0", Kind::hang, "can never be passed"}});
}

TEST_CASE("cp.async needs its wait, and a barrier after it") {
  check_slips(R"(cp.async.ca.shared.global [%mine], [%own], 4; cp.async.commit_group; cp.async.commit_group;
    cp.async.wait_group 1; bar.sync 0; ld.shared.b32 %r1, [%smem];)",
              {.device = "emu:sm_80", .threads = 64},
              {{"wait_group 1", "wait_group 2", Kind::race, "before that has been waited for"},
               {"bar.sync 0;", "", Kind::race, "offset 0 of shared memory"},
               {"[%smem]", "[%smem+2]", Kind::crash, "not aligned to 4 bytes"},
               {"[%smem]", "[%smem+20000]", Kind::out_of_bounds, "which has 16448 bytes"},
               {"[%own]", "[%own+4096]", Kind::out_of_bounds, "of data, which has 4096 bytes"},
               {"bar.sync 0;", "bar.sync %warp;", Kind::hang, "can never be passed"}});
}

TEST_CASE("an endless loop is a hang, though its lanes part and meet in every round") {
  const Result result = result_of_ptx("again: @%p0 bra past; add.u32 %r1, %warp, 1; past: bra again;");
  CHECK(result.kind == Kind::hang);
  CHECK_THAT(result.reason, CONTAINS("was still running"));
}

TEST_CASE("a bulk copy needs its mbarrier") {
  check_slips(R"(@%p0 mbarrier.init.shared.b64 [%bar], 1; bar.sync 0;
    @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 256;
    @%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%smem], [%data], 256, [%bar];
    WAIT(%bar, 0) ld.shared.b32 %r1, [%mine]; bar.sync 1;
    @%p0 cp.async.bulk.global.shared::cta.bulk_group [%data], [%smem], 256; cp.async.bulk.commit_group;
    cp.async.bulk.wait_group.read 0; @%p0 st.shared.b32 [%smem], 5;)",
              {.threads = 64},
              {{"WAIT(%bar, 0)", "WAIT(%bar, 1)", Kind::race, "of shared memory"},
               {"[%bar], 256", "[%bar], 512", Kind::hang, "can never be passed"},
               {"[%bar], 256", "[%bar], 0", Kind::race, "of shared memory"},
               {"bar.sync 0;", "", Kind::race, "offset 16384 of shared memory"},
               {"read 0", "read 1", Kind::race, "before that has been waited for"}});
}

TEST_CASE("bytes that a thread completes by hand pass on the stores before them") {
  const std::string store = "@%p0 st.shared.b32 [%smem], 5; fence.acq_rel.cluster;";
  const std::string complete = "@%p0 mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [%bar], 16;";
  check_slips(R"(@%p0 mbarrier.init.shared.b64 [%bar], 1; bar.sync 0;
    @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 16;)" +
                  store + complete + "WAIT(%bar, 0) ld.shared.b32 %r1, [%smem];",
              {.threads = 64}, {{store + complete, complete + store, Kind::race, "of shared memory"}});
}

TEST_CASE("wgmma's registers and its shared memory are off limits until its wait") {
  check_slips(R"(st.shared.b32 [%mine], 0; bar.sync 0; shr.u32 %r4, %smem, 4; cvt.u64.u32 %rd2, %r4;
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r6, %r7, %r8, %r9}, %rd2, %rd2, 0, 1, 1, 0, 0;
    wgmma.commit_group.sync.aligned; mov.b32 %r5, %r6; wgmma.wait_group.sync.aligned 0; st.global.b32 [%own], %r5;)",
              {.threads = 128},
              {{"aligned 0", "aligned 1", Kind::race, "before any wgmma.wait_group"},
               {"mov.b32 %r5, %r6;", "st.shared.b32 [%mine], 1;", Kind::race, "before that has been waited for"},
               {"bar.sync 0;", "", Kind::race, "with no barrier between them"}});
}

TEST_CASE("the registers of a wgmma's A must keep their values until its wait") {
  check_slips(R"(st.shared.b32 [%mine], 0; bar.sync 0; shr.u32 %r4, %smem, 4; cvt.u64.u32 %rd2, %r4; mov.b32 %r5, 0;
    wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r6, %r7, %r8, %r9}, {%r5, %r5, %r5, %r5}, %rd2, 0, 1, 1, 0;
    wgmma.commit_group.sync.aligned; mov.u32 %r5, 0; wgmma.wait_group.sync.aligned 0; mov.b32 %r5, 1;
    wgmma.wait_group.sync.aligned 0; st.global.b32 [%own], %r6;)",
              {.threads = 128},
              {{"mov.u32 %r5, 0", "mov.u32 %r5, 2", Kind::race, "changed a wgmma's A"},
               {"aligned 0", "aligned 1", Kind::race, "changed a wgmma's A"}});
}

TEST_CASE("tensor memory's rules, which ptxas does not check") {
  const std::string free = "@%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r5, 64;";
  const std::string body = R"(setp.eq.u32 %p1, %warp, 0; st.shared.b32 [%mine], 0; fence.proxy.async;
    @%p0 mbarrier.init.shared.b64 [%bar], 1;
    @%p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%bar+8], 64; bar.sync 0; ld.shared.b32 %r5, [%bar+8];
    shr.u32 %r4, %smem, 4; cvt.u64.u32 %rd2, %r4; or.b64 %rd2, %rd2, 0x400000000000;
    @%p0 tcgen05.mma.cta_group::1.kind::f16 [%r5], %rd2, %rd2, 0x08100010, 0;
    @%p0 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%bar]; WAIT(%bar, 0)
    tcgen05.fence::after_thread_sync;
    mad.lo.u32 %r6, %warp, 0x200000, %r5; tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r9}, [%r6];
    tcgen05.wait::ld.sync.aligned; bar.sync 1;)" +
                           free;
  const PtxRun how{.device = "emu:sm_100a", .threads = 128};
  // A B200 ran these, in the records of Knarf04/warplens.
  check_hazard(body, how, "[%bar+8], 64", "[%bar+8], 48", "not 48");
  check_hazard(body, how, "@%p1 tcgen05.alloc",
               "@%p1 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned; @%p1 tcgen05.alloc",
               "after relinquish_alloc_permit");
  check_hazard(body, how, free, "setp.lt.u32 %p1, %warp, 2;" + free, "two warps free the same columns");
  check_hazard(body, how, "tcgen05.fence::after_thread_sync;", "", "no tcgen05.fence::after_thread_sync");
  check_slips(body, how,
              {{free, "", Kind::illegal_instruction, "64 columns of tensor memory never freed"},
               {free, free + free, Kind::out_of_bounds, "not all of which CTA 0 has allocated"},
               {"0x08100010", "0x08120010", Kind::out_of_bounds, "of tensor memory"},
               {"0x08100010", "0x06100010", Kind::illegal_instruction, "has the shape 96 x 64"},
               {"0x400000000000", "0", Kind::illegal_instruction, "does not hold 1 in bits 46 to 48"},
               {"0x200000", "0x100000", Kind::out_of_bounds, "reaches for lanes"},
               {"0x200000", "0x800000", Kind::out_of_bounds, "reaches for lanes"},
               {"[%bar+8], 64", "[%bar+8], 16", Kind::illegal_instruction, "not 16"},
               {"WAIT(%bar, 0)", "", Kind::race, "of tensor memory"},
               {"tcgen05.wait::ld.sync.aligned;", "", Kind::race, "of tensor memory"},
               {"mma.cta_group::1", "mma.cta_group::2", Kind::illegal_instruction, "needs a cluster with a pair"}});
  CHECK_THAT(result_of_ptx("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;").reason,
             CONTAINS("sm_90 does not have"));
}

TEST_CASE("two warps may store to one cell of tensor memory, and must wait for their stores") {
  check_slips(R"(setp.eq.u32 %p1, %warp, 0;
    @%p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%bar], 32; bar.sync 0; ld.shared.b32 %r5, [%bar];
    and.b32 %r1, %warp, 3; mad.lo.u32 %r6, %r1, 0x200000, %r5; tcgen05.st.sync.aligned.32x32b.x1.b32 [%r6], {%r1};
    tcgen05.wait::st.sync.aligned; bar.sync 0; @%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r5, 32;)",
              {.device = "emu:sm_100a", .threads = 256},
              {{"tcgen05.wait::st.sync.aligned;", "", Kind::race, "of tensor memory"}});
}

TEST_CASE("a pair of CTAs allocates tensor memory only once each knows that the other has started") {
  const std::string sync = "barrier.cluster.arrive; barrier.cluster.wait;";
  const std::string allocate = R"(
    @%p1 tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [%bar], 32; bar.sync 1; ld.shared.b32 %r5, [%bar];)";
  const std::string free = sync + "@%p1 tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r5, 32;";
  const std::string first = "setp.eq.u32 %p1, %warp, 0;";
  const PtxRun how{.device = "emu:sm_100a", .threads = 64, .ctas = 2};
  const std::string phrase = "which may not have started";
  check_hazard(first + sync + allocate + free, how, sync, "", phrase);
  check_hazard(first + sync + allocate + free, how, sync, "bar.sync 0;", phrase);
  // The other warp waits, and passes the news on.
  check_hazard(first + "barrier.cluster.arrive; @!%p1 barrier.cluster.wait; bar.sync 0;" + allocate +
                   "@%p1 barrier.cluster.wait;" + free,
               how, "bar.sync 0;", "", phrase);
}

TEST_CASE("the CTAs of a cluster reach each other's shared memory, between barriers") {
  const std::string sync = "barrier.cluster.arrive; barrier.cluster.wait;";
  const std::string body =
      "add.u32 %r1, %rank, 7; st.shared.b32 [%mine], %r1; " + sync +
      R"(xor.b32 %r2, %rank, 1; mapa.shared::cluster.u32 %r3, %mine, %r2; ld.shared::cluster.b32 %r4, [%r3];
    mad.wide.u32 %rd1, %rank, 4, %data; @%p0 st.global.b32 [%rd1], %r4;)";
  CHECK(run_ptx(body + sync, {0, 0}, {.ctas = 2}) == std::vector<uint32_t>{8, 7});
  check_slips(body + sync + " ", {.ctas = 2},
              {{sync + " ", "", Kind::out_of_bounds, "after that CTA has exited"},
               {sync, "", Kind::race, "'s shared memory"},
               {"%rank, 1;", "%rank, 2;", Kind::out_of_bounds, "in a cluster of 2"}});
}

// As a B200 did, in the records of Knarf04/warplens.
TEST_CASE("a TMA store is clipped at the far edge, and may not start before the near one") {
  std::vector<uint32_t> data(1024);
  const std::array<uint64_t, 2> extents{4, 2};
  const std::array<uint64_t, 1> strides{16};
  const std::array box{4U, 2U};
  const std::array steps{1U, 1U};
  REQUIRE(emu::ptx::encode_tensor_map(&data[512], 2, 2, std::bit_cast<void*>(emulated_data_address()), extents.data(),
                                      strides.data(), box.data(), steps.data(), 0, 0, 0, 0) == 0);
  const auto store_at_row = [&](int row) {
    return run_ptx(fmt::format(R"(st.shared.b32 [%mine], 7; bar.sync 0; add.u64 %rd1, %data, 2048;
      @%p0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%rd1, {{0, {}}}], [%smem];
      cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)",
                               row),
                   data);
  };
  CHECK(std::ranges::count(std::span<const uint32_t>(store_at_row(1)).first(16), 7) == 4);
  CHECK_THROWS_WITH(store_at_row(-1), CONTAINS("a TMA store starts at a negative coordinate"));
}

TEST_CASE("TMA's NaN is 0x7ff7, as a B200's is") {
  std::vector<uint32_t> data(1024, 5);
  const std::array<uint64_t, 1> extents{4};
  const std::array box{8U};
  const std::array steps{1U};
  REQUIRE(emu::ptx::encode_tensor_map(&data[512], 7, 1, std::bit_cast<void*>(emulated_data_address()), extents.data(),
                                      nullptr, box.data(), steps.data(), 0, 0, 0, 1) == 0);
  data = run_ptx(R"(@%p0 mbarrier.init.shared.b64 [%bar], 1; bar.sync 0; add.u64 %rd1, %data, 2048;
    @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 32;
    @%p0 cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%smem], [%rd1, {0}], [%bar];
    WAIT(%bar, 0) ld.shared.b32 %r1, [%mine]; st.global.b32 [%own], %r1;)",
                 data, {.threads = 8});
  CHECK(data[3] == 5);
  CHECK(data[4] == 0x7ff77ff7);
}

TEST_CASE("a tensor map may have the hardware's layout, as CuTe DSL's host code writes it") {
  // f16, 200 x 136 x 2, with a box of 64 x 128 x 1 and a swizzle of 128 bytes.
  const std::array<uint32_t, 32> words{0x1000, 0x880, 0x46320, 25, 3400, 0, 0, 0, 199, 135, 1, 0, 0, 63U << 24, 127};
  const auto map = emu::ptx::TensorMap::read(std::as_bytes(std::span(words)).data());
  CHECK(map.find_fault().empty());
  CHECK(map.element == emu::ptx::TensorMap::Element::f16);
  CHECK(map.extents == std::array<uint32_t, 5>{200, 136, 2, 1, 1});
  CHECK(map.box == std::array<uint32_t, 5>{64, 128, 1, 1, 1});
  CHECK(map.strides == std::array<uint64_t, 4>{400, 54400, 0, 0});
  CHECK(map.swizzle_mode == 3);
}

TEST_CASE("only the lanes in its mask may run elect.sync") {
  check_slips("setp.lt.u32 %p1, %t, 16; @%p1 elect.sync _|%p2, 0xffff;", {},
              {{"@%p1 elect", "elect", Kind::illegal_instruction, "whose mask leaves it out"}});
}

TEST_CASE("match gives the lanes that hold a value") {
  const auto match = [](const std::string& line) {
    return run_ptx("div.u32 %r1, %t, 8; mov.b64 %rd1, {0, %r1}; mov.pred %p1, 0; " + line +
                       "; @%p1 not.b32 %r2, %r2; st.global.b32 [%own], %r2;",
                   std::vector<uint32_t>(32))[9];
  };
  CHECK(match("match.any.sync.b64 %r2, %rd1, -1") == 0xff00);
  CHECK(match("match.all.sync.b32 %r2|%p1, %r1, -1") == 0);
  CHECK(match("shl.b32 %r3, %r1, 3; shl.b32 %r3, 0xff, %r3; match.all.sync.b32 %r2|%p1, %r1, %r3") == ~0xff00U);
}

TEST_CASE("TMA fills a box with the manual's swizzles, and with zeros past the tensor's end") {
  constexpr uint64_t kColumns = 36;
  constexpr uint64_t kRows = 7;
  for (int mode = 0; mode < 4; ++mode) {
    const uint32_t width = 4U << mode;
    std::vector<uint32_t> data(1024);
    std::iota(data.begin(), data.end(), 0);
    const std::array extents{kColumns - 1, kRows};
    const std::array strides{4 * kColumns};
    const std::array box{width, 8U};
    const std::array steps{1U, 1U};
    void* tensor = std::bit_cast<void*>(emulated_data_address());
    REQUIRE(emu::ptx::encode_tensor_map(&data[512], 2, 2, tensor, extents.data(), strides.data(), box.data(),
                                        steps.data(), 0, mode, 0, 0) == 0);
    const std::vector<uint32_t> seen = run_ptx(fmt::format(R"(@%p0 mbarrier.init.shared.b64 [%bar], 1; bar.sync 0;
      @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%bar], {}; add.u64 %rd1, %data, 2048;
      @%p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%smem], [%rd1, {{4, 0}}], [%bar];
      WAIT(%bar, 0) ld.shared.b32 %r1, [%mine]; st.global.b32 [%own], %r1;)",
                                                           32 * width),
                                               data, {.threads = 8 * width});
    for (uint32_t i = 0; i < 8 * width; ++i) {
      const uint32_t row = i / width;
      const uint32_t column = 4 + ((i % width / 4) ^ (i / 32 % (width / 4))) * 4 + i % 4;
      CAPTURE(mode, i);
      REQUIRE(seen[i] == (row < kRows && column < kColumns - 1 ? row * kColumns + column : 0));
    }
    const std::array too_wide{2 * width + 1, 8U};
    CHECK(emu::ptx::encode_tensor_map(&data[512], 2, 2, tensor, extents.data(), strides.data(), too_wide.data(),
                                      steps.data(), 0, mode, 0, 0) != 0);
  }
}

}  // namespace tilefuzz
