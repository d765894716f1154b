#include "reference/problem/repacking.h"

#include <fmt/format.h>

#include "base/errors.h"
#include "base/text.h"
#include "reference/problem/ggml_blocks.h"

namespace tilefuzz {
namespace {

struct Request {
  Role role;
  const Problem& problem;
  const HeldBytes& held;

  [[nodiscard]] Codes codes() const { return {role, problem, held}; }
  [[nodiscard]] int code_bits() const { return format_of(problem.b.type).bits; }
};

void require(bool holds, const char* what) {
  if (!holds) throw BadInput(fmt::format("it needs {}", what));
}

// [matrix][along][line], with the lines' codes side by side in words. `place_of` gives each line's place among them.
template <class Place>
PackedTensor pack_across_lines(const Request& request, uint32_t less, const Place& place_of) {
  const Codes codes = request.codes();
  const int bits = request.code_bits();
  const int64_t lines = codes.shape.rows;
  require(lines == request.problem.n && lines * bits % 32 == 0, "a zero for each column, and n to fill whole words");
  PackedTensor words = blank_tensor(Type::i32, codes.shape.matrices, codes.shape.cols, lines * bits / 32);
  for (int64_t line = 0; line < codes.all_lines(); ++line) {
    for (int64_t along = 0; along < codes.shape.cols; ++along) {
      const int64_t place = (line / lines * codes.shape.cols + along) * lines + place_of(line % lines);
      store_code(words.bytes.data(), place, bits, (codes.at(line, along) - less) & ((1U << bits) - 1));
    }
  }
  return words;
}

// The even columns of a word's eight come first.
PackedTensor awq(const Request& request) {
  require(request.code_bits() == 4, "codes of 4 bits");
  return pack_across_lines(request, 0, [](int64_t line) { return line / 8 * 8 + line % 2 * 4 + line % 8 / 2; });
}

PackedTensor gptq_zeros(const Request& request) { return pack_across_lines(request, 0, std::identity{}); }
PackedTensor gptq_v1_zeros(const Request& request) { return pack_across_lines(request, 1, std::identity{}); }

// [matrix][word along K][column]. Codes of 3 bits run on from one word into the next.
PackedTensor gptq(const Request& request) {
  const Codes codes = request.codes();
  const int64_t k = codes.shape.cols;
  const int64_t n = codes.shape.rows;
  require(codes.bits <= 8 && k * codes.bits % 32 == 0, "codes of up to 8 bits, and k to fill whole words");
  const int64_t count = k * codes.bits / 32;
  PackedTensor words = blank_tensor(Type::i32, codes.shape.matrices, count, n);
  std::vector<std::byte> column(4 * count);
  for (int64_t line = 0; line < codes.all_lines(); ++line) {
    for (int64_t along = 0; along < k; ++along) store_code(column.data(), along, codes.bits, codes.at(line, along));
    for (int64_t word = 0; word < count; ++word)
      store_code(words.bytes.data(), (line / n * count + word) * n + line % n, 32, load_code(column.data(), word, 32));
  }
  return words;
}

// [matrix][line / 128][along / 4][line % 32][line % 128 / 32][along % 4], padded with zeros: cuBLAS's manual, "1D Block
// Scaling Factors Layout".
PackedTensor tiles(const Request& request) {
  const Codes codes = request.codes();
  const int64_t rows = round_up(codes.shape.rows, 128);
  const int64_t cols = round_up(codes.shape.cols, 4);
  PackedTensor tiled = blank_tensor(layout_of(request.role, request.problem).type, codes.shape.matrices, rows, cols);
  for (int64_t line = 0; line < codes.all_lines(); ++line) {
    const int64_t row = line % codes.shape.rows;
    const int64_t first =
        (line / codes.shape.rows * rows + row / 128 * 128) * cols + row % 32 * 16 + row % 128 / 32 * 4;
    for (int64_t along = 0; along < codes.shape.cols; ++along)
      store_code(tiled.bytes.data(), first + along / 4 * 512 + along % 4, codes.bits, codes.at(line, along));
  }
  return tiled;
}

struct Repacking {
  std::string_view name;
  Role role;
  PackedTensor (*pack)(const Request&);
};
constexpr auto kRepackings = std::to_array<Repacking>({
    {"b:awq", kB, awq},
    {"b_zero:awq", kBZero, awq},
    {"b:gptq", kB, gptq},
    {"b_zero:gptq", kBZero, gptq_zeros},
    {"b_zero:gptq_v1", kBZero, gptq_v1_zeros},
    {"a_scale:128x4", kAScale, tiles},
    {"b_scale:128x4", kBScale, tiles},
});

PackedTensor find_and_pack(std::string_view name, const Problem& problem, const HeldBytes& held) {
  std::vector<std::string> known;
  for (const Repacking& each : kRepackings) {
    known.emplace_back(each.name);
    if (each.name != name) continue;
    require(layout_of(each.role, problem).present, "the problem to have that tensor");
    require(each.role != kBZero || problem.b_decoding.zero == Zero::integer, "b_zero to be integer");
    return each.pack({.role = each.role, .problem = problem, .held = held});
  }
  for (const Role operand : {kA, kB}) {
    const GgmlType* match = nullptr;  // A type may be stated in two ways.
    for (const GgmlType& type : ggml_types()) {
      known.push_back(fmt::format("{}:{}", info_of(operand).name, type.name));
      if (known.back() == name && (match == nullptr || type.codes == layout_of(operand, problem).type)) match = &type;
    }
    if (match != nullptr) return pack_ggml(*match, operand, problem, held);
  }
  throw BadInput("there is no such layout. " + suggest(std::string(name), known));
}

}  // namespace

Codes::Codes(Role role, const Problem& problem, const HeldBytes& held)
    : shape(layout_of(role, problem).shape), bits(format_of(layout_of(role, problem).type).bits), bytes_(held[role]) {
  if (role == kB) shape = shape.transposed();
}

PackedTensor blank_tensor(Type type, int64_t matrices, int64_t rows, int64_t cols) {
  const TensorLayout layout{.present = true, .type = type, .shape = {matrices, rows, cols, rows * cols, cols, 1}};
  return {.layout = layout, .bytes = std::vector<std::byte>(layout.held_bytes())};
}

PackedTensor repack(std::string_view name, const Problem& problem, const HeldBytes& held) {
  try {
    return find_and_pack(name, problem, held);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("it asks for the tensor '{}', and {}", name, error.what()));
  }
}

}  // namespace tilefuzz
