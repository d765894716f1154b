#include "harness/device/guarded_memory.h"

#include "base/random.h"
#include "tests/unit/catch.h"
#include "tests/unit/open_device.h"

namespace tilefuzz {
namespace {

template <class Check>
std::string reason_from(const Check& check) {
  try {
    check();
    return {};
  } catch (const CaseEnded& ended) {
    return ended.result.reason;
  }
}

}  // namespace

TEST_CASE("the copier and the copy kernel bring D back, and name any other byte that has changed") {
  constexpr size_t kPart = 8192;
  constexpr std::array kNames{"A", "D", "the workspace"};
  struct {
    CopyKernel::CheckStatus check_status;
    alignas(64) std::array<std::array<std::byte, kPart>, 4> parts;  // The last is spare.
  } shared{};
  for (const bool uses_kernel : {false, true}) {
    OpenDevice device;
    GuardedMemory memory(device);
    for (uint64_t seed = 0; seed < 150; ++seed) {
      CAPTURE(uses_kernel, seed);
      Random random(seed);
      for (auto& part : shared.parts)
        std::ranges::generate(part, [&] { return static_cast<std::byte>(random.next()); });
      const int64_t size = random.between(1, random.one_in(2) ? 9 : kPart);
      const std::array sizes{size, size, size + (seed % 4 == 0 ? 100'000 : 0)};
      const auto part = [&](size_t i) { return std::span(shared.parts[i]).first(size); };
      const auto placement = static_cast<Placement>(random.below(3));
      memory.reset(placement, 1, std::as_writable_bytes(std::span(&shared, uses_kernel ? 1 : 0)));
      const std::array addresses{memory.add({.name = "A", .bytes = part(0)}),
                                 memory.add({.name = "D", .bytes = part(1), .writable = true, .result = part(2)}),
                                 memory.add_workspace(sizes[2], std::byte{0xff})};
      memory.copy_kernel().dispatch();
      std::vector<std::byte> seen(size);
      device.download(addresses[0], seen);
      REQUIRE(std::ranges::equal(seen, part(0)));
      seen.resize(sizes[2]);
      device.download(addresses[2], seen);
      REQUIRE(std::ranges::count(seen, std::byte{0xff}) == sizes[2]);

      const size_t victim = random.below(3);
      const int64_t first = placement == Placement::page_start ? 0 : -4096;
      const int64_t end = sizes.at(victim);
      const int64_t last = end - 1 + (placement == Placement::page_end ? 0 : 4096);
      const int64_t offset =
          std::clamp(random.pick(std::array<int64_t, 7>{first, -1, 0, end - 1, end, last, random.between(first, last)}),
                     first, last);
      device.flip(addresses.at(victim) + offset);
      const std::string reason = reason_from([&] {
        memory.copier().fetch();
        memory.copier().check();
        const std::vector<GuardedBuffer> buffers = memory.copy_kernel().end(shared.check_status);
        REQUIRE(buffers.size() == (uses_kernel ? 3 : 0));
        memory.copy_kernel().dispatch();
        if (uses_kernel) CopyKernel::check(buffers, shared.check_status.exchange(0));
      });
      if (victim == 0 || offset < 0 || offset >= end) {
        REQUIRE(
            reason.starts_with("the kernel wrote at offset " + std::to_string(offset) + " of " + kNames.at(victim)));
        continue;
      }
      if (victim == 1) part(1)[offset] ^= std::byte{0xff};
      REQUIRE((reason.empty() && std::ranges::equal(part(1), part(2))));
    }
  }
}

TEST_CASE("a spread tensor's bytes lie where its strides say, even where a line ends inside a byte") {
  for (const uint64_t bits : {4, 6, 16}) {
    for (const uint64_t line : {256, 257, 259}) {
      CAPTURE(bits, line);
      const Spread spread{.lines = 5, .line_bits = line * bits, .gap_bytes = 1000 * bits};
      const uint64_t size = (5 * line * bits + 7) / 8;
      spread.for_each_piece(size, 0, [&](uint64_t held, uint64_t offset, uint64_t count) {
        for (uint64_t i = 0; i < count; ++i)
          REQUIRE((spread.to_device(held + i) == offset + i && spread.to_host(offset + i) == held + i));
        if (held + count < size) CHECK(!spread.to_host(offset + count));
      });
      for (uint64_t row = 0; row < 5; ++row)
        CHECK(spread.to_device(row * line * bits / 8) == row * (line + 8000) * bits / 8);
    }
  }
}

}  // namespace tilefuzz
