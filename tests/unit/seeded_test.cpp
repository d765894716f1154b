// Version 2 of the encodings, and the kernels that make and check it on a GPU.
#include <cstring>

#include "base/random.h"
#include "base/text.h"
#include "harness/compile/check_kernels.h"
#include "harness/device/guarded_memory.h"
#include "harness/executor/host_copy.h"
#include "harness/run/seeded_trial.h"
#include "harness/target/wire.h"
#include "reference/inputs/v2/operands.h"
#include "tests/unit/catch.h"
#include "tests/unit/open_device.h"

namespace tilefuzz {
namespace {

Scale any_scale(Random& random) {
  using enum Type;
  const char* name = random.pick(std::array{"none", "none", "tensor", "matrix", "row", "1x16", "1x6", "4x8"});
  return {.granularity = Granularity::parse(name).value_or(Granularity{}),
          .type = random.pick(std::array{f32, f16, bf16, e8m0, e4m3})};
}

Storage any_storage(Type type, Random& random) {
  return {.type = type,
          .layout = random.one_in(2) ? Layout::row : Layout::col,
          .pad = random.one_in(2) ? 0 : random.between(1, 9),
          .offset = random.one_in(2) ? 0 : random.between(1, 3) * (format_of(type).bits < 8 ? 8 : 1)};
}

void draw_rows(Problem& p, Random& random) {
  switch (random.below(6)) {
    case 0: p.batch = random.between(2, 3); break;
    case 1:
    case 2:
      p.grouping = random.one_in(2) ? Grouping::masked : Grouping::along_m;
      p.groups = {random.below(9), random.below(9), 0, random.below(30)};
      refit_groups(p);
      break;
    case 3:
      p.experts = {.count = random.between(2, 5),
                   .top_k = random.between(1, 2),
                   .seed = random.next(),
                   .absent = static_cast<Absent>(random.below(3)),
                   .has_a_for_each_slot = random.one_in(2),
                   .is_weighted = random.one_in(2),
                   .is_summed = random.one_in(2)};
      break;
    default: break;
  }
}

// One that has a recipe.
Case any_seeded_case(Random& random) {
  using enum Type;
  constexpr std::array kOperands{f32,      tf32, f16,  f16,  bf16, e4m3, e5m2, e4m3fnuz,
                                 e5m2fnuz, e2m3, e3m2, e2m1, i8,   i8,   i4,   i3};
  for (;;) {
    Case c{.inputs = {.encoding = random.one_in(3) ? Encoding::exact_one_sign : Encoding::exact,
                      .seed = random.next(),
                      .sizing = {.accumulator_bits = random.pick(std::array{8, 14, 24, 31}), .range = f32},
                      .version = 2}};
    Problem& p = c.problem;
    p.m = random.between(1, 20);
    p.n = random.one_in(20) ? random.between(500, 600) : random.between(1, 40);
    p.k = random.between(0, random.one_in(4) && p.n < 100 ? 300 : 20);
    p.a = any_storage(random.pick(kOperands), random);
    p.b = any_storage(random.pick(kOperands), random);
    p.d = any_storage(random.pick(std::array{f32, f32, f16, f16, bf16, i32, i8, e4m3, e5m2, e4m3fnuz, e2m3}), random);
    p.a_scale = any_scale(random);
    p.b_scale = any_scale(random);
    if (random.one_in(3)) {
      const bool is_b = !random.one_in(4);
      (is_b ? p.b : p.a).type = random.pick(std::array{u2, u4, u4, u5, u8});
      (is_b ? p.b : p.a).offset = 0;
      (is_b ? p.b_decoding : p.a_decoding).zero = random.pick(std::array{Zero::integer, Zero::offset, Zero::midpoint});
    }
    draw_rows(p, random);
    p.alpha = random.pick(std::array{1.0, 1.0, -1.0, 3.0, 0.5, 0.0});
    p.c_mode = static_cast<CMode>(random.below(3));
    p.c = p.c_mode == CMode::in_place ? p.d : any_storage(f16, random);
    p.beta = p.c_mode == CMode::none ? 0 : random.pick(std::array{0.0, 1.0, -2.0, 0.5});
    p.bias = random.one_in(2) ? Bias::none : static_cast<Bias>(random.between(1, 3));
    p.d_scale = random.one_in(3);
    if (v2::make_plan(p, c.inputs)) return c;
  }
}

v2::Plan plan_of(const Case& c) { return v2::make_plan(c.problem, c.inputs).value_or(v2::Plan{}); }

constexpr Numerics kExactNumerics{.accumulator_bits = 31, .range = Type::f32, .divides = false, .reads_unused_c = true};

// A job on the emulator, in which the test plays the kernel.
class SeededRun {
 public:
  explicit SeededRun(const std::string& arch) : device_(arch), memory_(device_) {
    memory_.device_check().load(unpack(build_check_kernels(arch, {})->packed).get<Binary>().at(""));
  }

