// The emulator's MFMA and WMMA, run one instruction at a time, against AMD's own tables and MMA-Sim.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>
#include "base/random.h"
#include "base/text.h"
#include "emulator/amdgpu/wave.h"
#include "fuzz/search/generator.h"
#include "harness/compile/compile.h"
#include "harness/compile/inspect.h"
#include "tests/unit/support.h"

namespace tilefuzz {
namespace {

constexpr int kAAddress = 0;
constexpr int kBAddress = 8;
constexpr int kDAddress = 16;

// A, B and D, by the words of an instruction's name.
std::array<Type, 3> types_of(const std::string& name) {
  const bool fnuz = name.starts_with("v_mfma");
  const std::map<std::string, Type> types{{"f32", Type::f32},
                                          {"xf32", Type::f32},
                                          {"f16", Type::f16},
                                          {"bf16", Type::bf16},
                                          {"i8", Type::i8},
                                          {"iu8", Type::i8},
                                          {"iu4", Type::i4},
                                          {"i32", Type::i32},
                                          {"fp8", fnuz ? Type::e4m3fnuz : Type::e4m3},
                                          {"bf8", fnuz ? Type::e5m2fnuz : Type::e5m2}};
  // CDNA2 joins the type to the shape, and marks its longer bf16 forms.
  const std::vector<std::string> words =
      split(std::regex_replace(name, std::regex(R"((x\d+)((?:f|bf|i)\d+)(_1k)?$)"), "$1_$2"), '_');
  return {types.at(words[4]), types.at(words.back()), types.at(words[2])};
}

struct Bench {
  std::unique_ptr<emu::Wave> wave = std::make_unique<emu::Wave>();

