#include "emulator/amdgpu/instruction.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <span>
#include <unordered_map>

#include "emulator/amdgpu/effects.h"
#include "emulator/amdgpu/opcodes.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

using Kind = Operand::Kind;

bool strip(std::string_view& text, std::string_view prefix, std::string_view suffix = {}) {
  if (text.size() < prefix.size() + suffix.size() || !text.starts_with(prefix) || !text.ends_with(suffix)) return false;
  text = text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
  return true;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  const bool negative = strip(text, "-");
  const int base = strip(text, "0x") ? 16 : 10;
  uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return static_cast<int64_t>(negative ? 0 - value : value);
}

// "7" or "[4:7]", in a file of `size` registers that starts at `first`.
bool parse_registers(std::string_view text, Kind kind, int first, int size, Operand& operand) {
  strip(text, "[", "]");
  const size_t colon = text.find(':');
  const std::optional<int64_t> low = parse_integer(text.substr(0, colon));
  const std::optional<int64_t> high = colon == std::string_view::npos ? low : parse_integer(text.substr(colon + 1));
  if (!low || !high || *low < 0 || *high < *low || *high >= size) return false;
  operand.kind = kind;
  operand.index = static_cast<uint16_t>(first + *low);
  operand.count = static_cast<uint16_t>(*high - *low + 1);
  return true;
}

const Operand* named_operand(std::string_view name) {
  const auto scalar = [](uint16_t index, uint16_t count) {
    return Operand{.kind = Kind::scalar, .index = index, .count = count};
  };
  const auto constant = [](int64_t value) { return Operand{.kind = Kind::integer, .bits = value}; };
  static const std::unordered_map<std::string_view, Operand> kNames{
      {"off", {}},
      {"null", {.index = kScalarRegisters}},  // Reads as zero, and is written to a spare place.
      {"vcc", scalar(kVcc, 2)},
      {"vcc_lo", scalar(kVcc, 1)},
      {"vcc_hi", scalar(kVcc + 1, 1)},
      {"flat_scratch", scalar(kFlatScratch, 2)},
      {"flat_scratch_lo", scalar(kFlatScratch, 1)},
      {"flat_scratch_hi", scalar(kFlatScratch + 1, 1)},
      {"m0", scalar(kM0, 1)},
      {"exec", scalar(kExec, 2)},
      {"exec_lo", scalar(kExec, 1)},
      {"exec_hi", scalar(kExec + 1, 1)},
      {"src_shared_base", constant(kSharedAperture)},
      {"src_private_base", constant(kPrivateAperture)},
  };
  const auto found = kNames.find(name);
  return found == kNames.end() ? nullptr : &found->second;
}

bool parse_constant(std::string_view text, Operand& operand) {
  strip(text, "lit(", ")");  // A literal whose value could have been an inline constant.
  if (const std::optional<int64_t> value = parse_integer(text)) {
    operand.kind = text.starts_with("0x") ? Kind::literal : Kind::integer;
    operand.bits = *value;
    return true;
  }
  if (text.find('.') == std::string_view::npos) return false;
  const std::string digits(text);
  char* end = nullptr;
  operand.kind = Kind::real;
  operand.bits = std::bit_cast<int64_t>(std::strtod(digits.c_str(), &end));
  return *end == '\0';
}

// The modes of s_set_gpr_idx_on, as "gpr_idx(SRC0,DST)".
bool parse_index_mode(std::string_view text, Operand& operand) {
  if (!strip(text, "gpr_idx(", ")")) return false;
  operand.kind = Kind::integer;
  int bit = 1;
  for (const std::string_view name : {"SRC0", "SRC1", "SRC2", "DST"}) {
    if (text.find(name) != std::string_view::npos) operand.bits |= bit;
    bit <<= 1;
  }
  return true;
}

