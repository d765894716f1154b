// One decoded instruction, parsed from LLVM's assembly text.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/gpus.h"
#include "emulator/checks/semantics.h"

namespace tilefuzz::emu {

// Places in the scalar register file, as the ISA numbers them.
constexpr int kFlatScratch = 102;
constexpr int kVcc = 106;
constexpr int kTtmp = 108;
constexpr int kM0 = 124;
constexpr int kExec = 126;
constexpr int kScalarRegisters = 128;
// AGPRs follow the VGPRs.
constexpr int kFirstAgpr = 256;
constexpr int kVectorRegisters = 512;

// Flat addresses in these 4 GiB windows reach LDS and scratch.
constexpr uint64_t kSharedAperture = uint64_t{1} << 40;
constexpr uint64_t kPrivateAperture = uint64_t{2} << 40;

struct Operand {
  enum class Kind : uint8_t { off, vector, scalar, integer, literal, real };
  Kind kind = Kind::off;  // An integer is an inline constant; a literal is the 32 bits after the instruction.
  bool negate : 1 = false;
  bool absolute : 1 = false;
  bool sign_extend : 1 = false;
  bool high_half : 1 = false;  // v0.h
  uint16_t index = 0;
  uint16_t count = 0;
  int64_t bits = 0;  // Of a real, as a double.
};

// Groups of modifiers. An opcode names those that it implements; any other makes the instruction unrunnable.
enum Modifiers : uint16_t {
  kNoModifiers = 0,
  kSignModifiers = 1 << 0,  // -x and |x|
  kClamp = 1 << 1,
  kOpSel = 1 << 2,
  kPacked = 1 << 3,  // op_sel_hi, neg_lo and neg_hi
  kSdwa = 1 << 4,
  kDpp = 1 << 5,
  kOffsets = 1 << 6,
  kCachePolicy = 1 << 7,
  kBufferMode = 1 << 8,
  kToLds = 1 << 9,
  kTruthTable = 1 << 10,
  kMatrixFormats = 1 << 11,  // cbsz and blgp, as the f8f6f4 instructions read them
};

// The bits that SDWA takes from a source, or puts in the destination.
struct BitField {
  uint8_t shift = 0;
  uint8_t width = 32;
};

struct Dpp {
  enum class Kind : uint8_t {
    quad_perm,
    row_shl,
    row_shr,
    row_ror,
    wave_shl,
    wave_shr,
    wave_rol,
    wave_ror,
    row_mirror,
    row_half_mirror,
    row_bcast,
    row_newbcast,
    row_xmask,
    dpp8
  };
  Kind kind = Kind::quad_perm;
  uint32_t amount = 0;
  uint8_t row_mask = 0xf;
  uint8_t bank_mask = 0xf;
  bool zero_invalid = false;  // bound_ctrl
  bool fetches_inactive = false;
};

// The checks number the vector registers, and then the scalar ones.
constexpr int kAllRegisters = kVectorRegisters + kScalarRegisters;

// A set of registers that is quick to test, because those that lie far apart share a bit.
class RegisterFilter {
 public:
  void add(const Operand& operand) {
    if (operand.count == 0) return;
    const uint64_t bits = std::rotl(~uint64_t{0} >> (64 - std::min<int>(operand.count, 64)), operand.index);
    for (const int end : {int{operand.index}, operand.index + operand.count - 1}) {
      words_[operand.kind == Operand::Kind::scalar ? 2 : end / 64 % 2] |= bits;
    }
  }
  [[nodiscard]] bool may_meet(const RegisterFilter& other) const {
    return ((words_[0] & other.words_[0]) | (words_[1] & other.words_[1]) | (words_[2] & other.words_[2])) != 0;
  }

 private:
  std::array<uint64_t, 3> words_{};
};

// The kinds of memory instruction that a wave waits for apart.
enum class Counter : uint8_t { vector_memory, lds, scalar_memory, none };

// What the checks need to know of an instruction.
struct Effects {
  RegisterFilter registers;  // All that it names.
  Counter counter = Counter::none;
  bool loads_register = false;  // Its first operand, once the counter says so.
  bool loads_half = false;      // A d16 load that keeps the other half.
  bool loads_lds = false;
  bool reaches_lds = false;
  bool is_memory = false;
  bool stores_global = false;
  bool invalidates = false;  // The caches between its wave and the rest of the device.
  bool writes_back = false;
  bool starts_swap_loop = false;  // A load of the old value, for a loop of compare-and-swap.
  bool crosses_lanes = false;
  Semantics semantics;
};

struct Wave;
struct Instruction;
using Handler = void (*)(Wave&, const Instruction&);

struct Instruction {
  Handler execute = nullptr;
  Effects effects;
  uint8_t operand_count = 0;
  uint16_t modifiers = kNoModifiers;
  uint32_t idle_after = 0;  // How many instructions that do nothing follow it. On RDNA they are a fifth of all.
  std::array<Operand, 6> operands;

  // Bit i of each is for source i.
  uint8_t op_sel = 0;
  int16_t op_sel_hi = -1;  // Where it is not given, each opcode has its own default.
  uint8_t neg_lo = 0;
  uint8_t neg_hi = 0;

  std::array<BitField, 2> source_field;
  BitField result_field;
  enum class Unused : uint8_t { pad, sign_extend, preserve } unused = Unused::pad;
  Dpp dpp;

  uint8_t truth_table = 0;
  std::array<uint8_t, 2> matrix_formats{};
  bool offen = false;
  bool idxen = false;
  bool returns = false;      // sc0 or glc, on an atomic.
  bool is_coherent = false;  // Its cache policy reaches the whole device.
  std::array<int32_t, 2> offsets{};

  uint64_t address = 0;  // In the emulator's address space.
  std::string text;

  [[nodiscard]] bool has(uint16_t any) const { return (modifiers & any) != 0; }
  // Without its encoding's suffix: "v_add_u32" for "v_add_u32_e64".
  [[nodiscard]] std::string_view opcode() const;
};

inline bool is_branch(const Instruction& in) {
  return in.text.starts_with("s_branch") || in.text.starts_with("s_cbranch");
}
inline uint64_t branch_target(const Instruction& in) {
  return in.address + 4 + 4 * int64_t{static_cast<int16_t>(in.operands[0].bits)};
}

// Never throws: what cannot be run becomes an instruction that stops the emulator, saying why, once it is reached.
Instruction parse_instruction(std::string text, const Gpu& gpu);

// The same, except that a VOPD pair becomes two or three instructions that do its work one after the other.
std::vector<Instruction> parse_line(const std::string& text, const Gpu& gpu);

}  // namespace tilefuzz::emu
