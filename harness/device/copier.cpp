#include "harness/device/copier.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tilefuzz {
namespace {

constexpr uint64_t kLeastStaging = 256 << 10;
constexpr uint64_t kMostKeptStaging = 8 << 20;

// Calls body(address on the device, part of `image`).
template <class Body>
void for_each_piece(const GuardedBuffer& buffer, std::span<std::byte> image, const Body& body) {
  buffer.spread.for_each_piece(image.size(), buffer.front, [&](uint64_t held, uint64_t offset, uint64_t size) {
    body(buffer.address - buffer.front + offset, image.subspan(held, size));
  });
}

}  // namespace

void Copier::reset() {
  sent_.clear();
  for (Staging& staging : staging_) {
    if (staging.size > kMostKeptStaging) staging = {};
  }
}

void Copier::send(const GuardedBuffer& buffer) {
  const uint64_t size = buffer.front + buffer.bytes.size() + buffer.back;
  if (staging_.size() == sent_.size()) staging_.emplace_back();
  Staging& staging = staging_[sent_.size()];
  if (staging.size < 2 * size) {
    staging.size = std::bit_ceil(std::max(2 * size, kLeastStaging));
    staging.memory = device_.allocate_host(staging.size);
  }
  const std::span image(staging.memory.get(), size);
  sent_.push_back({.buffer = buffer, .image = image, .seen = {image.data() + size, size}});

  std::ranges::fill(image.first(buffer.front), buffer.guard());
  std::copy_n(buffer.bytes.data(), buffer.bytes.size(), image.data() + buffer.front);
  std::ranges::fill(image.last(buffer.back), buffer.guard());
  if (buffer.spread.lines > 0) device_.fill({.address = buffer.address, .size = buffer.size()}, buffer.gap_value);
  for_each_piece(buffer, image, [&](uint64_t address, std::span<std::byte> piece) { device_.upload(address, piece); });
}

void Copier::fetch() {
  for (const Sent& sent : sent_) {
    for_each_piece(sent.buffer, sent.seen,
                   [&](uint64_t address, std::span<std::byte> piece) { device_.download(address, piece); });
  }
  if (!sent_.empty()) device_.synchronize();
}

void Copier::check() const {
  for (const Sent& sent : sent_) {
    const auto& [buffer, image, seen] = sent;
    const uint64_t written = buffer.writable ? buffer.bytes.size() : 0;
    std::copy_n(seen.data() + buffer.front, buffer.result.size(), buffer.result.data());
    const uint64_t rest = buffer.front + written;
    if (std::memcmp(seen.data(), image.data(), buffer.front) == 0 &&
        std::memcmp(seen.data() + rest, image.data() + rest, seen.size() - rest) == 0)
      continue;

    std::copy_n(seen.data() + buffer.front, written, image.data() + buffer.front);
    for_each_piece(buffer, seen, [&](uint64_t address, std::span<std::byte> piece) {
      const auto differs = std::ranges::mismatch(piece, sent.image.subspan(piece.data() - sent.seen.data())).in1;
      if (differs == piece.end()) return;
      throw CaseEnded(
          sent.buffer.stray_write(static_cast<int64_t>(address - sent.buffer.address) + (differs - piece.begin())));
    });
  }
}

}  // namespace tilefuzz
