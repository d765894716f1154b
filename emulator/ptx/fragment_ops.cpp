// Moving fragments to and from memory: ldmatrix, stmatrix, movmatrix, wmma.load and wmma.store (PTX ISA, 9.7.14).
#include <cstring>

#include "emulator/ptx/fragments.h"
#include "emulator/ptx/opcodes.h"
#include "emulator/ptx/warp_access.h"
#include "reference/problem/format.h"

namespace tilefuzz::emu::ptx {
namespace {

// Eight rows of eight 16-bit elements. As a register, lane l has the l-th pair.
using Block = std::array<u16, 64>;

Block transposed(const Block& block) {
  Block result;
  for (size_t i = 0; i < block.size(); ++i) result[i] = block[i % 8 * 8 + i / 8];
  return result;
}

// Lanes 8i to 8i + 7 give the addresses of block i's rows.
Execute decode_blocks(Decoder& d, bool loads) {
  d.converge();
  const bool transposes = d.take("trans");
  const Address address = d.address(loads ? 1 : 0, d.space());
  const std::vector<Value> registers = loads ? d.destinations(0) : d.sources(1);
  d.require(d.take("m8n8") && d.take("b16") && d.repeat_count() == std::ssize(registers) && registers.size() <= 4);
  return [=](Warp& w, u32 lanes) {
    w.require_whole(lanes);
    w.begin_access();
    w.races().synchronise_lanes(w.wave);
    std::array<Block, 4> blocks;
    for (size_t i = 0; !loads && i < registers.size(); ++i) {
      const auto block = std::bit_cast<Block>(w.row<u32>(registers[i]));
      blocks[i] = transposes ? transposed(block) : block;
    }
    WarpAccess rows{Space::cluster, kAllLanes >> (kLanes - 8 * registers.size()), 16, addresses_of(w, address)};
    const u64 first = rows.addresses[0];
    const u32 shift = w.shared_address(address.space, first) - static_cast<u32>(first);
    for (u64& row : rows.addresses) row += shift;
    std::byte* data = std::as_writable_bytes(std::span(blocks)).data();
    if (loads) {
      gather(w, rows, data);
    } else {
      scatter(w, rows, data);
    }
    for (size_t i = 0; loads && i < registers.size(); ++i) {
      w.write(registers[i], std::bit_cast<Lanes<u32>>(transposes ? transposed(blocks[i]) : blocks[i]), lanes);
    }
  };
}

// Sixteen elements that lie packed at the start of a row, each given a byte.
std::array<u8, 16> widened(const std::byte* row, int bits) {
  std::array<u8, 16> bytes{};
  for (int i = 0; i < 16; ++i) bytes[i] = static_cast<u8>(load_code(row, i, bits));
  return bytes;
}

// Matrices of bytes, with 16 in a row. Lane l gets the l-th four of each 8 rows: of the rows in memory, or of their
// transpose where there are 16.
Execute decode_byte_load(Decoder& d, int rows) {
  d.require_feature(Feature::byte_matrices);
  d.converge();
  const int bits = d.take("b8x16") ? 4 + 2 * d.require_any({"b4x16_p64", "b6x16_p32"}) : 8;
  const Address address = d.address(1, d.space());
  const std::vector<Value> registers = d.destinations(0);
  d.require((bits < 8 || d.take("b8")) && d.take("trans") == (rows == 16) && registers.size() <= 4 &&
            d.repeat_count() * rows / 8 == std::ssize(registers));
  return [=](Warp& w, u32 lanes) {
    w.require_whole(lanes);
    w.begin_access();
    w.races().synchronise_lanes(w.wave);
    std::array<u8, size_t{16} * kLanes> bytes{};
    for (int lane = 0; lane < 8 * std::ssize(registers); ++lane) {
      const u32 at = w.shared_address(address, lane);
      check_alignment(at, 16, lane);
      const std::array<u8, 16> row = widened(w.shared().read(at, 2 * bits, lane), bits);
      for (int i = 0; i < 16; ++i) bytes[rows == 16 ? lane / 16 * 256 + i * 16 + lane % 16 : lane * 16 + i] = row[i];
    }
    for (size_t i = 0; i < registers.size(); ++i) std::memcpy(&w.writable<u32>(registers[i]), &bytes[128 * i], 128);
  };
}

// A register holds 16 rows of 8 bytes as mma's sums lie. Its transpose is stored, as 8 rows of 16.
Execute decode_byte_store(Decoder& d) {
  d.require_feature(Feature::byte_matrices);
  d.converge();
  const Address address = d.address(0, d.space());
  const std::vector<Value> registers = d.sources(1);
  d.require(d.take("trans") && d.take("b8") && d.repeat_count() == std::ssize(registers) && registers.size() <= 4);
  return [=](Warp& w, u32 lanes) {
    w.require_whole(lanes);
    w.begin_access();
    w.races().synchronise_lanes(w.wave);
    for (int lane = 0; lane < 8 * std::ssize(registers); ++lane) {
      const int column = lane % 8;
      std::array<std::byte, 16> row{};
      for (int i = 0; i < 16; ++i) {
        const u32 word = w.get32(registers[lane / 8], i % 8 * 4 + column / 2);
        row[i] = static_cast<std::byte>(word >> 8 * (i / 8 * 2 + column % 2));
      }
      const u32 at = w.shared_address(address, lane);
      check_alignment(at, 16, lane);
      w.shared().write(at, row, lane);
    }
  };
}

Execute decode_matrix_load(Decoder& d) {
  const int shape = d.take_any({"m8n16", "m16n16"});
  return shape < 0 ? decode_blocks(d, true) : decode_byte_load(d, 8 << shape);
}

Execute decode_transpose(Decoder& d) {
  d.converge();
  d.require(d.take("m8n8") && d.take("trans") && d.take("b16") && d.items(0).size() == 1 && d.items(1).size() == 1);
  return [to = d.destinations(0)[0], from = d.sources(1)[0]](Warp& w, u32 lanes) {
    w.require_whole(lanes);
    w.write(to, std::bit_cast<Lanes<u32>>(transposed(std::bit_cast<Block>(w.row<u32>(from)))), lanes);
  };
}

// The manual leaves wmma's fragments opaque. They are laid out here as mma's are.
class WmmaMove {
 public:
  WmmaMove(Decoder& d, bool loads) : loads_(loads) {
    d.converge();
    const auto [m, n, k] = d.shape();
    const int matrix = std::min(d.require_any({"a", "b", "c", "d"}), 2);
    const int lines = std::array{m, n, m}[matrix];
    const int length = std::array{k, k, n}[matrix];
    // B's lines are its columns.
    const bool runs_along_lines = (d.require_any({"row", "col"}) == 0) == (matrix != 1);
    size_ = d.type().bits / 8;
    address_ = d.address(loads ? 1 : 0, d.space());
    registers_ = loads ? d.destinations(0) : d.sources(1);
    stride_ = d.operands() > 2 ? d.source(2) : d.layout.constant(runs_along_lines ? length : lines, false);
    const int per_quarter = matrix == 2 ? 2 : 4 / std::max(size_, 1);
    const int distinct = lines * length / kLanes;
    d.require(size_ >= 1 && size_ <= 4 && lines % 8 == 0 && distinct > 0 && distinct % per_quarter == 0 &&
              distinct * size_ % 4 == 0);

    piece_bytes_ = runs_along_lines ? 4 : size_;
    for (int element = 0; element < distinct; element += piece_bytes_ / size_) {
      Piece& piece = pieces_.emplace_back();
      for (int lane = 0; lane < kLanes; ++lane) {
        const FragmentPlace place = place_of(element / per_quarter, lane, lines);
        const int along = place.quarter * per_quarter + element % per_quarter;
        piece.strides[lane] = runs_along_lines ? place.line : along;
        piece.offsets[lane] = (runs_along_lines ? along : place.line) * size_;
      }
    }
  }

