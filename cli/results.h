// Prints and writes what a run found, and gives its exit code.
#pragma once

#include "harness/model/summary.h"

namespace tilefuzz {

void write_reproducer(const Finding& finding, const fs::path& out);
// Prints one that has yet to be shrunk.
void report_first_sight(const Finding& finding, const fs::path& out);
// Prints it, and writes its reproducer.
void report_finding(const Finding& finding, const fs::path& out);

// The summary, and each report that is made from it.
void write_results(const Summary& summary, const fs::path& out);
// Prints the summary, and writes the results unless `out` is empty.
void finish_run(const Summary& summary, const fs::path& out);

// Says what could not be checked, and gives the exit code.
int conclude_campaign(const Summary& summary);
// For a run of saved cases, every one of which was to be run.
int exit_code_of_replay(const Summary& summary);

}  // namespace tilefuzz