  void fill(const SeededTrial& trial) {
    trial.describe(job_ = {});
    seeded_ = job_.seeded.value_or(SeededJob{});
    memory_.reset(Placement::guarded, 16, {}, &seeded_.filter);
    for (const Role role : kAllRoles) {
      const PackedTensor& tensor = job_.tensors[role];
      if (!tensor.layout.present) continue;
      GuardedBuffer buffer{.name = std::string(info_of(role).title), .bytes = tensor.bytes, .writable = role == kD};
      if (info_of(role).use != Use::index) buffer.generated = seeded_.tensors[role];
      addresses[role] = memory_.add(buffer, tensor.layout.offset_bytes);
    }
    table_ = addresses[job_.tensors[kTopkIds].layout.present ? kTopkIds : kGroups];
    scratch_ = memory_.add_scratch(seeded::DeviceCheck::scratch_bytes(seeded_.filter));
    memory_.dispatch();
  }

  std::vector<std::byte> read(uint64_t address, uint64_t size) {
    std::vector<std::byte> bytes(size);
    device_.download(address, bytes);
    return bytes;
  }
  void write(uint64_t address, std::span<const std::byte> bytes) { device_.upload(address, bytes); }

  // Throws CaseEnded for a stray write.
  seeded::Report check() {
    seeded::Report report{};
    const auto buffers = memory_.device_check().end({.d = addresses[kD], .table = table_, .scratch = scratch_}, report);
    REQUIRE(device_.reports().empty());
    REQUIRE(report.is_done == 1);
    seeded::DeviceCheck::check(buffers, report);
    return report;
  }

  ByRole<uint64_t> addresses{};

