// The files in templates/, which are compiled into the binary.
#pragma once

#include <map>
#include <string>

namespace tilefuzz {

// With each @NAME@ of the file replaced by its value. The values are not searched again.
std::string fill_template(std::string_view file, const std::map<std::string, std::string>& values = {});

}  // namespace tilefuzz
