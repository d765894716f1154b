// From what the emulator's checks report to symptoms, each with a site that outlives edits.
#pragma once

#include "emulator/report.h"
#include "harness/run/trial.h"

namespace tilefuzz {

Symptom symptom_of(const emu::Report& report, const Trial& trial);

}  // namespace tilefuzz
