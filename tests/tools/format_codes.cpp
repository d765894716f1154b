// `format_codes TYPE decode|encode` converts the uint32 codes, or the doubles, on stdin, for a test to compare.
#include <cstdio>
#include <string_view>

#include "reference/problem/format.h"

template <class From, class Convert>
void convert_all(const Convert& convert) {
  for (From from; std::fread(&from, sizeof(from), 1, stdin) == 1;) {
    const auto to = convert(from);
    static_cast<void>(std::fwrite(&to, sizeof(to), 1, stdout));
  }
}

int main(int argc, char** argv) {
  for (const tilefuzz::Format& format : tilefuzz::kFormats) {
    if (argc != 3 || format.name != argv[1]) continue;
    if (std::string_view(argv[2]) == "decode") {
      convert_all<uint32_t>([&](uint32_t code) { return decode(format, code); });
    } else {
      convert_all<double>([&](double value) { return encode(format, value); });
    }
    return 0;
  }
  return 2;
}
