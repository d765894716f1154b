#include "harness/executor/host_copy.h"

#include <sys/mman.h>

#include <atomic>
#include <csignal>

#include "base/files.h"

namespace tilefuzz {
namespace {

// Whole pages, and whole words of any size.
constexpr uint64_t kPiece = uint64_t{3} * 5 * 7 * 65536;

struct LazyCopy {
  std::byte* data = nullptr;
  uint64_t reserved = 0;
  v2::Recipe recipe{};
  v2::Tensor tensor{};
  std::atomic<bool> was_read = false;
};

// A signal's handler is given no pointer.
ByRole<LazyCopy> lazy_copies;
struct sigaction earlier_handler;

void* map_anonymous(void* address, uint64_t bytes, int protection) {
  const int fixed = address != nullptr ? MAP_FIXED : 0;
  return mmap(address, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | fixed, -1, 0);
}

// It is moved into place whole, so that no other thread sees half of it.
bool make_piece(LazyCopy& copy, uint64_t start) {
  void* piece = map_anonymous(nullptr, kPiece, PROT_READ | PROT_WRITE);
  if (piece == MAP_FAILED) return false;
  v2::Tensor part = copy.tensor;
  part.bytes = std::min<uint64_t>(kPiece, copy.tensor.bytes - start);
  const uint64_t word = v2::bytes_in_word(part);
  for (uint64_t i = 0; i * word < part.bytes; ++i)
    v2::store_word(part, static_cast<unsigned char*>(piece), i, v2::word_at(copy.recipe, part, start / word + i).bits);
  copy.was_read = true;
  return mremap(piece, kPiece, kPiece, MREMAP_MAYMOVE | MREMAP_FIXED, copy.data + start) != MAP_FAILED;
}

// Any other fault comes again at once, to the handler that was there before.
void on_fault(int signal, siginfo_t* info, void* /*context*/) {
  for (LazyCopy& copy : lazy_copies) {
    const uint64_t offset = reinterpret_cast<uintptr_t>(info->si_addr) - reinterpret_cast<uintptr_t>(copy.data);
    if (info->si_code > 0 && offset < copy.tensor.bytes && make_piece(copy, offset / kPiece * kPiece)) return;
  }
  sigaction(signal, &earlier_handler, nullptr);
  if (info->si_code <= 0) static_cast<void>(raise(signal));
}

// A library may have put a handler of its own in front since the last time.
void handle_faults() {
  struct sigaction own{};
  own.sa_sigaction = on_fault;
  own.sa_flags = SA_SIGINFO | SA_ONSTACK;
  struct sigaction found{};
  sigaction(SIGSEGV, &own, &found);
  if (found.sa_sigaction != on_fault) earlier_handler = found;
}

}  // namespace

std::span<const std::byte> lazy_host_copy(Role role, const v2::Recipe& recipe, const v2::Tensor& tensor) {
  if (role <= kB) handle_faults();
  LazyCopy& copy = lazy_copies[role];
  if (copy.was_read.exchange(false) || copy.reserved < tensor.bytes + kPiece) {
    if (copy.data != nullptr) munmap(copy.data, copy.reserved);
    copy.reserved = std::bit_ceil(tensor.bytes + kPiece);
    void* data = map_anonymous(nullptr, copy.reserved, PROT_NONE);
    if (data == MAP_FAILED) throw_errno("cannot reserve addresses for a tensor");
    copy.data = static_cast<std::byte*>(data);
  }
  copy.recipe = recipe;
  copy.tensor = tensor;
  return {copy.data, tensor.bytes};
}

bool was_host_copy_read(Role role) { return lazy_copies[role].was_read; }

}  // namespace tilefuzz
