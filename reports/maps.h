// Lane maps and maps of a case's outputs, as text and as TSV.
#pragma once

#include "base/json_file.h"

namespace tilefuzz {

std::string render_lane_map(const Json& map);
std::string render_lane_map_tsv(const Json& map);
std::string render_output_map(const Json& map);
std::string render_output_map_tsv(const Json& map);

}  // namespace tilefuzz
