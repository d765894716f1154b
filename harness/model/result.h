// How one case came out.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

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

// Whether the kernel ran to its end, and left wrong outputs.
constexpr bool gives_wrong_values(Kind kind) {
  return kind == Kind::mismatch || kind == Kind::unwritten || kind == Kind::uninitialized;
}

// What a mismatch left in its wrong outputs. Each sort takes in those before it.
enum class WrongValues : uint8_t {
  unclear,  // Too few are wrong, or some right values are not exact, or the GPU checked them.
  zeros,
  moved,  // Each is 0, or the right value of another of them.
  other,
};

enum class Status : uint8_t {
  passed,
  failed,
  refused,     // The kernel declined cleanly.
  unrunnable,  // The emulator or this machine lacks something.
  unchecked,   // It ran, but the verdict could vouch for none of it.
};

inline constexpr std::array<std::string_view, 5> kStatusNames{"passed", "failed", "refused", "unrunnable", "unchecked"};
constexpr std::string_view name_of(Status status) { return kStatusNames[static_cast<size_t>(status)]; }

// What a case ran, for the search. emu::Coverage explains each field. A GPU tells only of a library's launches.
struct Reached {
  std::vector<uint32_t> features;  // Sorted, and each once.
  bool ran_new_code = false;
};

// What the compile check saw in a case's code.
struct Inspection {
  bool has_code = false;           // False where the target compiles for itself.
  bool holds_instruction = false;  // False where the target claims none, or the code cannot be read.
  int64_t scratch_bytes = 0;       // For each lane, in the kernel that uses most.
};

// Where a race or a stray access is. Empty for any other failure.
struct Site {
  std::string id;    // A hash of its kind, its memory and the text of its source lines. It outlives edits elsewhere.
  std::string text;  // "on LDS between gemm.hip:12 and gemm.hip:20".

  [[nodiscard]] bool empty() const { return id.empty(); }
  bool operator==(const Site&) const = default;
};

// One of the ways in which a case went wrong.
struct Symptom {
  Kind kind = Kind::mismatch;
  std::string reason;  // One line.
  std::string detail;
  Site site;
  std::string why;              // Of one with a site.
  bool is_hazard = false;       // It fails a case only under --strict.
  bool is_targets_own = false;  // The target reported it, in words of its own, and its process lives on.
  bool follows_sites = false;   // It comes of the case's races or stray accesses, and changes when they go another way.
  WrongValues wrong_values = WrongValues::unclear;

  // Whether they may be the same bug.
  [[nodiscard]] bool is_like(const Symptom& other) const {
    return kind == other.kind && site.id == other.site.id && follows_sites == other.follows_sites;
  }
  bool operator==(const Symptom&) const = default;
};

struct Result {
  Status status = Status::passed;
  Kind kind = Kind::mismatch;  // Of a failure, these three are of its first symptom.
  std::string reason;          // One line.
  std::string detail;
  bool is_targets_own = false;
  WrongValues wrong_values = WrongValues::unclear;
  bool ended_executor = false;  // As a GPU's fault does.
  // A runner fills these in. A case that could not run to its end may have some too.
  std::vector<Symptom> symptoms;
  std::vector<Symptom> hazards;
  int64_t checked_outputs = 0;
  int64_t unchecked_outputs = 0;
  Reached reached;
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
