#include <fmt/format.h>

#include "base/gpus.h"
#include "base/random.h"
#include "base/text.h"
#include "emulator/amdgpu/code_object.h"
#include "emulator/amdgpu/opcodes.h"
#include "emulator/amdgpu/program.h"
#include "emulator/byte_reader.h"
#include "emulator/stop.h"
#include "tests/unit/differential.h"
#include "tests/unit/small_kernel.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

// One register in each lane, after `assembly` has run with %0 as 100 + lane and %1 as the lane.
std::vector<uint32_t> lanes_after(const std::string& assembly, const std::string& arch = "gfx942") {
  return run(build(fmt::format("KERNEL void test(unsigned* d) {{ unsigned x = 100 + THREAD, y = THREAD; asm "
                               "volatile(\"{}\" : \"+v\"(x), \"+v\"(y)); d[THREAD] = x; }}",
                               assembly),
                   arch),
             std::vector<uint32_t>(64));
}

}  // namespace

TEST_CASE("the emulator and the host agree on C++ that clang compiles for both") {
  constexpr uint32_t kItems = 512;
  constexpr uint32_t kStride = 3 + differential::kResults;
  std::vector<uint32_t> inputs(size_t{kItems} * kStride);
  Random random(1);
  for (uint32_t& word : inputs) {
    word = random.one_in(4) ? random.pick(std::array{0U, 1U, 31U, 0x7fffffffU, 0x80000001U, ~0U, 0x8000U})
                            : static_cast<uint32_t>(random.next());
  }
  std::vector<uint32_t> expected = inputs;
  for (size_t i = 0; i < expected.size(); i += kStride) differential::compute(&expected[i], &expected[i + 3]);

  for (const char* arch : {"gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"}) {
    for (const char* level : {"-O3", "-O0"}) {
      // One item for each lane takes the vector ALU; one for each workgroup, the scalar one.
      for (const bool vector : {true, false}) {
        CAPTURE(arch, level, vector);
        const std::string source = fmt::format(
            "#include \"differential.h\"\nKERNEL void test(unsigned* d) {{ d += {} * {}; differential::compute(d, d + "
            "3); }}",
            vector ? "(BLOCK * 64 + THREAD)" : "BLOCK", kStride);
        const std::vector<uint32_t> seen = run(build(source, arch, {level, "-ffp-contract=off"}), inputs,
                                               vector ? kItems / 64 : kItems, vector ? 64 : 1);
        const size_t first = std::ranges::mismatch(seen, expected).in1 - seen.begin();
        CAPTURE(first % kStride - 3);
        REQUIRE(first == seen.size());
      }
    }
  }
}

TEST_CASE("f64 gives what the host does") {
  const auto compute = [](double x, double y) {
    return std::fma(x, y, std::floor(x)) / (x + y) + static_cast<float>(y) + static_cast<int>(x);
  };
  const std::string source = R"(KERNEL void test(double* d) {
    const double x = d[2 * THREAD], y = d[2 * THREAD + 1];
    d[2 * THREAD] = __builtin_fma(x, y, __builtin_floor(x)) / (x + y) + (float)y + (int)x;
  })";
  Random random(1);
  std::array<double, 128> values{};
  for (double& value : values) value = static_cast<double>(random.between(-1'000'000, 1'000'000)) / 977;
  const auto words = std::bit_cast<std::array<uint32_t, 256>>(values);
  for (const char* arch : {"gfx90a", "gfx942", "gfx1100", "gfx1201"}) {
    const std::vector<uint32_t> seen = run(build(source, arch, {"-ffp-contract=off"}), {words.begin(), words.end()});
    for (size_t i = 0; i < values.size(); i += 2) {
      CAPTURE(arch, i);
      REQUIRE(std::bit_cast<double>(uint64_t{seen[2 * i + 1]} << 32 | seen[2 * i]) ==
              compute(values[i], values[i + 1]));
    }
  }
}

TEST_CASE("an access outside a buffer names its lane and source line") {
  const emu::Stop stop =
      stop_of(build("KERNEL void test(unsigned* d) {\n  unsigned i = THREAD;\n  d[i + 193] = i;\n}"));
  CHECK(stop.reason == emu::Stop::Reason::out_of_bounds);
  CHECK(std::string(stop.what()) == "lane 63 writes 4 bytes at offset 1024 of data, which has 1024 bytes");
  CHECK_THAT(stop.where, CONTAINS("test.hip:3 (global_store_dword"));
}

TEST_CASE("what the emulator lacks is never a no-op") {
  CHECK(std::string(
            stop_of(build("KERNEL void test(unsigned*) { asm volatile(\"v_cubeid_f32 v0, v0, v0, v0\"); }")).what()) ==
        "the emulator lacks the opcode v_cubeid_f32");
  CHECK(stop_of(build("KERNEL void test(unsigned*) { asm volatile(\"v_add_f32 v0, v0, v0 mul:2\"); }")).reason ==
        emu::Stop::Reason::unsupported);
  CHECK(stop_of(build("KERNEL void test(unsigned*) { asm volatile(\"v_mfma_f32_16x16x4_f32 v[0:3], v4, v5, v[0:3] "
                      "blgp:1\"); }"))
            .reason == emu::Stop::Reason::unsupported);
}

