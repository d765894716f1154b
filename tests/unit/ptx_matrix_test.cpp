#include <fmt/format.h>

#include "base/random.h"
#include "base/text.h"
#include "emulator/ptx/instruction_descriptor.h"
#include "emulator/stop.h"
#include "tests/unit/small_ptx.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

// The data is 8 words of A's line, 8 of B's, C, and any scales of A and of B. Every row and column is given that line,
// through descriptors with no swizzle whose groups of 8 lines all lie in one place.
constexpr const char* kLines = R"(
  and.b32 %r1, %t, 3; mad.lo.u32 %r1, %warp, 4, %r1; mad.wide.u32 %rd1, %r1, 4, %data;
  ld.global.b32 %r2, [%rd1]; st.shared.b32 [%mine], %r2; ld.global.b32 %r3, [%data+64];
  shr.u32 %r4, %smem, 4; cvt.u64.u32 %rd2, %r4; or.b64 %rd2, %rd2, 0x80000; add.u64 %rd3, %rd2, 16;
  @%p0 mbarrier.init.shared.b64 [%bar], 1; setp.eq.u32 %p1, %warp, 0; fence.proxy.async; bar.sync 0;)";

// `types` is as in "m16n8k16.f32.f16.f16.f32".
uint32_t by_mma(const std::string& types, const std::vector<uint32_t>& data, const std::string& sm) {
  return run_ptx(
      fmt::format(R"(and.b32 %r1, %t, 3; mad.wide.u32 %rd1, %r1, 4, %data; ld.global.b32 %r5, [%data+64];
    ld.global.b32 %r1, [%rd1]; ld.global.b32 %r2, [%rd1+16]; ld.global.b32 %r3, [%rd1+32]; ld.global.b32 %r4, [%rd1+48];
    ld.global.b32 %r10, [%data+68]; ld.global.b32 %r11, [%data+72];
    mma.sync.aligned.row.col.{} {{%r6, %r7, %r8, %r9}}, {{%r1, %r1, %r2, %r2}}, {{%r3, %r4}}, {{%r5, %r5, %r5, %r5}}{};
    @%p0 st.global.b32 [%data], %r9;)",
                  types, types.find("block_scale") == std::string::npos ? "" : ", %r10, {0, 0}, %r11, {0, 0}"),
      data, {.device = sm == "sm_90" ? "emu:sm_90a" : "emu:" + sm})[0];
}

uint32_t by_wgmma(const std::string& types, const std::vector<uint32_t>& data) {
  return run_ptx(fmt::format(R"({} mov.b32 %r6, %r3; mov.b32 %r7, %r3; mov.b32 %r8, %r3; mov.b32 %r9, %r3;
    wgmma.mma_async.sync.aligned.{} {{%r6, %r7, %r8, %r9}}, %rd2, %rd3, 1, 1, 1{};
    wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; @%p0 st.global.b32 [%data], %r9;)",
                             kLines, types, types.ends_with("f16") ? ", 0, 0" : ""),
                 data, {.threads = 128})[0];
}

// `scales` is the cell that both operands' scales are read from.
uint32_t by_tcgen05(const std::string& kind, uint32_t descriptor, const std::vector<uint32_t>& data,
                    uint32_t scales = 0) {
  return run_ptx(
      fmt::format(R"({} @%p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%bar+8], 32; bar.sync 0;
    ld.shared.b32 %r5, [%bar+8]; mad.lo.u32 %r6, %warp, 0x200000, %r5; mov.b32 %r7, {};
    tcgen05.st.sync.aligned.32x32b.x1.b32 [%r6], {{%r3}}; tcgen05.st.sync.aligned.32x32b.x4.b32 [%r6+8], {{%r7, %r7, %r7, %r7}};
    tcgen05.wait::st.sync.aligned; bar.sync 0; or.b64 %rd2, %rd2, 0x400000000000; or.b64 %rd3, %rd3, 0x400000000000;
    @%p0 tcgen05.mma.cta_group::1.kind::{} [%r5], %rd2, %rd3, {}, {} 1;
    @%p0 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%bar]; WAIT(%bar, 0)
    tcgen05.ld.sync.aligned.32x32b.x1.b32 {{%r9}}, [%r6]; tcgen05.wait::ld.sync.aligned; @%p0 st.global.b32 [%data], %r9;
    bar.sync 0; @%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r5, 32;)",
                  kLines, scales, kind, descriptor | 1U << 17 | 8U << 24,
                  kind.starts_with("mx") ? "[%r5+8], [%r5+8]," : ""),
      data, {.device = "emu:sm_100a", .threads = 128})[0];
}

