// How one case came out.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

namespace tilefuzz {

enum class Kind : uint8_t {
  mismatch,
  unwritten,
  out_of_bounds,
  race,
  uninitialized,
  illegal_instruction,
  nondeterministic,
  crash,
  hang,
  compile_error,
};

inline constexpr std::array<std::string_view, 10> kKindNames{
    "mismatch",         "unwritten", "out-of-bounds", "race",         "uninitialized", "illegal-instruction",
    "nondeterministic", "crash",     "hang",          "compile-error"};
constexpr std::string_view name_of(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

enum class Status : uint8_t {
  passed,
  failed,
  refused,     // The kernel declined cleanly.
  unrunnable,  // The emulator or this machine lacks something.
  unchecked,   // It ran, but the verdict could vouch for none of it.
};

inline constexpr std::array<std::string_view, 5> kStatusNames{"passed", "failed", "refused", "unrunnable", "unchecked"};
constexpr std::string_view name_of(Status status) { return kStatusNames[static_cast<size_t>(status)]; }

// One bit, by a hash, for each of the kernel's source lines that ran. Only the emulator sets any.
using LineCoverage = std::array<uint8_t, 512>;

// What the compile check saw in a case's code.
struct Inspection {
  bool holds_instruction = false;  // False where the target claims none, or the code cannot be read.
  int64_t scratch_bytes = 0;       // For each lane, in the kernel that uses most.
};

struct Result {
  Status status = Status::passed;
  Kind kind = Kind::mismatch;  // Of a failure.
  std::string reason;          // One line.
  std::string detail;
  int64_t checked_outputs = 0;
  int64_t unchecked_outputs = 0;
  LineCoverage lines{};
  Inspection code;

  [[nodiscard]] bool failed() const { return status == Status::failed; }
  [[nodiscard]] bool judged() const { return status == Status::passed || failed(); }

  static Result failure(Kind kind, std::string reason, std::string detail = {}) {
    return {.status = Status::failed, .kind = kind, .reason = std::move(reason), .detail = std::move(detail)};
  }
};

// Ends a case early, with its result.
struct CaseEnded : std::exception {
  explicit CaseEnded(Result result) : result(std::move(result)) {}
  CaseEnded(Status status, std::string reason) : result{.status = status, .reason = std::move(reason)} {}
  [[nodiscard]] const char* what() const noexcept override { return result.reason.c_str(); }

  Result result;
};

}  // namespace tilefuzz
