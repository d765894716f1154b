// The emulator's MFMA, run one instruction at a time, against AMD's own tables and MMA-Sim.
#include <fmt/format.h>

#include "emulator/amdgpu/program.h"
#include "emulator/amdgpu/wave.h"
#include "harness/compile/compile.h"
#include "harness/system/text.h"
#include "reference/random.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

constexpr int kA = 0;
constexpr int kB = 8;
constexpr int kD = 16;

// gfx942's types, by the end of an instruction's name.
std::pair<Type, Type> operand_types(const std::string& name) {
  static const std::map<std::string, Type> kTypes{{"f32", Type::f32},     {"xf32", Type::f32}, {"f16", Type::f16},
                                                  {"bf16", Type::bf16},   {"i8", Type::i8},    {"fp8", Type::e4m3fnuz},
                                                  {"bf8", Type::e5m2fnuz}};
  const std::vector<std::string> words = split(name, '_');
  return {kTypes.at(words[4]), kTypes.at(words.back())};
}

struct Bench {
  std::unique_ptr<emu::Wave> wave = std::make_unique<emu::Wave>();

  void put(int first, int lane, int slot, int bits, uint32_t code) const {
    store_code(reinterpret_cast<std::byte*>(&wave->v[first + slot * bits / 32][lane]), slot % (32 / bits), bits, code);
  }
  void run(const std::string& name) const {
    const emu::Instruction in =
        emu::parse_instruction(fmt::format("{} v[16:31], v[0:3], v[8:11], v[16:31]", name), emu::Arch::gfx942);
    in.execute(*wave, in);
  }
};

// Calls visit(lane, slot, row, column) for each entry of one matrix in AMD's table.
template <class Visit>
void for_each_entry(const std::vector<std::vector<std::string>>& table, const std::string& name,
                    const std::string& matrix, const Visit& visit) {
  for (const std::vector<std::string>& row : table) {
    if (row[0] != name || row[1] != matrix || row[2] == "registers") continue;
    int slot = 0;
    for (const std::string& entry : split(row[3], ' '))
      visit(std::stoi(row[2]), slot++, std::stoi(entry), std::stoi(split(entry, ',')[1]));
  }
}

}  // namespace

// Random operands, placed by the table, give the right product where the table says. That fixes every row and column,
// and K as far as any kernel can tell.
TEST_CASE("gfx942's MFMA layouts equal the Matrix Instruction Calculator's") {
  const auto table = read_shared_table("truth/amd-layouts/gfx942-wave64.tsv");
  std::set<std::string> names;
  for (const auto& row : table) names.insert(row[0]);
  CHECK((table.empty() || names.size() == 18));
  for (const std::string& name : names) {
    CAPTURE(name);
    const Type a_type = operand_types(name).first;
    const Type b_type = operand_types(name).second;
    const Format& sums = format_of(a_type == Type::i8 ? Type::i32 : Type::f32);
    const Bench bench;
    Random random(1);
    std::array<std::array<std::array<double, 32>, 32>, 3> matrices{};
    const auto fill = [&](const char* matrix, int first, const Format& format, auto& values) {
      for_each_entry(table, name, matrix, [&](int lane, int slot, int row, int col) {
        values[row][col] = static_cast<double>(random.between(-8, 8));
        bench.put(first, lane, slot, format.bits, encode(format, values[row][col]));
      });
    };
    fill("A", kA, format_of(a_type), matrices[0]);
    fill("B", kB, format_of(b_type), matrices[1]);
    fill("D", kD, sums, matrices[2]);
    bench.run(name);
    for_each_entry(table, name, "D", [&](int lane, int slot, int row, int col) {
      double expected = matrices[2][row][col];
      for (int k = 0; k < 32; ++k) expected += matrices[0][row][k] * matrices[1][k][col];
      REQUIRE(decode(sums, bench.wave->v[kD + slot][lane]) == expected);
    });
  }
}

TEST_CASE("two entries of the Matrix Instruction Calculator's table") {
  // For v_mfma_f32_32x32x8_f16: A[9][6] is in lane 41, slot 2; B[6][5] in lane 37, slot 2; D[9][5] in lane 5, slot 5.
  const Bench bench;
  bench.put(kA, 41, 2, 16, encode(format_of(Type::f16), 3));
  bench.put(kB, 37, 2, 16, encode(format_of(Type::f16), 5));
  bench.run("v_mfma_f32_32x32x8_f16");
  CHECK(std::bit_cast<float>(bench.wave->v[kD + 5][5]) == 15);
}

TEST_CASE("MFMA agrees with MMA-Sim to within the rounding of f32 sums") {
  for (const std::vector<std::string>& row : read_shared_table("truth/mma-dot-products.tsv")) {
    if (row[0] != "gfx942") continue;
    CAPTURE(row);
    const Format& format = format_of(operand_types(row[1]).first);
    const int lanes_per_row = row[1].find("32x32") != std::string::npos ? 32 : 16;
    const std::vector<std::string> a = split(row[2], ' ');
    const std::vector<std::string> b = split(row[3], ' ');
    const int run = static_cast<int>(a.size()) * lanes_per_row / 64;
    const auto code = [](const std::string& text) { return static_cast<uint32_t>(std::stoul(text, nullptr, 16)); };

    const Bench bench;
    bench.put(kD, 0, 0, 32, code(row[4]));
    double size = std::abs(std::bit_cast<float>(code(row[4])));
    for (int k = 0; k < std::ssize(a); ++k) {
      bench.put(kA, k / run * lanes_per_row, k % run, format.bits, code(a[k]));
      bench.put(kB, k / run * lanes_per_row, k % run, format.bits, code(b[k]));
      size += std::abs(decode(format, code(a[k])) * decode(format, code(b[k])));
    }
    bench.run(row[1]);
    const double error =
        std::abs(double{std::bit_cast<float>(bench.wave->v[kD][0])} - std::bit_cast<float>(code(row[5])));
    REQUIRE(error <= static_cast<double>(a.size()) * 0x1p-23 * size);
  }
}

TEST_CASE("each instruction that mfma names is in its compiled code") {
  std::set<std::string> named;
  for (const char* arch : {"gfx942", "gfx950"}) {
    const Space space = builtin_space("mfma", arch);
    TargetHost host(builtin_target("mfma"));
    const std::vector<Value> types = space.keys()[space.index_of("a_type")].domain.distinct();
    for (size_t i = 0; i < 4 * types.size() * types.size(); ++i) {
      Point point = space.point_of(case_with(space, {{"atom", i % 2 == 0 ? "16x16" : "32x32"}}));
      point[space.index_of("double_k")] = static_cast<int64_t>(i / 2 % 2);
      point[space.index_of("a_type")] = types[i / 4 % types.size()];
      point[space.index_of("b_type")] = types[i / 4 / types.size()];
      if (!space.why_illegal(point).empty()) continue;
      const Binary binary = compile(host.code(space, point, {}), arch);
      CAPTURE(arch, binary.instruction);
      CHECK(emu::Program(binary.image).holds(binary.instruction));
      named.insert(binary.instruction);
    }
  }
  CHECK(named.size() == 20);
}

}  // namespace tilefuzz
