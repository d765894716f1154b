// Troubles that cost a run nothing but time.
#pragma once

#include <string_view>

namespace tilefuzz {

// One line, to stderr. Any thread may call it.
void warn(std::string_view line);

// From now on they go to this descriptor instead, so that a parent can tell them from the rest of the output.
void send_warnings_to(int fd);

}  // namespace tilefuzz
