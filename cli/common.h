// What the commands share: reading options, and ending a run.
#pragma once

#include <string>

#include "harness/space/case_file.h"

namespace tilefuzz {

// "90", "90s", "10m" or "1.5h", in seconds. These throw BadInput, naming the option.
double parse_duration(const std::string& text, const char* option);
int64_t parse_count(const std::string& text, const char* option, int64_t low, int64_t high);

// From the first call on, SIGINT and SIGTERM only make this true, so that a run can end with its report.
// A second Ctrl-C ends the process.
bool interrupted();

void write_reproducer(const Json& finding, const fs::path& out);
// Prints it, and writes its reproducer.
void report_finding(const Json& finding, const fs::path& out);

// The summary, and each report that is made from it.
void write_results(const Json& summary, const fs::path& out);
// Prints the summary, and writes the results unless `out` is empty.
void finish_run(const Json& summary, const fs::path& out);
// Says what could not be checked, and gives the exit code.
int conclude_campaign(const Json& summary);

}  // namespace tilefuzz
