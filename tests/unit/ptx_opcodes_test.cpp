#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/errors.h"
#include "base/files.h"
#include "base/random.h"
#include "base/text.h"
#include "emulator/ptx/kernel.h"
#include "harness/compile/compile.h"
#include "harness/device/device.h"
#include "tests/unit/small_ptx.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

constexpr size_t kThreads = 512;
constexpr size_t kWords = 4;  // Of a thread's inputs, and of its results for each line.

std::vector<std::vector<std::string>> recorded_lines(const std::string& path) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : split(trim(read_file(path)), '\n')) rows.push_back(split(line, '\t'));
  return {rows.begin() + 1, rows.end()};
}

// The first warps have any bits, and special values. The others have numbers near 1, so that sums do not overflow.
uint32_t draw_input(Random& random, size_t thread) {
  constexpr std::array kSpecial{0U,          1U,          31U,         0x7fffffffU, 0x80000000U, ~0U,
                                0x8000U,     0x7f800000U, 0xff800000U, 0x3f800000U, 0x3fc00000U, 0x40200000U,
                                0x00400001U, 0x7c00fc00U, 0x477ff000U, 0x3f801000U, 0x43e80000U};
  const auto bits = static_cast<uint32_t>(random.next());
  if (thread >= kThreads / 2) return (bits & 0x87be87beU) | 0x38003800U;
  return random.one_in(3) ? random.pick(kSpecial) : bits;
}

// A line reads %a, %b and %c, the pairs %x and %y, the halves %h and %g, and %p1. It writes %d, %w, %e or %q.
std::vector<uint32_t> run_lines(const std::vector<std::vector<std::string>>& lines, const std::string& device) {
  std::string body = R"(.reg .b32 %a, %b, %c, %d; .reg .b64 %x, %y, %w; .reg .b16 %h, %g, %e; .reg .pred %q;
    mad.wide.u32 %rd2, %t, 16, %data; ld.global.v4.b32 {%a, %b, %c, %r8}, [%rd2];
    mov.b64 %x, {%c, %a}; mov.b64 %y, {%r8, %b}; mov.b32 {%h, _}, %a; mov.b32 {_, %g}, %b; setp.lt.s32 %p1, %c, 0;
    and.b32 %r9, %t, 7; mad.lo.u32 %r9, %warp, 8, %r9; mad.lo.u32 %r9, %r9, 16, %smem;)";
  for (size_t i = 0; i < lines.size(); ++i) {
    body += fmt::format(R"(
      mov.b32 %d, 0; mov.b64 %w, 0; mov.b16 %e, 0; mov.pred %q, 0; {};
      mov.b64 {{%r1, %r2}}, %w; cvt.u32.u16 %r3, %e; @%q or.b32 %r3, %r3, 0x10000;
      st.global.v4.b32 [%rd2+{}], {{%d, %r1, %r2, %r3}};)",
                        lines[i][0], (i + 1) * kThreads * kWords * 4);
  }
  body += "st.global.b32 [%rd2], %a;";
  std::vector<uint32_t> data((1 + lines.size()) * kThreads * kWords);
  Random random(1);
  for (size_t i = 0; i < kThreads * kWords; ++i) data[i] = draw_input(random, i / kWords);
  return run_ptx(body, data, {.device = device, .threads = kThreads});
}

std::span<const uint32_t> results_of(const std::vector<uint32_t>& data, size_t line) {
  return std::span(data).subspan((1 + line) * kThreads * kWords, kThreads * kWords);
}

std::string hash_results(std::span<const uint32_t> results) {
  uint64_t hash = 0;
  for (const uint32_t word : results) hash = Random::mix(hash + word + 1);
  return fmt::format("{:016x}", hash);
}

}  // namespace

TEST_CASE("PTX instructions give what an H100 gave") {
  const auto lines = recorded_lines(SOURCE_DIR "/tests/unit/ptx_recorded.tsv");
  const std::vector<uint32_t> data = run_lines(lines, "emu:sm_90a");
  for (size_t i = 0; i < lines.size(); ++i) {
    CAPTURE(lines[i][0]);
    CHECK(hash_results(results_of(data, i)) == lines[i][1]);
  }
}

// Run by its name, from the top folder and on an H100, it prints ptx_recorded.tsv afresh, and fails where the emulator
// differs.
TEST_CASE("record PTX instructions", "[.]") {
  const auto lines = recorded_lines("tests/unit/ptx_recorded.tsv");
  const std::vector<uint32_t> real = run_lines(lines, "cuda");
  const std::vector<uint32_t> emulated = run_lines(lines, "emu:sm_90a");
  fmt::print("instructions\thash\n");
  for (size_t i = 0; i < lines.size(); ++i) fmt::print("{}\t{}\n", lines[i][0], hash_results(results_of(real, i)));
  for (size_t i = 0; i < lines.size(); ++i) {
    std::vector<std::string> differences;
    for (size_t word = 0; word < kThreads * kWords && differences.size() < 24; ++word) {
      if (results_of(real, i)[word] == results_of(emulated, i)[word]) continue;
      differences.push_back(fmt::format("thread {}, inputs {:08x}: {:08x} on the GPU, {:08x} emulated", word / kWords,
                                        fmt::join(std::span(real).subspan(word / kWords * kWords, 3), " "),
                                        results_of(real, i)[word], results_of(emulated, i)[word]));
    }
    INFO(lines[i][0] << "\n" << fmt::format("{}", fmt::join(differences, "\n")));
    CHECK(differences.empty());
  }
}