TEST_CASE("a kernel that never ends spends its budget") {
  CHECK(stop_of(build("KERNEL void test(volatile unsigned* d) { while (d[0] == 0) {} }")).reason ==
        emu::Stop::Reason::hang);
}

TEST_CASE("waves and workgroups that wait for later ones make progress") {
  const std::string source = R"(KERNEL void test(unsigned* d) {
    const unsigned turn = 7 - (2 * BLOCK + THREAD / 64);
    if (THREAD % 64 != 0) return;
    while (__atomic_load_n(d, __ATOMIC_ACQUIRE) != turn) {}
    __atomic_fetch_add(d, 1, __ATOMIC_RELEASE);
  })";
  CHECK(run(build(source), {0}, 4, 128).front() == 8);
}

TEST_CASE("calls, scratch, constant tables and hidden arguments work") {
  const std::string source = R"(
    __attribute__((constant)) const unsigned kPrimes[] = {2, 3, 5, 7, 11, 13, 17, 19};
    __attribute__((device, noinline)) unsigned pick(const unsigned* own, unsigned i) { return own[i % 40]; }
    KERNEL void test(unsigned* d) {
      unsigned own[40];
      for (unsigned i = 0; i < 40; ++i) own[i] = i * THREAD;
      d[THREAD] = pick(own, d[THREAD]) + kPrimes[THREAD % 8] + 1000 * __builtin_amdgcn_workgroup_size_x();
    })";
  for (const char* arch : {"gfx942", "gfx1100", "gfx1201"}) {
    CHECK(run(build(source, arch), {9, 9, 47}, 1, 3) == std::vector<uint32_t>{3002, 3012, 3019});
  }
}

TEST_CASE("a buffer access past its range reads zero, dword by dword") {
  const std::string source = R"(KERNEL void test(unsigned* d) {
    const auto x = __builtin_amdgcn_raw_buffer_load_b128(__builtin_amdgcn_make_buffer_rsrc(d, 0, 12, 0x20000), 4, 0, 0);
    for (int i = 0; i < 4; ++i) d[i] = x[i];
  })";
  CHECK(run(build(source), {1, 2, 3, 4}, 1, 1) == std::vector<uint32_t>{2, 3, 0, 0});
}

TEST_CASE("a buffer's range counts the scalar offset") {
  const std::string source = R"(KERNEL void test(unsigned* d) {
    const auto buffer = __builtin_amdgcn_make_buffer_rsrc(d, 0, 12, 0x30020000);
    const int offset = __builtin_amdgcn_readfirstlane(d[0]);
    d[0] = __builtin_amdgcn_raw_buffer_load_b32(buffer, 0, offset, 0);
    d[1] = __builtin_amdgcn_raw_buffer_load_b32(buffer, 4, offset, 0);
    __builtin_amdgcn_raw_buffer_store_b32(9, buffer, 4, offset, 0);
  })";
  for (const char* arch : {"gfx942", "gfx1100", "gfx1201"})
    CHECK(run(build(source, arch), {8, 2, 3, 4}, 1, 1) == std::vector<uint32_t>{3, 0, 3, 4});
}

// LLVM's assembler turns each name into the bits of an offset.
TEST_CASE("ds_swizzle moves lanes as LLVM's names for its patterns say") {
  using Source = uint32_t (*)(uint32_t);
  const std::map<std::string, Source> patterns{
      {"SWAP,16", [](uint32_t lane) { return lane ^ 16; }},
      {"REVERSE,8", [](uint32_t lane) { return lane / 8 * 8 + 7 - lane % 8; }},
      {"BROADCAST,8,3", [](uint32_t lane) { return lane / 8 * 8 + 3; }},
      {"QUAD_PERM,1,2,3,0", [](uint32_t lane) { return lane / 4 * 4 + (lane + 1) % 4; }}};
  for (const auto& [arch, lanes] : {std::pair{"gfx942", 64U}, {"gfx1201", 32U}}) {
    for (const auto& [pattern, source] : patterns) {
      const std::string kernel = fmt::format(R"hip(KERNEL void test(unsigned* d) {{
        asm("ds_swizzle_b32 %0, %1 offset:swizzle({})\n s_waitcnt lgkmcnt(0)" : "=v"(d[THREAD]) : "v"(THREAD));
      }})hip",
                                             pattern);
      const std::vector<uint32_t> seen = run(build(kernel, arch), std::vector<uint32_t>(lanes), 1, lanes);
      CAPTURE(arch, pattern);
      for (uint32_t lane = 0; lane < lanes; ++lane) CHECK(seen[lane] == source(lane));
    }
  }
}

