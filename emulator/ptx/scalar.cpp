#include "emulator/ptx/scalar.h"

#include <string>
#include <unordered_map>

namespace tilefuzz::emu::ptx {

std::optional<Scalar> Scalar::named(std::string_view name) {
  static const auto kTypes = [] {
    std::unordered_map<std::string, Scalar> types{
        {"pred", kPredicate}, {"b128", {.bits = 128}}, {"f64", {.kind = Kind::real, .bits = 64}}};
    for (const int bits : {4, 8, 16, 32, 64}) {
      types["b" + std::to_string(bits)] = {.bits = bits};
      types["u" + std::to_string(bits)] = {.kind = Kind::natural, .bits = bits};
      types["s" + std::to_string(bits)] = {.kind = Kind::integer, .bits = bits};
    }
    types["u16x2"] = {.kind = Kind::natural, .bits = 16, .count = 2};
    types["s16x2"] = {.kind = Kind::integer, .bits = 16, .count = 2};
    for (const Type type : {Type::f32, Type::tf32, Type::f16, Type::bf16, Type::e4m3, Type::e5m2, Type::e2m3,
                            Type::e3m2, Type::e2m1, Type::e8m0}) {
      const Format& format = format_of(type);
      const std::string word = (type == Type::e8m0 ? "u" : "") + std::string(format.name);
      types[word] = {.kind = Kind::real, .bits = format.bits == 6 ? 8 : format.bits, .format = type};
      types[word + "x2"] = types[word];
      types[word + "x2"].count = 2;
    }
    return types;
  }();
  const auto found = kTypes.find(std::string(name));
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tilefuzz::emu::ptx