std::optional<Operand> parse_operand(std::string_view text) {
  Operand operand;
  if (parse_constant(text, operand) || parse_index_mode(text, operand)) return operand;
  const bool sign_extend = strip(text, "sext(", ")");
  const bool negate = strip(text, "-") || strip(text, "neg(", ")");
  const bool absolute = strip(text, "|", "|");
  const bool high_half = strip(text, "", ".h");
  strip(text, "", ".l");
  operand = {};
  if (const Operand* named = named_operand(text)) {
    operand = *named;
  } else if (!parse_constant(text, operand) &&
             !(text.starts_with('v') && parse_registers(text.substr(1), Kind::vector, 0, kFirstAgpr, operand)) &&
             !(text.starts_with('a') &&
               parse_registers(text.substr(1), Kind::vector, kFirstAgpr, kFirstAgpr, operand)) &&
             !(text.starts_with("ttmp") && parse_registers(text.substr(4), Kind::scalar, kTtmp, 16, operand)) &&
             !(text.starts_with('s') && parse_registers(text.substr(1), Kind::scalar, 0, kVcc, operand))) {
    return std::nullopt;
  }
  operand.sign_extend = sign_extend;
  operand.high_half = high_half;
  operand.negate = negate;
  operand.absolute = absolute;
  return operand;
}

// A modifier's value as one number: "[1,0,1]" is packed lowest first, in `width` bits each.
std::optional<int64_t> parse_value(std::string_view text, int width) {
  if (text.empty()) return 0;
  if (strip(text, "[", "]")) {
    int64_t bits = 0;
    for (size_t i = 0; i < std::min<size_t>(text.size(), 16); i += 2) bits |= (text[i] & 7) << (i / 2 * width);
    return bits;
  }
  if (strip(text, "TH_")) return static_cast<int>(text.find("RETURN") != std::string_view::npos);
  if (strip(text, "SCOPE_")) return static_cast<int>(text == "DEV" || text == "SYS");
  static const std::unordered_map<std::string_view, int64_t> kWords{
      // A field is its shift and, in the next byte, its width.
      {"BYTE_0", 0x0800}, {"BYTE_1", 0x0808}, {"BYTE_2", 0x0810}, {"BYTE_3", 0x0818}, {"WORD_0", 0x1000},
      {"WORD_1", 0x1010}, {"DWORD", 0x2000},  {"UNUSED_PAD", 0},  {"UNUSED_SEXT", 1}, {"UNUSED_PRESERVE", 2}};
  const auto word = kWords.find(text);
  return word != kWords.end() ? word->second : parse_integer(text);
}

struct Modifier {
  Modifiers group;
  void (*apply)(Instruction&, int);
};

BitField to_field(int value) {
  return {.shift = static_cast<uint8_t>(value), .width = static_cast<uint8_t>(value >> 8)};
}

template <Dpp::Kind kKind>
constexpr Modifier kDppControl{kDpp, [](Instruction& in, int value) {
                                 in.dpp.kind = kKind;
                                 in.dpp.amount = value;
                               }};