 private:
  OpenDevice device_;
  GuardedMemory memory_;
  Job job_;
  SeededJob seeded_{};
  uint64_t table_ = 0;
  uint64_t scratch_ = 0;
};

// By Eigen's product. A row that must stay untouched keeps `prefill`.
std::vector<std::byte> right_d(const Case& c, double prefill) {
  std::vector<double> values;
  for (const Expected& e : expect(c.problem, make_operands(c.problem, c.inputs), kExactNumerics))
    values.push_back(e.is_untouched ? prefill : e.value);
  return pack_output(layout_of(kD, c.problem), values);
}

}  // namespace

TEST_CASE("version 2 of the encodings gives the same inputs for ever") {
  Random random(1);
  std::string all;
  for (int i = 0; i < 400; ++i) {
    const Case c = any_seeded_case(random);
    for (const PackedTensor& tensor : pack_inputs(c.problem, make_operands(c.problem, c.inputs)))
      all.append(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size());
  }
  CHECK(hash_of(all) == "5f6ae7e31fd8d93ea7d08610286e8b9e");
}

TEST_CASE("a recipe's exact outputs are Eigen's, and so are an excerpt's") {
  Random random(2);
  for (int i = 0; i < 1500; ++i) {
    const Case c = any_seeded_case(random);
    const Problem& p = c.problem;
    const v2::Plan plan = plan_of(c);
    const std::vector<int> table = v2::table_of(p);
    const std::vector<Expected> expected = expect(p, make_operands(p, c.inputs), kExactNumerics);
    CAPTURE(i);
    const auto row = static_cast<v2::u32>(random.below(plan.product.rows));
    const std::array cols{static_cast<v2::u32>(random.below(p.n)), static_cast<v2::u32>(p.n - 1)};
    REQUIRE(std::ranges::all_of(
        expected, [&](const Expected& e) { return is_exact_in(format_of(p.d.type), e.value) || e.is_untouched; }));
    if (expected[row * p.n].is_untouched) continue;
    const v2::Excerpt excerpt = v2::make_excerpt(plan, p, table, row, cols);
    const std::vector<Expected> few = expect(excerpt.problem, excerpt.operands, kExactNumerics);
    for (size_t at = 0; at < cols.size(); ++at) {
      const double value = expected[row * p.n + cols[at]].value;
      REQUIRE(v2::exact_at(plan.recipe, plan.product, table.data(), row, cols[at]) * power_of_two(plan.unit_exponent) ==
              value);
      REQUIRE(few[at].value == value);
    }
  }
}

TEST_CASE("in version 2 no term is zero, neighbouring scales and zero points differ, and most k cancel") {
  Case c{.inputs = {.version = 2}};
  Problem& p = c.problem;
  p = {.m = 9, .n = 10, .k = 1001, .a = {.type = Type::f16}, .b = {.type = Type::u4}, .d = {.type = Type::bf16}};
  p.b_scale.granularity = {.kind = Granularity::Kind::block, .lines = 1, .k = 32};
  p.b_decoding.zero = Zero::integer;
  for (c.inputs.seed = 0; c.inputs.seed < 20; ++c.inputs.seed) {
    const Operands x = make_operands(p, c.inputs);
    CHECK(v2::count_unpaired(plan_of(c).recipe) < 256);
    CHECK(std::ranges::count(x.a.values, 0) == 0);
    for (int64_t i = 0; i < std::ssize(x.b.values); ++i)
      REQUIRE(x.b.values[i] != x[kBZero][x.b.block_of(i / p.k, i % p.k)]);
    for (const Role role : {kBScale, kBZero}) {
      for (int64_t i = 1; i < x.b.blocks(); ++i) {
        REQUIRE((i % x.b.scale_k == 0 || x[role][i] != x[role][i - 1]));
        REQUIRE((i < x.b.scale_k || x[role][i] != x[role][i - x.b.scale_k]));
      }
    }
  }
}

TEST_CASE("the device, the lazy host copy and packing make the same bytes") {
  const std::string arch = GENERATE("sm_80", "gfx942", "gfx1201");
  SeededRun run(arch);
  Random random(3);
  for (int i = 0; i < 120; ++i) {
    const Case c = any_seeded_case(random);
    const Operands x = make_operands(c.problem, c.inputs);
    ByRole<PackedTensor> packed = pack_inputs(c.problem, x);
    if (c.problem.c_mode == CMode::in_place && c.problem.beta != 0)
      packed[kD].bytes = pack_output(packed[kD].layout, x[kC]);
    run.fill(SeededTrial(c, kExactNumerics, nullptr));
    for (const Role role : kAllRoles) {
      const std::vector<std::byte>& bytes = packed[role].bytes;
      if (bytes.empty()) continue;
      CAPTURE(arch, i, info_of(role).name);
      REQUIRE((run.read(run.addresses[role], bytes.size()) == bytes));
      if (info_of(role).use == Use::index) continue;
      const v2::Plan plan = plan_of(c);
      const std::span<const std::byte> copy =
          lazy_host_copy(role, plan.recipe, v2::describe_input(plan, c.problem, role));
      REQUIRE(!was_host_copy_read(role));
      REQUIRE(std::ranges::equal(copy, bytes));
    }
  }
}

TEST_CASE("the device's filter passes Eigen's product, and names an output that is off by its last place") {
  const std::string arch = GENERATE("sm_80", "gfx942", "gfx1201");
  SeededRun run(arch);
  Random random(4);
  for (int i = 0; i < 120; ++i) {
    const Case c = any_seeded_case(random);
    const SeededTrial trial(c, kExactNumerics, nullptr);
    const TensorLayout d = layout_of(kD, c.problem);
    std::vector<std::byte> bytes = right_d(c, trial.prefill().value_or(0));
    CAPTURE(arch, i);
    run.fill(trial);
    run.write(run.addresses[kD], bytes);
    const seeded::Report right = run.check();
    REQUIRE(right.wrong_rows == 0);
    for (const SeededTrial::Sample& sample : trial.watched_samples(right)) REQUIRE(sample.expected.admits(sample.seen));

    const int64_t index = random.below(d.shape.size());
    const int bits = format_of(d.type).bits;
    const int64_t place = d.shape.offset_of(index);
    store_code(bytes.data(), place, bits, load_code(bytes.data(), place, bits) ^ 1);
    run.fill(trial);
    run.write(run.addresses[kD], bytes);
    const seeded::Report wrong = run.check();
    REQUIRE(wrong.wrong_rows == 1);
    const std::vector<SeededTrial::Sample> named = trial.suspect_samples(wrong);
    REQUIRE(named.size() == 1);
    REQUIRE(named.front().index == index);
  }
}

TEST_CASE("the device names a changed byte of an input, a guard or D's padding") {
  const std::string arch = GENERATE("sm_80", "gfx942");
  SeededRun run(arch);
  Case c{.inputs = {.version = 2}};
  c.problem = {
      .m = 70, .n = 9, .k = 131, .a = {.type = Type::f16, .offset = 1}, .b = {.type = Type::e2m3}, .d = {.pad = 2}};
  const SeededTrial trial(c, kExactNumerics, nullptr);
  const auto [role, offset, words] =
      GENERATE(table<Role, int64_t, std::string>({{kA, 18339, "18339 of A, which is an input"},
                                                  {kB, 7, "7 of B, which is an input"},
                                                  {kD, 81, "81 of D, which is padding"}}));
  run.fill(trial);
  run.write(run.addresses[role] + offset, std::array{~run.read(run.addresses[role] + offset, 1).front()});
  CHECK_THROWS_WITH(run.check(), "the kernel wrote at offset " + words);
}

}  // namespace tilefuzz
