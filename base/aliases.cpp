#include "base/aliases.h"

#include <array>
#include <cctype>
#include <map>

namespace tilefuzz {
namespace {

// "float8_e4m3fn", "fp8e5m2", "float_ue8m0_t" and their like, as "e4m3", "e5m2" and "e8m0". Else empty.
std::string narrow_float(std::string_view word) {
  constexpr std::array<std::string_view, 18> kPrefixes{"",        "u",       "float", "float_", "float_u", "float8_",
                                                       "float6_", "float4_", "fp8",   "f8",     "f6",      "f4",
                                                       "fp8_",    "fp6_",    "fp4_",  "f8_",    "f6_",     "f4_"};
  for (const std::string_view prefix : kPrefixes) {
    if (!word.starts_with(prefix) || word.size() < prefix.size() + 4) continue;
    const std::string_view core = word.substr(prefix.size(), 4);
    const std::string_view suffix = word.substr(prefix.size() + 4);
    if (core[0] != 'e' || core[2] != 'm') continue;
    if (suffix == "fnuz" || suffix == "_fnuz") return std::string(core) + "fnuz";
    if (suffix.empty() || suffix == "fn" || suffix == "fnu" || suffix == "_t") return std::string(core);
  }
  return {};
}

}  // namespace

std::string canonical_name(std::string_view word) {
  static const std::map<std::string_view, std::string_view> kOthers{{"fp32", "f32"},
                                                                    {"float32", "f32"},
                                                                    {"float", "f32"},
                                                                    {"tfloat32", "tf32"},
                                                                    {"fp16", "f16"},
                                                                    {"float16", "f16"},
                                                                    {"half", "f16"},
                                                                    {"bfloat16", "bf16"},
                                                                    {"int8", "i8"},
                                                                    {"s8", "i8"},
                                                                    {"int4", "i4"},
                                                                    {"s4", "i4"},
                                                                    {"uint4", "u4"},
                                                                    {"uint8", "u8"},
                                                                    {"int32", "i32"},
                                                                    {"s32", "i32"},
                                                                    {"fp4", "e2m1"},
                                                                    {"float8e4nv", "e4m3"},
                                                                    {"float8e5", "e5m2"},
                                                                    {"float8e4b8", "e4m3fnuz"},
                                                                    {"float8e5b16", "e5m2fnuz"},
                                                                    {"row_major", "row"},
                                                                    {"rowmajor", "row"},
                                                                    {"per_row", "row"},
                                                                    {"rowwise", "row"},
                                                                    {"column", "col"},
                                                                    {"col_major", "col"},
                                                                    {"column_major", "col"},
                                                                    {"columnmajor", "col"},
                                                                    {"per_tensor", "tensor"},
                                                                    {"tensorwise", "tensor"},
                                                                    {"inplace", "in_place"},
                                                                    {"true", "1"},
                                                                    {"false", "0"}};
  std::string key;
  for (const unsigned char c : word) key += c == '-' || c == ' ' ? '_' : static_cast<char>(std::tolower(c));
  for (const std::string_view library : {"torch.", "tl.", "jnp.", "np."}) {
    if (key.starts_with(library)) key.erase(0, library.size());
  }
  if (const auto other = kOthers.find(key); other != kOthers.end()) return std::string(other->second);
  const std::string narrow = narrow_float(key);
  return narrow.empty() ? key : narrow;
}

}  // namespace tilefuzz
