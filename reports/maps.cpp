#include "reports/maps.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "harness/model/json_field.h"

namespace tilefuzz {
namespace {

using Words = std::vector<std::string>;

std::string render_matrix(const Json& matrix) {
  const std::string lane_is = matrix["lane_is"];
  std::string text =
      fmt::format("\n{} ({}){}\n", plain(matrix["name"]), plain(matrix["type"]),
                  lane_is == "chunk" ? ", in 16-byte chunks of shared memory, K-major with no swizzle" : "");
  for (const auto [key, function] : {std::pair("row", "get_i"), std::pair("column", "get_j")}) {
    text += matrix[key].is_null()
                ? fmt::format("  // No short formula gives the {}.\n", key)
                : fmt::format("  __device__ inline int {}(int {}, int slot) {{ return {}; }}  // {}\n", function,
                              lane_is, plain(matrix[key]), key);
  }
  size_t width = 7;
  for (const std::string name : matrix["registers"]) width = std::max(width, name.size());
  text += fmt::format("  {:>5}  {:>{}}\n", lane_is, fmt::join(matrix["registers"].get<Words>(), " "), width);
  for (size_t lane = 0; lane < matrix["lanes"].size(); ++lane) {
    text += fmt::format("  {:>5}  {:>{}}\n", lane, fmt::join(matrix["lanes"][lane].get<Words>(), " "), width);
  }
  for (const Json& d : matrix["disagreements"]) {
    text += fmt::format("  DISAGREES: {} {}, slot {}, holds {} and is documented to hold {}\n", lane_is,
                        d["lane"].dump(), d["slot"].dump(), plain(d["measured"]), plain(d["documented"]));
  }
  return text;
}

}  // namespace

std::string render_lane_map(const Json& map) {
  std::string text = fmt::format(
      "{}, measured on {} ({}).\nIt {} the documented layout.\n"
      "A probe sees rows, columns and K only up to a relabelling that the operands share: the labels are the "
      "documented ones.\n",
      plain(map["instruction"]), plain(map["device"]), plain(map["execution"]),
      map["agrees"].get<bool>() ? "agrees with" : "DISAGREES with");
  for (const Json& matrix : map["matrices"]) text += render_matrix(matrix);
  return text;
}

std::string render_lane_map_tsv(const Json& map) {
  std::string text = "instruction\tmatrix\tlane\tslots\n";
  for (const Json& matrix : map["matrices"]) {
    const auto add = [&](const std::string& lane, const Json& slots) {
      text += fmt::format("{}\t{}\t{}\t{}\n", plain(map["instruction"]), plain(matrix["name"]), lane,
                          fmt::join(slots.get<Words>(), " "));
    };
    add("registers", matrix["registers"]);
    for (size_t lane = 0; lane < matrix["lanes"].size(); ++lane) add(std::to_string(lane), matrix["lanes"][lane]);
  }
  return text;
}

std::string render_output_map(const Json& map) {
  const Json& cells = map["cells"];
  const size_t width = map["window"][3];
  std::string text = fmt::format(
      "{} of {} outputs are wrong on {} ({}).\nEach is workgroup:wave:lane, and a letter for the line that stored it. "
      "A wrong one has a !, and one that was never stored is a -.\n\n",
      map["wrong"].dump(), cells.size(), plain(map["device"]), plain(map["execution"]));
  const auto letters = [](size_t site) {
    return (site < 26 ? "" : std::string(1, static_cast<char>('a' + (site / 26 - 1) % 26))) +
           static_cast<char>('a' + site % 26);
  };
  Words names;
  size_t longest = 4;
  for (const Json& c : cells) {
    names.push_back(
        (c[0] == 1 ? "!" : "") +
        (c.size() > 3 ? fmt::format("{}:{}:{}{}", c[3].dump(), c[4].dump(), c[5].dump(), letters(c[6])) : "-"));
    longest = std::max(longest, names.back().size());
  }
  text += "     ";
  for (size_t col = 0; col < width; ++col) text += fmt::format(" {:>{}}", col, longest);
  for (size_t i = 0; i < names.size(); i += width)
    text += fmt::format("\n{:>5} {:>{}}", i / width, fmt::join(std::span(names).subspan(i, width), " "), longest);
  text += "\n\n";
  for (size_t site = 0; site < map["sites"].size(); ++site)
    text += fmt::format("{:>3}  {}\n", letters(site), plain(map["sites"][site]));
  return text;
}

std::string render_output_map_tsv(const Json& map) {
  std::string text = "row\tcolumn\twrong\tseen\texpected\tworkgroup\twave\tlane\tsource\n";
  const size_t width = map["window"][3];
  for (size_t i = 0; i < map["cells"].size(); ++i) {
    const Json& cell = map["cells"][i];
    Words fields(7, "-");
    for (size_t j = 0; j < cell.size(); ++j) fields[j] = plain(j == 6 ? map["sites"][cell[j].get<size_t>()] : cell[j]);
    text += fmt::format("{}\t{}\t{}\n", i / width, i % width, fmt::join(fields, "\t"));
  }
  return text;
}

}  // namespace tilefuzz