bool parse_modifier(std::string_view text, Instruction& in) {
  constexpr auto kNothing = [](Instruction&, int) {};
  static const std::unordered_map<std::string_view, Modifier> kModifiers{
      {"clamp", {kClamp, kNothing}},
      {"op_sel", {kOpSel, [](Instruction& in, int value) { in.op_sel = value; }}},
      {"op_sel_hi", {kPacked, [](Instruction& in, int value) { in.op_sel_hi = static_cast<int16_t>(value); }}},
      {"neg_lo", {kPacked, [](Instruction& in, int value) { in.neg_lo = value; }}},
      {"neg_hi", {kPacked, [](Instruction& in, int value) { in.neg_hi = value; }}},
      {"src0_sel", {kSdwa, [](Instruction& in, int value) { in.source_field[0] = to_field(value); }}},
      {"src1_sel", {kSdwa, [](Instruction& in, int value) { in.source_field[1] = to_field(value); }}},
      {"dst_sel", {kSdwa, [](Instruction& in, int value) { in.result_field = to_field(value); }}},
      {"dst_unused", {kSdwa, [](Instruction& in, int value) { in.unused = static_cast<Instruction::Unused>(value); }}},
      {"quad_perm", kDppControl<Dpp::Kind::quad_perm>},
      {"row_shl", kDppControl<Dpp::Kind::row_shl>},
      {"row_shr", kDppControl<Dpp::Kind::row_shr>},
      {"row_ror", kDppControl<Dpp::Kind::row_ror>},
      {"wave_shl", kDppControl<Dpp::Kind::wave_shl>},
      {"wave_shr", kDppControl<Dpp::Kind::wave_shr>},
      {"wave_rol", kDppControl<Dpp::Kind::wave_rol>},
      {"wave_ror", kDppControl<Dpp::Kind::wave_ror>},
      {"row_mirror", kDppControl<Dpp::Kind::row_mirror>},
      {"row_half_mirror", kDppControl<Dpp::Kind::row_half_mirror>},
      {"row_bcast", kDppControl<Dpp::Kind::row_bcast>},
      {"row_newbcast", kDppControl<Dpp::Kind::row_newbcast>},
      {"row_share", kDppControl<Dpp::Kind::row_newbcast>},
      {"row_xmask", kDppControl<Dpp::Kind::row_xmask>},
      {"dpp8", kDppControl<Dpp::Kind::dpp8>},
      {"fi", {kDpp, [](Instruction& in, int) { in.dpp.fetches_inactive = true; }}},
      {"byte_sel", {kSdwa, [](Instruction& in, int value) { in.source_field[0] = to_field(0x0800 + 8 * value); }}},
      {"row_mask", {kDpp, [](Instruction& in, int value) { in.dpp.row_mask = value; }}},
      {"bank_mask", {kDpp, [](Instruction& in, int value) { in.dpp.bank_mask = value; }}},
      {"bound_ctrl", {kDpp, [](Instruction& in, int) { in.dpp.zero_invalid = true; }}},
      {"offset", {kOffsets, [](Instruction& in, int value) { in.offsets[0] = value; }}},
      {"offset0", {kOffsets, [](Instruction& in, int value) { in.offsets[0] = value; }}},
      {"offset1", {kOffsets, [](Instruction& in, int value) { in.offsets[1] = value; }}},
      {"sc0", {kCachePolicy, [](Instruction& in, int) { in.returns = true; }}},
      {"glc", {kCachePolicy, [](Instruction& in, int) { in.returns = in.is_coherent = true; }}},
      {"sc1", {kCachePolicy, [](Instruction& in, int) { in.is_coherent = true; }}},
      {"th", {kCachePolicy, [](Instruction& in, int value) { in.returns = value != 0; }}},
      {"scope", {kCachePolicy, [](Instruction& in, int value) { in.is_coherent = value != 0; }}},
      {"slc", {kCachePolicy, kNothing}},
      {"dlc", {kCachePolicy, kNothing}},
      {"nt", {kCachePolicy, kNothing}},
      {"offen", {kBufferMode, [](Instruction& in, int) { in.offen = true; }}},
      {"idxen", {kBufferMode, [](Instruction& in, int) { in.idxen = true; }}},
      {"lds", {kToLds, kNothing}},
      {"cbsz", {kMatrixFormats, [](Instruction& in, int value) { in.matrix_formats[0] = value; }}},
      {"blgp", {kMatrixFormats, [](Instruction& in, int value) { in.matrix_formats[1] = value; }}},
      {"bitop3", {kTruthTable, [](Instruction& in, int value) { in.truth_table = value; }}},
  };
  const size_t colon = text.find(':');
  const std::string_view name = text.substr(0, colon);
  const auto found = kModifiers.find(name);
  if (found == kModifiers.end()) return false;
  const int width = name == "quad_perm" ? 2 : (name == "dpp8" ? 3 : 1);
  const std::optional<int64_t> value =
      parse_value(colon == std::string_view::npos ? "" : text.substr(colon + 1), width);
  if (!value) return false;
  in.modifiers |= found->second.group;
  found->second.apply(in, static_cast<int>(*value));
  return true;
}

