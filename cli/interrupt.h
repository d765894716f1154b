// Ctrl-C and SIGTERM.
#pragma once

namespace tilefuzz {

// From the first call on, SIGINT and SIGTERM only make this true, so that a run can end with its report.
// A second Ctrl-C ends the process.
bool interrupted();

}  // namespace tilefuzz