  void operator()(Warp& w, u32 lanes) const {
    w.require_whole(lanes);
    w.begin_access();
    w.races().synchronise_lanes(w.wave);
    const u64 base = w.uniform(address_.base, lanes) + address_.offset;
    const u64 pitch = w.uniform(stride_, lanes) * size_;
    check_alignment(base | pitch % 4, 4, 0);
    const auto move = piece_bytes_ == 4   ? &WmmaMove::move<u32>
                      : piece_bytes_ == 2 ? &WmmaMove::move<u16>
                                          : &WmmaMove::move<u8>;
    (this->*move)(w, base, pitch);
  }

 private:
  // What each lane moves at once: a register, or one of its elements.
  struct Piece {
    Lanes<u32> strides;
    Lanes<u32> offsets;
  };

  template <class T>
  void move(Warp& w, u64 base, u64 pitch) const {
    constexpr size_t kPerRegister = 4 / sizeof(T);
    const size_t distinct = pieces_.size() / kPerRegister;
    WarpAccess access{.space = address_.space, .lanes = kAllLanes, .bytes = sizeof(T), .addresses = {}};
    for (size_t r = 0; r < std::min(distinct, registers_.size()); ++r) {
      Lanes<u32> words = loads_ ? Lanes<u32>{} : w.row<u32>(registers_[r]);
      for (size_t part = 0; part < kPerRegister; ++part) {
        const Piece& piece = pieces_[r * kPerRegister + part];
        for (int i = 0; i < kLanes; ++i) access.addresses[i] = base + piece.strides[i] * pitch + piece.offsets[i];
        const size_t shift = 8 * sizeof(T) * part;
        Lanes<T> values;
        std::byte* data = std::as_writable_bytes(std::span(values)).data();
        if (loads_) {
          gather(w, access, data);
          for (int i = 0; i < kLanes; ++i) words[i] |= u32{values[i]} << shift;
        } else {
          for (int i = 0; i < kLanes; ++i) values[i] = static_cast<T>(words[i] >> shift);
          scatter(w, access, data);
        }
      }
      // The registers beyond are copies.
      for (size_t copy = r; loads_ && copy < registers_.size(); copy += distinct)
        w.write(registers_[copy], words, kAllLanes);
    }
  }

  bool loads_;
  int size_;
  int piece_bytes_;
  Address address_;
  std::vector<Value> registers_;
  Value stride_;
  std::vector<Piece> pieces_;
};

}  // namespace

void add_fragment_ops(Opcodes& table) {
  table["ldmatrix"] = decode_matrix_load;
  table["stmatrix"] = [](Decoder& d) { return d.take("m16n8") ? decode_byte_store(d) : decode_blocks(d, false); };
  table["movmatrix"] = decode_transpose;
  table["wmma.load"] = [](Decoder& d) { return WmmaMove(d, true); };
  table["wmma.store"] = [](Decoder& d) { return WmmaMove(d, false); };
}

}  // namespace tilefuzz::emu::ptx
