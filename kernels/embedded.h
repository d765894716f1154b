// A family's device source and seeded faults, which are compiled into the binary.
#pragma once

#include <span>
#include <string_view>
#include <tilefuzz/target.hpp>

namespace tilefuzz::kernels {

struct Embedded {
  std::string_view name;
  std::string_view text;
};

inline void declare_faults(Declare& t, std::span<const Embedded> files) {
  constexpr std::string_view kPatch = ".patch";
  for (const Embedded& file : files) {
    if (!file.name.ends_with(kPatch)) continue;
    t.fault(std::string(file.name.substr(0, file.name.size() - kPatch.size())), std::string(file.text));
  }
}

// The headers, and the one source file.
inline void add_sources(Build& b, std::span<const Embedded> files) {
  for (const Embedded& file : files) {
    if (file.name.ends_with(".h")) b.header(std::string(file.name), file.text);
    if (file.name.ends_with(".hip") || file.name.ends_with(".cu")) b.source(std::string(file.name), file.text);
  }
}

// Defines each macro as the value of its expression.
inline void define_macros(Build& b, std::initializer_list<std::pair<const char*, const char*>> macros) {
  for (const auto& [macro, expression] : macros) b.define(macro, b.text(expression));
}

}  // namespace tilefuzz::kernels