uint32_t by_instruction(const std::string& sm, const std::string& name, const std::vector<uint32_t>& data) {
  if (name.starts_with("mma.sync.")) return by_mma(name.substr(9), data, sm);
  if (name.starts_with("wgmma.")) return by_wgmma(name.substr(6), data);
  const std::string type = split(name, '.').back();
  const uint32_t code = type == "tf32" ? 2 : static_cast<uint32_t>(type == "bf16" || type == "e5m2");
  return by_tcgen05(type == "tf32"          ? "tf32"
                    : type.ends_with("f16") ? "f16"
                                            : "f8f6f4",
                    1 << 4 | code << 7 | code << 10, data);
}

void check_dot_product(const std::vector<std::string>& row) {
  std::vector<uint32_t> data(19);
  for (size_t side = 0; side < 2; ++side) {
    const std::vector<std::string> codes = split(row[2 + side], ' ');
    for (size_t k = 0; k < codes.size(); ++k) {
      store_code(reinterpret_cast<std::byte*>(&data[8 * side]), static_cast<int64_t>(k),
                 static_cast<int>(256 / codes.size()), std::stoul(codes[k], nullptr, 16));
    }
  }
  data[16] = std::stoul(row[4], nullptr, 16);
  for (size_t scale = 6; scale < row.size(); ++scale) data[11 + scale] = std::stoul(row[scale], nullptr, 16);
  CAPTURE(row[1], row[2]);
  REQUIRE(fmt::format("{:08x}", by_instruction(row[0], row[1], data)) == row[5]);
}

std::string fault_in(uint32_t bits, const emu::ptx::MmaForm& form) {
  try {
    const emu::ptx::InstructionDescriptor descriptor(bits, form);
    return fmt::format("{} x {}", descriptor.m, descriptor.n);
  } catch (const emu::Stop& stop) {
    return stop.what();
  }
}

}  // namespace

// A row of MMA-Sim's (microsoft/MMA-Sim, MIT), for where the table is absent.
TEST_CASE("one of NVIDIA's dot products is MMA-Sim's, bit for bit") {
  check_dot_product({"sm_90", "mma.sync.m16n8k16.f32.f16.f16.f32",
                     "be1a ba00 b93b be70 ae69 b8e0 bbd7 be70 b9b2 34dc ba38 b406 b31d 3ec0 334f 377b",
                     "3f84 ac9e 310c ba30 325f 29da 30e5 b79c af1b 34af b10d a75f 40b7 bc26 3e4d b90a", "00000000",
                     "c040df21"});
}

TEST_CASE("Ampere's, Ada's and sm_120a's dot products are MMA-Sim's, bit for bit") {
  const Table rows = read_table(SOURCE_DIR "/tests/unit/mma_dot_products.tsv");
  REQUIRE(rows.size() >= 32);
  for (const std::vector<std::string>& row : rows) check_dot_product(row);
}

TEST_CASE("NVIDIA's dot products are MMA-Sim's, bit for bit") {
  for (const std::vector<std::string>& row : read_shared_table("truth/mma-dot-products.tsv")) {
    if (row[0].starts_with("sm_")) check_dot_product(row);
  }
}

