// A GEMM of experts or groups, with quantised weights and fused epilogues, on MFMA or mma.sync.
#include <algorithm>
#include <numeric>

#include "kernels/builtin.h"
#include "kernels/moe/device/moe_arguments.h"
#include "kernels/tiled/gemm_problem.h"

namespace tilefuzz::kernels {
namespace {

const std::initializer_list<Embedded> kFiles{
#include "moe_files.inc"
};

// In the order of moe_arguments.h.
using Words = std::initializer_list<Word>;
const Words kZeros{"none", "integer", "offset", "midpoint"};
const Words kActivations{"none", "relu", "relu2", "gelu", "gelu_tanh", "gelu_quick", "silu"};
const Words kGates{"none", "halves", "interleaved"};

void declare_weights(Declare& t) {
  t.choice("a_type", {"f16", "bf16"});
  t.choice("b_type", {"f16", "bf16", "i8", "u8", "i4", "u4", "u4", "u2"});
  t.choice("b_layout", {"col"});
  t.choice("b_scale", {"none", "row", "1x16", "1x32", "1x64", "1x128"});
  t.choice("b_scale_type", {"f16", "bf16"});
  t.choice("b_zero", kZeros);
  t.choice("b_scale_order", {"in_order", "in_order", "permuted"});
  t.rule("b_type == a_type or is_integer(b_type)", "weights are decoded into A's type");
  t.rule("b_scale_type == a_type", "scales have A's type");
  t.rule("b_scale != none or b_zero == none", "a zero point comes with a scale");
}

void declare_routing(Declare& t) {
  t.range("experts", 0, 512);
  t.range("top_k", 1, 16);
  t.choice("absent_experts", {"none", "none", "zeros", "untouched"});
  t.choice("expert_inputs", {"token", "slot"});
  t.choice("expert_weights", {"none", "f32"});
  t.choice("expert_outputs", {"apart", "apart", "summed"});
  t.range("groups", 0, 256);
  t.choice("grouping", {"along_m", "along_k", "masked"});
  t.rule("experts > 0 or groups > 0", "the kernel takes experts or groups");
  t.range("k", 0, 65536);
  t.range("d_pad", 0, 256);
}

void declare_epilogue(Declare& t) {
  t.choice("d_type", {"f32", "f16", "bf16", "i8"});
  t.choice("bias", {"none", "none", "col", "expert"});
  t.choice("bias_type", {"f32"});
  t.choice("activation", kActivations);
  t.choice("gate", kGates);
  t.choice("activation_clamp", {0, 0, 0, 7, 2});
  t.choice("up_shift", {0, 0, 1});
  t.choice("out_scale", {"none", "row", "1x32", "1x128"});
  t.choice("out_scale_rule", {"max", "power_up"});
  t.choice("special_values", {"none", "none", "none", "none", "none", "none", "nan", "infinity", "negative_zero"});
  t.rule("(out_scale != none) == (d_type == i8)", "a quantised output is i8");
  t.rule("out_scale != none or out_scale_rule == 'max'", "the rule is for a quantised output");
}

void declare(Declare& t) {
  t.name("moe");
  t.archs({"mfma", "sm_80+"});
  t.choice("tile_m", {16, 32});
  t.choice("tile_n", {32, 64});
  t.choice("tile_k", {16, 32, 64});
  t.choice("waves", {1, 2});
  declare_weights(t);
  declare_routing(t);
  declare_epilogue(t);
  t.build_keys({"a_type", "b_type", "d_type"});
  t.alignment(4);

  t.numerics("window", 24);
  t.numerics("range", "f32");
  t.numerics("epilogue_bits", 20);
  t.numerics("divides", 0);
  t.numerics("rounds_to_nearest", 1);
  t.numerics("overflow", "d_type == i8 ? 'any' : 'infinity'");
  declare_faults(t, kFiles);
}

void build(Build& b) {
  const bool is_amd = b.holds("gpu.mfma");
  const std::string type = b.text("a_type");
  b.source(is_amd ? "moe.hip" : "moe.cu", "#include \"moe.h\"\n");
  add_sources(b, kFiles);
  add_tiled_headers(b);
  define_macros(b, {{"IS_AMD", "gpu.mfma"},
                    {"TILE_M", "tile_m"},
                    {"TILE_N", "tile_n"},
                    {"TILE_K", "tile_k"},
                    {"WAVES", "waves"},
                    {"A_TYPE", "a_type"},
                    {"B_BITS", "bits(b_type)"},
                    {"B_IS_SIGNED", "not is_unsigned(b_type)"},
                    {"D_TYPE", "d_type == i8 ? 'i8' : d_type"}});
  if (is_amd) {
    b.instruction("v_mfma_f32_16x16x16");
    b.define("BUILTIN", "__builtin_amdgcn_mfma_f32_16x16x16" + (type == "f16" ? type : "bf16_1k"));
    b.define("WORD_TYPE", type == "f16" ? type : "short");
    return;
  }
  const std::string instruction = "mma.sync.aligned.m16n8k16.row.col.f32." + type + "." + type + ".f32";
  b.instruction(instruction);
  b.define("INSTRUCTION", '"' + instruction + '"');
  b.flag(kNoContraction);
}

std::span<const int32_t> integers_of(const Tensor& tensor) {
  return {static_cast<const int32_t*>(tensor.host), static_cast<size_t>(tensor.rows * tensor.cols)};
}

// Each group's slots, and last those that are only zeroed.
std::vector<std::vector<int32_t>> sort_slots(const Run& r) {
  std::vector<std::vector<int32_t>> slots(r.integer("experts + groups") + 1);
  const std::span<const int32_t> experts = integers_of(r.tensor("topk_ids"));
  const bool zeroes_absent = r.holds("absent_experts == zeros and expert_outputs == apart");
  for (int32_t slot = 0; slot < std::ssize(experts); ++slot) {
    if (experts[slot] >= 0 || zeroes_absent) (experts[slot] >= 0 ? slots[experts[slot]] : slots.back()).push_back(slot);
  }
  const std::span<const int32_t> extents = integers_of(r.tensor("groups"));
  const std::string grouping = r.text("grouping");
  const auto m = static_cast<int32_t>(r.integer("m"));
  int32_t first = 0;
  for (size_t group = 0; group < extents.size(); ++group) {
    slots[group].resize(grouping == "along_k" ? m : extents[group]);
    std::iota(slots[group].begin(), slots[group].end(), first);
    first += grouping == "along_m" ? extents[group] : m;
  }
  return slots;
}

// Returns how many tiles the slots fill.
int64_t upload_routing(Run& r, moe::Arguments& p) {
  const int64_t tile_m = r.integer("tile_m");
  std::vector<int32_t> sorted;
  std::vector<int32_t> starts{0};
  int64_t tiles = 0;
  for (const std::vector<int32_t>& slots : sort_slots(r)) {
    sorted.insert(sorted.end(), slots.begin(), slots.end());
    starts.push_back(static_cast<int32_t>(sorted.size()));
    tiles += (std::ssize(slots) + tile_m - 1) / tile_m;
  }
  p.slots = r.upload("the sorted slots", sorted);
  p.starts = r.upload("the groups' starts", starts);
  if (!r.holds("grouping == along_k")) return tiles;
  const std::span<const int32_t> depths = integers_of(r.tensor("groups"));
  std::vector<int32_t> k_starts(depths.size() + 1);
  std::inclusive_scan(depths.begin(), depths.end(), k_starts.begin() + 1);
  p.k_starts = r.upload("the groups' first k", k_starts);
  return tiles;
}

void run(Run& r) {
  const auto count = [&](const char* expression) { return static_cast<int>(r.integer(expression)); };
  const auto place = [&](const char* key, Words words) {
    return std::ranges::find(words, r.text(key), &Word::text) - words.begin();
  };
  const Tensor d = r.tensor("d");
  moe::Arguments p{.a = r.data("a"),
                   .b = r.data("b"),
                   .b_scale = r.data("b_scale"),
                   .b_zero = r.data("b_zero"),
                   .g_idx = r.data("g_idx"),
                   .bias = r.data("bias"),
                   .topk_ids = r.data("topk_ids"),
                   .weights = r.data("topk_weights"),
                   .d = d.data,
                   .out_scale = r.data("out_scale"),
                   .ldd = d.row_stride,
                   .m = count("m"),
                   .n = count("n"),
                   .k = count("k"),
                   .groups = count("experts + groups"),
                   .slots_per_line = count("expert_inputs == token ? top_k : 1"),
                   .summed_slots = count("expert_outputs == summed ? top_k : 0"),
                   .rows = static_cast<int>(d.matrices * d.rows),
                   .cols = static_cast<int>(d.cols),
                   .block_k = count("block_k(b_scale) > 0 ? block_k(b_scale) : max(k, 1)"),
                   .blocks = static_cast<int>(r.tensor("b_scale").cols),
                   .bias_stride = static_cast<int>(r.tensor("bias").matrix_stride),
                   .out_block = count("out_scale == none ? 1 : out_scale == row ? n : block_k(out_scale)"),
                   .scales_up = count("out_scale_rule == power_up"),
                   .zero = static_cast<moe::Zero>(place("b_zero", kZeros)),
                   .activation = static_cast<moe::Activation>(place("activation", kActivations)),
                   .gate = static_cast<moe::Gate>(place("gate", kGates)),
                   .clamp = static_cast<float>(r.real("activation_clamp")),
                   .up_shift = static_cast<float>(r.real("up_shift"))};
  const bool is_staged = p.summed_slots > 0 || p.out_scale != nullptr;
  if (is_staged) p.staged = r.workspace(int64_t{4} * p.rows * std::max(p.summed_slots, 1) * p.cols);
  const int64_t tiles = upload_routing(r, p);
  if (tiles > 0) r.launch("experts", tiles * r.integer("ceil_div(n, tile_n)"), r.integer("gpu.lanes * waves"), 0, p);
  const int64_t blocks = int64_t{p.rows} * ((p.cols + p.out_block - 1) / p.out_block);
  if (is_staged)
    r.launch("finish", (blocks + moe::kFinishThreads - 1) / moe::kFinishThreads, moe::kFinishThreads, 0, p);
}

}  // namespace

const tf_target kMoe = make_target<declare, build, run>();

}  // namespace tilefuzz::kernels