TEST_CASE("the emulator and the host agree on C++ that NVRTC compiles") {
  try {
    require_compiler("sm_80");
  } catch (const std::runtime_error& error) {
    skip_test(error.what());
  }
  // It has a call, a jump table, local memory, a constant, and lanes that leave a loop at different times.
  constexpr const char* kSource = R"(
    __constant__ unsigned primes[4] = {2, 3, 5, 7};
    __device__ __noinline__ unsigned steps(unsigned x) { unsigned n = 0; for (; x > 1; ++n) x = x % 2 ? 3 * x + 1 : x / 2; return n; }
    extern "C" __global__ void test(unsigned* d) {
      unsigned own[16];
      for (int i = 0; i < 16; ++i) own[(i * 5 + threadIdx.x) % 16] = i;
      unsigned x = d[threadIdx.x] % 2 ? steps(d[threadIdx.x]) : own[d[threadIdx.x] % 16] * primes[threadIdx.x % 4];
      d[threadIdx.x] = x + 1000 * __shfl_xor_sync(~0u, x, 1);
    })";
  std::vector<uint32_t> data(64);
  std::vector<uint32_t> own(64);
  for (uint32_t t = 0; t < 64; ++t) {
    data[t] = 3 * t + 1;
    for (uint32_t x = data[t]; data[t] % 2 == 1 && x > 1; ++own[t]) x = x % 2 == 1 ? 3 * x + 1 : x / 2;
    if (data[t] % 2 == 0) own[t] = (data[t] - t) * 13 % 16 * std::array{2, 3, 5, 7}[t % 4];
  }
  for (const char* flag : {"-lineinfo", "-G"}) {
    const std::string text = compile({.name = "test.cu", .bytes = kSource, .flags = {flag}}, "sm_80").at("").ptx;
    const std::vector<uint32_t> seen = run_ptx_module(text, data, {.device = "emu:sm_80", .threads = 64});
    for (uint32_t t = 0; t < 64; ++t) REQUIRE(seen[t] == own[t] + 1000 * own[t ^ 1]);
  }
}

TEST_CASE("the emulator decodes every PTX opcode that CUTLASS, Triton and NVRTC were seen to emit") {
  // The table has no operands, so each opcode must take one of these.
  std::vector<std::string> forms = split(
      ";label;r;[d];r,r;h,h;d,d;p,p;r,d;d,r;h,r;r,h;p,q;{r,r,r,_},q;r|p,1;1;r,r,r;h,h,h;d,d,d;p,p,p;d,r,r;h,h,r;d,d,r;"
      "p,r,r;p,h,h;p,d,d;"
      "r,r,r,r;d,r,r,d;r,r,r,p;h,h,h,p;d,d,d,p;r,r,r,r,r;r,[d];d,[d];q,[d];[d],r;[d],d;[d],0,r;[d],0,d;_,[r];p,[r],r;["
      "r],[d],16;[r],[d],128;"
      "[r],[d,{r,r}],[r],r;[r],[d,{r,r,r}],[r],r;[r],[d,{r,r,r,r}],[r],r;[d,{r,r}],[r];[d,{r,r,r}],[r];[r],d,d,r,p;[r],"
      "d,d,r,[r],[r],p;"
      "{r,r,r,r},{r,r,r,r},{r,r},{r,r,r,r}",
      ';');
  for (const size_t count : {2, 4, 16, 64, 128}) {
    const std::string list = fmt::format("{{{}}}", fmt::join(std::vector<std::string>(count, "r"), ","));
    forms.insert(forms.end(), {list + ",[r],0", "[r],0," + list, "[r]," + list, list + ",d,d,p,1,1,0,0"});
  }
  for (const std::vector<std::string>& row : read_shared_table("facts/opcodes.tsv")) {
    if (!row[0].starts_with("sm_")) continue;
    std::string text =
        ".version 8.7\n.entry test() { .reg .b32 r; .reg .b64 d; .reg .b16 h; .reg .b128 q; .reg .pred p; label: ";
    for (const std::string& operands : forms) text += fmt::format("{} {};", row[1], operands);
    text += "}";
    const emu::ptx::Module module = emu::ptx::parse(text);
    const emu::ptx::Kernel kernel(module, module.functions[0], {}, gpu_of(row[0]));
    CAPTURE(row[0], row[1]);
    CHECK(std::ranges::any_of(std::span(kernel.code).first(forms.size()), &emu::ptx::Instruction::is_known));
  }
}

TEST_CASE("PTX that the emulator lacks is never a no-op, and matters only if it runs") {
  const Result result = result_of_ptx("vabsdiff.s32.s32.s32 %r1, %t, %t;");
  CHECK(result.status == Status::unrunnable);
  CHECK(result.reason == "the emulator lacks vabsdiff.s32.s32.s32");
  CHECK(result_of_ptx("add.cc.u32 %r1, %t, %t;").status == Status::unrunnable);
  CHECK(result_of_ptx("ret; add.cc.u32 %r1, %t, %t;").status == Status::passed);
  CHECK_THROWS_AS(run_ptx_module(".version 8.7\n.target sm_90a\n.entry test( {", {0}, {}), BadInput);
  CHECK_THROWS_WITH(run_ptx_module(".version 8.7\n.target sm_100a\n", {0}, {}), CONTAINS("not for sm_90"));
}

}  // namespace tilefuzz
