#include "reports/html.h"

#include <nlohmann/json.hpp>

#include "reports/templates.h"
#include "reports/terminal.h"

namespace tilefuzz {
namespace {

// With no "<" in it, no text can end the script element. The page sets text only as text.
std::string render_page(const Json& data) {
  std::string json;
  for (const char c : data.dump(-1, ' ', false, Json::error_handler_t::replace))
    json += c == '<' ? "\\u003c" : std::string(1, c);
  return fill_template("page.html",
                       {{"STYLE", fill_template("page.css")}, {"SCRIPT", fill_template("page.js")}, {"DATA", json}});
}

Json read_object(const fs::path& out, const Json& path) {
  if (!path.is_string() || !fs::is_regular_file(out / path.get<std::string>())) return Json::object();
  const Json json = Json::parse(read_file(out / path.get<std::string>()), nullptr, false, true);
  return json.is_object() ? json : Json::object();
}

}  // namespace

std::string render_report(const Json& summary, const fs::path& out) {
  constexpr size_t kLongestDetail = 8000;
  Json data{{"view", "report"}, {"summary", summary}, {"gaps", gaps_in(summary)}};
  for (Json& finding : data["summary"]["findings"]) {
    const Json c = read_object(out, finding["case"]);
    const Json evidence = read_object(out, finding.value("evidence", Json()));
    finding.erase("inline_case");
    finding["config"] = c.value("config", Json::object());
    finding["problem"] = c.value("problem", Json::object());
    finding["faults"] = c.value("faults", Json::array());
    finding["outputs"] = evidence.value("outputs", Json());
    finding["no_reproducer"] = evidence.value("recording", Json::object()).value("lacks", "");
    finding["replay"] = replay_command_for(out / finding["case"].get<std::string>());
    finding["detail"] = finding["detail"].get<std::string>().substr(0, kLongestDetail);
  }
  return render_page(data);
}

std::string render_map_page(const std::string& view, const Json& map) {
  return render_page({{"view", view}, {"map", map}});
}

}  // namespace tilefuzz
