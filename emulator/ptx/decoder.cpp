#include "emulator/ptx/decoder.h"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "emulator/ptx/special_registers.h"

namespace tilefuzz::emu::ptx {
namespace {

u64 constant_bits(const Node& node, Scalar type) {
  if (node.kind == Node::Kind::real && type.width() == 32)
    return to_bits(static_cast<float>(from_bits<double>(node.value)));
  if (node.kind == Node::Kind::single && type.width() == 64) return to_bits(double{from_bits<float>(node.value)});
  return type.width() > 32 ? node.value : static_cast<u32>(node.value);
}

// Takes a letter and a number from the front of a word.
int take_number(std::string_view& word, char letter) {
  int number = 0;
  if (!word.starts_with(letter)) return 0;
  word.remove_prefix(std::from_chars(word.data() + 1, word.data() + word.size(), number).ptr - word.data());
  return number;
}

}  // namespace

Decoder::Decoder(Layout& layout, const Layout::Placed& function, const Gpu& gpu, Instruction& instruction)
    : layout(layout), function(function), gpu(gpu), statement_(*instruction.statement), instruction_(instruction) {
  if (!statement_.words.empty()) words_.assign(statement_.words.begin() + 1, statement_.words.end());
}

void Decoder::fail() const {
  unsupported(std::string(statement_.words.empty() ? statement_.text : statement_.words[0]) + [&] {
    std::string modifiers;
    for (size_t i = 1; i < statement_.words.size(); ++i) modifiers += fmt::format(".{}", statement_.words[i]);
    return modifiers;
  }());
}

bool Decoder::take(std::string_view word) { return take_any({word}) == 0; }

int Decoder::take_any(Words words) {
  const auto found = std::ranges::find_first_of(words_, words);
  if (found == words_.end()) return -1;
  const auto index = static_cast<int>(std::ranges::find(words, *found) - words.begin());
  words_.erase(found);
  return index;
}

int Decoder::require_any(Words words) {
  const int index = take_any(words);
  require(index >= 0);
  return index;
}

std::optional<std::string_view> Decoder::take_prefixed(std::string_view prefix) {
  const auto found = std::ranges::find_if(words_, [&](std::string_view word) { return word.starts_with(prefix); });
  if (found == words_.end()) return std::nullopt;
  const std::string_view rest = found->substr(prefix.size());
  words_.erase(found);
  return rest;
}

void Decoder::ignore(Words words) {
  while (take_any(words) >= 0) {
  }
}

void Decoder::ignore_cache_hints() {
  ignore({"ca", "cg", "cs", "lu", "wb", "wt", "nc"});
  while (take_prefixed("L1::") || take_prefixed("L2::")) {
  }
}

Ordering Decoder::take_ordering() {
  const bool is_local = take_any({"cta", "cluster"}) >= 0;
  ignore({"weak", "gpu", "sys", "mmio"});
  const bool does_both = take_any({"acq_rel", "sc"}) >= 0;
  const bool releases = take("release") || does_both;
  const bool acquires = take("acquire") || does_both;
  return {.is_atomic = take_any({"volatile", "relaxed", "cv"}) >= 0 || releases || acquires,
          .releases = releases && !is_local,
          .acquires = acquires && !is_local};
}

std::optional<Scalar> Decoder::take_type() {
  for (auto word = words_.begin(); word != words_.end(); ++word) {
    if (const std::optional<Scalar> type = Scalar::named(*word)) {
      words_.erase(word);
      return type;
    }
  }
  return std::nullopt;
}

Scalar Decoder::type() {
  const std::optional<Scalar> type = take_type();
  if (!type) fail();
  return *type;
}

Space Decoder::space() {
  constexpr std::array kSpaces{Space::generic,  Space::global,   Space::constant, Space::local,  Space::argument,
                               Space::argument, Space::argument, Space::shared,   Space::shared, Space::cluster};
  return kSpaces[1 + take_any({"global", "const", "local", "param", "param::entry", "param::func", "shared",
                               "shared::cta", "shared::cluster"})];
}

int Decoder::vector_width() { return 1 << (1 + take_any({"v2", "v4", "v8"})); }

int Decoder::repeat_count() { return 1 << require_any({"x1", "x2", "x4", "x8", "x16", "x32", "x64", "x128"}); }

std::array<int, 3> Decoder::shape() {
  for (auto word = words_.begin(); word != words_.end(); ++word) {
    std::string_view rest = *word;
    const std::array shape{take_number(rest, 'm'), take_number(rest, 'n'), take_number(rest, 'k')};
    if (shape[0] <= 0 || shape[1] <= 0 || shape[2] < 0 || !rest.empty()) continue;
    require(std::ranges::max(shape) <= 256);
    words_.erase(word);
    return shape;
  }
  fail();
}

void Decoder::require_hardware(bool is_there) const {
  if (!is_there) illegal(fmt::format("sm_{} does not have this instruction", gpu.sm));
}

const Node& Decoder::operand(size_t index) const {
  require(index < operands());
  return statement_.operands[index];
}

std::span<const Node> Decoder::items(size_t index) const {
  const Node& node = operand(index);
  return node.kind == Node::Kind::list ? std::span(node.items) : std::span(&node, 1);
}

const Symbol* Decoder::symbol(const Node& node) const {
  return node.kind == Node::Kind::name ? &layout.module.symbols[node.symbol] : nullptr;
}

bool Decoder::is_predicate(const Node& node) const {
  const Symbol* named = symbol(node);
  return named != nullptr && named->kind == Symbol::Kind::reg && named->bits == 1;
}

u64 Decoder::immediate(size_t index) const {
  require(operand(index).kind == Node::Kind::integer);
  return operand(index).value;
}

Value Decoder::source(const Node& node, Scalar type) {
  const bool is_wide = type.width() > 32;
  if (node.kind == Node::Kind::list && node.items.size() == 1) return source(node.items[0], type);
  require(node.kind != Node::Kind::list && node.kind != Node::Kind::address && !is_predicate(node));
  const Symbol* named = symbol(node);
  require(type.width() <= 64 || (named != nullptr && named->bits == 128 && named->kind == Symbol::Kind::reg));
  if (named == nullptr) return layout.constant(constant_bits(node, type), is_wide);
  if (named->kind == Symbol::Kind::undeclared) return special_register(layout, node.name, is_wide);
  if (named->kind != Symbol::Kind::reg) {
    const u64 address = layout.address_of(node.symbol) + node.value;
    if (named->space != Space::shared) return layout.constant(address, is_wide);
    return layout.preset([](const Warp& w, int, u64 offset) -> u64 { return in_rank(w.cta->rank, 0) + offset; },
                         address, is_wide);
  }
  require(node.value == 0 && (!is_wide || named->bits > 32));
  const Layout::Register& reg = layout.find_register(node.symbol);
  const Value value{.row = reg.index, .bits = static_cast<u8>(named->bits)};
  if (reg.watch >= 0) instruction_.watched_reads.push_back(reg.watch);
  if (!reg.is_temporary) instruction_.lasting_reads.push_back({.value = value, .symbol = node.symbol});
  return value;
}

Value Decoder::destination(const Node& node, Scalar type) {
  if (node.kind == Node::Kind::list && node.items.size() == 1) return destination(node.items[0], type);
  if (node.kind == Node::Kind::sink) return {.bits = static_cast<u8>(std::max(type.width(), 32))};
  const Symbol* named = symbol(node);
  require(named != nullptr && named->kind == Symbol::Kind::reg && named->bits >= type.width() && named->bits > 1);
  const Layout::Register& reg = layout.find_register(node.symbol);
  if (reg.watch >= 0) instruction_.watched_writes.push_back(reg.watch);
  return {.row = reg.index, .bits = static_cast<u8>(named->bits)};
}

std::vector<Value> Decoder::sources(size_t index, Scalar type) {
  std::vector<Value> values;
  for (const Node& node : items(index)) require(!values.emplace_back(source(node, type)).is_wide());
  return values;
}

std::vector<Value> Decoder::destinations(size_t index) {
  std::vector<Value> values;
  for (const Node& node : items(index)) require(!values.emplace_back(destination(node)).is_wide());
  return values;
}

Results Decoder::results(size_t index) {
  Results results{.values = destinations(index)};
  results.watches.swap(instruction_.watched_writes);
  return results;
}

Predicate Decoder::predicate(const Node& node) {
  if (node.kind == Node::Kind::integer) return {.flip = node.value != 0 ? kAllLanes : 0};
  require(is_predicate(node));
  return {.index = layout.find_register(node.symbol).index, .flip = node.negated ? kAllLanes : 0};
}

Predicate Decoder::predicate_destination(const Node& node) {
  if (node.kind == Node::Kind::sink) return {.index = 1, .flip = 0};
  require(is_predicate(node));
  return predicate(node);
}

Address Decoder::address(size_t index, Space space) {
  require(operand(index).kind == Node::Kind::address && !operand(index).items.empty());
  Node base = operand(index).items[0];
  const u64 offset = std::exchange(base.value, 0);
  const Symbol* named = symbol(base);
  const bool is_register = named != nullptr && named->kind == Symbol::Kind::reg;
  if (named != nullptr && !is_register && space == Space::generic) space = named->space;
  return {.space = space, .base = source(base, is_register ? kB32 : kB64), .offset = offset};
}

void Decoder::converge() {
  ignore({"sync", "aligned"});
  instruction_.converges = true;
}

void Decoder::converge_on(size_t index) {
  converge();
  instruction_.has_members = true;
  instruction_.members = source(index);
}

}  // namespace tilefuzz::emu::ptx