  void put(int first, int lane, int slot, int bits, uint32_t code) const {
    store_code(reinterpret_cast<std::byte*>(&wave->v[first + slot * bits / 32][lane]), slot % (32 / bits), bits, code);
  }
  void run(const std::string& name, const Gpu& arch = gpu_of("gfx942"), const std::string& modifiers = {}) const {
    const emu::Instruction in =
        emu::parse_instruction(fmt::format("{} v[16:31], v[0:3], v[8:11], v[16:31] {}", name, modifiers), arch);
    in.execute(*wave, in);
  }
};

// Calls visit(lane, slot, row, column) for each entry of one matrix in AMD's table. The slot counts elements from
// bit 0 of the first register.
template <class Visit>
void for_each_entry(const Table& table, const std::string& name, const std::string& matrix, int bits,
                    const Visit& visit) {
  std::vector<int> slots;
  for (const std::vector<std::string>& row : table) {
    if (row[0] != name || row[1] != matrix) continue;
    const std::vector<std::string> entries = split(row[3], ' ');
    for (size_t i = 0; i < entries.size(); ++i) {
      if (row[2] == "registers") {  // "v3.[31:16]"
        const size_t colon = entries[i].find(':');
        const int low = colon == std::string::npos ? 0 : std::stoi(entries[i].substr(colon + 1));
        slots.push_back((32 * std::stoi(entries[i].substr(1)) + low) / bits);
      } else {
        visit(std::stoi(row[2]), slots.at(i), std::stoi(entries[i]), std::stoi(split(entries[i], ',')[1]));
      }
    }
  }
}

// Random operands, placed by the table, give the right product where the table says. That fixes every row and column,
// and K as far as any kernel can tell.
void check_layout(const Table& table, const std::string& name, const Gpu& arch) {
  CAPTURE(name);
  const std::array<Type, 3> types = types_of(name);
  const Bench bench;
  Random random(1);
  std::array<std::array<std::array<double, 32>, 32>, 3> matrices{};
  for (int which = 0; which < 3; ++which) {
    const Format& format = format_of(types[which]);
    for_each_entry(
        table, name, std::array{"A", "B", "D"}[which], format.bits, [&](int lane, int slot, int row, int col) {
          double& value = matrices[which][row][col];  // RDNA3 holds each element twice.
          if (value == 0) value = static_cast<double>(random.between(1, 3)) * random.sign();
          bench.put(std::array{kAAddress, kBAddress, kDAddress}[which], lane, slot, format.bits, encode(format, value));
        });
  }
  bench.run(name, arch, name.find("_iu") == std::string::npos ? "" : "neg_lo:[1,1,0]");
  const Format& sums = format_of(types[2]);
  for_each_entry(table, name, "D", sums.bits, [&](int lane, int slot, int row, int col) {
    double expected = matrices[2][row][col];
    for (int k = 0; k < 32; ++k) expected += matrices[0][row][k] * matrices[1][k][col];
    const auto* word = reinterpret_cast<const std::byte*>(&bench.wave->v[kDAddress + slot * sums.bits / 32][lane]);
    REQUIRE(decode(sums, load_code(word, slot % (32 / sums.bits), sums.bits)) == expected);
  });
}

using Element = std::array<int, 2>;

// The sum of the steps, such as "1,0 2,0 0,4", for the bits that are set in `index`.
Element sum_of_steps(const std::vector<std::string>& steps, int index) {
  Element sum{};
  for (size_t bit = 0; bit < steps.size(); ++bit) {
    for (const int axis : {0, 1}) sum[axis] += (index >> bit & 1) * std::stoi(split(steps[bit], ',')[axis]);
  }
  return sum;
}

// One matrix of amd_layouts.tsv, written out as AMD's table has it.
void add_rows(Table& table, const std::string& name, const std::string& matrix, std::span<const std::string> fields) {
  const auto steps = [](const std::string& text) {
    return text == "-" ? std::vector<std::string>{} : split(text, ' ');
  };
  const std::vector<std::string> lane_steps = steps(fields[0]);
  const std::vector<std::string> slot_steps = steps(fields[1]);
  const int slots = 1 << slot_steps.size();
  const int slot_bits = std::stoi(fields[2]);
  std::vector<std::string> entries(slots);
  for (int slot = 0; slot < slots; ++slot)
    entries[slot] = fmt::format("v{}.[:{}]", slot * slot_bits / 32, slot * slot_bits % 32);
  table.push_back({name, matrix, "registers", fmt::format("{}", fmt::join(entries, " "))});
  for (int lane = 0; lane < 1 << lane_steps.size(); ++lane) {
    const Element first = sum_of_steps(lane_steps, lane);
    for (int slot = 0; slot < slots; ++slot) {
      const Element step = sum_of_steps(slot_steps, slot);
      Element element{first[0] + step[0], first[1] + step[1]};
      if (matrix == "B") std::swap(element[0], element[1]);
      entries[slot] = fmt::format("{},{}", element[0], element[1]);
    }
    table.push_back({name, matrix, std::to_string(lane), fmt::format("{}", fmt::join(entries, " "))});
  }
}

Table recorded_layouts(const std::string& table_name) {
  Table table;
  for (const std::vector<std::string>& row : read_table(SOURCE_DIR "/tests/unit/amd_layouts.tsv")) {
    if (row[0] != table_name) continue;
    for (const char* matrix : {"A", "B"}) add_rows(table, row[1], matrix, std::span(row).subspan(2, 3));
    add_rows(table, row[1], "D", std::span(row).subspan(5, 3));
  }
  return table;
}

void check_every_layout(const Table& table, const char* arch, int count) {
  std::set<std::string> names;
  for (const auto& row : table) names.insert(row[0]);
  CHECK(std::ssize(names) == count);
  for (const std::string& name : names) check_layout(table, name, gpu_of(arch));
}

std::string table_name(const char* arch) { return fmt::format("{}-wave{}", arch, gpu_of(arch).lanes); }

}  // namespace

TEST_CASE("every layout equals the one in amd_layouts.tsv") {
  for (const auto& [arch, count] : {std::pair{"gfx90a", 10}, {"gfx942", 18}, {"gfx1100", 6}, {"gfx1201", 11}}) {
    check_every_layout(recorded_layouts(table_name(arch)), arch, count);
  }
}

TEST_CASE("every layout equals the Matrix Instruction Calculator's") {
  for (const auto& [arch, count] : {std::pair{"gfx942", 18}, {"gfx1100", 6}, {"gfx1201", 11}}) {
    check_every_layout(read_shared_table("truth/amd-layouts/" + table_name(arch) + ".tsv"), arch, count);
  }
}

TEST_CASE("WMMA's integers are unsigned unless neg_lo says so, and clamp saturates") {
  const auto corner = [](const std::string& modifiers, uint32_t c) {
    const Bench bench;
    bench.put(kAAddress, 0, 0, 8, 0xfe);
    bench.put(kBAddress, 0, 0, 8, 0xfd);
    bench.put(kDAddress, 0, 0, 32, c);
    bench.run("v_wmma_i32_16x16x16_iu8", gpu_of("gfx1201"), modifiers);
    return static_cast<int32_t>(bench.wave->v[kDAddress][0]);
  };
  CHECK(corner("", 0) == 254 * 253);
  CHECK(corner("neg_lo:[1,0,0]", 0) == -2 * 253);
  CHECK(corner("neg_lo:[1,1,0]", INT32_MAX) == INT32_MIN + 5);
  CHECK(corner("neg_lo:[1,1,0] clamp", INT32_MAX) == INT32_MAX);
}

TEST_CASE("a matrix instruction reads each code of an 8-bit float as its format has it") {
  for (const auto& [types, type] : {std::pair{"fp8_fp8", Type::e4m3}, {"bf8_bf8", Type::e5m2}}) {
    const Bench bench;
    bench.put(kBAddress, 0, 0, 8, encode(format_of(type), 1));
    for (uint32_t code = 0; code < 256; ++code) {
      CAPTURE(types, code);
      bench.put(kAAddress, 0, 0, 8, code);
      bench.put(kDAddress, 0, 0, 32, 0);
      bench.run(std::string("v_wmma_f32_16x16x16_") + types, gpu_of("gfx1201"));
      const double expected = decode(format_of(type), code);
      const auto found = std::bit_cast<float>(bench.wave->v[kDAddress][0]);
      REQUIRE((std::isnan(expected) ? std::isnan(found) : found == expected));
    }
  }
}

TEST_CASE("two entries of the Matrix Instruction Calculator's table") {
  // For v_mfma_f32_32x32x8_f16: A[9][6] is in lane 41, slot 2; B[6][5] in lane 37, slot 2; D[9][5] in lane 5, slot 5.
  const Bench bench;
  bench.put(kAAddress, 41, 2, 16, encode(format_of(Type::f16), 3));
  bench.put(kBAddress, 37, 2, 16, encode(format_of(Type::f16), 5));
  bench.run("v_mfma_f32_32x32x8_f16");
  CHECK(std::bit_cast<float>(bench.wave->v[kDAddress + 5][5]) == 15);
}

TEST_CASE("MFMA agrees with MMA-Sim to within the rounding of f32 sums") {
  for (const std::vector<std::string>& row : read_shared_table("truth/mma-dot-products.tsv")) {
    if (row[0] != "gfx942") continue;
    CAPTURE(row);
    const Format& format = format_of(types_of(row[1])[0]);
    const int lanes_per_row = row[1].find("32x32") != std::string::npos ? 32 : 16;
    const std::vector<std::string> a = split(row[2], ' ');
    const std::vector<std::string> b = split(row[3], ' ');
    const int run = static_cast<int>(a.size()) * lanes_per_row / 64;
    const auto code = [](const std::string& text) { return static_cast<uint32_t>(std::stoul(text, nullptr, 16)); };

    const Bench bench;
    bench.put(kDAddress, 0, 0, 32, code(row[4]));
    double size = std::abs(std::bit_cast<float>(code(row[4])));
    for (int k = 0; k < std::ssize(a); ++k) {
      bench.put(kAAddress, k / run * lanes_per_row, k % run, format.bits, code(a[k]));
      bench.put(kBAddress, k / run * lanes_per_row, k % run, format.bits, code(b[k]));
      size += std::abs(decode(format, code(a[k])) * decode(format, code(b[k])));
    }
    bench.run(row[1]);
    const double error =
        std::abs(double{std::bit_cast<float>(bench.wave->v[kDAddress][0])} - std::bit_cast<float>(code(row[5])));
    REQUIRE(error <= static_cast<double>(a.size()) * 0x1p-23 * size);
  }
}

TEST_CASE("each instruction that mfma and wmma name is in their compiled code") {
  std::set<std::string> named;
  for (const auto& [target, arch] :
       {std::pair{"mfma", "gfx942"}, {"mfma", "gfx950"}, {"wmma", "gfx1100"}, {"wmma", "gfx1201"}}) {
    const Space space = builtin_space(target, arch);
    TargetHost host(builtin_target(target));
    const Generator generator(space, {}, {}, true);
    Random random(1);
    for (int i = 0; i < 600; ++i) {
      const Case drawn = generator.decode(generator.random_choices(random)).value_or(case_with(space, {}));
      std::map<std::string, Value> values;
      for (const char* key : {"a_type", "b_type", "atom", "double_k", "block_scaled"}) {
        if (space.find_key(key)) values[key] = space.point_of(drawn)[space.index_of(key)];
      }
      const Code code = host.code(space, space.point_of(case_with(space, values)), 0, {});
      CAPTURE(arch, code.instruction);
      if (named.insert(code.instruction).second)
        CHECK(inspect(compile(code, arch), code.instruction).holds_instruction);
    }
  }
  CHECK(named.size() == 22 + 7);
}

}  // namespace tilefuzz