TEST_CASE("tcgen05's narrow types and block scales") {
  const auto with_lines = [](uint32_t a, uint32_t b, float c) {
    std::vector<uint32_t> data(8, a);
    data.resize(16, b);
    data.push_back(std::bit_cast<uint32_t>(c));
    return data;
  };
  const auto real = [](uint32_t bits) { return std::bit_cast<float>(bits); };
  constexpr uint32_t kE8m0 = 1 << 23;
  // e2m1's 3 is 1.5 and its 5 is 3. e4m3's 0x40 is 2. Byte 1 of the scales is 4, for both operands.
  CHECK(real(by_tcgen05("mxf8f6f4.block_scale", 5 << 7 | 1 << 4 | 1 << 29 | kE8m0,
                        with_lines(0x33333333, 0x40404040, 1), 0x8100)) == 32 * 3 * 16 + 1);
  CHECK(real(by_tcgen05("mxf4.block_scale", 1 << 7 | 1 << 10 | kE8m0, with_lines(0x33333333, 0x55555555, 1), 0x807f)) ==
        32 * 4.5 * (1 + 4) + 1);
  CHECK(real(by_tcgen05("mxf4nvf4.block_scale.block16", 1 << 7 | 1 << 10, with_lines(0x33333333, 0x55555555, 0),
                        0x3c404038)) == 16 * 4.5 * (1 + 4 + 4 + 2.25));
  CHECK(by_tcgen05("i8", 2 << 4 | 1 << 7, with_lines(~0U, ~0U, 0)) == static_cast<uint32_t>(-32 * 255));
  CHECK(by_tcgen05("f16", 1 << 13, with_lines(0x3c003c00, 0x40004000, 0)) == 0xd000);  // -32 in f16.
}

TEST_CASE("the short way through a tensor core gives what the long way does") {
  using namespace emu::ptx;
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    const int bits = random.pick(std::array{13, 24, 25});
    const int64_t largest = int64_t{1} << random.between(1, 11);
    std::array<_Float16, 9UL * 16> lines{};
    for (_Float16& x : lines)
      x = static_cast<_Float16>(std::ldexp(random.between(-largest, largest), -static_cast<int>(seed % 25)));
    std::array<uint32_t, 8> sums{};
    for (uint32_t& sum : sums)
      sum = std::bit_cast<uint32_t>(std::ldexp(static_cast<float>(random.between(-8, 8) * largest * largest + 1),
                                               -2 * static_cast<int>(seed % 25)));

    TensorCore core;
    core.a.read(kF16, 1, 16, std::as_bytes(std::span(lines)).data());
    core.b.read(kF16, 8, 16, std::as_bytes(std::span(lines).subspan(16)).data());
    core.prepare({.grid_bits = bits, .result_bits = std::min(bits, 23)});
    std::array<uint32_t, 8> long_way = sums;
    long_way[7] = 0x7fc00000;  // A NaN beside them sends all eight that way.
    core.accumulate(0, 0, sums);
    core.accumulate(0, 0, long_way);
    CAPTURE(seed);
    REQUIRE(std::equal(sums.begin(), sums.end() - 1, long_way.begin()));
  }
}

TEST_CASE("instruction descriptors are read as CUTLASS and Triton write them, and illegal ones are rejected") {
  using Kind = emu::ptx::MmaForm::Kind;
  const emu::ptx::MmaForm f16{.kind = Kind::f16, .ctas = 1};
  const emu::ptx::MmaForm mxf8{.kind = Kind::mxf8f6f4, .ctas = 1, .scale_blocks = 1};
  CHECK(fault_in(0x04200010, f16) == "64 x 128");
  CHECK(fault_in(0x28A00010, mxf8) == "128 x 128");
  CHECK_THAT(fault_in(0x10200010, f16), CONTAINS("has the shape 256 x 128"));
  CHECK_THAT(fault_in(0x08020010, {.kind = Kind::f16, .ctas = 2}), CONTAINS("has the shape 128 x 8"));
  CHECK_THAT(fault_in(0x04A00000, mxf8), CONTAINS("has the shape 64 x 128"));
  CHECK_THAT(fault_in(0x04200480, f16), CONTAINS("a type of D"));
  CHECK_THAT(fault_in(0x04200110, f16), CONTAINS("an operand type"));
  CHECK_THAT(fault_in(0x04200050, f16), CONTAINS("a reserved bit"));
  CHECK_THAT(fault_in(0x08200000, mxf8), CONTAINS("ue4m3"));
  CHECK_THAT(fault_in(0x08A00490, {.kind = Kind::mxf4, .ctas = 1, .scale_blocks = 2}), CONTAINS("a scale byte"));
}

}  // namespace tilefuzz
