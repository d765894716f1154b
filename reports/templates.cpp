#include "reports/templates.h"

namespace tilefuzz {

std::string fill_template(std::string_view file, const std::map<std::string, std::string>& values) {
  static const std::map<std::string_view, std::string_view> kFiles{
#include "report_templates.inc"
  };
  std::string text;
  for (std::string_view rest = kFiles.at(file); !rest.empty();) {
    const size_t end = rest[0] == '@' ? rest.find('@', 1) : std::string_view::npos;
    const auto value = end == std::string_view::npos ? values.end() : values.find(std::string(rest.substr(1, end - 1)));
    text += value == values.end() ? rest.substr(0, 1) : value->second;
    rest.remove_prefix(value == values.end() ? 1 : end + 1);
  }
  return text;
}

}  // namespace tilefuzz