TEST_CASE("a code object with no note of its target is known by its flags") {
  for (const Gpu& gpu : listed_gpus()) {
    if (!gpu.is_amd()) continue;
    std::string image = build("KERNEL void test() {}", std::string(gpu.name));
    image.replace(image.find("amdhsa.target"), 6, "unsaid");
    CHECK(emu::CodeObject(image).arch == gpu.name);
  }
}

// LLVM turns an atomic that differs between lanes into a DPP scan, and so knows what DPP does.
TEST_CASE("DPP computes the scan that LLVM means by it") {
  for (const auto& [arch, lanes] : {std::pair{"gfx942", 64U}, {"gfx1100", 32U}, {"gfx1201", 32U}}) {
    const std::string image =
        build("KERNEL void test(unsigned* d) { d[1 + THREAD] = __atomic_fetch_add(d, THREAD + 1, __ATOMIC_RELAXED); }",
              arch, {"-mllvm", "-amdgpu-atomic-optimizer-strategy=DPP"});
    const std::vector<uint32_t> seen = run(image, std::vector<uint32_t>(65), 1, lanes);
    CHECK(seen[0] == lanes * (lanes + 1) / 2);
    for (uint32_t lane = 0; lane < lanes; ++lane) CHECK(seen[1 + lane] == lane * (lane + 1) / 2);
  }
}

TEST_CASE("both halves of a VOPD pair read before either writes") {
  const std::string swap =
      "v_mov_b32 v20, %0\\n v_mov_b32 v21, %1\\n v_dual_mov_b32 v20, v21 :: v_dual_mov_b32 v21, v20\\n";
  CHECK(lanes_after(swap + "v_mov_b32 %0, v20", "gfx1100")[5] == 5);
  CHECK(lanes_after(swap + "v_mov_b32 %0, v21", "gfx1201")[5] == 105);
}

TEST_CASE("lanes move as the CDNA manuals' pseudocode says") {
  CHECK(lanes_after("v_mov_b32_dpp %0, %1 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf")[6] == 7);
  CHECK(lanes_after("v_mov_b32_dpp %0, %1 row_ror:4 row_mask:0xf bank_mask:0xf")[17] == 29);
  CHECK(lanes_after("v_permlane32_swap_b32 %0, %1", "gfx950")[40] == 8);
  CHECK(lanes_after("v_permlane16_swap_b32 %0, %1", "gfx950")[50] == 34);
  CHECK(lanes_after("v_permlane16_swap_b32 %0, %1", "gfx950")[34] == 134);
  CHECK(lanes_after("s_set_gpr_idx_on 0, gpr_idx(SRC0)\\n v_mov_b32 %0, %1\\n s_set_gpr_idx_off")[5] == 5);
}

TEST_CASE("source lines equal those that llvm-symbolizer reads") {
  const std::optional<fs::path> symbolizer = find_program("llvm-symbolizer-" + std::to_string(__clang_major__));
  if (!symbolizer) skip_test("llvm-symbolizer is absent");
  for (const char* version : {"-gdwarf-4", "-gdwarf-5"}) {
    const TemporaryFolder folder;
    const std::string image = build(
        "#include \"differential.h\"\nKERNEL void test(unsigned* d) { differential::compute(d + THREAD, d + 64); }",
        "gfx942", {version});
    write_file(folder.path() / "test.hsaco", image);
    const emu::CodeObject object(image);
    Command command{.arguments = {*symbolizer, "--obj=test.hsaco", "--no-inlines", "--functions=none", "--basenames",
                                  "--output-style=GNU"},
                    .folder = folder.path()};
    constexpr uint64_t kWords = 600;
    for (uint64_t i = 0; i < kWords; ++i) command.arguments.push_back(std::to_string(object.text_address + 4 * i));
    const std::vector<std::string> lines = split(run_command(command).output, '\n');
    for (uint64_t i = 0; i < kWords; ++i) {
      const std::string theirs = lines.at(i).substr(0, lines.at(i).find(' '));
      REQUIRE(object.lines.find(object.text_address + 4 * i) == (theirs.ends_with(":0") ? "" : theirs));
    }
  }
}

TEST_CASE("a truncated code object is refused") {
  const std::string image = build("KERNEL void test(unsigned* d) { *d = 1; }");
  for (size_t size = 0; size + 64 < image.size(); size += 97)
    CHECK_THROWS_AS(emu::Program(image.substr(0, size)), emu::DamagedCode);
}

TEST_CASE("every opcode that real compilers emit is known") {
  for (const std::vector<std::string>& row : read_shared_table("facts/opcodes.tsv")) {
    const Gpu gpu = gpu_of(row[0]);
    if (!gpu.is_amd()) continue;
    emu::Instruction in;
    in.text = row[1];
    CAPTURE(row);
    CHECK(emu::opcodes_of(gpu).find(in.opcode()) != nullptr);
  }
}

}  // namespace tilefuzz