// The counts of s_waitcnt, as "vmcnt(2)". Those that it leaves out are not waited for.
bool parse_count(std::string_view text, Instruction& in) {
  if (in.opcode() != "s_waitcnt") return false;
  if (in.operand_count == 0) in.operands[0].bits = in.operands[1].bits = INT32_MAX;
  in.operand_count = 2;
  if (strip(text, "expcnt(", ")")) return true;
  Operand& count = in.operands[text.starts_with("vmcnt") ? 0 : 1];
  return (strip(text, "vmcnt(", ")") || strip(text, "lgkmcnt(", ")")) && parse_constant(text, count);
}

// Reads the words after the opcode. Returns the first that it does not know.
std::string_view parse_words(Instruction& in) {
  std::string_view rest = in.text;
  for (size_t space = rest.find(' '); space != std::string_view::npos;) {
    rest.remove_prefix(space + 1);
    space = rest.find(' ');
    std::string_view word = rest.substr(0, space);
    strip(word, "", ",");
    if (word.empty() || parse_count(word, in)) continue;
    if (const std::optional<Operand> operand = parse_operand(word)) {
      if (in.operand_count == in.operands.size()) return word;
      in.operands[in.operand_count++] = *operand;
      if (operand->negate || operand->absolute) in.modifiers |= kSignModifiers;
    } else if (!parse_modifier(word, in)) {
      return word;
    }
  }
  return {};
}

[[noreturn]] void lack_opcode(Wave& /*wave*/, const Instruction& in) {
  unsupported("the opcode " + std::string(in.opcode()));
}

[[noreturn]] void lack_form(Wave& /*wave*/, const Instruction& in) {
  unsupported("an operand or modifier of " + std::string(in.opcode()));
}

// LLVM may be older than the code, so this is no proof that the instruction is illegal.
[[noreturn]] void lack_decoding(Wave& /*wave*/, const Instruction& /*in*/) {
  unsupported("an instruction that LLVM cannot decode");
}

}  // namespace

std::string_view Instruction::opcode() const {
  std::string_view name = std::string_view(text).substr(0, text.find(' '));
  for (const std::string_view suffix : {"_sdwa", "_dpp", "_e32", "_e64"}) strip(name, "", suffix);
  return name;
}

Instruction parse_instruction(std::string text, const Gpu& gpu) {
  Instruction in;
  in.text = std::move(text);
  const Opcode* opcode = opcodes_of(gpu).find(in.opcode());
  if (opcode == nullptr) {
    in.execute = in.text.empty() ? lack_decoding : lack_opcode;
  } else if (opcode->ignores_operands) {
    in.execute = opcode->execute;
  } else {
    const bool understood = parse_words(in).empty() && !in.has(static_cast<uint16_t>(~opcode->modifiers));
    in.execute = understood ? opcode->execute : lack_form;
  }
  in.effects = effects_of(in, gpu);
  return in;
}

// Both halves read their operands before either writes. Where the second needs what the first overwrites, it is
// given a copy, in a register that RDNA does not have.
std::vector<Instruction> parse_line(const std::string& text, const Gpu& gpu) {
  constexpr std::string_view kSeparator = " :: ";
  const size_t separator = text.find(kSeparator);
  if (separator == std::string::npos) return {parse_instruction(text, gpu)};

  std::vector<Instruction> steps;
  for (const std::string& half : {text.substr(0, separator), text.substr(separator + kSeparator.size())}) {
    steps.push_back(parse_instruction(half.starts_with("v_dual_cndmask") ? half + ", vcc_lo" : half, gpu));
  }
  const int overwritten = steps[0].operands[0].index;
  bool needs_copy = false;
  for (Operand& source : std::span(steps[1].operands).subspan(1)) {
    if (source.kind != Kind::vector || source.index != overwritten) continue;
    source.index = kFirstAgpr;
    needs_copy = true;
  }
  if (needs_copy) steps.insert(steps.begin(), parse_instruction("v_mov_b32 a0, v" + std::to_string(overwritten), gpu));
  return steps;
}

}  // namespace tilefuzz::emu
